"""What a careful user would write in NumPy alone."""

from functools import partial
from typing import Any

import numpy as np

from benchmarks.cases import Case, Problem
from benchmarks.contestants.entry import Entry
from benchmarks.datasets import Array


def cost_and_gradient(X: Array, y: Array, coef: Array, loss: str) -> tuple[float, Array, float]:
    eta = X @ coef
    residual = mean_response(eta, loss) - y
    total = np.logaddexp(0, eta).sum() - y @ eta if loss == "logistic" else residual @ residual / 2
    return total / len(y), residual @ X / len(y), residual.mean()


def mean_response(eta: Array, loss: str) -> Array:
    return 1 / (1 + np.exp(-eta)) if loss == "logistic" else eta


def descend(X: Array, y: Array, case: Case) -> tuple[Array, float]:
    coef, intercept, rate, loss = np.zeros(X.shape[1]), 0.0, case.learning_rate / len(y), case.loss
    for _ in range(case.steps):
        residual = mean_response(X @ coef + intercept, loss) - y
        coef -= rate * (residual @ X)
        intercept -= rate * residual.sum()
    return coef, intercept


def centred_sums(X: Any, y: Array) -> tuple[Array, Array, Array]:
    """The columns' means, and X'X and X'y about them."""
    if hasattr(X, "toarray"):
        means = X.mean(axis=0)
        return means, (X.T @ X).toarray() - len(y) * np.outer(means, means), (y - y.mean()) @ X
    X = np.asarray(X, dtype=np.float64)
    means = X.mean(axis=0)
    centred = X - means
    return means, centred.T @ centred, y @ centred


def least_squares(X: Any, y: Array, alpha: float = 0.0) -> tuple[Array, float]:
    means, gram, moment = centred_sums(X, y)
    gram.flat[:: len(gram) + 1] += alpha
    coef = np.linalg.solve(gram, moment)
    return coef, y.mean() - means @ coef


def predict(X: Any, coef: Array, intercept: float) -> Array:
    return (X if hasattr(X, "toarray") else np.asarray(X)) @ coef + intercept


def standard_errors(X: Any, y: Array) -> Array:
    means, gram, moment = centred_sums(X, y)
    inverse = np.linalg.inv(gram)
    variance = (len(y) * y.var() - moment @ inverse @ moment) / (len(y) - len(means) - 1)
    return np.sqrt(variance * np.append(1 / len(y) + means @ inverse @ means, inverse.diagonal()))


def enter(problem: Problem, solver: str, tol: float) -> Entry:
    case, X, y = problem.case, problem.X, problem.y
    match case.task:
        case "gradient":
            return Entry(partial(cost_and_gradient, X, y, problem.coef, case.loss))
        case "descent":
            return Entry(partial(descend, X, y, case))
        case "predict":
            return Entry(partial(predict, X, *least_squares(problem.training.X, problem.training.y)))
        case "summary":
            return Entry(partial(standard_errors, X, y))
        case _:
            return Entry(partial(least_squares, X, y, case.alpha))
