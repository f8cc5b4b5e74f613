"""What tests in several folders share."""

import os
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, sparse

import gradfit as gf

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the sample data is not beside the checkout")

every_messy_file = pytest.mark.parametrize(
    ("name", "y", "x", "rows", "slope"),
    [
        ("sao_paulo_traffic.csv", "Slowness in traffic (%)", "Hour (Coded)", 135, 0.4073992674),
        ("beer.csv", "Temperatura Media (C)", "Temperatura Maxima (C)", 365, 0.6795094599),
        ("forest_fires.csv", "RH", "Temperature", 244, -2.680596214),
        ("global_temperature.csv", "J-D", "Year", 137, 0.00726431385),
        ("montreal_bikes.csv", "Berri 1", "Côte-Sainte-Catherine", 310, 2.222738754),
        ("disney_movies.csv", "inflation_adjusted_gross", "total_gross", 579, 1.313545403),
        ("starbucks_drinks.csv", "Calcium (% DV)", "Protein (g)", 242, 2.507301397),
        ("state_population.xlsx", "2019", "2010", 57, 1.063493551),
    ],
)

ESTIMATORS = {
    "squared": gf.LinearRegression,
    "logistic": gf.LogisticRegression,
    "softmax": gf.LogisticRegression,
    "poisson": gf.PoissonRegressor,
    "gamma": gf.GammaRegressor,
    "tweedie": gf.TweedieRegressor,
    "huber": gf.HuberRegressor,
    "squared_hinge": gf.LinearSVC,
    "quantile": gf.QuantileRegressor,
}
SMOOTH_LOSSES = [loss for loss in ESTIMATORS if loss != "quantile"]
STOCHASTIC = ["sgd", "adam"]
ITERATIVE = ["gd", *STOCHASTIC, "cg", "lbfgs", "newton", "cd"]
SOLVERS = ["auto", "direct", *ITERATIVE]


def solvers_for(loss, *, corners=False):
    """The manual's table. An L1 penalty and bounds are corners."""
    refused = {"squared": [], "quantile": ["newton", "cd"]}.get(loss, ["direct"])
    if corners:
        refused = [*refused, "cg", "lbfgs", *(["direct"] if loss == "squared" else [])]
    return [solver for solver in SOLVERS if solver not in refused]


def losses_and_solvers(losses=ESTIMATORS, *, corners=False):
    return [(loss, solver) for loss in losses for solver in solvers_for(loss, corners=corners)]


def estimator(loss, alpha=0.0, **parameters):
    if loss == "squared_hinge":
        return gf.LinearSVC(C=alpha if alpha == "cv" else 1 / (alpha or 1e-9), **parameters)
    return ESTIMATORS[loss](alpha=alpha, **parameters)


def alpha_for(loss, strength, total_weight):
    """The alpha that multiplies the penalty by `strength`, beside the mean loss."""
    return strength * (total_weight if loss in ("logistic", "softmax", "huber", "squared_hinge") else 1)


def draw_target(loss, eta, random):
    if loss in ("logistic", "squared_hinge"):
        return 1.0 * (eta > random.logistic(size=len(eta)))
    if loss == "softmax":
        return 1.0 * (np.outer(eta, [-1, 0, 1]) + random.gumbel(size=(len(eta), 3))).argmax(axis=1)
    if loss == "poisson":
        return 1.0 * random.poisson(np.exp(eta))
    if loss == "gamma":
        return random.gamma(3, np.exp(eta) / 3)
    if loss == "tweedie":
        return random.gamma(random.poisson(2 * np.exp(eta / 2)), np.exp(eta / 2) / 2)
    return eta + random.standard_t(4, len(eta))


def problem(loss, rows=300, columns=3, seed=0):
    """Standard normal columns, and a noisy target that suits the loss."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns))
    coef = np.resize([0.8, -0.6, 0.5], columns) / np.sqrt(max(1, columns / 3))
    return X, draw_target(loss, X @ coef + 0.3, random)


def uneven_weights(rows):
    return np.random.default_rng(1).uniform(0.2, 3, rows)


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def linear_predictor(model, X):
    return X @ model.coef_.T + model.intercept_


def assert_close(actual, expected, tolerance):
    """Relative to the largest entry, since one near 0 has no digits of its own."""
    assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(), equal_nan=False)


def tolerance_of(solver):
    return 2e-2 if solver in STOCHASTIC else 1e-6 if solver in ("gd", "cg", "lbfgs") else 1e-7


def reference_terms(model, loss, X, y, weight=None):
    """The fitted model's cost without its penalty, and the derivatives, by the reference."""
    shape = model.epsilon * model.scale_ if loss == "huber" else getattr(model, "quantile", None)
    at = partial(gf.reference.cost_and_gradient, dense(X), y, loss=loss, sample_weight=weight, shape=shape)
    if loss in ("logistic", "squared_hinge"):
        return at(model.coef_[0], model.intercept_[0])
    return at(model.coef_, model.intercept_)


def least_pinball_cost(X, y, quantile=0.5, weight=None, l1=0.0, *, positive=False):
    """By linear programming, over the positive and negative parts of the coefficients and residuals."""
    X = dense(X)
    rows, columns = X.shape
    share = np.full(rows, 1 / rows) if weight is None else weight / weight.sum()
    prices = np.concatenate([np.full(2 * columns, l1), [0, 0], quantile * share, (1 - quantile) * share])
    ones, identity = np.ones((rows, 1)), sparse.eye_array(rows)
    parts = sparse.hstack([np.hstack([X, 0 * X if positive else -X, ones, -ones]), identity, -identity])
    return optimize.linprog(prices, A_eq=parts, b_eq=y).fun


def run_python(*arguments, **environment):
    """What a fresh interpreter prints. One argument is a program's text."""
    command = ["-c", textwrap.dedent(*arguments)] if len(arguments) == 1 else arguments
    result = subprocess.run(
        [sys.executable, *command], env=os.environ | environment, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def read_digits():
    table = np.loadtxt(SHARED / "digits.csv.gz", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1].astype(int)
