"""Which rows of a batch are used, and why the others are not."""

from collections import Counter
from typing import Any

import numpy as np

from .._engine import Array
from .arrays import MISSING_REMEDY, Numbering
from .columns import Codes


class Selection:
    def __init__(self, rows: int, missing: str, numbering: Numbering = int) -> None:
        self.rows = rows
        self.missing = missing
        self._numbering = numbering
        self.kept: Array | None = None  # None keeps every row
        # Keys are "read", "dropped" and "unseen", and ("missing", column) and ("filled", column).
        self.counts: Counter[Any] = Counter(read=rows)

    def drop(self, rows: Array, reason: str) -> None:
        self.counts[reason] += int(np.count_nonzero(self.take(rows)))
        self.kept = ~rows if self.kept is None else self.kept & ~rows

    def drop_gaps(self, name: str, gaps: Array | None) -> None:
        if gaps is None:
            return
        if gaps.ndim > 1:
            gaps = np.asarray(gaps.any(axis=1))
        if self.missing == "raise":
            row = self._numbering(np.argmax(gaps))
            raise ValueError(f"{name!r} is missing (NaN) at row {row}. {MISSING_REMEDY}")
        self.counts["missing", name] = int(np.count_nonzero(gaps))
        self.drop(gaps, "dropped")

    def take(self, values: Any) -> Any:
        return values if self.kept is None or values is None else values[self.kept]

    def take_column(self, column: Codes) -> Codes:
        return Codes(self.take(column.codes), column.levels, column.kind)

    @property
    def used(self) -> int:
        return self.rows - self.counts["dropped"] - self.counts["unseen"]

    def numbering(self, kept_row: Any) -> int:
        """The user's number for a row, given its position among those kept."""
        return self._numbering(kept_row if self.kept is None else np.flatnonzero(self.kept)[kept_row])

    def spread(self, values: Array) -> Array:
        """Results for the rows kept, with NaN in the others' places."""
        if self.kept is None:
            return values
        full = np.full((self.rows, *values.shape[1:]), np.nan)
        full[self.kept] = values
        return full
