"""Which training rows and terms deserve a second look."""

from dataclasses import dataclass

import numpy as np

from .._engine import LOG, LOGIT, LOSSES, Floats
from ..data.schema import Piece
from ..estimators.base import Model
from .covariance import Covariance, compute_curvature, require_inference
from .intervals import whitened_lengths
from .training_rows import TrainingRows


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """The first three have an entry for each row given, which is NaN where the row was dropped."""

    residual: Floats
    """The target less the prediction."""
    leverage: Floats
    cooks_distance: Floats
    vif: Floats
    """For each of the model's `terms_`; NaN for the aliased."""


def _variance_inflation(covariance: Covariance) -> Floats:
    upper, slopes = covariance.upper, len(covariance.columns)
    own = np.sum(upper[:, :slopes] ** 2, axis=0)
    if covariance.fit.intercept:
        own -= (upper[:, -1] @ upper[:, :slopes]) ** 2 / (upper[:, -1] @ upper[:, -1])
    vif = np.full(covariance.fit.schema.encoder.width, np.nan)
    vif[covariance.columns] = own * np.sum(covariance.root[:slopes] ** 2, axis=1) * covariance.solution.weight
    return vif


def diagnose(model: Model, piece: Piece) -> Diagnostics:
    fit = model._fitted()
    require_inference(fit, "Diagnostics")
    rows = TrainingRows(model, piece)
    batch = rows.data.batch
    if batch is None:
        raise ValueError("diagnostics has results for each row, so it needs the rows in memory.")
    covariance = Covariance(fit, 0, rows.described()[0])
    covariance.sandwich_sums(rows.source, rows.threads)
    mean = model._predictor()(batch).ravel()
    y, weight, _ = fit.schema.responses_for(batch, fit.loss, fit.shape)
    residual = fit.schema.orient((y if model.labelled else batch.y).ravel() - mean)
    weight = np.ones(len(mean)) if weight is None else weight
    link, scale = LOSSES[fit.loss].link, covariance.solution.target_scale
    # Each row's information, and its residual in standard deviations.
    information, pearson = compute_curvature(fit, mean), residual * scale
    with np.errstate(divide="ignore", invalid="ignore"):
        if link == LOGIT:
            pearson = residual / np.sqrt(information)
        elif link == LOG:
            pearson = residual / mean ** (fit.shape / 2)
        elif fit.loss == "huber":
            threshold = fit.shape * covariance.solution.robust_scale * scale
            information, pearson = 1.0 * (abs(pearson) <= threshold), np.clip(pearson, -threshold, threshold)
        reach = (
            weight * whitened_lengths(fit.schema, *covariance.whitening(), False, rows.threads, batch) ** 2
        )
        leverage = np.minimum(reach * information, 1)
        influence, dispersion = (
            (reach, np.sum(weight * pearson**2) / covariance.df_resid)
            if fit.loss == "huber"
            else (leverage, covariance.dispersion)
        )
        cooks = weight * pearson**2 * influence / ((1 - leverage) ** 2 * dispersion * covariance.size)
    cooks[leverage > 1 - 1e-10] = np.nan
    spread = batch.selection.spread
    return Diagnostics(spread(residual), spread(leverage), spread(cooks), _variance_inflation(covariance))
