"""Every loss agrees with its twin in the reference and with its own differences, and does not overflow."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gradfit as gf
from gradfit import _core
from gradfit._engine import LOSS_SUM
from support import problem, uneven_weights

SHAPES = {"quantile": [0.5, 0.1], "huber": [1.345, 0.2], "tweedie": [1.5, 1.1, 3.0]}
every_loss = pytest.mark.parametrize(
    ("loss", "shape"), [(loss, shape) for loss in _core.LOSSES for shape in SHAPES.get(loss, [None])]
)


def case(loss, shape, rows):
    X, y = problem("gamma" if loss == "tweedie" and shape >= 2 else loss, rows)
    lines = np.random.default_rng(rows).normal(size=(3, 4)) / 2
    return X, y, lines if loss == "softmax" else lines[0]


def test_every_loss_has_a_twin():
    assert set(_core.LOSSES) == set(gf.reference.LOSSES)


@every_loss
@settings(max_examples=10)
@given(rows=st.integers(1, 600), weighted=st.booleans())
def test_agrees_with_the_reference(loss, shape, rows, weighted):
    X, y, line = case(loss, shape, rows)
    model = line[..., :-1], line[..., -1]
    options = {"loss": loss, "shape": shape, "sample_weight": uneven_weights(rows) if weighted else None}
    expected = gf.reference.cost_and_gradient(X, y, *model, **options)
    for found, wanted in zip(gf.cost_and_gradient(X, y, *model, **options), expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-11, atol=1e-13)
    assert gf.cost(X, y, *model, **options) == pytest.approx(expected[0], rel=1e-11)
    assert_allclose(gf.predict(X, *model, loss=loss), gf.reference.predict(X, *model, loss=loss), rtol=1e-11)


@every_loss
def test_derivatives_match_finite_differences(loss, shape):
    X, y, line = case(loss, shape, 37)
    source = _core.rows(X, y, uneven_weights(37), np.linspace(-0.5, 0.5, 37), None)

    def sums(request, change=0):
        return _core.sums(source, request(loss, shape or 0, (line.ravel() + change).reshape(-1, 4)), 0)

    steps = 1e-6 * np.eye(line.size)
    slopes = (
        np.array([sums(_core.gradient_request, h) - sums(_core.gradient_request, -h) for h in steps]) / 2e-6
    )
    gradient, hessian = np.split(sums(_core.hessian_request)[_core.HEADER_SIZE :], [line.size])
    assert_allclose(gradient, slopes[:, LOSS_SUM], rtol=1e-6, atol=1e-6)
    assert_allclose(hessian, slopes[:, _core.HEADER_SIZE :].ravel(), rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("size", [30, 300, 720, 1e4, 1e30])
@pytest.mark.parametrize("loss", _core.LOSSES)
def test_a_huge_predictor_does_not_overflow(loss, size):
    x, y = np.array([-1.0, 1, -1, 1, 0]), np.array([1.0, 1, 0, 0, 1]) + (loss == "gamma")
    coef = [[size], [-size]] if loss == "softmax" else [size]
    found = gf.cost_and_gradient(x, y, coef, loss=loss)
    assert all(np.isfinite(each).all() for each in found)
    assert np.isfinite(gf.predict(x, coef, loss=loss)).all()
    if size <= 300 or loss not in ("poisson", "gamma", "tweedie"):
        expected = gf.reference.cost_and_gradient(x, y, coef, loss=loss)
        assert found[0] == pytest.approx(expected[0], rel=1e-12)
        assert_allclose(found[1], expected[1], rtol=1e-12)


def test_tiny_probabilities_keep_their_digits():
    eta = np.linspace(-690, 690, 1001)
    assert_allclose(gf.predict(eta, [1], loss="logistic"), 1 / (1 + np.exp(-eta)), rtol=1e-14)
    assert_allclose(gf.predict(eta, [1], loss="poisson"), np.exp(eta), rtol=1e-14)
    assert gf.cost([50.0], [1], [1], loss="logistic") == pytest.approx(np.exp(-50), rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("loss", "value"), [("logistic", 2), ("logistic", -1), ("poisson", -1), ("gamma", 0), ("tweedie", -1)]
)
def test_a_target_outside_the_domain_is_refused(loss, value):
    with pytest.raises(ValueError, match=f"y is {value} at row 1"):
        gf.cost([1, 2, 3], [1, value, 1], [0], loss=loss)


def test_the_exponential_is_right_to_two_roundings():
    eta = np.r_[np.linspace(-700, 700, 100_001), np.geomspace(1e-20, 1, 1000), 0]
    model = gf.PoissonRegressor(fit_intercept=False).fit([[1.0]], [2.0])
    model.coef_ = np.ones(1)
    means = model.predict(eta[:, None])
    assert np.abs(means / np.exp(eta.astype(np.longdouble)) - 1).max() <= np.finfo(float).eps
    assert means[-1] == 1
