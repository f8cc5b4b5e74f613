"""The statistics of a whole fit, with the conventions of R's lm and glm."""

import math

import numpy as np
lazy from scipy import special

from .._engine import LOSSES, Solution
from ..estimators.fitted import Fit
from .covariance import Covariance


def critical_value(level: float, df: float | None) -> float:
    """Two-sided; no `df` means the normal distribution."""
    tail = (1 - level) / 2
    return float(-special.ndtri(tail) if df is None else -special.stdtrit(df, tail))


def fit_statistics(fit: Fit, solution: Solution) -> dict[str, float]:
    """Those that hold for any fit."""
    rows = fit.counts["read"] - fit.counts["dropped"] if np.isnan(solution.rows) else int(solution.rows)
    found: dict[str, float] = {"n_obs": rows}
    if np.isnan(solution.mean_loss) or fit.loss in ("huber", "quantile", "squared_hinge"):
        return found
    unit = 2 * solution.weight / solution.target_scale / solution.target_scale
    found |= {"deviance": unit * solution.mean_loss, "null_deviance": unit * solution.null_loss}
    explained = 1 - solution.mean_loss / solution.null_loss if solution.null_loss > 0 else np.nan
    return found | {"r2" if fit.loss == "squared" else "deviance_explained": explained}


def _log_likelihood(covariance: Covariance) -> tuple[float, int]:
    """And how many parameters it has beyond the coefficients."""
    solution, loss, n = covariance.solution, covariance.fit.loss, covariance.n_obs
    half_deviance = solution.mean_loss * solution.weight
    if loss in ("logistic", "poisson"):
        return covariance.likelihood_constant - half_deviance, 0
    if loss not in ("squared", "gamma"):
        return np.nan, 0
    if half_deviance <= 0:
        return np.inf, 1
    if loss == "gamma":
        shape = solution.weight / (2 * half_deviance)
        each = shape * math.log(shape) - math.lgamma(shape) - shape
        return solution.weight * each + covariance.likelihood_constant - shape * half_deviance, 1
    log_variance = math.log(2 * half_deviance / n) - 2 * math.log(solution.target_scale)
    return (
        (0 if covariance.frequency else solution.log_weight) - n * (math.log(2 * math.pi) + 1 + log_variance)
    ) / 2, 1


def inference_statistics(covariance: Covariance, wald: float | None, df: float) -> dict[str, float]:
    """`wald` replaces the classical F statistic under a robust covariance."""
    fit, solution, n = covariance.fit, covariance.solution, covariance.n_obs
    slopes, df_resid = len(covariance.columns), covariance.df_resid
    stats = fit_statistics(fit, solution)
    stats |= {
        "n_obs": int(n) if n.is_integer() else n,
        "df_model": slopes,
        "df_resid": int(df_resid) if n.is_integer() else df_resid,
    }
    if LOSSES[fit.loss].fits_scale:
        return stats | {"scale": solution.robust_scale}
    stats["dispersion"] = covariance.dispersion / solution.target_scale / solution.target_scale
    if fit.loss == "poisson":
        stats["pearson_dispersion"] = covariance.pearson_dispersion
    if fit.loss == "squared":
        with np.errstate(divide="ignore", invalid="ignore"):
            classical = (
                np.float64(solution.null_loss - solution.mean_loss) / solution.mean_loss * df_resid / slopes
            )
        statistic = np.nan if slopes == 0 else max(float(classical), 0.0) if wald is None else wald
        stats |= {
            "adj_r2": 1 - (1 - stats["r2"]) * (n - fit.intercept) / df_resid,
            "residual_std": math.sqrt(max(covariance.dispersion, 0)) / solution.target_scale,
            "f_statistic": statistic,
            "f_p_value": float(special.fdtrc(slopes, df, statistic)),
        }
    likelihood, extra = _log_likelihood(covariance)
    parameters = covariance.size + extra
    return stats | {
        "log_likelihood": likelihood,
        "aic": 2 * parameters - 2 * likelihood,
        "bic": math.log(n) * parameters - 2 * likelihood,
    }
