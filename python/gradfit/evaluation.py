"""A fitted model's scores on some rows."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import _core, scores
from ._engine import IDENTITY, LOG, LOSS_SUM, LOSSES, WEIGHT_SUM, Array, Floats
from .data import arrays
from .data.dataset import Dataset
from .data.schema import Batch, Piece, Schema
from .estimators.base import Model
from .estimators.classifiers import best_class
from .text import aligned, printable


class Scores(dict[str, Any]):
    """Metrics by name. `rows` counts those used, dropped for gaps, and skipped for an unseen level."""

    def __init__(
        self, values: dict[str, Any], rows: dict[str, int], classes: list[Any] | None = None
    ) -> None:
        super().__init__(values)
        self.rows = rows
        self.classes = classes

    def __repr__(self) -> str:
        lines = [
            aligned([[name, f"{value:.6g}"] for name, value in self.items() if name != "confusion_matrix"])
        ]
        if self.classes is not None:
            names = [printable(label) for label in self.classes]
            counts = [
                [name, *(f"{count:.12g}" for count in row)]
                for name, row in zip(names, self["confusion_matrix"], strict=True)
            ]
            lines += ["confusion_matrix", aligned([["true \\ predicted", *names], *counts])]
        notes = {
            "used": "rows used",
            "dropped": "dropped for missing values",
            "unseen": "skipped for an unseen level",
        }
        return "\n".join(
            [*lines, ", ".join(f"{self.rows[key]:,} {note}" for key, note in notes.items() if self.rows[key])]
        )


class ClassSums(NamedTuple):
    confusion: Array
    surprise: float
    ranked: list[Floats]

    def merged(self, other: ClassSums) -> ClassSums:
        ranked = [scores.merge_ranked(a, b) for a, b in zip(self.ranked, other.ranked, strict=True)]
        return ClassSums(self.confusion + other.confusion, self.surprise + other.surprise, ranked)


def _error_sums(predict: Callable[[Batch], Floats], link: int, batch: Batch) -> scores.ErrorSums:
    """With the identity link, R² is of y less the offset, so that the null model keeps the offset."""
    arrays.check_finite("y", batch.y, batch.selection.numbering)
    guess = predict(batch)
    if guess.size != batch.y.size:
        raise ValueError(f"y has the shape {batch.y.shape}, but the model predicts {guess.shape}.")
    if link == IDENTITY and batch.offset is not None:
        return scores.ErrorSums.of((batch.y.T - batch.offset).T, (guess.T - batch.offset).T, batch.weight)
    return scores.ErrorSums.of(batch.y, guess, batch.weight)


def _class_sums(
    schema: Schema, predict: Callable[[Batch], Floats], likelihood: bool, ranks: str | None, batch: Batch
) -> ClassSums:
    """`ranks` is "exact", "coarse" for batches, or None where only the labels are scored."""
    truth, eta = schema.class_numbers(batch), predict(batch)
    confusion = scores.count_confusion(
        truth, best_class(eta), 2 if eta.ndim == 1 else eta.shape[1], batch.weight
    )
    if ranks is None:
        return ClassSums(confusion, 0.0, [])
    if eta.ndim == 1:
        surprise = np.logaddexp(0, np.where(truth == 1, -eta, eta))
        columns = {1: eta}
    else:
        logs = eta - np.logaddexp.reduce(eta, axis=1, keepdims=True) if likelihood else eta
        surprise = -logs[np.arange(len(truth)), truth]
        columns = dict(enumerate(logs.T))
    ranked = [scores.ranked_weights(truth == at, score, batch.weight) for at, score in columns.items()]
    if ranks == "coarse":
        ranked = [scores.coarsened(each) for each in ranked]
    return ClassSums(
        confusion, float(np.sum(surprise if batch.weight is None else surprise * batch.weight)), ranked
    )


def _with_counts(compute: Callable[[Batch], Any], batch: Batch) -> tuple[Any, Counter[Any]]:
    has_rows = batch.selection.used > 0 and (batch.weight is None or batch.weight.any())
    return compute(batch) if has_rows else None, batch.selection.counts


def _merge(a: tuple[Any, Counter[Any]], b: tuple[Any, Counter[Any]]) -> tuple[Any, Counter[Any]]:
    return a[0] if b[0] is None else b[0] if a[0] is None else a[0].merged(b[0]), a[1] + b[1]


def _dataset(model: Model, piece: Piece) -> Dataset:
    return Dataset(model._fitted().schema, piece, "average" if model.unseen == "average" else "nan")


def _total(data: Dataset, compute: Callable[[Batch], Any]) -> tuple[Any, dict[str, int]]:
    sums, counts = data.reduce(partial(_with_counts, compute), _merge)
    rows = {"read": counts["read"], "used": counts["read"] - counts["dropped"] - counts["unseen"]}
    rows |= {"dropped": counts["dropped"], "unseen": counts["unseen"]}
    if sums is None:
        raise ValueError(f"No row with a positive weight is left to score: {rows}.")
    return sums, rows


def evaluate(model: Model, piece: Piece) -> Scores:
    fit, data = model._fitted(), _dataset(model, piece)
    if fit.schema.classes is None:
        errors, rows = _total(data, partial(_error_sums, model._predictor(), LOSSES[fit.loss].link))
        return Scores({"mae": errors.mae(), "rmse": errors.rmse(), "r2": errors.r2()}, rows)
    likelihood = LOSSES[fit.loss].link != IDENTITY
    ranks = "exact" if data.batched is None else "coarse"
    sums, rows = _total(data, partial(_class_sums, fit.schema, model._predictor(IDENTITY), likelihood, ranks))
    weight = sums.confusion.sum()
    accuracy = float(np.trace(sums.confusion) / weight)
    values: dict[str, Any] = {"accuracy": accuracy, "zero_one_loss": 1 - accuracy}
    if likelihood:
        values["log_loss"] = float(sums.surprise / weight)
    areas = [area for area in map(scores.area_of_ranked, sums.ranked) if not np.isnan(area)]
    values |= {"roc_auc": float(np.mean(areas)) if areas else np.nan, "confusion_matrix": sums.confusion}
    return Scores(values, rows, fit.schema.classes.tolist())


class DevianceSums(NamedTuple):
    """Weighted sums that give the deviance of the null model, mean = rate * exp(offset), for any rate.

    That deviance is the deviance of y / exp(offset) about `rate`, with weights multiplied by
    exp(offset) ** (2 - power). So the best rate is a weighted mean, and batches merge as for a variance.
    """

    weight: float
    rate: float
    shift: float  # subtracted from the offsets, so that exp cannot overflow
    model: float
    within: float  # the deviance about this batch's own rate
    loss: str
    power: float

    def merged(self, other: DevianceSums) -> DevianceSums:
        shift = max(self.shift, other.shift)
        factors = np.exp([shift - self.shift, shift - other.shift])
        weights = factors ** (self.power - 2) * [self.weight, other.weight]
        rates = factors * [self.rate, other.rate]
        rate = float(np.average(rates, weights=weights))
        within = (
            self.within + other.within + _deviance(self.loss, self.power, rates, np.full(2, rate), weights)
        )
        return DevianceSums(
            float(weights.sum()), rate, shift, self.model + other.model, within, self.loss, self.power
        )


def _deviance(loss: str, shape: float, y: Floats, mean: Floats, weight: Floats | None) -> float:
    eta = np.log(np.maximum(mean, 1e-300))[:, None]
    sums = _core.sums(
        _core.rows(eta, y, weight, None, None), _core.gradient_request(loss, shape, np.array([[1.0, 0.0]])), 0
    )
    return float(sums[LOSS_SUM]) if sums[WEIGHT_SUM] > 0 else 0.0


def _deviance_sums(
    schema: Schema, loss: str, shape: float, predict: Callable[[Batch], Floats], batch: Batch
) -> DevianceSums:
    y, weight, offset = schema.responses_for(batch, loss, shape)
    shift, exposure, rate_weight = 0.0, np.ones(len(y)), np.ones(len(y)) if weight is None else weight
    if offset is not None:
        shift = float(offset[rate_weight > 0].max())
        exposure = np.exp(np.where(rate_weight > 0, offset - shift, 0))
        rate_weight = rate_weight * exposure ** (2 - shape)
    rate = float(np.average(y / exposure, weights=rate_weight))
    model, within = (_deviance(loss, shape, y, mean, weight) for mean in (predict(batch), rate * exposure))
    return DevianceSums(float(rate_weight.sum()), rate, shift, model, within, loss, shape)


def score(model: Model, piece: Piece) -> float:
    fit, data = model._fitted(), _dataset(model, piece)
    if fit.schema.classes is not None:
        confusion = _total(data, partial(_class_sums, fit.schema, model._predictor(IDENTITY), False, None))[
            0
        ].confusion
        return float(np.trace(confusion) / confusion.sum())
    if LOSSES[fit.loss].link != LOG:
        return float(_total(data, partial(_error_sums, model._predictor(), IDENTITY))[0].r2())
    sums = _total(data, partial(_deviance_sums, fit.schema, fit.loss, fit.shape, model._predictor()))[0]
    return float(1 - sums.model / sums.within) if sums.within > 0 else 0.0
