"""Bad or odd input gets a right answer or a clear error, never a crash or a NaN model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradfit as gf
from support import ESTIMATORS, estimator, least_pinball_cost, losses_and_solvers, problem, reference_terms

every_loss = pytest.mark.parametrize("loss", ESTIMATORS)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(["squared", "logistic", "quantile"]))
def test_a_value_that_is_not_finite_is_located(loss, solver, value, word):
    X, y = problem(loss, 1001)
    X[1000, 2] = value
    for layout in (X, np.asfortranarray(X, dtype=np.float32), sparse.csr_array(X * (np.abs(X) > 1.5))):
        with pytest.raises(ValueError, match=f"{word}.* row 1000, column 2"):
            estimator(loss, solver=solver).fit(layout, y)


@every_loss
@pytest.mark.parametrize("name", ["y", "sample_weight", "offset"])
def test_nan_beside_x_is_located(loss, name):
    X, y = problem("logistic" if loss == "softmax" else loss, 40)
    arguments = {"y": y, name: y.copy() if name == "y" else np.ones(40)}
    arguments[name][17] = np.nan
    with pytest.raises(ValueError, match=f"{name}.* row 17"):
        estimator(loss).fit(X, **arguments)


@every_loss
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X, y[1:]), "40 rows.* 39"),
        (lambda X, y: (X[:0], y[:0]), "no rows"),
        (lambda X, y: (X[:, :0], y), "no columns"),
        (lambda X, y: (X[:, 0], y), "reshape"),
        (lambda X, y: (X[:, :, None], y), "two dimensions"),
        (lambda X, y: (X + 0j, y), "Complex"),
        (lambda X, y: ([[1, 2], [3]], y[:2]), "ragged"),
        (lambda X, y: (X, y, np.arange(40) - 1), "-1 at row 0"),
        (lambda X, y: (X, y, np.zeros(40)), "weight.*zero"),
        (lambda X, y: (X, y, np.ones(3)), "sample_weight has 3"),
    ],
)
def test_a_bad_fit_is_explained_and_leaves_the_last_model_whole(loss, spoil, message):
    X, y = problem(loss, 40)
    model = estimator(loss, 0.1).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(*spoil(X, y))
    assert_array_equal(model.predict(X), before)


@every_loss
def test_bad_rows_at_prediction_are_explained(loss):
    X, y = problem(loss)
    model = estimator(loss).fit(X, y)
    with pytest.raises(ValueError, match=r"2 features.* 3"):
        model.predict(X[:, :2])
    for value in (np.nan, -np.inf):
        X[5, 1] = value
        with pytest.raises(ValueError, match="row 5, column 1"):
            model.predict(X)


@pytest.mark.parametrize(("loss", "value"), [("poisson", -1), ("gamma", 0), ("tweedie", -2)])
def test_a_target_outside_the_domain_is_located(loss, value):
    X, y = problem(loss)
    y[9] = value
    with pytest.raises(ValueError, match=f"{value} at row 9"):
        estimator(loss).fit(X, y)


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (gf.TweedieRegressor, "power", 0.5),
        (gf.QuantileRegressor, "quantile", 1),
        (gf.HuberRegressor, "epsilon", 0),
        (gf.LinearSVC, "C", 0),
        (gf.LinearRegression, "solver", "svd"),
        (gf.LinearRegression, "tol", -1),
        (gf.LinearRegression, "max_iter", 2.5),
        (gf.LinearRegression, "learning_rate", 0),
        (gf.LinearRegression, "batch_size", 0),
        (gf.LinearRegression, "init", "ones"),
        (gf.LinearRegression, "n_jobs", 0),
        (gf.LinearRegression, "validation_fraction", 1),
    ],
)
def test_a_bad_parameter_is_named(make, name, value):
    with pytest.raises(ValueError, match=name):
        make(**{name: value}).fit(*problem("logistic"))


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("part", "value"),
    [("indices", 40), ("indices", -1), ("indices", 2**31 - 1), ("indptr", 999), ("indptr", -5)],
)
def test_a_sparse_index_out_of_range_is_an_error(layout, part, value):
    X, y = layout(np.eye(40)), np.arange(40.0)
    model = gf.Ridge().fit(X, y)
    getattr(X, part)[7] = value
    for call in (lambda: gf.Ridge().fit(X, y), lambda: model.predict(X)):
        with pytest.raises(ValueError, match="sparse matrix"):
            call()


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("options", [{}, {"alpha": 0.01, "l1_ratio": 1, "standardize": True}], ids=str)
def test_unsorted_and_repeated_sparse_entries_add_up(layout, options):
    random = np.random.default_rng(0)
    lines, length = (200, 30) if layout is sparse.csr_array else (30, 200)
    each = 1200 // lines
    parts = random.normal(size=1200), random.integers(0, length, 1200), np.arange(lines + 1) * each
    X, y = layout(parts, shape=(200, 30)), random.normal(size=200)
    expected = gf.LinearRegression(**options).fit(X.toarray(), y)
    assert_allclose(gf.LinearRegression(**options).fit(X, y).coef_, expected.coef_, atol=1e-7)


@pytest.mark.parametrize(
    "request_too_much",
    [
        lambda: gf.Lasso().path(*problem("squared"), alphas=10**13),
        lambda: gf.LogisticRegression(alpha=1).fit(sparse.csr_array((20_000, 10**6)), np.arange(20_000) // 4),
        lambda: gf.LinearRegression().fit(np.broadcast_to(np.int8(1), (10**6, 10**7)), np.zeros(10**6)),
        lambda: gf.predict(np.zeros(10**6), np.zeros((10**6, 1))),
    ],
    ids=["path", "classes times columns", "conversion", "predictions"],
)
def test_a_request_beyond_memory_is_refused_with_its_size(request_too_much):
    with pytest.raises(MemoryError, match=r"\d [MGT]B"):
        request_too_much()


@st.composite
def odd_problems(draw):
    """Few distinct values, so that ties, constants and dependent columns are common."""
    rows, columns = draw(st.integers(1, 12)), draw(st.integers(1, 5))
    dtype = draw(st.sampled_from(["f8", "f4", ">f8", "i1", "i8", "u2"]))
    X = draw(arrays.arrays(dtype, (rows, columns), elements=st.sampled_from([0, 1, 2, 3, 100])))
    y = draw(arrays.arrays(float, rows, elements=st.sampled_from([1, 2, 5, 1000])))
    weight = draw(arrays.arrays(float, rows, elements=st.sampled_from([1, 0, 3])))
    weight[0] = 1
    return draw(st.sampled_from([X, X[::-1], np.asfortranarray(X)])), y, weight


@pytest.mark.parametrize("loss", ["squared", "poisson", "gamma", "tweedie", "huber", "quantile"])
@settings(max_examples=100)
@given(case=odd_problems())
def test_odd_problems_reach_their_optimum(loss, case):
    X, y, weight = case
    model = estimator(loss).fit(X, y, weight)
    X, y, weight = X[weight > 0], y[weight > 0], weight[weight > 0]
    cost, gradient, intercept_gradient = reference_terms(model, loss, X, y, weight)
    assert np.isfinite(model.predict(X)).all()
    if loss == "quantile":
        assert cost == pytest.approx(least_pinball_cost(X.astype(float), y, 0.5, weight), rel=1e-8, abs=1e-7)
    else:
        assert_allclose([*gradient / 100, intercept_gradient], 0, atol=1e-7 * y.max())
