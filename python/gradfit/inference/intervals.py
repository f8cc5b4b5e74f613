"""Intervals around predictions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core, options
from .._engine import IDENTITY, LOSSES, Floats
from ..data.arrays import Overflow
from ..data.batched import as_batched
from ..data.schema import Batch, Piece, Schema
from ..data.table import as_table
from ..estimators.base import Model
from ..estimators.prediction import for_each_row
from .covariance import FIXED_DISPERSION, Covariance, require_inference
from .sandwich import MAX_UNESTIMATED_SHARE, get_stored_sandwich
from .statistics import critical_value


def whitened_lengths(
    schema: Schema, centre: Floats, lines: Floats, average: bool, threads: int, batch: Batch
) -> Floats:
    if average:
        centre = schema.encoder.with_average_level(centre[None], zero=True)[0]
        lines = np.column_stack([schema.encoder.with_average_level(lines[:, :-1]), lines[:, -1]])
    return _core.mapped_lengths(
        schema.encoder.encode(batch.X, batch.selection, average), centre, lines, threads
    )


def _mask_unestimated(
    robust: Callable[[Batch], Floats],
    unestimated: Callable[[Batch], Floats],
    total: Callable[[Batch], Floats],
    batch: Batch,
) -> Floats:
    """The `robust` lengths, or NaN for a row that depends on a direction whose variance is not estimated."""
    return np.where(
        unestimated(batch) <= np.sqrt(MAX_UNESTIMATED_SHARE) * total(batch), robust(batch), np.nan
    )


def _bounds(
    predict: Callable[[Batch], Floats],
    lengths: Callable[[Batch], Floats],
    noise: float,
    width: float,
    link: int,
    batch: Batch,
) -> Floats:
    eta, spread = predict(batch), lengths(batch)
    if noise:
        with np.errstate(divide="ignore"):
            spread = np.hypot(spread, noise if batch.weight is None else noise / np.sqrt(batch.weight))
    ends = np.column_stack([eta - width * spread, eta + width * spread])
    if link == IDENTITY:
        return ends
    if np.isinf(ends).any():
        raise Overflow
    means = _core.predict(np.nan_to_num(ends).reshape(-1, 1), [1.0], 0.0, None, link, 0).reshape(-1, 2)
    return np.where(np.isnan(ends), np.nan, means)


def _has_column(piece: Piece, name: str | None) -> bool:
    if name is None:
        return False
    batched = as_batched(piece)
    table = as_table(piece.X if batched is None else batched.head().X)
    return table is not None and name in table


def predict_interval(model: Model, piece: Piece, level: float, kind: str) -> Any:
    fit = model._fitted()
    level = options.number("level", level, 0, 1, strict=True)
    require_inference(fit, "Intervals")
    if options.choice("kind", kind, ("prediction", "mean")) == "prediction" and fit.loss != "squared":
        raise ValueError(
            "Only least squares has intervals for a new observation. "
            f'For {type(model).__name__}, use kind="mean".'
        )
    if fit.solutions[0].information is None or (fit.loss == "huber" and fit.meat is None):
        raise ValueError("This model is too large to keep what intervals need: it has over 256 coefficients.")
    covariance = Covariance(fit, 0)
    if covariance.df_resid <= 0:
        raise ValueError("This model has no intervals, because there are no residual degrees of freedom.")
    width = (
        critical_value(level, None if fit.loss in FIXED_DISPERSION else covariance.df_resid)
        / covariance.solution.target_scale
    )
    average, threads = model.unseen == "average", options.thread_count(model.n_jobs)

    def bind_lengths(root: Floats | None) -> Callable[[Batch], Floats]:
        return partial(whitened_lengths, fit.schema, *covariance.whitening(root), average, threads)

    if fit.meat is None:
        lengths = bind_lengths(None)
        width *= np.sqrt(covariance.dispersion)
    else:
        sandwich = get_stored_sandwich(covariance)
        values, vectors = np.linalg.eigh(sandwich.middle)
        lengths = bind_lengths(vectors * np.sqrt(np.maximum(values, 0)))
        if sandwich.unestimated.size:
            lengths = partial(
                _mask_unestimated, lengths, bind_lengths(sandwich.unestimated), bind_lengths(None)
            )
    bounds = partial(
        _bounds,
        model._predictor(IDENTITY),
        lengths,
        float(kind == "prediction"),
        width,
        LOSSES[fit.loss].link,
    )
    if kind == "prediction" and piece.weight is None and _has_column(piece, fit.schema.weight_column):
        piece = piece._replace(weight=fit.schema.weight_column)
    return for_each_row(fit.schema, piece, model.unseen, bounds, (2,))
