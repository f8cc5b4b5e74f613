"""The tests' oracle: textbook versions in plain NumPy, with none of the compiled core's tricks."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]


def _sigmoid(eta: Array) -> Any:
    return np.exp(-np.logaddexp(0, -eta))


def _log_softmax(eta: Array) -> Any:
    return eta - np.logaddexp.reduce(eta, axis=1, keepdims=True)


def _one_hot(y: Array, eta: Array) -> Any:
    return y[:, None] == np.arange(eta.shape[1])


def _times_power(y: Array, exponent: Array) -> Any:
    """y * exp(exponent), which is 0 where y is, also if the power overflows."""
    return y * np.exp(np.where(y > 0, exponent, 0))


class Loss(NamedTuple):
    """Functions of (eta, y, shape). The shape is the quantile, Huber's threshold or Tweedie's power."""

    value: Callable[[Array, Array, float], Any]
    slope: Callable[[Array, Array, float], Any]
    curvature: Callable[[Array, Array, float], Any] = lambda eta, y, _: np.zeros_like(eta)
    mean: Callable[[Array], Any] = lambda eta: eta


LOSSES = {
    "squared": Loss(
        lambda eta, y, _: (eta - y) ** 2 / 2, lambda eta, y, _: eta - y, lambda eta, y, _: np.ones_like(eta)
    ),
    "absolute": Loss(lambda eta, y, _: np.abs(eta - y), lambda eta, y, _: np.sign(eta - y)),
    "quantile": Loss(
        lambda eta, y, q: np.maximum(q * (y - eta), (q - 1) * (y - eta)),
        lambda eta, y, q: np.sign(eta - y) / 2 + 0.5 - q,
    ),
    "huber": Loss(
        lambda eta, y, t: np.where(np.abs(eta - y) <= t, (eta - y) ** 2 / 2, t * (np.abs(eta - y) - t / 2)),
        lambda eta, y, t: np.clip(eta - y, -t, t),
        lambda eta, y, t: 1.0 * (np.abs(eta - y) <= t),
    ),
    "logistic": Loss(
        lambda eta, y, _: np.logaddexp(0, eta) - y * eta,
        lambda eta, y, _: _sigmoid(eta) - y,
        lambda eta, y, _: _sigmoid(eta) * _sigmoid(-eta),
        _sigmoid,
    ),
    "softmax": Loss(
        lambda eta, y, _: -_log_softmax(eta) * _one_hot(y, eta),
        lambda eta, y, _: np.exp(_log_softmax(eta)) - _one_hot(y, eta),
        mean=lambda eta: np.exp(_log_softmax(eta)),
    ),
    "poisson": Loss(
        lambda eta, y, _: y * (np.log(np.where(y > 0, y, 1)) - eta) - y + np.exp(eta),
        lambda eta, y, _: np.exp(eta) - y,
        lambda eta, y, _: np.exp(eta),
        np.exp,
    ),
    "gamma": Loss(
        lambda eta, y, _: eta - np.log(y) + y * np.exp(-eta) - 1,
        lambda eta, y, _: 1 - y * np.exp(-eta),
        lambda eta, y, _: y * np.exp(-eta),
        np.exp,
    ),
    "tweedie": Loss(
        lambda eta, y, p: (
            y ** (2 - p) / ((1 - p) * (2 - p))
            - _times_power(y, (1 - p) * eta) / (1 - p)
            + np.exp((2 - p) * eta) / (2 - p)
        ),
        lambda eta, y, p: np.exp((2 - p) * eta) - _times_power(y, (1 - p) * eta),
        lambda eta, y, p: (2 - p) * np.exp((2 - p) * eta) - (1 - p) * _times_power(y, (1 - p) * eta),
        np.exp,
    ),
    "squared_hinge": Loss(
        lambda eta, y, _: np.maximum(0, 1 - (2 * y - 1) * eta) ** 2,
        lambda eta, y, _: -2 * (2 * y - 1) * np.maximum(0, 1 - (2 * y - 1) * eta),
        lambda eta, y, _: 2.0 * ((2 * y - 1) * eta < 1),
    ),
}
_DEFAULT_SHAPES = {"quantile": 0.5, "huber": 1.345, "tweedie": 1.5}


class Descent(NamedTuple):
    coef: Array
    intercept: Any
    costs: Array


def _matrix(X: ArrayLike) -> Array:
    X = np.asarray(X, dtype=float)
    return X[:, None] if X.ndim == 1 else X


def _shares(rows: int, sample_weight: ArrayLike | None) -> Any:
    weight = np.ones(rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    return weight / weight.sum()


def _eta(X: ArrayLike, coef: ArrayLike, intercept: ArrayLike) -> Any:
    return _matrix(X) @ np.atleast_1d(np.asarray(coef, dtype=float)).T + np.asarray(intercept)


def predict(X: ArrayLike, coef: ArrayLike, intercept: ArrayLike = 0.0, *, loss: str = "squared") -> Any:
    return LOSSES[loss].mean(_eta(X, coef, intercept))


def cost_and_gradient(
    X: ArrayLike,
    y: ArrayLike,
    coef: ArrayLike,
    intercept: ArrayLike = 0.0,
    *,
    loss: str = "squared",
    sample_weight: ArrayLike | None = None,
    shape: float | None = None,
) -> tuple[float, Any, Any]:
    eta = _eta(X, coef, intercept)
    shares = _shares(len(eta), sample_weight)
    arguments = eta, np.asarray(y, dtype=float), _DEFAULT_SHAPES.get(loss, 0.0) if shape is None else shape
    slope = LOSSES[loss].slope(*arguments).T * shares
    return float(np.sum(shares @ LOSSES[loss].value(*arguments))), slope @ _matrix(X), slope.sum(axis=-1)


def cost(X: ArrayLike, y: ArrayLike, coef: ArrayLike, intercept: ArrayLike = 0.0, **options: Any) -> float:
    return cost_and_gradient(X, y, coef, intercept, **options)[0]


def gradient_descent(
    X: ArrayLike,
    y: ArrayLike,
    *,
    learning_rate: float,
    max_iter: int,
    init: tuple[ArrayLike, float] | None = None,
    **options: Any,
) -> Descent:
    """Exactly `max_iter` steps of w -= rate * gradient."""
    X = _matrix(X)
    coef, intercept = (
        (np.zeros(X.shape[1]), 0.0) if init is None else (np.asarray(init[0], dtype=float), init[1])
    )
    costs = []
    for _ in range(max_iter):
        value, coef_gradient, intercept_gradient = cost_and_gradient(X, y, coef, intercept, **options)
        costs.append(value)
        coef = coef - learning_rate * coef_gradient
        intercept = intercept - learning_rate * intercept_gradient
    return Descent(coef, intercept, np.array([*costs, cost(X, y, coef, intercept, **options)]))


def least_squares(X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> tuple[Any, Any]:
    """The coefficients and the intercept, by a singular value decomposition of the standardised columns."""
    X, y = _matrix(X), np.asarray(y, dtype=float)
    shares = _shares(len(X), sample_weight)
    centred = (X - shares @ X) * np.sqrt(shares)[:, None]
    spread = np.linalg.norm(centred, axis=0)
    spread[spread == 0] = 1
    coef = (
        np.linalg.lstsq(centred / spread, ((y - shares @ y).T * np.sqrt(shares)).T, rcond=1e-12)[0].T / spread
    )
    return coef, shares @ y - coef @ (shares @ X)


def newton(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: str,
    ridge: float = 0.0,
    sample_weight: ArrayLike | None = None,
    shape: float | None = None,
) -> tuple[Any, Any]:
    """Minimises a smooth one-output cost plus ridge * |coef|^2 / 2, by damped Newton steps."""
    X, y = _matrix(X), np.asarray(y, dtype=float)
    shares = _shares(len(X), sample_weight)
    shape = _DEFAULT_SHAPES.get(loss, 0.0) if shape is None else shape
    mean, spread = X.mean(axis=0), X.std(axis=0)
    Z = np.column_stack([(X - mean) / spread, np.ones(len(X))])
    penalty = np.append(ridge / spread**2, 0)
    value, slope, curvature, _ = LOSSES[loss]

    def total(theta: Array) -> Any:
        with np.errstate(over="ignore", invalid="ignore"):
            return shares @ value(Z @ theta, y, shape) + penalty @ theta**2 / 2

    theta = np.zeros(Z.shape[1])
    for _step in range(200):
        gradient = Z.T @ (shares * slope(Z @ theta, y, shape)) + penalty * theta
        hessian = Z.T @ (Z * (shares * curvature(Z @ theta, y, shape))[:, None]) + np.diag(penalty)
        step = np.linalg.solve(hessian, gradient)
        while not total(theta - step) <= total(theta) * (1 + 1e-12):
            step /= 2
        theta -= step
        if np.abs(step).max() < 1e-12:
            break
    return theta[:-1] / spread, theta[-1] - mean @ (theta[:-1] / spread)
