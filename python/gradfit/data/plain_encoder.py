"""A table whose terms are its own columns of numbers, so that there is nothing to learn about them."""

from functools import cached_property
from typing import Any

from .._engine import Floats
from .columns import Numbers
from .selection import Selection
from .table import Table
from .table_encoder import TableEncoder
from .tally import Tally
from .terms import Factor, Term
from .variable import Variable


class PlainEncoder(TableEncoder):
    """Objects for every column would take longer to make than a short table takes to fit, so they wait."""

    def __init__(self, columns: list[str]) -> None:
        self.columns = self.plain_columns = columns
        self.width = len(columns)
        self.text, self.suspects = set(), set()

    @staticmethod
    def suits(table: Table, columns: list[str]) -> bool:
        return table.block(columns) is not None or all(
            isinstance(each, Numbers) and each.kind == "number" for each in map(table.column, columns)
        )

    @cached_property
    def variables(self) -> dict[str, Variable]:  # type: ignore[override]
        return {name: Variable(name, "number") for name in self.columns}

    @cached_property
    def terms(self) -> list[Term]:  # type: ignore[override]
        return [[Factor(("column", name))] for name in self.columns]

    def labels(self) -> list[str]:
        return list(self.columns)

    def get_alias_priority(self) -> list[int] | None:
        return None

    def baselines(self) -> dict[str, Any]:
        return {}

    def lost_levels(self) -> dict[str, list[Any]]:
        return {}

    def needs_tally(self, missing: str) -> bool:
        return False

    def observe(self, table: Table, selection: Selection, weight: Floats | None, tally: Tally) -> None:
        pass

    def learn(self, tally: Tally) -> None:
        pass
