"""Finds the combinations of levels that the training rows do not determine.

Numeric factors are taken to vary freely, so that constant or collinear numbers never block a prediction. The
terms that share their numeric factors then form a purely categorical model. Its span is that of the
indicator columns of its largest terms, whatever the contrasts and the order of terms.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
lazy from scipy import sparse
lazy from scipy.sparse import csgraph

from .._engine import Array, Floats
from .combinations import PROBE_COUNT, PROBE_TOLERANCE, CellTable, CombinationGroup, get_level_indices
from .dataset import Dataset
from .schema import Batch
from .table_encoder import TableEncoder
from .terms import width_of
from .variable import Variable

# A mean of probes below this is rounding error.
CONSTANT_TOLERANCE = 1e-9
# Of the relative residual. Much lower, rounding error makes the iteration on a singular matrix diverge.
PROJECTION_TOLERANCE = 1e-14


@dataclass(eq=False)
class CategoricalModel:
    """The categories of the terms that share their numeric factors."""

    terms: dict[int, frozenset[str]]
    tables: list[list[Variable]]  # the categories of each term that no other contains

    def get_shapes(self) -> list[list[int]]:
        return [[len(each.shares) for each in table] for table in self.tables]

    def get_boundaries(self) -> Array:
        """Where each table's indicator columns start, and then their total."""
        return np.cumsum([0, *map(math.prod, self.get_shapes())])


def plan_models(encoder: TableEncoder, penalty_factor: Floats | None) -> list[CategoricalModel]:
    """With `penalty_factor`, of the terms that it exempts: a penalty determines the others."""
    grouped: defaultdict[Any, dict[int, frozenset[str]]] = defaultdict(dict)
    end = 0
    for index, term in enumerate(encoder.terms):
        start, end = end, end + width_of(term)
        names = frozenset(each.category.name for each in term if each.category is not None)
        if names and (penalty_factor is None or not penalty_factor[start:end].any()):
            grouped[frozenset(each.expression for each in term if each.category is None)][index] = names
    models = []
    for terms in grouped.values():
        distinct = set(terms.values())
        largest = sorted(sorted(names) for names in distinct if not any(names < other for other in distinct))
        models.append(
            CategoricalModel(terms, [[encoder.variables[name] for name in each] for each in largest])
        )
    return models


def _count_cells(models: list[CategoricalModel], batch: Batch) -> list[tuple[Any, Floats]]:
    """For each model, the Gram matrix of its indicator columns and each column's weight."""
    weight = np.ones(batch.selection.used) if batch.weight is None else batch.weight
    has_weight = weight > 0
    counts = []
    for model in models:
        boundaries = model.get_boundaries()
        columns = np.empty((np.count_nonzero(has_weight), len(model.tables)), dtype=np.intp)
        for index, (table, shape) in enumerate(zip(model.tables, model.get_shapes(), strict=True)):
            levels = [get_level_indices(each, batch.X, batch.selection)[has_weight] for each in table]
            columns[:, index] = boundaries[index] + np.ravel_multi_index(levels, shape)
        indicators = sparse.csr_array(
            (np.ones(columns.size), columns.ravel(), np.arange(len(columns) + 1) * len(model.tables)),
            shape=(len(columns), boundaries[-1]),
        )
        counts.append((indicators.T @ indicators, weight[has_weight] @ indicators))
    return counts


def _merge_counts(a: list[tuple[Any, Floats]], b: list[tuple[Any, Floats]]) -> list[tuple[Any, Floats]]:
    return [(own[0] + other[0], own[1] + other[1]) for own, other in zip(a, b, strict=True)]


def _project_on_null_space(gram: Any, vector: Floats) -> Floats:
    """By conjugate gradients with a diagonal preconditioner.

    SciPy's version takes its dot products from a threaded BLAS, whose bits vary with the thread count.
    """
    diagonal, residual = gram.diagonal(), -(gram @ vector)
    direction = residual / diagonal
    norm = np.sum(residual * direction)
    limit = PROJECTION_TOLERANCE**2 * norm
    for _ in range(4 * len(vector)):
        image = gram @ direction
        if norm <= limit or (curvature := np.sum(direction * image)) <= 0:
            break
        vector = vector + norm / curvature * direction
        residual -= norm / curvature * image
        previous, norm = norm, np.sum(residual**2 / diagonal)
        direction = residual / diagonal + norm / previous * direction
    return vector


def _draw_probes(gram: Any, table_of: Array) -> Floats:
    """Random vectors in the null space of `gram`. `table_of` gives each column's table."""
    probes = np.random.default_rng(0).normal(size=(len(table_of), PROBE_COUNT))
    if table_of[-1] == 0:
        return np.zeros_like(probes)
    if table_of[-1] == 1:
        # Within a connected component, a constant can move from one table to the other.
        _, component = csgraph.connected_components(gram, directed=False)
        return np.asarray(probes[component] * np.where(table_of, -1, 1)[:, None])
    probes = np.column_stack([_project_on_null_space(gram, each) for each in probes.T])
    # A training row must pass the test even where the iteration has stopped short.
    return probes * PROBE_TOLERANCE / max(100 * abs(gram @ probes).max(), PROBE_TOLERANCE)


def _link_tables(tables: list[list[Variable]]) -> list[list[int]]:
    """Partitions the tables' indices so that no two parts share a category."""
    parts: list[tuple[set[Variable], list[int]]] = []
    for index, table in enumerate(tables):
        categories, indices = set(table), [index]
        for part in [part for part in parts if not part[0].isdisjoint(table)]:
            parts.remove(part)
            categories, indices = categories | part[0], part[1] + indices
        parts.append((categories, indices))
    return [indices for _, indices in parts]


def _build_groups(model: CategoricalModel, gram: Any, weights: Floats) -> list[CombinationGroup]:
    boundaries, shapes, observed = model.get_boundaries(), model.get_shapes(), np.flatnonzero(weights)
    gram, weights = gram.tocsr()[observed][:, observed], weights[observed]
    table_of = np.searchsorted(boundaries, observed, side="right") - 1
    probes, row_counts = _draw_probes(gram, table_of), gram.diagonal()[:, None]
    row_count = row_counts[table_of == 0].sum()

    # A part whose probes sum to a constant on the training rows is not confounded with any other part.
    parts: list[list[int]] = []
    confounded: list[int] = []
    for part in _link_tables(model.tables):
        columns = np.flatnonzero(np.isin(table_of, part))
        probes[table_of == part[0]] -= np.sum(row_counts[columns] * probes[columns], axis=0) / row_count
        if abs(gram[columns].T @ probes[columns] / row_counts).max() > CONSTANT_TOLERANCE:
            confounded += part
        elif len(part) > 1 or len(columns) < math.prod(shapes[part[0]]):
            parts.append(part)

    def build_table(index: int) -> CellTable:
        columns = table_of == index
        cells = np.column_stack(np.unravel_index(observed[columns] - boundaries[index], shapes[index]))
        shares = weights[columns] / weights[columns].sum()
        return CellTable(model.tables[index], cells, shares, probes[columns].round(12))

    groups = []
    for part in filter(None, [*parts, confounded]):
        names = {each.name for index in part for each in model.tables[index]}
        terms = [index for index, own in model.terms.items() if own <= names]
        groups.append(CombinationGroup(terms, [build_table(index) for index in part]))
    return groups


def find_combination_groups(
    data: Dataset, penalty_factor: Floats | None, is_subset: bool
) -> tuple[CombinationGroup, ...]:
    """Takes one pass over `data`, unless the levels alone show that every combination is determined.

    `is_subset` says that the levels were learned from more rows than have weight in `data`.
    """
    assert isinstance(data.schema.encoder, TableEncoder)
    if data.schema.encoder.plain_columns is not None:
        return ()
    models = [
        model
        for model in plan_models(data.schema.encoder, penalty_factor)
        if sum(map(len, model.tables)) > 1 or not all(model.tables[0][0].shares) or is_subset
    ]
    if not models:
        return ()
    counts = data.reduce(partial(_count_cells, models), _merge_counts)
    return tuple(
        group for model, each in zip(models, counts, strict=True) for group in _build_groups(model, *each)
    )
