"""From the rows that a table keeps to the blocks that the core reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np

from .. import _core, formula
from .._engine import Array
from ..formula import Expression
from . import arrays
from .combinations import CombinationGroup
from .selection import Selection
from .table import Table
from .terms import Factor, Term, slowest_first
from .variable import Variable


@dataclass(slots=True, eq=False)
class KeptRows:
    table: Table
    selection: Selection
    variables: dict[str, Variable]

    def column(self, name: str) -> Array:
        """With its gaps filled."""
        variable = self.variables[name]
        numbers = self.table.numbers(name, variable.kind or "number")
        values: Array = self.selection.take(numbers.floats())
        if variable.fill is not None and numbers.gaps() is not None:
            return np.where(np.isnan(values), np.float64(variable.fill), values)
        return values

    def evaluate(self, expression: Expression) -> Array:
        return formula.evaluate(expression, self.column)

    def _numeric_columns(self, factor: Factor) -> list[Array]:
        values = self.evaluate(factor.expression)
        if factor.state is None:
            return [values]
        _core.require_memory(8.0 * len(values) * factor.size)
        return list(formula.expand(factor.expression, factor.state, values).T)

    def _joint_codes(self, factors: list[Factor], average: bool) -> tuple[Array, int]:
        """The column, within a block, of each row's combination of levels (-1 for none), and their number."""
        joint, count = None, 1
        for factor in factors:
            assert factor.category is not None
            column, size = self.table.codes(factor.category.name), factor.size + average
            renumbering = factor.category.renumbering(column) - np.int32(factor.drops_first)
            renumbering[renumbering >= size] = -1
            codes = renumbering.take(self.selection.take(column.codes))
            joint = codes if joint is None else np.where((joint < 0) | (codes < 0), -1, joint * size + codes)
            count *= size
        assert joint is not None
        return joint, count

    def _products(self, factors: list[Factor], columns_held: int) -> list[Array]:
        numeric = [self._numeric_columns(each) for each in factors]
        _core.require_memory(8.0 * self.selection.used * (columns_held + math.prod(map(len, numeric))))
        with np.errstate(all="ignore"):
            if len(numeric) > 1:
                numeric[0] = [np.asarray(each, dtype=np.float64) for each in numeric[0]]
            return [reduce(np.multiply, parts) for parts in product(*numeric)]

    def design(self, terms: list[Term], groups: Sequence[CombinationGroup], average: bool) -> _core.Design:
        """With `average`, each category has an extra last level for the unseen.

        A row that one of `groups` does not determine then has that level in all the group's categories.
        """
        undetermined: dict[int, Array] = {}
        for group in groups if average else ():
            undetermined |= dict.fromkeys(group.terms, group.find_undetermined(self.table, self.selection))
        design = _core.Design(self.selection.used)
        pending: list[Array] = []
        for index, term in enumerate(terms):
            if len(term) == 1 and term[0].category is None:
                head, name, *_ = term[0].expression
                pending += [self.column(name)] if head == "column" else self._numeric_columns(term[0])
                continue
            factors = slowest_first(term)
            numeric = [each for each in factors if each.category is None]
            products = self._products(numeric, len(pending)) if numeric else []
            if len(numeric) == len(factors):
                pending += products
                continue
            design.add_columns(pending)
            pending = []
            codes, count = self._joint_codes(factors[len(numeric) :], average)
            if index in undetermined:
                codes[undetermined[index]] = count - 1
            if not numeric:
                design.add_category(codes, count, None)
            for values in products:
                # The core does not read the values of rows that have no column here.
                if not np.isfinite(values).all():
                    self.check_finite([term])
                    raise arrays.Overflow
                design.add_category(codes, count, values)
        design.add_columns(pending)
        return design

    def check_finite(self, terms: list[Term]) -> None:
        """Looks at the columns first, so that a transform is blamed only for its own doing."""
        made = [factor.expression for term in terms for factor in term if factor.category is None]
        for name in dict.fromkeys(name for each in made for name in formula.columns_of(each)):
            arrays.check_finite(f"Column {name!r}", self.column(name), self.selection.numbering)
        for expression in dict.fromkeys(made):
            if not (finite := np.isfinite(self.evaluate(expression))).all():
                row = np.argmin(finite)
                given = ", ".join(
                    f"{name} is {self.column(name)[row]:g}" for name in formula.columns_of(expression)
                )
                raise ValueError(
                    f"{formula.label(expression)} is undefined or infinite at row "
                    f"{self.selection.numbering(row)}, where {given}. "
                    "Remove the row, or change the transform."
                )
