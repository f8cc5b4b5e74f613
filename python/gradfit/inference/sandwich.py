"""Robust covariances, and the terms whose variance they cannot estimate."""

import copy
from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._engine import Array, Floats
from ..estimators.fitted import Fit
from .covariance import Covariance
from .local_directions import find_local_directions
lazy from .training_rows import TrainingRows

LEVERAGE_POWERS = {"hc0": 0, "hc1": 0, "hc2": 1, "hc3": 2}
# Relative to the scale of the scores: a variance below the first is rounding error, and an eigenvalue below
# the second is worth a pass to look for directions that one row or cluster determines.
ZERO_VARIANCE = 1e-13
SMALL_VARIANCE = 1e-6
# The largest share of an estimate's classical variance that may lie in directions the sandwich omits.
MAX_UNESTIMATED_SHARE = 1e-9
ROW_CAUSE = (
    "the residuals do not measure their variance: they rest on a row with leverage 1, or on residuals of 0"
)
CLUSTER_CAUSE = (
    "the clusters' scores cancel, as they do for an effect that is estimated within a single cluster"
)


def _get_variance_scale(covariance: Covariance, middle: Floats) -> float:
    """The size of the squared scores before they cancel, against which a variance counts as 0."""
    is_huber = covariance.fit.loss == "huber"
    return max(float(np.trace(middle)) / len(middle), 0.0 if is_huber else covariance.pearson_dispersion)


def _find_null_space(covariance: Covariance, middle: Floats, tolerance: float) -> Floats:
    values, vectors = np.linalg.eigh(middle)
    return np.asarray(vectors[:, values <= tolerance * _get_variance_scale(covariance, middle)])


@dataclass(frozen=True, eq=False)
class Sandwich:
    """The middle of a robust covariance, in the whitened coordinates of `covariance`."""

    covariance: Covariance
    middle: Floats
    unestimated: Floats  # an orthonormal basis of the directions whose variance `middle` omits
    df: float
    description: str
    cause: str  # of a missing standard error

    def find_degenerate_terms(self) -> Array:
        """A mask over the kept terms, with the intercept last."""
        rows = self.covariance.contrasts
        rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        floor = ZERO_VARIANCE * _get_variance_scale(self.covariance, self.middle)
        is_zero = np.vecdot(rows @ self.middle, rows) < floor
        return np.asarray(is_zero | (np.sum((rows @ self.unestimated) ** 2, axis=1) > MAX_UNESTIMATED_SHARE))

    def compute_wald(self) -> float:
        """The statistic for all the slopes being 0, per slope, or NaN if their covariance is singular."""
        covariance, slope_count = self.covariance, len(self.covariance.columns)
        basis, triangle = np.linalg.qr(covariance.root[:slope_count].T)
        values, vectors = np.linalg.eigh(basis.T @ self.middle @ basis)
        floor = ZERO_VARIANCE * _get_variance_scale(covariance, self.middle)
        if values[0] <= floor or self.find_degenerate_terms()[:slope_count].any():
            return np.nan
        solution = covariance.solution
        standardised = solution.parameters[covariance.columns] * solution.target_scale / covariance.unit
        return float(np.mean((vectors.T @ np.linalg.solve(triangle.T, standardised)) ** 2 / values))


def compute_stored_meat(fit: Fit, source: _core.Source, threads: int) -> Floats | None:
    """The value of `fit.meat`, from the rows of the fit."""
    solution = fit.solutions[0]
    if solution.information is None or (fit.loss == "huber" and solution.robust_scale == 0):
        return None
    covariance = Covariance(fit, 0)
    return covariance.compute_scores(source, threads)[_core.HEADER_SIZE :].reshape(-1, covariance.size)


def _describe_rows(cov: str) -> str:
    return f"Standard errors are from the sandwich ({cov.upper()})."


def get_stored_sandwich(covariance: Covariance) -> Sandwich:
    """HC1, from the meat that the fit kept."""
    assert covariance.fit.meat is not None
    middle = covariance.fit.meat * covariance.n_obs / covariance.df_resid
    unestimated = _find_null_space(covariance, middle, ZERO_VARIANCE)
    return Sandwich(covariance, middle, unestimated, covariance.df_resid, _describe_rows("hc1"), ROW_CAUSE)


def _compute_row_meat(covariance: Covariance, rows: TrainingRows, leverage_power: int) -> Floats:
    meat = covariance.sandwich_sums(rows.source, rows.threads, leverage_power)
    fit = covariance.fit
    if not covariance.frequency or fit.schema.class_weights is None:
        return meat
    # The core counts a row's whole weight as copies, but a class weight scales the score of each copy.
    meat = np.zeros_like(meat)
    for indicator, weight in zip(np.eye(2), fit.schema.class_weights, strict=True):
        data = copy.copy(rows.data)
        data.schema = replace(fit.schema, class_weights=indicator)
        source = data.source(fit.loss, fit.shape, rows.threads)
        sums = covariance.compute_scores(source, rows.threads, leverage_power, weight=weight)
        meat += weight * sums[_core.HEADER_SIZE :].reshape(meat.shape)
    return meat


def estimate_sandwich(covariance: Covariance, rows: TrainingRows | None, cov: str) -> Sandwich | None:
    """None where the errors are classical."""
    fit, df = covariance.fit, covariance.df_resid
    if cov == "classic" and not fit.needs_sandwich:
        return None
    if rows is None:
        if cov == "classic" and fit.meat is None and fit.loss != "huber":
            return None  # class weights in a file of format version 1
        if cov != "classic" or fit.meat is None or covariance.frequency:
            raise ValueError(
                "These errors need the training rows, which a model does not keep. Call summary(X, y, ...)."
            )
        return get_stored_sandwich(covariance)
    if cov == "cluster":
        count = len(rows.clusters or ())
        if count < 2:
            raise ValueError(f"Clustered errors need at least 2 groups, but there is {count}.")
        scores = covariance.sandwich_sums(rows.source, rows.threads, clusters=count)
        middle = count / (count - 1) * (covariance.n_obs - 1) / df * (scores.T @ scores)
        df, description, cause = count - 1, f"Standard errors allow for {count:,} clusters.", CLUSTER_CAUSE
    else:
        cov = "hc1" if cov == "classic" else cov
        middle = _compute_row_meat(covariance, rows, LEVERAGE_POWERS[cov])
        middle *= covariance.n_obs / df if cov == "hc1" else 1
        description, cause = _describe_rows(cov), ROW_CAUSE
    unestimated = _find_null_space(covariance, middle, SMALL_VARIANCE)
    if unestimated.size:
        unestimated = find_local_directions(covariance, rows)
    return Sandwich(covariance, middle, unestimated, df, description, cause)
