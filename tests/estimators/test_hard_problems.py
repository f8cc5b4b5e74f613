"""Data on which shortcuts fail: samples of the rows, reused Hessians and rules for stopping."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import gradfit as gf
from support import (
    ESTIMATORS,
    SMOOTH_LOSSES,
    assert_close,
    draw_target,
    estimator,
    linear_predictor,
    problem,
    reference_terms,
)

# Each changes X in place, and may return weights.
TROUBLES = {
    "heavy tails": lambda X, random: np.copyto(X[:, 2], random.lognormal(0, 3, len(X))),
    "one far value": lambda X, random: X.put(7 * X.shape[1] + 2, 1e7),
    "a periodic column": lambda X, random: np.copyto(X[:, 2], np.arange(len(X)) % 1024 < 16),
    "a drifting column": lambda X, random: np.copyto(X[:, 2], np.geomspace(1e-8, 1e4, len(X))),
    "a late change of level": lambda X, random: np.copyto(X[:, 2], X[:, 2] + 1e6 * (np.arange(len(X)) > 100)),
    "weight in a few rows": lambda X, random: np.where(np.arange(len(X)) % (len(X) // 150) == 5, 1, 1e-9),
}


@pytest.mark.parametrize("rows", [500, 40_000])
@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "gamma", "tweedie"])
def test_the_default_fit_is_the_textbook_optimum(loss, trouble, rows):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 12))
    y = draw_target(loss, X[:, 0] - 0.5 * X[:, 1], random)
    y[7] = 1
    weight = TROUBLES[trouble](X, random)
    model = estimator(loss).fit(X, y, weight)
    if trouble == "one far value" and loss == "logistic":
        # That row is fitted with certainty, so its predictor is huge and is no fair scale for the rest.
        assert_allclose(np.append(*reference_terms(model, loss, X, y)[1:]), 0, atol=1e-8)
    else:
        expected = gf.reference.predict(X, *gf.reference.newton(X, y, loss=loss, sample_weight=weight))
        assert_close(linear_predictor(model, X).ravel(), expected, 1e-7)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
@pytest.mark.parametrize("loss", [loss for loss in ESTIMATORS if loss != "squared_hinge"])
def test_the_unit_of_the_weights_is_immaterial(loss, unit):
    X, y = problem(loss, 101)
    assert_close(estimator(loss).fit(X, y, np.full(101, unit)).coef_, estimator(loss).fit(X, y).coef_, 1e-7)


@pytest.mark.parametrize("size", [1e4, 1e11, 1e14])
@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_a_robust_fit_ignores_how_far_an_outlier_is(loss, size):
    X, y = problem(loss, 101)
    near, far = (estimator(loss).fit(X, np.append(value, y[1:])) for value in (100, size))
    assert_close(far.predict(X), near.predict(X), 1e-7)


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_a_rare_outcome(loss):
    X, _ = problem(loss, 50_000)
    y = draw_target(loss, X[:, 0] - 9, np.random.default_rng(1))
    assert_close(estimator(loss).fit(X, y).coef_.ravel(), gf.reference.newton(X, y, loss=loss)[0], 1e-7)


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_means_over_many_orders_of_magnitude(loss):
    X, y = problem("gamma")
    y *= np.exp(4 * X[:, 0])
    assert_close(estimator(loss).fit(X, y).coef_, gf.reference.newton(X, y, loss=loss)[0], 1e-7)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", ["logistic", "softmax", "poisson"])
def test_one_separated_row_among_many_is_noticed(loss, layout):
    X, y = problem(loss, 50_000, 8)
    X *= np.abs(X) > 1.2
    X[:, 5] = np.arange(len(y)) == np.flatnonzero(y == 0)[1000]
    with pytest.warns(gf.SeparationWarning, match="x5"):
        estimator(loss).fit(layout(X), y)


@pytest.mark.parametrize("loss", SMOOTH_LOSSES)
def test_a_slight_penalty_on_wide_data(loss):
    X, y = problem(loss, 40, 90)
    model = estimator(loss, 1e-4, l1_ratio=0).fit(X, y)
    strength = 1e-4 / (40 if model.alpha_per_weight else 1)
    assert_close(-reference_terms(model, loss, X, y)[1] / strength, model.coef_.squeeze(), 1e-4)


def test_too_many_sparse_columns_to_factorise_gives_the_least_norm():
    random = np.random.default_rng(0)
    level = np.tile(np.arange(5000), 3)
    X, y = sparse.csr_array((np.ones(15_000), (np.arange(15_000), level))), random.normal(size=15_000)
    model = gf.LinearRegression().fit(X, y)
    assert model.aliased_ is None
    assert_allclose(model.coef_, y.reshape(3, -1).mean(axis=0) - y.mean(), atol=1e-7)


def test_several_targets_are_separate_fits():
    X, y = problem("squared")
    Y = np.column_stack([y, 1e-9 * y**2, np.ones(len(y)), 1e9 + X[:, 0]])
    model = gf.LinearRegression().fit(X, Y)
    assert (model.coef_.shape, model.predict(X).shape) == ((4, 3), Y.shape)
    for coef, target in zip(model.coef_, Y.T, strict=True):
        assert_close(coef, gf.LinearRegression().fit(X, target).coef_, 1e-12)
