"""The covariance of the estimates, as a triangular factor on standardised columns that units cannot hurt."""

from functools import cached_property

import numpy as np

from .. import _core
from .._engine import (
    LEVERAGE_SUM,
    LOG,
    LOGIT,
    LOSS_SUM,
    LOSSES,
    ROW_COUNT,
    WEIGHT_SUM,
    Array,
    Floats,
    Solution,
)
from ..estimators.fitted import Fit

FIXED_DISPERSION = ("logistic", "poisson")
SEPARATION = "separation makes the best coefficients infinite"
NOT_THE_FITS = (
    "These are not the rows that the model was fitted on. Pass the same X, y, weights and offset as to fit."
)


def obstacle(fit: Fit, solution: Solution) -> str | None:
    """Why classical inference does not hold, if it does not."""
    has_certificate = solution.separating_direction is not None and solution.separated_rows < solution.rows
    if solution.stop == "separation" and not has_certificate:
        return SEPARATION
    if fit.penalised:
        return "the penalty biases the estimates"
    if LOSSES[fit.loss].kinked:
        return "a quantile fit has no classical standard errors"
    if fit.active_bounds:
        return "a coefficient lies on its bound"
    if solution.stop not in ("converged", "separation"):
        return f"the fit did not converge ({solution.stop})"
    if fit.loss == "softmax":
        return "standard errors are not computed for more than two classes"
    if fit.loss == "huber" and solution.robust_scale == 0:
        return "the robust scale is 0"
    if solution.aliased is None:
        if solution.rows <= fit.schema.encoder.width + fit.intercept:
            return "there are no residual degrees of freedom"
        return (
            "the columns were not checked for aliasing: "
            "there are too many, too few distinct rows, or a fixed learning rate"
        )
    return None


class Covariance:
    """For one target. Over the kept terms, with the intercept last, it is `root` @ a middle @ `root`.T."""

    def __init__(
        self, fit: Fit, target: int, solution: Solution | None = None, frequency: bool = False
    ) -> None:
        self.fit, self.target, self.frequency = fit, target, frequency
        self.solution = solution or fit.solutions[target]
        assert self.solution.information is not None
        packed, self.pearson, self.likelihood_constant = self.solution.information
        self.size = packed.shape[1]
        self.upper = packed[: self.size]
        columns, self.centre, self.unit = packed[self.size :, : self.size - fit.intercept]
        self.columns = columns.astype(np.intp)
        # Rows that are predicted perfectly carry no information.
        if frequency:
            self.n_obs = self.solution.weight - self.solution.separated_weight
        else:
            self.n_obs = self.solution.rows - self.solution.separated_rows
        self.df_resid = self.n_obs - self.size

    @cached_property
    def root(self) -> Floats:
        # A triangle needs no pivoting, so this is plain back-substitution.
        return np.asarray(np.linalg.inv(self.upper) / np.sqrt(self.solution.weight), dtype=np.float64)

    @property
    def dispersion(self) -> float:
        """Of the scaled target."""
        if self.fit.loss in FIXED_DISPERSION:
            return 1.0
        return self.pearson_dispersion

    @property
    def pearson_dispersion(self) -> float:
        squares = (
            2 * self.solution.mean_loss * self.solution.weight if self.fit.loss == "squared" else self.pearson
        )
        return squares / self.df_resid if self.df_resid > 0 else np.nan

    def whitening(self, middle_root: Floats | None = None) -> tuple[Floats, Floats]:
        """The columns' centre, and lines that map a centred row to where the information is the identity."""
        width = self.fit.schema.encoder.width
        root = self.root if middle_root is None else self.root @ middle_root
        centre, lines = np.zeros(width), np.zeros((root.shape[1], width + 1))
        centre[self.columns] = self.centre
        lines[:, self.columns] = root[: len(self.columns)].T * self.unit
        if self.fit.intercept:
            lines[:, -1] = root[-1]
        return centre, lines

    @cached_property
    def contrasts(self) -> Floats:
        """A row for each kept term, which maps whitened coordinates to its coefficient, up to its unit."""
        rows = self.root.copy()
        if self.fit.intercept:
            rows[-1] -= (self.centre * self.unit).dot(rows[:-1])
        return rows

    def standard_errors(self, middle: Floats, degenerate: Array | None = None) -> Floats:
        """Of every term and then the intercept. The middle may be one number.

        They are NaN for aliased terms, and for the kept terms in the mask `degenerate`.
        """
        rows, slopes = self.contrasts, len(self.columns)
        errors = np.sqrt(np.maximum(np.vecdot(rows.dot(middle), rows), 0)) / self.solution.target_scale
        errors[:slopes] *= self.unit
        if degenerate is not None:
            errors[degenerate] = np.nan
        if self.fit.intercept and slopes == self.fit.schema.encoder.width:
            return np.asarray(errors)
        full = np.full(self.fit.schema.encoder.width + 1, np.nan)
        full[self.columns] = errors[:slopes]
        if self.fit.intercept:
            full[-1] = errors[-1]
        return full

    def compute_scores(
        self,
        source: _core.Source,
        threads: int,
        leverage_power: int = 0,
        clusters: int = 0,
        weight: float = 1,
    ) -> Floats:
        """The core's sandwich sums, with their header. `weight` multiplies each row's leverage and meat."""
        fit, solution = self.fit, self.solution
        centre, lines = self.whitening()
        parameters = solution.parameters * solution.target_scale
        parameters[-1] += parameters[:-1] @ centre
        shape = (
            fit.shape * solution.robust_scale * solution.target_scale if fit.loss == "huber" else fit.shape
        )
        request = _core.sandwich_request(
            fit.loss,
            shape,
            parameters[None],
            centre,
            lines * np.sqrt(weight),
            self.target,
            solution.target_scale,
            leverage_power,
            self.frequency,
            clusters,
        )
        return _core.sums(source, request, threads)

    def sandwich_sums(
        self, source: _core.Source, threads: int, leverage_power: int = 0, clusters: int = 0
    ) -> Floats:
        """Also checks, by the weight, the loss and the total leverage, that the rows are the fit's."""
        fit, sums = self.fit, self.compute_scores(source, threads, leverage_power, clusters)
        if not sums[WEIGHT_SUM] > 0 or not (
            fit.loss == "huber" or np.isclose(sums[LEVERAGE_SUM], self.size, rtol=1e-5)
        ):
            raise ValueError(NOT_THE_FITS)
        self.check_same_rows(sums[WEIGHT_SUM], sums[ROW_COUNT], sums[LOSS_SUM] / sums[WEIGHT_SUM])
        return sums[_core.HEADER_SIZE :].reshape(-1, self.size)

    def check_same_rows(self, weight: float, rows: float, mean_loss: float) -> None:
        own = self.solution
        slopes = abs(own.parameters[self.columns])
        terms = (abs(own.parameters[-1]) + slopes @ (abs(self.centre) + 1 / self.unit)) * own.target_scale
        # A residual is known to a few roundings of the terms that make it, and a loss that comes from the
        # Gram matrix to a few roundings of the null loss.
        noise = 1e-14 * (terms + 1)
        rounding = noise * np.sqrt(abs(own.mean_loss)) + noise**2 + 1e-12 * own.null_loss
        if (
            rows != own.rows
            or not np.isclose(weight, own.weight, rtol=1e-10, atol=0)
            or not np.isclose(mean_loss, own.mean_loss, rtol=1e-7, atol=rounding)
        ):
            raise ValueError(NOT_THE_FITS)


def compute_curvature(fit: Fit, mean: Floats) -> Floats:
    """Each row's expected information per unit of weight. Huber's is that of least squares."""
    link = LOSSES[fit.loss].link
    return mean * (1 - mean) if link == LOGIT else mean ** (2 - fit.shape if link == LOG else 0)


def require_inference(fit: Fit, what: str) -> None:
    if len(fit.solutions) > 1 and fit.schema.classes is None:
        raise ValueError(f"{what} need a model with one target. Fit each target by itself.")
    solution = fit.solutions[0]
    if (reason := SEPARATION if solution.stop == "separation" else obstacle(fit, solution)) is not None:
        raise ValueError(f"This model has no {what.lower()}, because {reason}.")
