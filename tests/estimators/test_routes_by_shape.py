"""Routes that only some shapes take: wide ridges, bands of rows for quantiles, and sampled categories."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import gradfit as gf
from support import (
    SMOOTH_LOSSES,
    alpha_for,
    assert_close,
    draw_target,
    estimator,
    problem,
    reference_terms,
    uneven_weights,
)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("strength", [1e-3, 1])
@pytest.mark.parametrize("loss", [loss for loss in SMOOTH_LOSSES if loss != "huber"])
def test_a_ridge_on_wide_raw_columns_is_stationary(loss, strength, intercept):
    X, y = problem(loss, rows=60, columns=400)
    X = X * np.geomspace(0.1, 100, 400) + 20
    weight = uneven_weights(60) * (np.arange(60) != 3)
    model = estimator(loss, alpha_for(loss, strength, weight.sum()), fit_intercept=intercept).fit(
        X, y, weight
    )
    _, slope, level = reference_terms(model, loss, X, y, weight)
    assert_close(-np.ravel(slope), strength * model.coef_.ravel(), 1e-4)
    assert not intercept or np.abs(level).max() < 1e-9


@pytest.mark.parametrize(("rows", "columns"), [(40, 1500), (150, 260)])
@pytest.mark.parametrize("repeats", [0, 5])
@pytest.mark.parametrize("loss", SMOOTH_LOSSES)
def test_a_wide_ridge_is_stationary_on_sparse_and_repeated_rows(loss, repeats, rows, columns):
    X, y = problem(loss, rows, columns)
    X *= np.random.default_rng(0).random(X.shape) < 0.2
    X[:repeats] = X[-1]
    for given in X, sparse.csr_array(X):
        model = estimator(loss, alpha_for(loss, 0.01, rows)).fit(given, y)
        _, slope, level = reference_terms(model, loss, X, y)
        assert_close(-np.ravel(slope), 0.01 * model.coef_.ravel(), 1e-5)
        assert np.abs(level).max() < 1e-8


@pytest.mark.parametrize("alpha", [1e-4, 1])
@pytest.mark.parametrize("likeness", [0, 100])
def test_many_classes_on_few_rows_agree_with_factorised_steps(likeness, alpha):
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 25)) + likeness * random.lognormal(size=(120, 1))
    y = np.argmax(X[:, :8] + random.gumbel(size=(120, 8)), axis=1)
    found, expected = (
        gf.LogisticRegression(alpha=alpha, solver=each).fit(X, y) for each in ("auto", "newton")
    )
    assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-7)
    assert_close(found.coef_, expected.coef_, 1e-5)


def test_many_nearly_separable_classes_converge_within_the_default_limit():
    random = np.random.default_rng(0)
    y = random.integers(25, size=300)
    X = np.exp(3 * random.normal(size=(25, 20))[y] + 3 * random.normal(size=(300, 20)))
    assert gf.LogisticRegression(alpha=1e-6).fit(X, y).converged_


def test_a_wide_ridge_keeps_its_offset():
    X, y = problem("poisson", rows=40, columns=400)
    exposure = np.linspace(1, 3, 40)
    rates = gf.PoissonRegressor(alpha=0.1 / exposure.mean()).fit(X, y / exposure, exposure)
    assert_close(gf.PoissonRegressor(alpha=0.1).fit(X, y, offset=np.log(exposure)).coef_, rates.coef_, 1e-6)


@pytest.mark.parametrize(("alpha", "spread"), [(1e-9, 1), (1e-9, 1e3), *product([1, 1e6], [1, 1e3, 1e8])])
@pytest.mark.parametrize("convert", [np.asarray, np.asfortranarray, np.float32])
def test_a_wide_ridge_agrees_with_an_orthogonal_solve(convert, alpha, spread):
    X, y = problem("squared", rows=40, columns=300)
    X = convert(X * np.geomspace(spread, 1, 300))
    centred = X - X.mean(axis=0, dtype=np.float64)
    # Rows that sum to 0 have one dimension fewer, and columns in falling size keep the factor accurate.
    basis = np.linalg.qr(np.ones((40, 1)), "complete").Q[:, 1:]
    Q, R = np.linalg.qr(np.vstack([centred.T @ basis, np.sqrt(alpha) * np.eye(39)]))
    expected = Q[:300] @ np.linalg.solve(R.T, basis.T @ y)
    assert_close(centred @ gf.Ridge(alpha).fit(X, y).coef_, centred @ expected, 1e-7)
    if alpha >= 1 and spread < 1e8:
        assert_close(gf.Ridge(alpha).fit(X, y).coef_, expected, 1e-6)


def test_a_wide_ridge_path_matches_single_fits():
    X, y = problem("logistic", rows=50, columns=300)
    model = gf.LogisticRegression(penalty_factor={0: 0.01})
    path = model.path(X, y, [10, 0.1, 1e-3])
    for alpha, coef in zip(path.alphas, path.coefs, strict=True):
        assert_close(coef, model.set_params(alpha=alpha).fit(X, y).coef_[0], 1e-5)


@pytest.mark.parametrize("alpha", [1e-7, 1])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_a_ridge_on_many_sparse_columns_matches_the_dense_fit(loss, alpha):
    random = np.random.default_rng(0)
    X = sparse.random_array((3000, 1000), density=0.01, format="csr", rng=random)
    y = draw_target(loss, X @ random.normal(0, 0.2, 1000), random)
    model = gf.Ridge(alpha) if loss == "squared" else gf.LogisticRegression(alpha=max(alpha, 1e-4))
    assert_close(model.fit(X, y).coef_, model.fit(X.toarray(), y).coef_, 1e-6)


@pytest.mark.parametrize("difference", [None, 0, 1e-4])
def test_least_squares_on_many_sparse_columns_finds_any_alias(difference):
    random = np.random.default_rng(0)
    X = random.normal(size=(6000, 950)) * (random.random((6000, 950)) < 0.008)
    if difference is not None:
        X[:, 700] = X[:, 3] - 2 * X[:, 9] + difference * X[:, 700]
    y = X @ random.normal(size=950) + random.normal(size=6000)
    found, expected = (gf.LinearRegression().fit(given, y) for given in (sparse.csr_array(X), X))
    assert (found.n_iter_ > 1) == (difference is None)
    assert found.aliased_ == ([700] if difference == 0 else [])
    assert_close(found.coef_, expected.coef_, 1e-9)
    assert_close(found.summary(X, y).std_error[:700], expected.summary(X, y).std_error[:700], 1e-7)


# Each changes the rows in place, and may return weights.
QUANTILE_DATA = {
    "plain": lambda X, y: None,
    "weights": lambda X, y: uneven_weights(len(y)) * (np.arange(len(y)) % 3 > 0),
    "ties": lambda X, y: np.copyto(y, y.round()),
    "many zeros": lambda X, y: np.copyto(y, np.maximum(y, 0)),
    "mostly zeros": lambda X, y: np.copyto(y, np.maximum(y - np.quantile(y, 0.8), 0)),
    "few distinct rows": lambda X, y: np.copyto(X, X > 0) or np.copyto(y, y.round()),
    "a rare flag": lambda X, y: np.copyto(X[:, 0], np.arange(len(y)) < 4),
    "far rows": lambda X, y: np.copyto(X[:, 0], X[:, 0] ** 7),
    "a wild target": lambda X, y: y.put(5, 1e9),
    "uneven noise": lambda X, y: np.copyto(y, y * np.exp(2 * X[:, 0])),
}


@pytest.mark.parametrize(
    "options", [{}, {"alpha": 0.05}, {"alpha": 0.1, "l1_ratio": 0}, {"positive": True}], ids=str
)
@pytest.mark.parametrize("quantile", [0.5, 0.9])
@pytest.mark.parametrize("kind", QUANTILE_DATA)
def test_a_band_of_rows_gives_the_quantile_fit_of_all(kind, quantile, options):
    X, y = problem("quantile", rows=6001)
    weight = QUANTILE_DATA[kind](X, y)
    banded = gf.QuantileRegressor(quantile=quantile, **options).fit(X, y, weight)
    # So few steps leave no room for the search, and every row goes to the interior-point method.
    whole = gf.QuantileRegressor(quantile=quantile, max_iter=100, **options).fit(X, y, weight)
    assert whole.n_iter_ > 1
    assert banded.n_iter_ == 1 or (options != {} and kind not in ("plain", "weights"))
    assert banded.history_.cost[-1] == pytest.approx(whole.history_.cost[-1], rel=1e-10)
    if kind in ("plain", "weights", "far rows", "a wild target", "uneven noise"):
        assert_allclose(banded.coef_, whole.coef_, atol=1e-6)
        assert np.array_equal(banded.coef_ == 0, whole.coef_ == 0)


@pytest.mark.parametrize("flagged", [2, 4])
def test_a_band_serves_where_a_rare_flag_has_no_single_median(flagged):
    for seed in range(20):
        X, y = problem("quantile", rows=6001, seed=seed)
        X[:, 0] = np.arange(len(y)) < flagged
        assert gf.QuantileRegressor().fit(X, y).n_iter_ == 1


@pytest.mark.parametrize("order", ["shuffled", "sorted", "skewed"])
@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_many_rows_with_a_category(loss, order):
    random = np.random.default_rng(0)
    shares = np.geomspace(1, 0.01 if order == "skewed" else 1, 30)
    level, x = random.choice(30, 60_000, p=shares / shares.sum()), random.normal(size=60_000)
    level = np.sort(level) if order == "sorted" else level
    y = draw_target(loss, 0.5 * x + np.sin(level), random)
    model = estimator(loss, formula="x + C(level)").fit({"x": x, "level": level}, y)
    expected, _ = gf.reference.newton(np.column_stack([x, np.eye(30)[level, 1:]]), y, loss=loss)
    assert_close(model.coef_.ravel(), expected, 1e-7)
