"""Sparse matrices give the dense model, and corrupt ones an error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import gradfit as gf

RANDOM = np.random.default_rng(0)
DENSE = RANDOM.normal(2, 1, size=(400, 12)) * (RANDOM.random((400, 12)) < 0.15)
AMOUNT = np.exp(0.1 * DENSE @ RANDOM.normal(size=12) + RANDOM.normal(size=400))
WEIGHT = RANDOM.integers(0, 4, 400)
compressed = pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix])


@compressed
@pytest.mark.parametrize(
    "model",
    [
        gf.LinearRegression(),
        gf.Ridge(standardize=True),
        gf.Lasso(0.02),
        gf.ElasticNet("cv"),
        gf.PoissonRegressor(fit_intercept=False),
        gf.GammaRegressor(),
        gf.TweedieRegressor(),
        gf.HuberRegressor(),
        gf.QuantileRegressor(),
        gf.LogisticRegression(),
        gf.LinearSVC(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_sparse_equals_dense(layout, model):
    y = np.digitize(AMOUNT, [0.7, 1.5]) if model.labelled else AMOUNT
    expected, predicted = model.fit(DENSE, y, WEIGHT).coef_, model.predict(DENSE)
    assert_allclose(model.fit(layout(DENSE), y, WEIGHT).coef_, expected, atol=1e-6)
    assert_allclose(model.predict(layout(DENSE)), predicted, rtol=1e-5)


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr"])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, bool])
def test_every_format_and_type(form, dtype):
    X = DENSE.astype(dtype)
    model = gf.LinearRegression().fit(sparse.csr_array(X).asformat(form), AMOUNT)
    assert_allclose(model.coef_, gf.LinearRegression().fit(X, AMOUNT).coef_, rtol=1e-9)


@compressed
def test_repeated_and_unsorted_entries_add_up(layout):
    X = layout(DENSE)
    for start, end in zip(X.indptr[:-1], X.indptr[1:], strict=True):
        X.indices[start:end], X.data[start:end] = X.indices[start:end][::-1], X.data[start:end][::-1].copy()
    X = layout((np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr), shape=X.shape)
    for model in gf.LinearRegression(), gf.Lasso(0.02, standardize=True), gf.PoissonRegressor():
        assert_allclose(model.fit(X, AMOUNT).coef_, model.fit(DENSE, AMOUNT).coef_, atol=1e-7)


@compressed
@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_gaps(layout, missing):
    X = DENSE.copy()
    X[[3, 9], [1, 4]] = np.nan
    expected = gf.LinearRegression(missing=missing).fit(X, AMOUNT, WEIGHT)
    model = gf.LinearRegression(missing=missing).fit(layout(X), AMOUNT, WEIGHT)
    assert_allclose(model.predict(layout(X)), expected.predict(X))
    assert model.missing_ | model.imputed_ == {"x1": 1, "x4": 1}
    with pytest.raises(ValueError, match="row 3, column 1"):
        gf.LinearRegression().fit(layout(X), AMOUNT)


@compressed
@pytest.mark.parametrize("cov", ["classic", "hc3"])
def test_inference(layout, cov):
    X = layout(DENSE)
    model, expected = gf.LinearRegression().fit(X, AMOUNT), gf.LinearRegression().fit(DENSE, AMOUNT)
    assert_allclose(
        model.summary(X, AMOUNT, cov=cov).std_error, expected.summary(DENSE, AMOUNT, cov=cov).std_error
    )
    assert_allclose(model.predict_interval(X), expected.predict_interval(DENSE))


@compressed
@pytest.mark.parametrize(
    ("array", "at", "value"),
    [("indices", 5, 10**6), ("indices", 5, -1), ("indptr", 3, 10**6), ("indptr", -1, 10**6)],
)
def test_corrupt_indices_are_an_error(layout, array, at, value):
    X = layout(DENSE)
    getattr(X, array)[at] = value
    named = {f"c{column}": DENSE[:, column] for column in range(12)}
    for use in (
        lambda: gf.LinearRegression().fit(X, AMOUNT),
        lambda: gf.LinearRegression(missing="drop").fit(X, [None, *AMOUNT[1:]]),
        lambda: gf.LinearRegression(missing="impute").fit(X, AMOUNT),
        lambda: gf.LinearRegression().fit(DENSE, X),
        lambda: gf.LinearRegression().fit(DENSE, AMOUNT).predict(X),
        lambda: gf.LinearRegression().fit(named, AMOUNT).predict(X),
        lambda: gf.train_test_split(X),
    ):
        with pytest.raises(ValueError, match="corrupt"):
            use()
