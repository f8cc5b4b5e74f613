"""Judges answers in plain NumPy, with no help from the library that gave them."""

from typing import Any

import numpy as np
from scipy import special

from benchmarks.cases import Case, Problem, Task
from benchmarks.datasets import Array


def pointwise_loss(task: Task, y: Array, eta: Array) -> Array:
    """`eta` has a column for each class, or for each point of a path."""
    y = y[:, None]
    match task:
        case "logistic" | "l1 logistic":
            return np.logaddexp(0, eta) - y * eta
        case "softmax":
            classes = np.searchsorted(np.unique(y), y)
            return special.logsumexp(eta, axis=1, keepdims=True) - np.take_along_axis(eta, classes, axis=1)
        case "poisson":
            return special.xlogy(y, y) - y * eta - y + np.exp(eta)
        case "gamma":
            return eta - np.log(y) + y * np.exp(-eta) - 1
        case "tweedie":
            return 2 * (np.sqrt(y) - np.exp(eta / 2)) ** 2 * np.exp(-eta / 2)
        case "quantile":
            return np.abs(y - eta) / 2
        case "svc":
            return np.maximum(0, 1 - (2 * y - 1) * eta) ** 2
        case _:
            return (y - eta) ** 2 / 2


def penalty(problem: Problem, coef: Array) -> Array | float:
    case = problem.case
    match case.task:
        case "path":
            return problem.alphas * np.abs(coef).sum(axis=1)
        case "lasso":
            return case.alpha * np.abs(coef).sum()
        case "l1 logistic":
            return case.alpha / len(problem.y) * np.abs(coef).sum()
        case _:
            return case.alpha / len(problem.y) * np.square(coef).sum() / 2


def score(problem: Problem, answer: Any) -> Array:
    """The objective of (coef, intercept), or of a fit's predicted means; else the answer's own numbers."""
    case = problem.case
    if case.has_one_answer:
        return np.hstack(answer if isinstance(answer, tuple) else [answer], dtype=np.float64)
    if case.dataset.category_levels:
        return pointwise_loss(case.task, problem.y, np.log(answer)[:, None]).mean(axis=0)
    coef, intercept = np.atleast_2d(answer[0]).astype(np.float64), answer[1]
    losses = pointwise_loss(case.task, problem.y, problem.X @ coef.T + intercept)
    return losses.mean(axis=0) + penalty(problem, coef)


def gap(case: Case, scored: Array, best: Array) -> float:
    """The relative distance from the best score; infinite for NaN or a wrong shape."""
    if scored.shape != best.shape or not np.isfinite(scored).all():
        return np.inf
    if case.has_one_answer and case.task != "summary":
        return float(np.abs(scored - best).max() / np.abs(best).max())
    excess = np.abs(scored - best) if case.has_one_answer else scored - best
    return float((excess / best).max())
