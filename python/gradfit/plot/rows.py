"""A model's view of some rows, for the plots that show them."""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from .._engine import LOGIT, LOSSES, Array, Floats
from ..data import arrays
from ..data.batched import as_batched
from ..data.columns import EPOCH, MICROSECONDS_A_DAY
from ..data.schema import Piece
from ..data.table import Table
from ..data.variable import Variable, level_text
from ..estimators.base import Model
from ..formula import unknown_column
from .canvas import sampled

MOST_CANDIDATES = 50


class ModelRows:
    """The rows that a model can use. The columns of an array are called x0, x1 and so on."""

    def __init__(self, model: Model, X: Any, y: Any, offset: Any = None) -> None:
        # Curves pass through combinations of levels that the training rows may not determine.
        self.model, self.schema = copy.copy(model), model._fitted().schema
        self.model.unseen = "average" if model.unseen == "average" else "nan"
        piece = Piece(X, y, offset=offset)
        if as_batched(piece) is not None:
            raise TypeError("A plot needs its rows in memory. Pass a sample of them.")
        if not model.labelled and model.coef_.ndim > 1:
            raise ValueError("This plot shows one target, but the model has several. Fit each by itself.")
        self.batch = self.schema.read(piece, unseen=self.model.unseen)
        if self.batch.selection.used == 0:
            raise ValueError("No row is left to draw: each has a missing value or an unseen level.")
        self.shown = sampled(self.batch.selection.used)
        self.target = (self.schema.target_names or ["y"])[0]
        self.observed: Array = self.schema.class_numbers(self.batch) if model.labelled else self.batch.y
        if self.schema.describes_first_class:
            self.observed = 1 - self.observed
        self.variables: dict[str, Variable] = getattr(self.schema.encoder, "variables", None) or {}
        if not isinstance(self.batch.X, Table):
            self.variables = {f"x{at}": Variable(f"x{at}", "number") for at in range(model.n_features_in_)}

    @cached_property
    def fitted(self) -> Floats:
        return self.orient(self.model._predictor()(self.batch))

    def orient(self, predictions: Floats) -> Floats:
        """Converts probabilities or scores of classes[1] to those of the class that reports describe."""
        is_probability = self.schema.describes_first_class and LOSSES[self.model._fitted().loss].link == LOGIT
        return 1 - predictions if is_probability else self.schema.orient(predictions)

    def predict(self, arguments: dict[str, Any]) -> Floats:
        return self.orient(self.model._predict(**arguments))

    def values(self, name: str) -> Array:
        """A column as numbers, with dates in days, or as positions among its levels."""
        X, variable, take = self.batch.X, self.variables[name], self.batch.selection.take
        if not isinstance(X, Table):
            column = X[:, [int(name[1:])]]
            return np.asarray(take(np.ravel(column.toarray() if arrays.is_sparse(X) else column)), float)
        if variable.levels is None:
            return np.asarray(take(X.numbers(name, variable.kind or "number").floats()), float)
        codes, positions = X.codes(name), {level: at for at, level in enumerate(variable.levels)}
        known = [positions.get(level, np.nan) for level in codes.levels.tolist()]
        return np.take([*known, np.nan], np.asarray(take(codes.codes)))

    def as_given(self, name: str, values: Array) -> Array:
        """The reverse of `values`."""
        variable = self.variables[name]
        if variable.levels is not None:
            return np.asarray(np.array(variable.levels, dtype=object)[values.astype(int)])
        if variable.kind == "number":
            return values
        span = (values * MICROSECONDS_A_DAY).astype("m8[us]")
        return np.asarray(EPOCH + span if variable.kind == "date" else span)

    def _quantiles(self, name: str, shares: list[float]) -> Array:
        return np.nan_to_num(np.nanquantile(self.values(name)[self.shown], shares, method="nearest"))

    @cached_property
    def _typical(self) -> dict[str, Array]:
        """Each number's median and each category's commonest level.

        Categories with undetermined combinations take their commonest combination instead.
        """
        typical = {
            name: self._quantiles(name, [0.5]) if each.levels is None else np.argmax([each.shares], axis=1)
            for name, each in self.variables.items()
        }
        groups = getattr(self.schema.encoder, "combination_groups", ())
        if names := list({name: None for group in groups for name in group.categories}):
            levels = np.column_stack([self.values(name)[self.shown] for name in names])
            cells, counts = np.unique(levels[~np.isnan(levels).any(axis=1)], axis=0, return_counts=True)
            if len(cells):
                typical.update(zip(names, cells[np.argmax(counts), :, None], strict=True))
        return typical

    def typical_text(self, without: str) -> str:
        others = [name for name in self.variables if name != without]
        if len(others) > 3:
            return "typical values of the other columns"
        values = (self.as_given(name, self._typical[name])[0] for name in others)
        texts = (f"{value:.4g}" if isinstance(value, float) else level_text(value) for value in values)
        return ", ".join(f"{name} = {text}" for name, text in zip(others, texts, strict=True))

    def along(self, name: str, values: Array) -> dict[str, Any]:
        """Arguments for `predict`: rows that are typical in all but one column."""
        columns = {each: typical.repeat(len(values)) for each, typical in self._typical.items()}
        columns[name] = values
        offset = None if self.batch.offset is None else np.full(len(values), np.median(self.batch.offset))
        if not isinstance(self.batch.X, Table):
            return {"X": np.column_stack(list(columns.values())), "offset": offset}
        return {
            "X": {each: self.as_given(each, column) for each, column in columns.items()},
            "offset": offset,
        }

    def column(self, wanted: str | int | None = None) -> str:
        """The column asked for, or else the numeric one that moves the prediction most."""
        names = list(self.variables)
        if wanted is not None:
            name = wanted if isinstance(wanted, str) else dict(enumerate(names)).get(wanted, str(wanted))
            if name not in names:
                raise unknown_column(name, names)
            return name
        if not names:
            raise ValueError("The model has only an intercept, so there is no column to draw it against.")
        numeric = [name for name in names if self.variables[name].levels is None]
        if len(numeric) < 2:
            return (numeric or names)[0]

        def effect(name: str) -> float:
            rows = self.along(name, self._quantiles(name, [0.1, 0.5, 0.9]))
            return float(np.ptp(self.model._predict(**rows), axis=0).max())

        candidates: list[str] = [numeric[at] for at in sampled(len(numeric), MOST_CANDIDATES)]
        return max(candidates, key=effect)
