"""The array function, and the textbook steps that a learner can check by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradfit as gf
from support import assert_close, estimator, least_pinball_cost, problem, uneven_weights

ONE_OUTPUT = [loss for loss in gf.reference.LOSSES if loss != "softmax"]


def test_one_step_by_hand():
    result = gf.gradient_descent([1, 2, 3], [2, 4, 6], learning_rate=0.1, max_iter=1, tol=0)
    assert [*result.coef, result.intercept] == pytest.approx([0.1 * 28 / 3, 0.1 * 4])
    assert result.history.cost[0] == pytest.approx(28 / 3)


@pytest.mark.parametrize("start", [None, ([0.3, -0.2, 0.1], 0.5)], ids=["zeros", "given and weighted"])
@pytest.mark.parametrize("loss", ONE_OUTPUT)
def test_a_fixed_rate_takes_the_textbook_steps(loss, start):
    Z, y = problem(loss, 53)
    X = Z * [1.5, 1, 0.1] + [0, 1, 0]
    options = {"loss": loss, "learning_rate": 0.03, "sample_weight": start and uneven_weights(53)}
    result = gf.gradient_descent(X, y, init=start or "zeros", max_iter=12, tol=0, **options)
    assert (result.n_iter, result.converged, result.stop_reason) == (12, False, "max_iter")
    for step, visited in enumerate(result.history.params):
        expected = gf.reference.gradient_descent(X, y, init=start, max_iter=step, **options)
        assert_allclose(visited, np.append(expected.coef, expected.intercept), atol=1e-12)
    assert_allclose(result.history.cost, expected.costs, rtol=1e-11)
    assert_array_equal(np.append(result.coef, result.intercept), visited)


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "softmax"])
def test_estimators_take_the_same_steps(loss):
    X, y = problem(loss, 53)
    options = {"learning_rate": 0.05, "max_iter": 9}
    model = estimator(loss, solver="gd", tol=0, **options).fit(X + 1, y)
    start = (np.zeros((3, 3)), np.zeros(3)) if loss == "softmax" else None
    expected = gf.reference.gradient_descent(X + 1, y, loss=loss, init=start, **options)
    assert_allclose(model.coef_.squeeze(), expected.coef, atol=1e-12)
    assert_allclose(model.history_.cost, expected.costs, rtol=1e-11)


def test_one_batch_of_all_rows_is_plain_descent():
    X, y = problem("logistic", 53)
    options = {"loss": "logistic", "learning_rate": 0.3, "max_iter": 5}
    result = gf.gradient_descent(X, y, batch_size=53, tol=0, **options)
    assert_allclose(result.coef, gf.reference.gradient_descent(X, y, **options).coef, rtol=1e-12)


@pytest.mark.parametrize("options", [{}, {"init": "random"}, {"batch_size": 1}, {"batch_size": 32}], ids=str)
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "gamma", "tweedie", "huber"])
def test_the_automatic_rate_needs_no_tuning(loss, options):
    Z, y = problem(loss)
    X = Z * [1e4, 1, 1e-3] + [5e4, 0, 0]
    result = gf.gradient_descent(X, y, loss=loss, **options)
    assert (result.converged, result.stop_reason) == (True, "converged")
    expected = gf.reference.newton(X, y, loss=loss)[0]
    assert_allclose(result.coef, expected, rtol=0.02 if "batch_size" in options else 1e-6)
    assert result.history.cost[-1] == pytest.approx(gf.cost(X, y, result.coef, result.intercept, loss=loss))


def test_the_absolute_loss_reaches_its_least_cost():
    X, y = problem("absolute")
    result = gf.gradient_descent(X * [1e4, 1, 1e-3], y, loss="absolute")
    assert result.history.cost[-1] == pytest.approx(2 * least_pinball_cost(X, y), rel=1e-4)


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
def test_a_good_fixed_rate_converges(loss):
    X, y = problem(loss)
    result = gf.gradient_descent(X, y, loss=loss, learning_rate=0.1)
    assert result.converged
    assert_close(result.coef, gf.reference.newton(X, y, loss=loss)[0], 1e-6)


@pytest.mark.parametrize("rate", [1e-9, 1e-16])
def test_a_rate_too_small_to_move_is_not_convergence(rate):
    X, y = problem("squared")
    with pytest.warns(gf.ConvergenceWarning, match="auto"):
        result = gf.gradient_descent(X * [1e4, 1, 1e-3], y, learning_rate=rate, max_iter=3000)
    assert not result.converged


@pytest.mark.parametrize("options", [{}, {"tol": 0, "max_iter": 500}, {"batch_size": 10}], ids=str)
@pytest.mark.parametrize("rate", [0.5, 1e6, 1e300])
@pytest.mark.parametrize("loss", ["squared", "poisson", "logistic", "gamma"])
def test_a_rate_that_is_too_large_is_named(loss, rate, options):
    X, y = problem(loss)
    with pytest.raises(gf.DivergenceError) as error:
        gf.gradient_descent(100 * X, y, loss=loss, learning_rate=rate, **options)
    assert f"learning_rate={rate:g}" in str(error.value)


def test_the_edge_of_stability():
    x = np.tile([-1.0, 1.0], 10)
    assert gf.gradient_descent(x, 3 * x, learning_rate=1.99).coef == pytest.approx([3])
    with pytest.raises(gf.DivergenceError):
        gf.gradient_descent(x, 3 * x, learning_rate=2.01)


def test_random_starts_follow_the_seed():
    X, y = problem("squared")
    first, again, other = (
        gf.gradient_descent(X, y, init="random", random_state=seed).history.params[0] for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).all()


def test_several_targets_descend_together():
    X, y = problem("squared")
    Y = np.column_stack([y, 1e6 * X[:, 0] - y])
    result = gf.gradient_descent(X, Y)
    assert_allclose(
        gf.predict(X, result.coef, result.intercept)[:, 0], X @ result.coef[0] + result.intercept[0]
    )
    for found, expected in zip(result.coef, gf.reference.least_squares(X, Y)[0], strict=True):
        assert_close(found, expected, 1e-6)
