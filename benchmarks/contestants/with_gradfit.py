"""gradfit, with default settings, through its public interface."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gradfit as gf
from benchmarks.cases import SGD_PASSES, Case, Problem
from benchmarks.contestants.entry import Entry, estimator_entry

MOST_COLUMNS_WITH_STORED_SUMMARY = 250


def estimator(case: Case) -> Callable[..., Any]:
    match case.task:
        case "ridge":
            return partial(gf.Ridge, alpha=case.alpha)
        case "lasso":
            return partial(gf.Lasso, alpha=case.alpha)
        case "sgd":
            return partial(gf.LinearRegression, solver="sgd", max_iter=SGD_PASSES, tol=0)
        case "logistic" | "softmax":
            return partial(gf.LogisticRegression, alpha=case.alpha)
        case "l1 logistic":
            return partial(gf.LogisticRegression, alpha=case.alpha, l1_ratio=1)
        case "poisson":
            return gf.PoissonRegressor
        case "gamma":
            return gf.GammaRegressor
        case "tweedie":
            return gf.TweedieRegressor
        case "huber":
            return gf.HuberRegressor
        case "quantile":
            return gf.QuantileRegressor
        case "svc":
            return partial(gf.LinearSVC, C=1 / case.alpha)
        case _:
            return gf.LinearRegression


def enter(problem: Problem, solver: str, tol: float) -> Entry:
    case, X, y = problem.case, problem.X, problem.y
    model = estimator(case)(formula="y ~ ." if case.interface == "formula" else None)

    def fit(rows: Problem) -> Any:
        return model.fit(rows.X, rows.y) if rows.table is None else model.fit(rows.table)

    match case.task:
        case "gradient":
            return Entry(partial(gf.cost_and_gradient, X, y, problem.coef, loss=case.loss))
        case "descent":
            settings = {"loss": case.loss, "learning_rate": case.learning_rate, "max_iter": case.steps}
            descend = partial(gf.gradient_descent, X, y, **settings, tol=0)
            return Entry(descend, lambda result: (result.coef, result.intercept))
        case "path":
            trace = partial(gf.Lasso().path, X, y, alphas=problem.alphas)
            return Entry(trace, lambda path: (path.coefs, path.intercepts))
        case "summary":
            data = (X, y) if problem.table is None else (problem.table,)
            again = data if case.dataset.columns > MOST_COLUMNS_WITH_STORED_SUMMARY else ()
            return Entry(lambda: fit(problem).summary(*again).std_error)
        case _:
            return estimator_entry(problem, fit)
