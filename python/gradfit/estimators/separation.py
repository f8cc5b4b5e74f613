"""What follows in Python from a certificate of separation: the rows, the levels at fault and the warning."""

import math
from functools import partial
from typing import Any

import numpy as np
lazy from scipy import sparse

from .. import _core
from .._engine import IDENTITY, Array, Floats, Solution
from ..data.combinations import get_level_indices
from ..data.dataset import Dataset
from ..data.matrix_encoder import MatrixEncoder
from ..data.schema import Batch
from ..data.terms import width_of
from ..data.variable import Variable, level_text
from ..text import listed
from .fitted import Fit

# A direction is scaled so that separated margins exceed this; see cpp/sums/margins.hpp.
EXCLUSION_MARGIN = 1.0

type Categories = tuple[Variable, ...]


def find_separated_entries(fit: Fit, batch: Batch) -> Array:
    """A mask with a column for each class, of the classes that the certificate rules out for each row.

    With one linear predictor it has one column, of the rows that are predicted perfectly.
    """
    direction = fit.solutions[0].separating_direction
    assert direction is not None
    lines = direction.reshape(-1, fit.schema.encoder.width + 1)
    design = fit.schema.encoder.encode(batch.X, batch.selection)
    predictor = _core.predict(design, lines[:, :-1], lines[:, -1], None, IDENTITY, 1)
    y = fit.schema.responses_for(batch, fit.loss, fit.shape)[0][:, None]
    if fit.loss == "softmax":
        margin = np.take_along_axis(predictor, y.astype(np.intp), axis=1) - predictor
    else:
        margin = np.where(y == 0, -predictor, predictor)
    return np.asarray(margin > EXCLUSION_MARGIN)


def _get_shape(categories: Categories) -> list[int]:
    return [len(each.shares) for each in categories]


def _find_cells(categories: Categories, batch: Batch) -> Array:
    # Only a row without weight can hold an unknown level.
    levels = [get_level_indices(each, batch.X, batch.selection) for each in categories]
    return np.asarray(np.ravel_multi_index(levels, _get_shape(categories), mode="clip"))


def _count_by_cell(
    fit: Fit, tables: list[Categories], explained: dict[Categories, Array], batch: Batch
) -> list[Floats]:
    """For each cell of each table: its rows, then its separated entries that no `explained` cell covers."""
    separated = find_separated_entries(fit, batch)
    for categories, is_separated in explained.items():
        separated &= ~is_separated[_find_cells(categories, batch)]
    has_weight = np.ones(len(separated)) if batch.weight is None else 1.0 * (batch.weight > 0)
    values, rows = np.column_stack([has_weight > 0, separated]), np.arange(len(separated))
    return [
        sparse.csr_array(
            (has_weight, (_find_cells(categories, batch), rows)),
            shape=(math.prod(_get_shape(categories)), len(rows)),
        )
        @ values
        for categories in tables
    ]


def _add_counts(a: list[Floats], b: list[Floats]) -> list[Floats]:
    return [own + other for own, other in zip(a, b, strict=True)]


def _name_cells(categories: Categories, mask: Array) -> list[str]:
    indices = zip(*np.unravel_index(np.flatnonzero(mask), _get_shape(categories)), strict=True)
    return [
        ":".join(
            f"{each.name}[{level_text((each.levels or [])[index])}]"
            for each, index in zip(categories, cell, strict=True)
        )
        for cell in indices
    ]


def _name_causes(fit: Fit, data: Dataset) -> list[str]:
    """Uses the rows, since a separated baseline has no coefficient and makes all others infinite."""
    encoder, solution = fit.schema.encoder, fit.solutions[0]
    labels, undetermined = encoder.labels(), solution.separating or []
    names = [labels[column] for column in undetermined if column < len(labels)]
    if isinstance(encoder, MatrixEncoder) or solution.separating_direction is None:
        return names
    is_undetermined = np.isin(np.arange(encoder.width), undetermined)
    ends = np.cumsum([width_of(term) for term in encoder.terms])
    affected: dict[tuple[frozenset[Any], Categories], list[str]] = {}
    for term, columns in zip(encoder.terms, np.split(np.arange(encoder.width), ends), strict=False):
        if is_undetermined[columns].any():
            numeric = frozenset(each.expression for each in term if each.category is None)
            categories = tuple(each.category for each in term if each.category is not None)
            affected[numeric, categories] = [labels[column] for column in columns[is_undetermined[columns]]]
    tables = sorted(dict.fromkeys(categories for _, categories in affected if categories), key=len)
    if not tables:
        return names

    # A cell is at fault if the same class is ruled out in all its rows, unless a larger cell says so already.
    names, explained = [], dict[Categories, Array]()
    totals = data.reduce(partial(_count_by_cell, fit, tables, {}), _add_counts)
    for categories, total in zip(tables, totals, strict=True):
        explained[categories] = (total[:, 1:] == total[:, :1]) & (total[:, :1] > 0)
    for categories in tables:
        smaller = {key: mask for key, mask in explained.items() if set(key) < set(categories)}
        mask = explained[categories]
        if smaller:
            (rest,) = data.reduce(partial(_count_by_cell, fit, [categories], smaller), _add_counts)
            mask = mask & (rest[:, 1:] > 0)
        names += _name_cells(categories, mask.any(axis=1))

    # Any other separated rows are due to a slope within a level, or else to a column or a sum of terms.
    totals = data.reduce(partial(_count_by_cell, fit, tables, explained), _add_counts)
    unexplained = {key: total[:, 1:].any(axis=1) for key, total in zip(tables, totals, strict=True)}
    if not unexplained[tables[0]].any():
        return names
    by_level = {numeric for numeric, categories in affected if numeric and categories}
    for (numeric, categories), term_labels in affected.items():
        if numeric and categories:
            names += _name_cells(categories, unexplained[categories])
        elif numeric not in by_level and (numeric or not by_level):
            names += term_labels
    return list(dict.fromkeys(names))


def is_completely_separated(solution: Solution) -> bool:
    return solution.separating_direction is not None and solution.separated_rows == solution.rows


def describe_separation(fit: Fit, data: Dataset) -> str:
    """The text of the `SeparationWarning`."""
    solution = fit.solutions[0]
    causes = listed(_name_causes(fit, data)) or "the intercept"
    if solution.separated_rows == solution.rows and solution.separating_direction is None and fit.penalised:
        return (
            f"The classes are perfectly separated, mainly by {causes}, so no finite coefficients are best. "
            f"The model has a weak ridge penalty instead: alpha={fit.alpha:.6g}, l1_ratio=0, "
            'standardize=True. Pass those, or alpha="cv", to choose a penalty yourself.'
        )
    rows = f"{solution.separated_rows:,.0f} of the {solution.rows:,.0f} rows"
    return (
        f"The outcome is perfectly separated by {causes}{f', in {rows}' if solution.separated_rows else ''}: "
        "the best values of some coefficients are infinite, and those given are merely large. "
        "Add a penalty (alpha > 0), or remove or merge what separates."
    )
