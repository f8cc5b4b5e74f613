"""The same penalty arguments give the coefficients of scikit-learn's class, tightly converged."""

import numpy as np
import pytest
from sklearn import linear_model as peer
from sklearn import svm

import gradfit as gf
from support import assert_close, problem, uneven_weights

DESCENT = {"tol": 1e-13, "max_iter": 100_000}
NEWTON = {"tol": 1e-12, "solver": "newton-cholesky"}
SAGA = {"tol": 1e-10, "max_iter": 100_000, "solver": "saga", "random_state": 0}
# The class, the target, the arguments of both, and those that make scikit-learn converge.
CASES = [
    ("LinearRegression", "squared", {}, {}),
    ("LinearRegression", "squared", {"positive": True}, {}),
    ("Ridge", "squared", {}, {}),
    ("Ridge", "squared", {"alpha": 40.0, "fit_intercept": False}, {}),
    ("Lasso", "squared", {"alpha": 0.2}, DESCENT),
    ("Lasso", "squared", {"alpha": 0.05, "positive": True}, DESCENT),
    ("ElasticNet", "squared", {}, DESCENT),
    ("ElasticNet", "squared", {"alpha": 0.1, "l1_ratio": 0.2, "fit_intercept": False}, DESCENT),
    ("PoissonRegressor", "poisson", {"alpha": 0.3}, NEWTON),
    ("GammaRegressor", "gamma", {"alpha": 0.3}, NEWTON),
    *(("TweedieRegressor", "gamma", {"alpha": 0.3, "power": power}, NEWTON) for power in (1, 1.2, 2, 3)),
    ("TweedieRegressor", "tweedie", {"alpha": 0.3, "power": 1.5}, NEWTON),
    ("QuantileRegressor", "quantile", {"alpha": 0.03, "quantile": 0.7}, {}),
]
weighted = pytest.mark.parametrize("weight", [None, uneven_weights(151)], ids=["plain", "weighted"])


def assert_same_fit(model, other, X, y, weight):
    X = X * np.resize([1, 2, 0.5], X.shape[1]) + 0.5
    model.fit(X, y, weight)
    other.fit(X, y, sample_weight=weight)
    assert_close(model.coef_, other.coef_, 1e-6)
    assert model.intercept_ == pytest.approx(other.intercept_, abs=1e-6)


@weighted
@pytest.mark.parametrize(("name", "loss", "arguments", "tight"), CASES)
def test_regressors(name, loss, arguments, tight, weight):
    model, other = getattr(gf, name)(**arguments), getattr(peer, name)(**arguments, **tight)
    assert_same_fit(model, other, *problem(loss, 151, 6), weight)


@weighted
@pytest.mark.parametrize(("name", "tight"), [("Ridge", {}), ("Lasso", DESCENT)])
def test_wide_data_and_several_targets(name, tight, weight):
    X, y = problem("squared", 151, 260)
    model, other = getattr(gf, name)(alpha=0.1), getattr(peer, name)(alpha=0.1, **tight)
    assert_same_fit(model, other, X, np.column_stack([y, 3 * X[:, 0] - y]), weight)


@weighted
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3.0}], ids=str)
@pytest.mark.parametrize("l1_ratio", [0, 0.5])
@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_logistic_regression(loss, l1_ratio, class_weight, weight):
    both = {"alpha": 8, "l1_ratio": l1_ratio, "class_weight": class_weight}
    other = peer.LogisticRegression(**both, **(SAGA if l1_ratio else NEWTON))
    assert_same_fit(gf.LogisticRegression(**both), other, *problem(loss, 151, 6), weight)


@weighted
@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_linear_svc_where_there_is_no_intercept_to_penalise(loss, weight):
    both = {"C": 0.1, "fit_intercept": False}
    other = svm.LinearSVC(**both, dual=True, random_state=0, **DESCENT)
    assert_same_fit(gf.LinearSVC(**both), other, *problem(loss, 151, 6), weight)


@pytest.mark.parametrize("name", ["Ridge", "Lasso", "ElasticNet"])
def test_the_first_argument_is_alpha(name):
    assert getattr(gf, name)(0.1).get_params() == getattr(gf, name)(alpha=0.1).get_params()
