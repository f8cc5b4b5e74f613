"""Real data, with answers that others have published or that a peer reaches."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model
from statsmodels import datasets

import gradfit as gf
from support import SHARED, needs_shared, read_digits, solvers_for


@pytest.mark.parametrize("solver", solvers_for("huber"))
def test_huber_on_stackloss(solver):
    data = datasets.stackloss.load()
    model = gf.HuberRegressor(solver=solver).fit(data.exog, data.endog)
    close = {"rtol": 0.02} if solver in ("sgd", "adam") else {"atol": 1e-4}
    assert_allclose([model.intercept_, *model.coef_], [-41.0265, 0.8294, 0.9261, -0.1278], **close)
    assert model.scale_ == pytest.approx(2.441, abs=1e-3, rel=close.get("rtol"))


def test_the_median_on_engel():
    data = datasets.engel.load().data
    model = gf.QuantileRegressor().fit(data[["income"]], data["foodexp"])
    assert_allclose([model.intercept_, *model.coef_], [81.4822474, 0.5601806], rtol=0, atol=1e-7)


@needs_shared
def test_the_athletes_heights_directly_and_by_descent():
    table = np.genfromtxt(SHARED / "athletes.csv", delimiter=",", skip_header=1, usecols=(1, 3, 2))
    table = table[np.isfinite(table).all(axis=1)]
    X, y = table[:, :2], table[:, 2]
    expected = gf.reference.predict(X, *gf.reference.least_squares(X, y))
    for solver in ("direct", "gd"):
        assert_allclose(gf.LinearRegression(solver=solver).fit(X, y).predict(X), expected, rtol=1e-7)
    descent = gf.gradient_descent(X, y)
    assert_allclose(gf.predict(X, descent.coef, descent.intercept), expected, rtol=1e-7)


@needs_shared
def test_softmax_on_digits_is_as_accurate_as_scikit_learn():
    pixels, digit = read_digits()
    X, X_test, y, y_test = gf.train_test_split(pixels / 255, digit)
    model = gf.LogisticRegression(alpha=5).fit(X, y)
    peer = linear_model.LogisticRegression(alpha=5, solver="newton-cg", tol=1e-8).fit(X, y)
    assert model.score(X_test, y_test) == peer.score(X_test, y_test) > 0.89
    assert_allclose(model.predict_proba(X_test), peer.predict_proba(X_test), atol=1e-4)
