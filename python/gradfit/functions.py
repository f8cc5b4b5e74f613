"""Prediction, cost and gradient descent on plain arrays. A 1-D X is one column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _core, options
from ._engine import LOSS_SUM, LOSSES, WEIGHT_SUM, Floats, Settings, Solution, least_settled, split_parameters
from .data import arrays
from .errors import SeparationWarning, warn
from .history import History, history_of

DEFAULT_SHAPES = {"quantile": 0.5, "huber": 1.345, "tweedie": 1.5}


@dataclass(frozen=True, eq=False)
class Descent:
    """The result of `gradient_descent`."""

    coef: Floats
    intercept: Any
    n_iter: int
    converged: bool
    stop_reason: str
    history: History


def _checked_loss(loss: str, shape: float | None) -> tuple[str, float]:
    options.choice("loss", loss, tuple(LOSSES))
    if shape is None:
        return loss, DEFAULT_SHAPES.get(loss, 0.0)
    if loss not in DEFAULT_SHAPES:
        raise ValueError(f"The {loss} loss has no shape; only {', '.join(DEFAULT_SHAPES)} do.")
    if loss == "tweedie":
        return tweedie_loss(options.number("shape", shape, 1))
    return loss, options.number("shape", shape, 0, 1 if loss == "quantile" else np.inf, strict=True)


def tweedie_loss(power: float) -> tuple[str, float]:
    """Tweedie's formula has limits, not values, at the powers 1 and 2."""
    return {1.0: "poisson", 2.0: "gamma"}.get(power, "tweedie"), power


def _source(X: Any, y: Any, sample_weight: Any, loss: str, shape: float) -> tuple[_core.Source, Any, Floats]:
    arrays.check_aligned(X, y=y, sample_weight=sample_weight)
    X = arrays.as_matrix(X, one_column=True)
    y = arrays.as_targets(y, X.shape[0])
    arrays.check_domain(y, "y", loss, shape)
    if loss == "softmax" and (y.ndim > 1 or (y != np.floor(y)).any()):
        raise ValueError("For the softmax loss, y must hold one class number (0, 1, 2, ...) for each row.")
    weight = arrays.as_weights(sample_weight, X.shape[0])
    return _core.rows(arrays.as_design(X), y.T, weight, None, None), X, y


def predict(X: Any, coef: Any, intercept: Any = 0.0, *, loss: str = "squared") -> Floats:
    """The mean for each row: X @ coef + intercept, through the loss's link.

    A 2-D `coef` has a row for each output, and gives a column for each.
    """
    link = LOSSES[_checked_loss(loss, None)[0]].link
    X = arrays.as_matrix(X, one_column=True, least_rows=0)
    lines = options.parameter_lines(coef, intercept, X.shape[1])
    coef = lines[:, :-1] if np.ndim(coef) == 2 else lines[0, :-1]
    try:
        return _core.predict(arrays.as_design(X), coef, lines[:, -1], None, link, 0)
    except _core.NonFinite:
        raise arrays.non_finite_error(X=X) from None


def cost_and_gradient(
    X: Any,
    y: Any,
    coef: Any,
    intercept: Any = 0.0,
    *,
    loss: str = "squared",
    sample_weight: Any = None,
    shape: float | None = None,
) -> tuple[float, Floats, Any]:
    """The weighted mean loss, and its derivatives in `coef` and `intercept`.

    `shape` is the quantile (0.5), Huber's threshold (1.345) or Tweedie's power (1.5).
    """
    loss, shape = _checked_loss(loss, shape)
    source, X, y = _source(X, y, sample_weight, loss, shape)
    lines = options.parameter_lines(coef, intercept, X.shape[1])
    outputs = max(int(y.max()) + 1, len(lines)) if loss == "softmax" else y.size // len(y)
    if outputs != len(lines):
        raise ValueError(
            f"y has {outputs} outputs or classes, but coef has {len(lines)}. Give coef a row for each."
        )
    sums = _core.sums(source, _core.gradient_request(loss, shape, lines), 0)
    sums /= sums[WEIGHT_SUM]
    if not np.isfinite(sums).all():
        raise arrays.non_finite_error(X=X, y=y)
    gradient = sums[_core.HEADER_SIZE :].reshape(lines.shape)
    if np.ndim(coef) == 2:
        return float(sums[LOSS_SUM]), gradient[:, :-1], gradient[:, -1]
    return float(sums[LOSS_SUM]), gradient[0, :-1], float(gradient[0, -1])


def cost(
    X: Any,
    y: Any,
    coef: Any,
    intercept: Any = 0.0,
    *,
    loss: str = "squared",
    sample_weight: Any = None,
    shape: float | None = None,
) -> float:
    """The weighted mean loss; see `cost_and_gradient`."""
    return cost_and_gradient(X, y, coef, intercept, loss=loss, sample_weight=sample_weight, shape=shape)[0]


def gradient_descent(
    X: Any,
    y: Any,
    *,
    loss: str = "squared",
    learning_rate: float | str = "auto",
    init: Any = "zeros",
    batch_size: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    sample_weight: Any = None,
    random_state: Any = 0,
    shape: float | None = None,
) -> Descent:
    """Minimises the cost by gradient descent.

    A number as `learning_rate` takes the textbook step `w -= rate * gradient` on the columns as given;
    "auto" is accelerated descent on standardised columns. With `batch_size`, steps use shuffled mini-batches
    and `max_iter` counts passes. `tol=0` runs exactly `max_iter` steps, without a warning.
    """
    loss, shape = _checked_loss(loss, shape)
    source, X, y = _source(X, y, sample_weight, loss, shape)
    outputs = max(2, int(y.max()) + 1) if loss == "softmax" else 1
    random_start, start = options.start_of(init, X.shape[1], outputs * (y.size // len(y)))
    settings = Settings(
        loss,
        shape,
        outputs,
        True,
        "gd" if batch_size is None else "sgd",
        None if tol is None else options.number("tol", tol),
        None if max_iter is None else options.whole("max_iter", max_iter),
        options.rate_of(learning_rate),
        0 if batch_size is None else options.whole("batch_size", batch_size, 1),
        options.seed_of(random_state),
        random_start,
        start,
        fixed_threshold=True,
    )
    try:
        solutions = [Solution._make(each) for each in _core.fit(source, settings, 0.0, 0)]
    except _core.NonFinite:
        raise arrays.non_finite_error(X=X, y=y) from None
    except _core.Diverged as error:
        raise options.divergence(settings, error) from None
    worst = least_settled(solutions)
    options.warn_if_short(settings, worst)
    if worst.stop == "separation":
        columns = [column for column in worst.separating or [] if column < X.shape[1]]
        warn(
            f"The columns {columns} separate the outcomes, so the cost has no minimum.",
            SeparationWarning,
        )
    coef, intercept = split_parameters(solutions, outputs)
    single = y.ndim == 1 and outputs == 1
    return Descent(
        coef[0] if single else coef,
        float(intercept[0]) if single else intercept,
        max(each.steps for each in solutions),
        worst.stop == "converged",
        worst.stop,
        history_of(solutions),
    )
