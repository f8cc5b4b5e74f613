"""From the flags of `fit` to an estimator."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import polars as pl

from ..estimators import classifiers, regressors
from ..estimators.base import Model
from ..formula import Expression, label

MODELS: dict[str, type[Model]] = {
    "linear": regressors.LinearRegression,
    "logistic": classifiers.LogisticRegression,
    "poisson": regressors.PoissonRegressor,
    "gamma": regressors.GammaRegressor,
    "tweedie": regressors.TweedieRegressor,
    "quantile": regressors.QuantileRegressor,
    "huber": regressors.HuberRegressor,
    "ridge": regressors.Ridge,
    "lasso": regressors.Lasso,
    "elasticnet": regressors.ElasticNet,
    "svm": classifiers.LinearSVC,
}
PENALISED = ("ridge", "lasso", "elasticnet")
OWNERS = {"quantile": "quantile", "power": "tweedie"}


@dataclass(frozen=True)
class Recipe:
    formula: str
    model: str
    alpha: str | None
    seed: int
    weights: str | None
    offset: str | None
    tuning: dict[str, Any]
    """The estimator's other parameters; None leaves the default."""

    def __post_init__(self) -> None:
        self._penalty()
        for parameter, owner in OWNERS.items():
            if self.tuning[parameter] is not None and self.model != owner:
                raise ValueError(f"--{parameter} goes with --model {owner}.")

    def _penalty(self) -> dict[str, Any]:
        text = "cv" if self.alpha is None and self.model in PENALISED else self.alpha
        if text is None:
            return {}
        if text == "cv":
            return {"C" if self.model == "svm" else "alpha": text}
        try:
            alpha = float(text)
        except ValueError:
            alpha = math.nan
        if not 0 <= alpha < math.inf:
            raise ValueError(f"--alpha must be cv or a number of at least 0, not {text!r}.")
        if self.model == "svm" and alpha == 0:
            raise ValueError("--model svm needs an --alpha above 0.")
        return {"C": 1 / alpha} if self.model == "svm" else {"alpha": alpha}

    def estimator(self, name: str) -> Model:
        given = {parameter: value for parameter, value in self.tuning.items() if value is not None}
        return MODELS[name](
            formula=self.formula,
            missing="drop",
            unseen="nan",
            standardize=True,
            random_state=self.seed,
            **given,
            **self._penalty(),
        )


def choose_model(response: Expression, batches: Iterable[pl.DataFrame]) -> tuple[str, str]:
    """The model that suits the target, and why. Reads only as many batches as it takes to know."""
    target = label(response)
    if response[0] == "C":
        return "logistic", f"{target} is a category"
    values: set[Any] = set()
    for batch in batches if response[0] == "column" else ():
        column = batch[response[1]].drop_nulls()
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            return "logistic", f"{target} is text"
        if column.dtype == pl.Duration:
            return "linear", f"{target} is a duration"
        if column.dtype.is_temporal():
            raise ValueError(f"The target {target!r} holds dates or times. It must be numbers or labels.")
        # The first rows usually settle it, and save a search of them all.
        for part in (column.head(100), column):
            values.update(part.unique().head(3))
            if len(values) > 2:
                return "linear", f"{target} is a number"
    if len(values) == 2 and all(float(value).is_integer() for value in values):
        return "logistic", f"{target} has two values"
    return "linear", f"{target} is a number"
