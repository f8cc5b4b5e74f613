"""Sentinels, leverage points and collinear columns: the optimum is reached, and is reported as reached."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import gradfit as gf
from support import (
    alpha_for,
    assert_close,
    draw_target,
    estimator,
    least_pinball_cost,
    linear_predictor,
    problem,
    reference_terms,
)

PENALTIES = {
    "none": {},
    "ridge": {"strength": 0.01, "l1_ratio": 0},
    "lasso": {"strength": 0.01, "l1_ratio": 1},
    "bounds": {"bounds": {0: (0, None), 2: (-5, 5)}},
}


def build_model(loss, total_weight, strength=0.0, **options):
    return estimator(loss, alpha_for(loss, strength, total_weight), **options)


@pytest.mark.parametrize("sentinel", [-9999999999, -1e20, -3.4e38])
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", ["logistic", "softmax", "poisson", "tweedie", "squared_hinge"])
def test_a_sentinel_in_a_row_without_loss_gives_the_fit_without_that_row(loss, penalty, sentinel):
    X, y = problem(loss, 400)
    row = np.flatnonzero(y == 0)[3]
    is_kept = np.arange(400) != row
    options = PENALTIES[penalty]
    # The row still counts in the mean loss, so the same strength weighs more against the other rows.
    rescaled = options | ({"strength": options["strength"] * 400 / 399} if "strength" in options else {})
    expected = build_model(loss, 399, **rescaled).fit(X[is_kept], y[is_kept])
    X[row, 0] = sentinel
    model = build_model(loss, 400, **options).fit(X, y)
    assert model.converged_
    if loss == "softmax":
        assert_allclose(model.predict_proba(X[is_kept]), expected.predict_proba(X[is_kept]), atol=1e-6)
    else:
        assert_close(linear_predictor(model, X[is_kept]), linear_predictor(expected, X[is_kept]), 1e-6)


@pytest.mark.parametrize("sentinel", [9999999999, 1e20])
@pytest.mark.parametrize("loss", ["logistic", "poisson", "squared_hinge"])
def test_a_sentinel_that_opposes_the_other_rows_holds_its_slope_at_zero(loss, sentinel):
    X, y = problem(loss, 400)
    row = np.flatnonzero(y == 0)[3]
    is_kept = np.arange(400) != row
    X[row, 0] = sentinel
    model, expected = estimator(loss).fit(X, y), estimator(loss).fit(X[is_kept, 1:], y[is_kept])
    assert model.converged_
    assert_allclose(model.coef_.ravel(), [0, *expected.coef_.ravel()], atol=1e-6)


@pytest.mark.parametrize("sentinel", [-9999999999, -1e20])
def test_a_sentinel_ties_two_softmax_classes(sentinel):
    X, y = problem("softmax", 400)
    row = np.flatnonzero(y == 1)[3]
    X[row, 0] = sentinel
    model = gf.LogisticRegression(alpha=1).fit(X, y)
    assert model.converged_
    assert model.predict_proba(X)[row, 1] > 0.999
    assert model.coef_[0, 0] == pytest.approx(model.coef_[1, 0], abs=1e-7)
    # With the two slopes tied, the other rows are stationary in everything but their difference.
    gradient = (
        399 * reference_terms(model, "softmax", np.delete(X, row, 0), np.delete(y, row))[1] + model.coef_
    )
    gradient[:2, 0] = gradient[:2, 0].sum()
    assert_allclose(gradient, 0, atol=1e-4)


@pytest.mark.parametrize("columns", [3, 300])
def test_a_sentinel_in_a_row_without_loss_leaves_the_standard_errors(columns):
    X, y = problem("logistic", 3000, columns)
    row = np.flatnonzero(y == 0)[3]
    others = np.delete(X, row, 0), np.delete(y, row)
    expected = gf.LogisticRegression().fit(*others).summary(*others)
    X[row, 0] = 1e20 * -np.sign(expected.estimate[1])
    assert_allclose(gf.LogisticRegression().fit(X, y).summary(X, y).std_error, expected.std_error, rtol=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", ["squared", "logistic", "gamma"])
def test_sentinel_rows_in_float32_give_the_float64_fit(loss, layout):
    X, y = problem(loss, 1500, 4)
    X[:, 3] = X[:, 1] * 1.8 + 32
    X[[0, 700]], y[[0, 700]] = -99999999, y[0]
    single = X.astype(np.float32)
    model, expected = (
        estimator(loss).fit(layout(single[:, :3]), y),
        estimator(loss).fit(np.float64(single[:, :3]), y),
    )
    assert model.aliased_ == []
    assert_close(model.coef_, expected.coef_, 1e-6)
    # A true duplicate is still found among them.
    assert estimator(loss).fit(layout(single[:, [0, 1, 2, 1]]), y).aliased_ == [3]


def test_an_optimum_beyond_float64_is_not_claimed():
    X, y = problem("squared")
    X[0] = -1e20
    with pytest.warns(gf.ConvergenceWarning, match="sentinel"):
        model = gf.LinearRegression().fit(X, y)
    assert not model.converged_
    assert np.mean((y - model.predict(X)) ** 2) <= y.var()


QUANTILE_FEATURES = {
    "leverage point": lambda X, rng: X.put(0, 1e7),
    "cauchy columns": lambda X, rng: np.copyto(X, rng.standard_cauchy(X.shape)),
    "lognormal columns": lambda X, rng: np.copyto(X, rng.lognormal(0, 4, X.shape)),
    "uneven weights": lambda X, rng: rng.lognormal(0, 4, len(X)),
    "ties": lambda X, rng: np.copyto(X, X.round()),
}


@pytest.mark.parametrize("rows", [300, 1600])
@pytest.mark.parametrize("quantile", [0.5, 0.95])
@pytest.mark.parametrize("feature", QUANTILE_FEATURES)
def test_a_quantile_fit_reaches_the_linear_programs_optimum(feature, quantile, rows):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, 3))
    weight = QUANTILE_FEATURES[feature](X, rng)
    y = X @ [1, 2, 0] + rng.normal(size=rows).round(0 if feature == "ties" else 12)
    model = gf.QuantileRegressor(quantile=quantile).fit(X, y, weight)
    assert model.converged_
    # Subtracting the true line changes no cost, and keeps the linear program's numbers small.
    least = least_pinball_cost(X / X.std(axis=0), y - X @ [1, 2, 0], quantile, weight)
    assert reference_terms(model, "quantile", X, y, weight)[0] <= least * (1 + 1e-7)


@pytest.mark.parametrize("noise", [0, 1e-2])
def test_a_wide_ridge_of_low_rank_converges(noise):
    rng = np.random.default_rng(1)
    X = 1e4 * rng.normal(size=(80, 4)) @ rng.normal(size=(4, 330)) + noise * rng.normal(size=(80, 330))
    y = rng.normal(size=80)
    model = gf.Ridge().fit(X, y)
    left, singular, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    assert model.converged_
    assert model.n_iter_ < 30
    assert_close(
        model.predict(X),
        y.mean() + left @ (singular**2 / (singular**2 + 1) * (left.T @ (y - y.mean()))),
        1e-6,
    )


@pytest.mark.parametrize("options", [{"bounds": {3: (-100, 100)}}, {"alpha": 1e-14, "l1_ratio": 1}], ids=str)
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
def test_an_idle_constraint_on_collinear_columns_changes_nothing(loss, options):
    rng = np.random.default_rng(2)
    year = rng.integers(1990, 2021, 600).astype(float)
    X = np.column_stack([year, year**2, year**3, rng.normal(size=600)])
    y = draw_target(loss, ((year - 2005) / 12) ** 3, rng)
    model = estimator(loss, **options).fit(X, y)
    assert model.converged_
    assert model.n_iter_ < 40
    assert_close(linear_predictor(model, X), linear_predictor(estimator(loss).fit(X, y), X), 1e-5)


@pytest.mark.parametrize("options", [{}, {"positive": True}], ids=str)
def test_huber_converges_when_most_rows_lie_on_a_line(options):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(300, 3))
    y = X @ [1, 2, 3] + 4 + 5 * rng.normal(size=300) * (np.arange(300) < 90)
    model = gf.HuberRegressor(**options).fit(X, y)
    assert (model.converged_, model.scale_) == (True, 0)
    assert model.n_iter_ < 100
    assert_allclose([*model.coef_, model.intercept_], [1, 2, 3, 4], atol=1e-8)


@pytest.mark.parametrize("ratio", [1e8, 1e14])
@pytest.mark.parametrize("small_level", ["a", "b"])
def test_poisson_means_many_orders_of_magnitude_apart(ratio, small_level):
    level = np.repeat(["a", "b", "c"], 3)
    y = np.tile([1.0, 2, 6], 3) * np.where(level == small_level, 1, ratio)
    model = gf.PoissonRegressor(formula="y ~ g").fit({"g": level, "y": y})
    assert model.converged_
    assert_allclose(model.predict({"g": level}), 3 * np.where(level == small_level, 1, ratio), rtol=1e-7)


@pytest.mark.parametrize(
    ("formula", "aliased"),
    [
        ("school + x + C(person)", ["school"]),
        ("C(person) + x + school", ["school"]),
        ("region + C(person)", ["region[south]"]),
        ("is_south + C(person) + x", ["is_south"]),
    ],
)
@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_column_that_is_constant_within_levels_is_the_aliased_one(loss, formula, aliased):
    rng = np.random.default_rng(4)
    person = np.repeat(np.arange(20), 8)
    table = {
        "person": person,
        "school": rng.normal(size=20)[person],
        "region": np.where(person % 2, "south", "north"),
        "is_south": person % 2 == 1,
        "x": rng.normal(size=160),
    }
    y = 1.0 + rng.poisson(3, 160)
    model = estimator(loss, formula=formula).fit(table, y)
    expected = estimator(loss, formula="C(person)" + " + x" * ("x" in formula.split())).fit(table, y)
    assert model.aliased_ == aliased
    errors = dict(zip(model.summary().terms, model.summary().std_error, strict=True))
    assert np.isnan(errors[aliased[0]])
    assert_allclose(
        [errors[term] for term in expected.summary().terms], expected.summary().std_error, rtol=1e-7
    )
