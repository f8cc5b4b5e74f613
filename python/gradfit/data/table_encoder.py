"""X as a table: a model's variables and terms, from their planning to their use on any batch."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from .. import formula
from .._engine import Floats
from ..formula import Expression
from . import arrays
from .columns import Codes
from .combinations import CombinationGroup
from .frames import Block
from .roles import is_boolean
from .selection import Selection
from .table import Table, array_table, as_table
from .table_design import KeptRows
from .tally import Tally
from .terms import Factor, Term, baselines_of, compute_alias_priority, labels_of, width_of, with_average_level
from .variable import Variable

MOST_COEFFICIENTS = 5_000_000


def _find_boolean_categories(
    table: Table, terms: Sequence[tuple[Expression, ...]], intercept: bool
) -> set[Expression]:
    """A formula's bare boolean columns, except those for which a column of 0 and 1 is the same design."""
    factors = {each for term in terms for each in term}
    columns = {each: table.column(each[1]) for each in factors if each[0] == "column"}
    booleans = {each for each, column in columns.items() if is_boolean(column)}
    if not booleans or not intercept:
        return booleans
    if any(each[0] == "C" or isinstance(columns.get(each), Codes) for each in factors):
        return booleans
    return booleans.intersection(each for term in terms if len(term) > 1 for each in term)


@dataclass(eq=False)
class TableEncoder:
    variables: dict[str, Variable]
    terms: list[Term]
    # Where a formula was fitted on an array: its number of columns, which are named x0, x1 and so on.
    array_width: int | None = None
    text: set[str] = field(default_factory=set)  # categories that hold text
    suspects: set[str] = field(default_factory=set)  # text that may be identifiers
    combination_groups: tuple[CombinationGroup, ...] = ()
    width: int = field(init=False)

    def __post_init__(self) -> None:
        self._count_coefficients()

    def _count_coefficients(self) -> None:
        self.width = sum(map(width_of, self.terms))
        if self.width > MOST_COEFFICIENTS:
            raise ValueError(
                f"The formula expands to {self.width:,} columns, past the limit of {MOST_COEFFICIENTS:,}. "
                "Use fewer interactions."
            )

    @classmethod
    def plan(
        cls,
        table: Table,
        terms: Sequence[tuple[Expression, ...]],
        intercept: bool,
        penalised: bool,
        has_formula: bool,
    ) -> TableEncoder:
        """Settles what each factor is. Levels and other state come later, from `learn`."""
        variables: dict[str, Variable] = {}
        categories: dict[Expression, Variable] = {}
        text, suspects = set(), set()
        booleans = _find_boolean_categories(table, terms, intercept) if has_formula else set()
        for expression in dict.fromkeys(each for term in terms for each in term):
            for name in expression[1:] if expression[0] == "column" else formula.columns_of(expression):
                variable, column = variables.setdefault(name, Variable(name)), table.column(name)
                if expression in booleans:
                    variable.levels, variable.is_boolean, categories[expression] = [], True, variable
                elif expression[0] == "C" or (expression[0] == "column" and isinstance(column, Codes)):
                    variable.levels, categories[expression] = [], variable
                    if isinstance(column, Codes) and column.kind == "text":
                        text.add(name)
                        if expression[0] != "C" and not penalised:
                            suspects.add(name)
                else:
                    variable.kind = "number" if isinstance(column, Codes) else column.kind
        factors = [[Factor(each, categories.get(each)) for each in term] for term in terms]
        if booleans or (categories and not penalised):
            coding = formula.contrast_coding(terms, categories.__contains__, intercept)
            for factor, drops_first in zip(chain(*factors), chain(*coding), strict=True):
                # A boolean keeps one coefficient under a penalty too, like a column of 0 and 1.
                factor.drops_first = drops_first and (not penalised or factor.expression in booleans)
        in_order = {name: variables[name] for name in table.names if name in variables}
        return cls(in_order, factors, None, text, suspects)

    @cached_property
    def columns(self) -> list[str]:
        return list(self.variables)

    @cached_property
    def plain_columns(self) -> list[str] | None:
        """The terms' columns, if each term is a column of numbers as it stands."""
        names = [term[0].expression[1] for term in self.terms if term[0].expression[0] == "column"]
        are_plain = all(
            each.kind == "number" and each.levels is None and each.fill is None
            for each in self.variables.values()
        )
        return names if are_plain and 0 < len(names) == sum(map(len, self.terms)) == len(self.terms) else None

    def _block(self, table: Table, selection: Selection) -> Block | None:
        if selection.kept is not None or selection.missing == "impute" or self.plain_columns is None:
            return None
        return table.block(self.plain_columns)

    def labels(self) -> list[str]:
        return [label for term in self.terms for label in labels_of(term, self.variables)]

    def get_alias_priority(self) -> list[int] | None:
        return compute_alias_priority(self.terms)

    def baselines(self) -> dict[str, Any]:
        return baselines_of(self.terms)

    def lost_levels(self) -> dict[str, list[Any]]:
        return {name: list(each.lost_levels) for name, each in self.variables.items() if each.lost_levels}

    def with_average_level(self, lines: Floats, zero: bool = False) -> Floats:
        return with_average_level(self.terms, self.combination_groups, lines, zero)

    def read(self, X: Any, model: str) -> Table:
        """An array's columns are taken by position."""
        if (table := as_table(X)) is not None:
            return table
        if getattr(X, "ndim", None) == 1 and hasattr(X, "to_dict"):
            return self.read(X.to_dict(), model)  # a row of a pandas frame
        if arrays.is_sparse(X):
            X = arrays.densified(X)
        elif not isinstance(X, np.ndarray):
            X = np.array(X, dtype=object)
        expected = self.array_width or len(self.columns)
        if X.ndim != 2 or X.shape[1] != expected:
            raise ValueError(
                f"X has the shape {X.shape}, but {model} is expecting {expected} features as input. "
                f"Give a table or a dict with the columns {self.columns}."
            )
        return array_table(X, None if self.array_width else self.columns)

    def unlearned_bases(self) -> list[Expression]:
        waiting = (factor for term in self.terms for factor in term if factor.state is None)
        return list(dict.fromkeys(each.expression for each in waiting if formula.has_state(each.expression)))

    def needs_tally(self, missing: str) -> bool:
        variables = self.variables.values()
        return any(each.levels == [] or self._awaits_fill(each, missing) for each in variables) or bool(
            self.unlearned_bases()
        )

    @staticmethod
    def _awaits_fill(variable: Variable, missing: str) -> bool:
        return missing == "impute" and variable.kind is not None and variable.fill is None

    def select(self, table: Table, selection: Selection, unseen: str | None) -> None:
        """`unseen` is None in training, where a level can be unknown only in rows without weight."""
        if selection.missing == "raise" and self._block(table, selection) is not None:
            return
        for name, variable in self.variables.items():
            table.require(name)
            if variable.levels is None and selection.missing == "raise":
                continue  # the core meets NaN for free
            gaps = (table.codes(name) if variable.kind is None else table.numbers(name, variable.kind)).gaps()
            if selection.missing != "impute":
                selection.drop_gaps(name, gaps)
            elif gaps is not None:
                selection.counts["filled", name] = int(np.count_nonzero(selection.take(gaps)))
        if unseen in (None, "average"):
            return
        for name, variable in self.variables.items():
            if variable.levels is None:
                continue
            column = table.codes(name)
            unknown = variable.renumbering(column) == len(variable.levels)
            if unknown.any() and selection.take(rows := unknown[column.codes]).any():
                if unseen == "raise":
                    kept_row = np.argmax(selection.take(rows))
                    level = column.levels.item(selection.take(column.codes)[kept_row])
                    raise variable.unseen_error(level, selection.numbering(kept_row))
                selection.drop(rows, "unseen")
        for group in self.combination_groups:
            if (undetermined := group.find_undetermined(table, selection)).any():
                if unseen == "raise":
                    raise group.build_error(table, selection, int(np.argmax(undetermined)))
                selection.drop(selection.spread(undetermined) == 1, "unseen")

    def observe(self, table: Table, selection: Selection, weight: Floats | None, tally: Tally) -> None:
        awaiting = [each for each in self.variables.values() if self._awaits_fill(each, selection.missing)]
        for variable in awaiting:
            numbers = table.numbers(variable.name, variable.kind or "number")
            tally.add_mean(variable.name, selection.take(numbers.floats()), weight)
        for name, variable in self.variables.items():
            if variable.levels == []:
                codes = table.codes(name)
                if name in self.text and len(codes.levels) and codes.levels.dtype != object:
                    raise TypeError(
                        f"Column {name!r} holds numbers here, but text in the first rows. Give it one type."
                    )
                tally.add_levels(name, selection.take_column(codes), weight, codes)
        # A basis must see its argument with the gaps filled, so it waits for the next tally.
        for expression in [] if awaiting else self.unlearned_bases():
            tally.add_sample(expression, self.basis_argument(expression, table, selection, weight))

    def basis_argument(
        self, expression: Expression, table: Table, selection: Selection, weight: Floats | None
    ) -> Floats:
        """In the rows that have weight."""
        rows = KeptRows(table, selection, self.variables)
        values = rows.evaluate(expression)
        if not np.isfinite(values).all():
            rows.check_finite([[Factor(expression)]])
        return values if weight is None else values[weight > 0]

    def learn(self, tally: Tally) -> None:
        for name, variable in self.variables.items():
            if variable.levels == []:
                variable.learn_levels(tally.levels[name], name in self.suspects)
            if name in tally.sums:
                variable.learn_fill(*tally.sums[name])
        self._count_coefficients()

    def set_state(self, expression: Expression, state: dict[str, list[float]]) -> None:
        for term in self.terms:
            for factor in term:
                if factor.expression == expression:
                    factor.state = state

    def encode(self, table: Table, selection: Selection, average: bool = False) -> Block:
        if (block := self._block(table, selection)) is not None:
            return block
        return KeptRows(table, selection, self.variables).design(self.terms, self.combination_groups, average)

    def check_finite(self, table: Table, selection: Selection) -> None:
        KeptRows(table, selection, self.variables).check_finite(self.terms)
