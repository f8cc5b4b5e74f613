"""The optimisers run on sums that Python merges from a list of arrays."""

import pickle

import numpy as np
import pytest

from gradfit import _core
from gradfit._engine import Settings, Solution
from support import assert_close, problem, tolerance_of, uneven_weights


def in_pieces(X, y, weight, slow=False):
    pieces = [
        _core.rows(X[at], y[at], weight[at], None, None) for at in np.split(np.arange(len(y)), [1, 8, 200])
    ]

    def answer(request):
        # Requests travel to other machines.
        request, total = pickle.loads(pickle.dumps(request)), None
        for piece in pieces:
            total = request.merge(total, _core.sums(piece, request, 0))
            if request.is_complete(total):
                break
        return total

    return _core.python_source(answer, X.shape[1], 1, slow)


def solve(source, settings, alpha=0.0):
    return Solution._make(_core.fit(source, settings, alpha, 0)[0])


@pytest.mark.parametrize("slow", [False, True])
@pytest.mark.parametrize(
    ("solver", "l1_ratio"),
    [*((solver, 0) for solver in ("auto", "gd", "cg", "lbfgs", "newton")), ("cd", 0.5), ("gd", 0.5)],
)
@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "poisson", "gamma"])
def test_pieces_give_the_fit_of_the_whole(loss, solver, l1_ratio, slow):
    Z, y = problem(loss)
    X, weight = Z * [1e4, 1, 0.1] + [5e4, 0, 0], uneven_weights(len(y))
    settings = Settings(
        loss, 0, 3 if loss == "softmax" else 1, True, penalised=l1_ratio > 0, l1_ratio=l1_ratio
    )
    alpha = 0.02 * l1_ratio
    whole = solve(_core.rows(X, y, weight, None, None), settings, alpha)
    merged = solve(in_pieces(X, y, weight, slow), settings._replace(solver=solver), alpha)
    assert merged.stop == "converged"
    U = np.column_stack([X, np.ones(len(X))])
    found, expected = (U @ each.parameters.reshape(-1, 4).T for each in (merged, whole))
    assert_close(found, expected, tolerance_of(solver))


def test_pieces_find_the_aliased_column():
    X, y = problem("squared")
    source = in_pieces(np.column_stack([X, X[:, 0] - X[:, 2]]), y, np.ones(len(y)))
    assert solve(source, Settings("squared", 0, 1, True)).aliased == [3]


def test_an_error_in_python_reaches_the_caller():
    def fail(request):
        raise OSError("the disk is gone")

    with pytest.raises(OSError, match="the disk is gone"):
        solve(_core.python_source(fail, 2, 1, False), Settings("squared", 0, 1, True))
