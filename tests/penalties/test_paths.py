"""Paths of penalties, and the choice among them by cross-validation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model
from sklearn.model_selection import KFold, TimeSeriesSplit

import gradfit as gf
from support import (
    ESTIMATORS,
    assert_close,
    estimator,
    linear_predictor,
    needs_shared,
    problem,
    read_digits,
    reference_terms,
    uneven_weights,
)

every_loss = pytest.mark.parametrize("loss", [loss for loss in ESTIMATORS if loss != "huber"])


@pytest.mark.parametrize(
    "options",
    [{}, {"l1_ratio": 0.3, "standardize": True}, {"positive": True}, {"fit_intercept": False}],
    ids=str,
)
@every_loss
def test_a_path_starts_where_every_coefficient_is_zero(loss, options):
    X, y = problem(loss, 121, 5)
    X, weight, options = X * [1, 3, 0.5, 1, 1] + 0.5, uneven_weights(121), {"l1_ratio": 1.0} | options
    path = estimator(loss, **options).path(X, y, 12, weight)
    assert len(path.alphas) == len(path.coefs) == len(path.intercepts) == 12
    assert (np.diff(path.alphas) < 0).all()
    assert not path.coefs[0].any()
    assert not estimator(loss, 1.001 * path.alphas[0], **options).fit(X, y, weight).coef_.any()
    assert estimator(loss, 0.999 * path.alphas[0], **options).fit(X, y, weight).coef_.any()
    for at in (1, 5, 11):
        alone = estimator(loss, path.alphas[at], **options).fit(X, y, weight)
        assert_close(X @ path.coefs[at].T + path.intercepts[at], linear_predictor(alone, X).squeeze(), 1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csc_array])
@pytest.mark.parametrize("shape", [(200, 20), (40, 300)])
def test_the_lasso_path_is_scikit_learns(shape, layout):
    X, y = problem("squared", *shape)
    X *= np.random.default_rng(0).random(shape) < 0.25
    path = gf.Lasso().path(layout(X), y)
    alphas, coefs, _ = linear_model.lasso_path(
        X - X.mean(axis=0), y - y.mean(), alphas=path.alphas, tol=1e-13, max_iter=1_000_000
    )
    assert len(alphas) == 100
    assert_close(path.coefs, coefs.T, 1e-6)


def test_an_unpenalised_column_is_in_the_path_from_the_start():
    X, y = problem("squared")
    first = gf.Lasso(penalty_factor=[0, 1, 1]).path(X, y).coefs[0]
    assert_allclose(first, [*gf.reference.least_squares(X[:, 0], y)[0], 0, 0])


def test_given_alphas_are_sorted_and_leave_the_estimator_unfitted():
    X, y = problem("squared")
    model = gf.Ridge()
    path = model.path(X, y, [1, 100, 0, 10])
    assert list(path.alphas) == [100, 10, 1, 0]
    assert_allclose(path.coefs, [gf.Ridge(alpha).fit(X, y).coef_ for alpha in path.alphas], rtol=1e-8)
    assert not hasattr(model, "coef_")


def test_huber_has_neither_a_path_nor_cross_validation():
    X, y = problem("huber")
    with pytest.raises(ValueError, match="no path"):
        gf.HuberRegressor().path(X, y)
    with pytest.raises(ValueError, match="cv"):
        gf.HuberRegressor(alpha="cv").fit(X, y)


@pytest.mark.parametrize(
    "splitter", [KFold(3, shuffle=True, random_state=0), TimeSeriesSplit(3)], ids=["k", "time"]
)
@pytest.mark.parametrize("l1_ratio", [0, 1])
@every_loss
def test_the_error_curve_is_that_of_separate_fits(loss, l1_ratio, splitter):
    X, y = problem(loss, 160, 6)
    X, weight, options = X + 3, uneven_weights(160), {"l1_ratio": l1_ratio, "standardize": True}
    model = estimator(loss, "cv", cv=splitter, **options).fit(X, y, weight)
    curve = model.cv_results_
    assert model.alpha_ == curve.alphas[np.argmin(curve.mean)]
    assert_close(model.coef_, estimator(loss, model.alpha_, **options).fit(X, y, weight).coef_, 1e-6)
    for at in (2, np.argmin(curve.mean), -1):
        errors, sizes = [], []
        for train, test in splitter.split(X):
            fold = estimator(loss, curve.alphas[at], **options).fit(X[train], y[train], weight[train])
            errors.append(reference_terms(fold, loss, X[test], y[test], weight[test])[0])
            sizes.append(weight[test].sum())
        assert curve.mean[at] == pytest.approx(np.average(errors, weights=sizes), rel=1e-3)


@pytest.mark.parametrize("make", [gf.Lasso, gf.Ridge, gf.ElasticNet])
def test_cross_validation_does_not_depend_on_the_units_of_x(make):
    X, y = problem("squared", 100, 10)
    units = np.geomspace(1e-6, 1e6, 10)
    plain, scaled = make("cv").fit(X, y), make("cv").fit(X * units + 100 * units, y)
    assert scaled.standardized_
    assert scaled.alpha_ == pytest.approx(plain.alpha_)
    assert_close(scaled.coef_ * units, plain.coef_, 1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
@pytest.mark.parametrize("make", [gf.Lasso, gf.Ridge, gf.QuantileRegressor])
def test_cross_validation_does_not_depend_on_the_units_of_y(make, unit):
    X, y = problem("squared", 101, 10)
    assert_close(make(alpha="cv").fit(X, y * unit).coef_ / unit, make(alpha="cv").fit(X, y).coef_, 1e-6)


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("make", [gf.Lasso, gf.Ridge])
def test_cross_validation_hardly_shrinks_a_clean_signal(make, standardize):
    X, noise = problem("squared", 200, 4)
    y = X @ [1000, 1, -2, 0.5] + 0.01 * noise
    assert make("cv", standardize=standardize).fit(X, y).evaluate(X, y)["rmse"] < 0.03


def test_the_lasso_selects_from_wide_data():
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 500))
    y = X[:, :3] @ [3, -2, 2] + random.normal(size=100)
    model = gf.Lasso("cv", cv=KFold(5), standardize=False).fit(X, y)
    peer = linear_model.LassoCV(alphas=model.cv_results_.alphas, cv=KFold(5), tol=1e-9, max_iter=10**5).fit(
        X, y
    )
    assert_allclose(model.coef_[:3], [3, -2, 2], atol=0.5)
    assert model.alpha_ == peer.alpha_
    assert_array_equal(model.coef_ != 0, peer.coef_ != 0)


def test_folds_are_seeded_and_a_list_of_splits_serves_as_a_splitter():
    X, y = problem("squared", 60, 8)
    first, again, other = (gf.Lasso("cv", random_state=seed).fit(X, y).cv_results_.mean for seed in (0, 0, 1))
    assert_array_equal(first, again)
    assert first[5] != other[5]
    split, listed = (gf.Lasso("cv", cv=cv).fit(X, y) for cv in (KFold(4), list(KFold(4).split(X))))
    assert_array_equal(split.cv_results_.mean, listed.cv_results_.mean)


@pytest.mark.parametrize("rare", [1, 5])
def test_a_rare_class_survives_cross_validation(rare):
    X, y = problem("softmax", 100)
    y[:rare] = 3
    model = gf.LogisticRegression(alpha="cv").fit(X, y)
    assert np.isfinite(model.cv_results_.mean).all()
    assert model.score(X, y) > gf.LogisticRegression(alpha=1).fit(X, y).score(X, y) - 0.1


@pytest.mark.parametrize("make", [gf.Lasso, gf.Ridge])
def test_a_constant_target_survives_cross_validation(make):
    X, _ = problem("squared", 30)
    assert_allclose(make("cv").fit(X, np.full(30, 4.0)).predict(X), 4)


@every_loss
def test_standardize_is_a_fit_to_standardised_columns(loss):
    X, y = problem(loss, 121)
    X = X * [1e3, 1, 1e-3] + 5
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    model = estimator(loss, 0.1, l1_ratio=0.5, standardize=True).fit(X, y)
    by_hand = estimator(loss, 0.1, l1_ratio=0.5).fit(Z, y)
    assert (model.standardized_, by_hand.standardized_) == (True, False)
    assert_close(model.coef_ * X.std(axis=0), by_hand.coef_, 1e-6)


@needs_shared
def test_cross_validation_on_raw_pixels_sorted_by_class():
    pixels, digit = read_digits()
    model = gf.LogisticRegression(alpha="cv").fit(pixels[::5], digit[::5])
    assert model.cv_results_.alphas[0] > model.alpha_ > model.cv_results_.alphas[-1]
    assert model.score(pixels[1::5], digit[1::5]) > 0.86
