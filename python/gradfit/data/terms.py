"""Terms, which are products of factors, and the order and names of their coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, product
from typing import Any

import numpy as np

from .. import formula
from .._engine import Floats
from ..formula import Expression
from .combinations import CombinationGroup
from .variable import Variable, level_text

UNITS = {"date": " (days since 1970-01-01)", "duration": " (days)"}


@dataclass(slots=True, eq=False)
class Factor:
    expression: Expression
    category: Variable | None = None
    drops_first: bool = False
    state: dict[str, list[float]] | None = None

    @property
    def size(self) -> int:
        if self.category is None:
            return formula.width(self.expression)
        return max(len(self.category.levels or ()) - self.drops_first, 0)

    def labels(self, variables: dict[str, Variable]) -> list[str]:
        name = formula.label(self.expression)
        if self.category is not None:
            if self.category.is_boolean and self.drops_first and self.expression[0] == "column":
                return [name]
            levels = (self.category.levels or [])[self.drops_first :]
            return [f"{name}[{level_text(level)}]" for level in levels]
        kinds = (variables[column].kind for column in formula.columns_of(self.expression))
        name += next((UNITS[kind] for kind in kinds if kind in UNITS), "")
        return [name] if self.state is None else [f"{name}[{at + 1}]" for at in range(self.size)]


type Term = list[Factor]


def width_of(term: Term) -> int:
    return term[0].size if len(term) == 1 else math.prod(factor.size for factor in term)


def slowest_first(term: Term) -> Term:
    """Numeric factors vary slowest, so that each of their columns spans one block of category codes."""
    return sorted(reversed(term), key=lambda factor: factor.category is not None)


def labels_of(term: Term, variables: dict[str, Variable]) -> list[str]:
    if len(term) == 1:
        return term[0].labels(variables)
    order = slowest_first(term)
    places = [order.index(factor) for factor in term]
    combinations = product(*(factor.labels(variables) for factor in order))
    return [":".join(parts[at] for at in places) for parts in combinations]


def compute_alias_priority(terms: list[Term]) -> list[int] | None:
    """The coefficients in the order in which they are kept when some are redundant, or None for their own.

    A column that is constant within a category's levels has no estimate, so it must be the one to give way.
    Categories come first, the finest before the others, then their interactions, and then the other terms.
    """

    def get_rank(index: int) -> tuple[int, int]:
        term = terms[index]
        if any(factor.category is None or factor.category.is_boolean for factor in term):
            return 2, 0
        return (0, -term[0].size - term[0].drops_first) if len(term) == 1 else (1, 0)

    order = sorted(range(len(terms)), key=get_rank)
    if order == sorted(order):
        return None
    starts = [0, *accumulate(map(width_of, terms))]
    return [column for index in order for column in range(starts[index], starts[index + 1])]


def baselines_of(terms: list[Term]) -> dict[str, Any]:
    dropping = (factor.category for term in terms for factor in term if factor.drops_first)
    return {each.name: each.levels[0] for each in dropping if each and each.levels and not each.is_boolean}


def _average_over_cells(categories: Term, coefficients: Floats, group: CombinationGroup) -> Floats:
    """A term's mean effect over the training rows. The last axes of `coefficients` are its `categories`."""
    levels, shares = group.get_cell_shares([each.category.name for each in categories if each.category])
    indices = levels - np.array([[each.drops_first] for each in categories])
    has_column = (indices >= 0).all(axis=0)
    return np.asarray(coefficients[..., *indices[:, has_column]] @ shares[has_column])


def with_average_level(
    terms: list[Term], groups: Sequence[CombinationGroup], lines: Floats, zero: bool = False
) -> Floats:
    """Extends lines of coefficients with each category's mean effect over the training rows, or with `zero`.

    In a term of `groups`, the cell where every category is averaged is the mean over the observed cells.
    """
    pieces = [lines[:, :0]]
    group_of = {index: group for group in groups for index in group.terms}
    ends = np.cumsum([width_of(term) for term in terms], dtype=np.intp)
    for index, (term, piece) in enumerate(zip(terms, np.split(lines, ends, axis=1), strict=False)):
        factors = slowest_first(term)
        piece = piece.reshape(len(lines), *(factor.size for factor in factors))
        for axis, factor in enumerate(factors, 1):
            if factor.category is not None:
                mean = np.tensordot(piece, factor.category.shares[factor.drops_first :], (axis, 0))
                piece = np.concatenate([piece, np.expand_dims(0 * mean if zero else mean, axis)], axis)
        if index in group_of and not zero:
            categories = [each for each in factors if each.category is not None]
            corner: Any = (..., *[-1] * len(categories))
            piece[corner] = _average_over_cells(categories, piece, group_of[index])
        pieces.append(piece.reshape(len(lines), -1))
    return np.hstack(pieces)
