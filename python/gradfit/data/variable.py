"""A column that a model reads, and what training taught about it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .. import formula
from .._engine import Array
from .columns import Codes
from .tally import LevelCounts


def level_text(level: Any) -> str:
    is_whole = isinstance(level, float) and level.is_integer() and abs(level) < 1e15
    return str(int(level) if is_whole else level)


@dataclass(eq=False)
class Variable:
    """It is read as numbers, as a category, or both."""

    name: str
    kind: str | None = None  # "number", "date" or "duration"; None if it is only a category
    fill: float | None = None
    levels: list[Any] | None = None  # empty until they are learned
    shares: list[float] = field(default_factory=list)  # of the training weight
    lost_levels: list[Any] = field(default_factory=list)  # all of whose rows were dropped
    is_boolean: bool = False  # a category whose levels are False and True, whichever occur

    def learn_fill(self, total: float, weight: float) -> None:
        if weight == 0:
            raise ValueError(
                f"Column {self.name!r} has no values to take a mean of. Leave it out of the model."
            )
        self.fill = float(total / weight)

    def learn_levels(self, counts: LevelCounts, may_be_identifier: bool) -> None:
        weights, rows = counts.weights, counts.rows
        if not weights:
            raise ValueError(
                f"Column {self.name!r} has no value in any row that is used. Leave it out of the model."
            )
        once, total = sum(count == 1 for count in rows.values()), sum(rows.values())
        if may_be_identifier and 2 * once > total:
            raise ValueError(
                f"Column {self.name!r} looks like an identifier: {once} of its {total:.0f} rows hold a "
                "value seen only once, and each would get a coefficient of its own. "
                f"Leave it out, add a penalty, or write C({self.name}) to keep it."
            )
        met = counts.in_order()
        self.is_boolean = self.is_boolean and set(met) <= {False, True}
        self.levels = [False, True] if self.is_boolean else [level for level in met if level in weights]
        self.lost_levels = [level for level in met if level not in weights]
        shares = np.array([weights.get(level, 0) for level in self.levels], dtype=np.float64)
        shares[np.argmax(shares)] += counts.weight_of_gaps
        self.shares = (shares / shares.sum()).tolist()

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {level: at for at, level in enumerate(self.levels or [])}

    @cached_property
    def _commonest(self) -> int:
        return int(np.argmax(self.shares))

    def renumbering(self, column: Codes) -> Array:
        """From a batch's codes to the model's.

        Unknown levels get the next number, and gaps (-1) that of the commonest level.
        """
        known, levels, unknown = self._positions, column.levels.tolist(), len(self._positions)
        if levels and isinstance(levels[0], str) != isinstance(next(iter(known)), str):
            # A file that holds only the levels 1 and 2 out of "1", "2" and "A" is read as numbers.
            known = {level_text(level): at for level, at in known.items()}
            if isinstance(levels[0], bool):  # A model may have learned them from the text true and false.
                known = {level.capitalize(): at for level, at in known.items()} | known
            levels = map(level_text, levels)
        return np.array([*(known.get(level, unknown) for level in levels), self._commonest], dtype=np.int32)

    def unseen_error(self, level: Any, row: int) -> ValueError:
        known = {level_text(each): each for each in self.levels or []}
        if level in self.lost_levels:
            hint = "All of its training rows were dropped or had no weight."
        elif (closest := formula.nearest(level_text(level), list(known))) is not None:
            hint = f"The nearest level is {known[closest]!r}."
        else:
            hint = f"Its levels include {', '.join(list(known)[:5])}."
        return ValueError(
            f"Column {self.name!r} has the unseen level {level!r} at row {row}. {hint} "
            'To predict such rows anyway, use unseen="nan" or unseen="average".'
        )
