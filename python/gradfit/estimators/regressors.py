"""Models of amounts and counts."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

from .. import options
from ..functions import tweedie_loss
from .base import Model


class Regressor(Model):
    def predict(self, X: Any, offset: Any = None) -> Any:
        """The fitted mean, or quantile, for each row. Columns of a table are matched by name."""
        return self._predict(X, offset)


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegression(Regressor):
    """Least squares, for one target or several: mean(r² / 2) + alpha * penalty."""

    several_targets: ClassVar[bool] = True
    alpha: float | str = 0.0

    def _loss(self, classes: int) -> tuple[str, float]:
        return "squared", 0.0


@dataclass(eq=False, repr=False)
class Ridge(LinearRegression):
    """Least squares with an L2 penalty: sum(r²) + alpha * sum(coef²)."""

    alpha_per_weight: ClassVar[bool] = True
    alpha: float | str = 1.0


@dataclass(eq=False, repr=False)
class Lasso(LinearRegression):
    """Least squares with an L1 penalty: mean(r² / 2) + alpha * sum(|coef|)."""

    alpha: float | str = 1.0
    l1_ratio: float = field(default=1.0, kw_only=True)


@dataclass(eq=False, repr=False)
class ElasticNet(LinearRegression):
    """Least squares with a mix of the L1 and L2 penalties."""

    alpha: float | str = 1.0
    l1_ratio: float = field(default=0.5, kw_only=True)


@dataclass(kw_only=True, eq=False, repr=False)
class PoissonRegressor(Regressor):
    """Counts and rates: half the mean Poisson deviance, with a log link. Pass log(exposure) as the offset."""

    alpha: float | str = 0.0

    def _loss(self, classes: int) -> tuple[str, float]:
        return "poisson", 1.0


@dataclass(kw_only=True, eq=False, repr=False)
class GammaRegressor(Regressor):
    """Positive amounts whose spread grows with their size: half the mean Gamma deviance, with a log link."""

    alpha: float | str = 0.0

    def _loss(self, classes: int) -> tuple[str, float]:
        return "gamma", 2.0


@dataclass(kw_only=True, eq=False, repr=False)
class TweedieRegressor(Regressor):
    """Amounts with variance mean ** power, and exact zeros for a power below 2, with a log link."""

    power: float = 1.5
    alpha: float | str = 0.0

    def _loss(self, classes: int) -> tuple[str, float]:
        return tweedie_loss(options.number("power (for 0, use LinearRegression)", self.power, 1))


@dataclass(kw_only=True, eq=False, repr=False)
class QuantileRegressor(Regressor):
    """A conditional quantile, by the pinball loss, solved exactly. 0.5 gives the least absolute error."""

    quantile: float = 0.5
    alpha: float | str = 0.0
    l1_ratio: float = 1.0

    def _loss(self, classes: int) -> tuple[str, float]:
        return "quantile", options.number("quantile", self.quantile, 0, 1, strict=True)


@dataclass(kw_only=True, eq=False, repr=False)
class HuberRegressor(Regressor):
    """Resists outliers: the squared loss turns linear past `epsilon` times the residuals' robust scale."""

    alpha_per_weight: ClassVar[bool] = True
    epsilon: float = 1.345
    alpha: float = 0.0

    def _loss(self, classes: int) -> tuple[str, float]:
        return "huber", options.number("epsilon", self.epsilon, strict=True)

    def _alpha(self) -> float:
        return options.number('alpha (Huber\'s cost moves with its scale, so it has no "cv")', self.alpha)

    @property
    def scale_(self) -> float:
        """The median absolute residual over 0.6745."""
        return self._fitted().solutions[0].robust_scale
