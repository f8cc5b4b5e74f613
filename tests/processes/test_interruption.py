"""Ctrl-C stops a fit that would otherwise run for minutes."""

import signal

import pytest

from support import run_python

# A line search ends by itself on an easy problem, so those solvers get many classes or a long path.
ENDLESS = {
    "gd": "gf.LogisticRegression(solver='gd', **forever).fit(X, y > 0)",
    "gd on the Gram matrix": "gf.LinearRegression(solver='gd', **forever).fit(X, y)",
    "fixed rate": "gf.gradient_descent(X, y, learning_rate=1e-3, **forever)",
    "sgd": "gf.LinearRegression(solver='sgd', **forever).fit(X, y)",
    "adam": "gf.LogisticRegression(solver='adam', **forever).fit(X, y > 0)",
    "cg": "gf.LinearSVC(solver='cg').fit(X, np.arange(len(y)) % 2000)",
    "lbfgs": "gf.LogisticRegression(solver='lbfgs', alpha=1e-3).fit(X, np.arange(len(y)) % 2000)",
    "newton": "gf.LogisticRegression(solver='newton', alpha=1e-3).fit(X, np.arange(len(y)) % 2000)",
    "cd": "gf.LogisticRegression(solver='cd', alpha=1e-3, l1_ratio=1).fit(X, np.arange(len(y)) % 2000)",
    "direct": "gf.QuantileRegressor().path(X, y, np.geomspace(1e-3, 1e-6, 5000))",
}
PROGRAM = """
    import signal
    import numpy as np
    import gradfit as gf
    table = np.random.default_rng(0).normal(size=(10_000, 101))
    X, y, forever = table[:, 1:], table[:, 0], dict(tol=0, max_iter=10**9)
    expected = gf.LinearRegression().fit(X, y).coef_
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        {call}
    except KeyboardInterrupt:
        print("interrupted", np.array_equal(gf.LinearRegression().fit(X, y).coef_, expected))
"""


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
@pytest.mark.parametrize("name", ENDLESS)
def test_the_interrupt_arrives_and_the_next_fit_is_sound(name):
    assert run_python(PROGRAM.format(call=ENDLESS[name])) == "interrupted True"
