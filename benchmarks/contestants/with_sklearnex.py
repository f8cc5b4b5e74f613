"""Intel's scikit-learn-intelex."""

from sklearnex import linear_model

from benchmarks.cases import Problem
from benchmarks.contestants.entry import Entry, estimator_entry


def enter(problem: Problem, solver: str, tol: float) -> Entry:
    case = problem.case
    match case.task:
        case "logistic" | "softmax":
            model = linear_model.LogisticRegression(C=1 / case.alpha, solver=solver, tol=tol, max_iter=10_000)
        case "ridge":
            model = linear_model.Ridge(alpha=case.alpha)
        case _:
            model = linear_model.LinearRegression()
    return estimator_entry(problem, lambda rows: model.fit(rows.X, rows.y))
