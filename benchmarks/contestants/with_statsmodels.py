"""statsmodels."""

from functools import partial

import numpy as np
from statsmodels.regression.linear_model import OLS
from statsmodels.regression.quantile_regression import QuantReg
from statsmodels.robust.robust_linear_model import RLM

from benchmarks.cases import Problem
from benchmarks.contestants.entry import Entry
from benchmarks.datasets import Array


def enter(problem: Problem, solver: str, tol: float) -> Entry:
    X, y = problem.X, problem.y

    def design() -> Array:
        # It is spared the parsing of a formula, but starts from the same table.
        columns = X if problem.table is None else problem.table.iloc[:, :-1]
        return np.column_stack(
            [np.ones(len(y)), X.toarray() if problem.case.interface == "sparse" else columns]
        )

    def split(params: Array) -> tuple[Array, float]:
        return params[1:], params[0]

    match problem.case.task:
        case "summary":
            return Entry(lambda: OLS(y, design(), hasconst=True).fit(method=solver).bse)
        case "huber":
            return Entry(lambda: RLM(y, design()).fit(conv="coefs", tol=tol, maxiter=500).params, split)
        case _:
            model = partial(QuantReg, y, hasconst=True)
            return Entry(lambda: model(design()).fit(p_tol=tol, max_iter=2000).params, split)
