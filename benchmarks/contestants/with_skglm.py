"""skglm."""

from functools import partial

from skglm import Lasso

from benchmarks.cases import Problem
from benchmarks.contestants.entry import Entry


def enter(problem: Problem, solver: str, tol: float) -> Entry:
    trace = partial(Lasso(tol=tol).path, problem.X, problem.y, problem.alphas)
    # Its last row of coefficients holds the intercepts.
    return Entry(trace, lambda path: (path[1][:-1].T, path[1][-1]))
