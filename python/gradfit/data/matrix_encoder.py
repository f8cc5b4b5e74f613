"""X as an array or a sparse matrix: each column is a term."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._engine import Array, Floats
from . import arrays
from .selection import Selection
from .table import as_table
from .tally import Tally


@dataclass(eq=False)
class MatrixEncoder:
    width: int
    fill: Floats | None = None

    def labels(self) -> list[str]:
        return [f"x{column}" for column in range(self.width)]

    def read(self, X: Any, model: str) -> Any:
        if (table := as_table(X)) is not None:
            X = table.block(names := table.names_without_index)
            if not isinstance(X, np.ndarray):
                X = np.column_stack([table.numbers(name).values for name in names])
        X = arrays.as_matrix(X, least_rows=0)
        if X.shape[1] != self.width:
            raise ValueError(
                f"X has {X.shape[1]} features, but {model} is expecting {self.width} features as input. "
                "Give the columns that it was fitted on, in the same order."
            )
        return X

    def needs_tally(self, missing: str) -> bool:
        return missing == "impute" and self.fill is None

    def _gaps(self, X: Any) -> Any:
        """A boolean matrix like X, or None."""
        if arrays.is_sparse(X):
            arrays.checked_sparse(X)
            if not np.isnan(X.data).any():
                return None
            return type(X)((np.isnan(X.data), X.indices, X.indptr), shape=X.shape)
        return np.isnan(X) if X.size and np.isnan(X.min()) else None

    def select(self, X: Any, selection: Selection, unseen: str | None) -> None:
        if selection.missing != "raise" and (gaps := self._gaps(X)) is not None:
            per_column = np.asarray(gaps.sum(axis=0)).ravel()
            reason = "missing" if selection.missing == "drop" else "filled"
            selection.counts.update(
                {(reason, f"x{at}"): int(per_column[at]) for at in np.flatnonzero(per_column)}
            )
            if selection.missing == "drop":
                selection.drop(np.asarray(gaps.sum(axis=1)).ravel() > 0, "dropped")

    def observe(self, X: Any, selection: Selection, weight: Floats | None, tally: Tally) -> None:
        if selection.missing != "impute":
            return
        X = selection.take(X)
        if not arrays.is_sparse(X):
            return tally.add_mean("X", X, weight)
        weight = np.ones(X.shape[0]) if weight is None else weight
        gaps, present = self._gaps(X), X.astype(np.float64)
        present.data[~np.isfinite(present.data)] = 0
        tally.add_sum(
            "X", weight @ present, weight.sum() - (np.zeros(self.width) if gaps is None else weight @ gaps)
        )

    def learn(self, tally: Tally) -> None:
        if "X" in tally.sums:
            total, weight = tally.sums["X"]
            if not weight.all():
                raise ValueError(
                    f"Column {np.argmin(weight)} of X has no values to take a mean of. Remove it."
                )
            self.fill = total / weight

    def get_alias_priority(self) -> list[int] | None:
        return None

    def baselines(self) -> dict[str, Any]:
        return {}

    def lost_levels(self) -> dict[str, list[Any]]:
        return {}

    def _filled(self, X: Any, selection: Selection) -> Any:
        X = selection.take(X)
        if self.fill is None or self._gaps(X) is None:
            return X
        if not arrays.is_sparse(X):
            return np.where(np.isnan(X), self.fill, X)
        X = X.tocsr(copy=True)
        X.data = np.where(np.isnan(X.data), self.fill[X.indices], X.data)
        return X

    def encode(self, X: Any, selection: Selection, average: bool = False) -> Array | _core.Design:
        return arrays.as_design(self._filled(X, selection))

    def check_finite(self, X: Any, selection: Selection) -> None:
        arrays.check_finite("X", self._filled(X, selection), selection.numbering)

    def with_average_level(self, lines: Floats, zero: bool = False) -> Floats:
        return lines
