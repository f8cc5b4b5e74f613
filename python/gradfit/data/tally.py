"""What a look at the training rows finds before any fitting. Tallies of separate batches add up."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .._engine import Array, Floats
from .columns import Codes
lazy from .. import formula


def _totals(column: Codes, weight: Floats | None = None) -> list[Any]:
    """Of the gaps, and then of each level."""
    if len(column.levels) == 2 and weight is None:
        counts = [int(np.count_nonzero(column.codes == code)) for code in (0, 1)]
        return [len(column) - sum(counts), *counts]
    return list(np.bincount(np.add(column.codes, 1, dtype=np.intp), weight, len(column.levels) + 1).tolist())


@dataclass(slots=True, eq=False)
class LevelCounts:
    # Among the rows used.
    weights: dict[Any, Any]
    rows: dict[Any, int]
    weight_of_gaps: float
    met: set[Any]  # in any row, used or not
    declared: list[Any] | None  # the order that the dtype gives, if every batch has the same

    @classmethod
    def of(cls, column: Codes, weight: Floats | None, whole: Codes | None = None) -> LevelCounts:
        """`whole` is the column before any rows were dropped."""
        levels = column.levels.tolist()

        def by_level(totals: list[Any]) -> dict[Any, Any]:
            return {level: total for level, total in zip(levels, totals[1:], strict=True) if total}

        totals = _totals(column, weight)
        weights = by_level(totals)
        rows = weights if weight is None else by_level(_totals(column, 1.0 * (weight > 0)))
        all_used = whole is None or (whole.codes is column.codes and weight is None)
        met = rows if whole is None or all_used else by_level(_totals(whole))
        return cls(weights, rows, totals[0], set(met), levels if column.kind == "ordered" else None)

    def merged(self, other: Self) -> LevelCounts:
        if not self.met or not other.met:
            declared = self.declared if self.met else other.declared
        else:
            declared = self.declared if self.declared == other.declared else None
        weights, rows = Counter(self.weights), Counter(self.rows)
        weights.update(other.weights)
        rows.update(other.rows)
        gaps = self.weight_of_gaps + other.weight_of_gaps
        return LevelCounts(weights, rows, gaps, self.met | other.met, declared)

    def in_order(self) -> list[Any]:
        if self.declared is not None:
            return [level for level in self.declared if level in self.met]
        try:
            return sorted(self.met)
        except TypeError:
            return sorted(self.met, key=lambda level: (isinstance(level, str), level))


@dataclass(slots=True, eq=False)
class Tally:
    # Whether the rows are on other machines, which must not send them.
    remote: bool = False
    rows: int = 0
    weight: float = 0.0
    # By column; the key None stands for the labels.
    levels: dict[Any, LevelCounts] = field(default_factory=dict)
    # By column: weighted sums and their weights, for means.
    sums: dict[Any, Any] = field(default_factory=dict)
    # By basis: for each batch, values of its argument and the number of rows that each stands for.
    samples: dict[Any, list[tuple[Floats, Floats | None]]] = field(default_factory=dict)

    def add_levels(self, key: Any, column: Codes, weight: Floats | None, whole: Codes | None = None) -> None:
        self.levels[key] = LevelCounts.of(column, weight, whole)

    def add_sum(self, key: Any, total: Any, weight: Any) -> None:
        self.sums[key] = np.array([total, weight], dtype=np.float64)

    def add_mean(self, key: Any, values: Array, weight: Floats | None) -> None:
        """Of the finite values: of a vector, or of each column of a matrix."""
        present = np.isfinite(values)
        filled = np.where(present, values, 0)
        if weight is None:
            self.add_sum(key, filled.sum(axis=0, dtype=np.float64), present.sum(axis=0))
        else:
            # Unlike a BLAS product, this gives the same bits on any thread count.
            self.add_sum(key, *(np.einsum("i,i...->...", weight, each) for each in (filled, present)))

    def add_sample(self, basis: formula.Expression, values: Floats) -> None:
        """Knots need every value, so for remote rows they are left to a search; see order_statistics.py."""
        if formula.has_knots(basis):
            self.samples[basis] = [] if self.remote else [(values, None)]
        else:
            self.samples[basis] = [formula.condense(basis, values)]

    def merged(self, other: Self) -> Tally:
        return Tally(
            self.remote,
            self.rows + other.rows,
            self.weight + other.weight,
            {key: each.merged(other.levels[key]) for key, each in self.levels.items()},
            {key: each + other.sums[key] for key, each in self.sums.items()},
            {key: each + other.samples[key] for key, each in self.samples.items()},
        )
