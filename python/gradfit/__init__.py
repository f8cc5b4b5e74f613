"""Linear and generalised linear models: right on raw data, fast, and clear about what was fitted."""

from ._core import __version__
from .errors import ConvergenceWarning, DivergenceError, SeparationWarning
lazy from . import metrics, plot, reference
lazy from .config import show_config
lazy from .data.scan import scan
lazy from .estimators.classifiers import LinearSVC, LogisticRegression
lazy from .estimators.regressors import (
    ElasticNet,
    GammaRegressor,
    HuberRegressor,
    Lasso,
    LinearRegression,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
    TweedieRegressor,
)
lazy from .functions import cost, cost_and_gradient, gradient_descent, predict
lazy from .inference.linest import linest
lazy from .split import train_test_split
lazy from .storage import load

__all__ = [
    "ConvergenceWarning",
    "DivergenceError",
    "ElasticNet",
    "GammaRegressor",
    "HuberRegressor",
    "Lasso",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "SeparationWarning",
    "TweedieRegressor",
    "__version__",
    "cost",
    "cost_and_gradient",
    "gradient_descent",
    "linest",
    "load",
    "metrics",
    "plot",
    "predict",
    "reference",
    "scan",
    "show_config",
    "train_test_split",
]
