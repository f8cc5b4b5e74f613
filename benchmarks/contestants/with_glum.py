"""glum."""

from glum import GeneralizedLinearRegressor

from benchmarks.cases import Problem
from benchmarks.contestants.entry import Entry, estimator_entry

FAMILIES = {"logistic": "binomial", "l1 logistic": "binomial", "lasso": "normal", "tweedie": "tweedie (1.5)"}


def enter(problem: Problem, solver: str, tol: float) -> Entry:
    case = problem.case
    model = GeneralizedLinearRegressor(
        family=FAMILIES.get(case.task, case.task),
        alpha=case.alpha if case.task == "lasso" else case.alpha / case.dataset.rows,
        l1_ratio=float(case.task in ("lasso", "l1 logistic")),
        gradient_tol=tol,
        drop_first=True,
    )
    return estimator_entry(problem, lambda rows: model.fit(rows.X, rows.y))
