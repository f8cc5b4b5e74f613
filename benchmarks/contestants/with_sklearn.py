"""scikit-learn."""

from functools import partial
from typing import Any

from sklearn import compose, linear_model, pipeline, preprocessing, svm

from benchmarks.cases import SGD_PASSES, Case, Problem
from benchmarks.contestants.entry import Entry, estimator_entry
from benchmarks.contestants.with_numpy import centred_sums
from benchmarks.datasets import Array


def lasso_path(X: Array, y: Array, alphas: Array, tol: float) -> tuple[Array, Array]:
    """`lasso_path` fits no intercept, so centring is part of its work."""
    settings = {"alphas": alphas, "tol": tol, "max_iter": 100_000, "copy_X": False}
    if X.shape[0] > X.shape[1]:
        # Given the sums, it reads nothing of X but the shape.
        means, gram, moment = centred_sums(X, y)
        settings |= {"precompute": gram, "Xy": moment, "check_input": False}
    else:
        means = X.mean(axis=0)
        X = X - means
    coefs = linear_model.lasso_path(X, y - y.mean(), **settings)[1].T
    return coefs, y.mean() - coefs @ means


def estimator(case: Case, solver: str, tol: float) -> Any:
    iterative = {"solver": solver, "tol": tol, "max_iter": 10_000}
    match case.task:
        case "least squares" | "ridge" if solver == "cholesky":
            return linear_model.Ridge(alpha=case.alpha)
        case "lasso":
            use_gram = case.dataset.rows > case.dataset.columns and case.interface != "sparse"
            return linear_model.Lasso(alpha=case.alpha, precompute=use_gram, tol=tol, max_iter=100_000)
        case "sgd":
            return linear_model.SGDRegressor(
                penalty=None, average=True, max_iter=SGD_PASSES, tol=None, random_state=0
            )
        case "logistic" | "softmax" | "l1 logistic":
            l1_ratio = float(case.task == "l1 logistic")
            return linear_model.LogisticRegression(alpha=case.alpha, l1_ratio=l1_ratio, **iterative)
        case "gamma":
            return linear_model.GammaRegressor(alpha=0, **iterative)
        case "tweedie":
            return linear_model.TweedieRegressor(power=1.5, alpha=0, **iterative)
        case "poisson":
            model = linear_model.PoissonRegressor(alpha=0, **iterative)
            if not case.dataset.category_levels:
                return model
            categories = compose.make_column_selector(dtype_include="category")
            one_hot = (preprocessing.OneHotEncoder(drop="first"), categories)
            return pipeline.make_pipeline(
                compose.make_column_transformer(one_hot, remainder="passthrough"), model
            )
        case "quantile":
            return linear_model.QuantileRegressor(alpha=0, solver=solver)
        case "svc":
            # A large constant column makes the penalty on its intercept negligible.
            return svm.LinearSVC(
                C=1 / case.alpha, dual=False, intercept_scaling=1000, tol=tol, max_iter=10_000
            )
        case _:
            return linear_model.LinearRegression(tol=1e-10)


def enter(problem: Problem, solver: str, tol: float) -> Entry:
    if problem.case.task == "path":
        return Entry(partial(lasso_path, problem.X, problem.y, problem.alphas, tol))
    model = estimator(problem.case, solver, tol)
    return estimator_entry(problem, lambda rows: model.fit(rows.X, rows.y))
