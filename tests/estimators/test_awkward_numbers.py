"""Inputs that regression libraries are known to get wrong, with default settings and every solver."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gradfit as gf
from support import (
    ESTIMATORS,
    SMOOTH_LOSSES,
    SOLVERS,
    STOCHASTIC,
    assert_close,
    draw_target,
    estimator,
    linear_predictor,
    losses_and_solvers,
    problem,
    reference_terms,
    solvers_for,
    tolerance_of,
)

every_solver = pytest.mark.parametrize("solver", SOLVERS)
every_loss = pytest.mark.parametrize("loss", ESTIMATORS)
every_smooth_pair = pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(SMOOTH_LOSSES))


@every_solver
def test_revenue_beside_a_flag(solver):
    random = np.random.default_rng(0)
    X = np.column_stack([random.uniform(0, 2e7, 200), random.integers(0, 2, 200)])
    model = gf.LinearRegression(solver=solver).fit(X, X @ [3e-7, 5] + 1)
    assert_allclose(model.coef_, [3e-7, 5], rtol=tolerance_of(solver))
    assert model.aliased_ == []


@every_solver
def test_unix_seconds(solver):
    model = gf.LinearRegression(solver=solver).fit(1.7e9 + np.arange(100.0)[:, None], 0.5 * np.arange(100))
    assert_allclose(model.coef_, [0.5], rtol=tolerance_of(solver))


@every_solver
def test_float32_far_from_zero(solver):
    x = np.random.default_rng(0).uniform(4999, 5001, 500).astype(np.float32)
    model = gf.LinearRegression(solver=solver).fit(x[:, None], 3 * x.astype(float))
    assert_allclose(model.coef_, [3], rtol=tolerance_of(solver))


def cubic_in_the_year():
    year = np.arange(1990.0, 2025)
    return year[:, None] ** [1, 2, 3], np.polyval([0.01, -0.2, 1, 5], year - 2000)


@pytest.mark.parametrize("solver", ["auto", "direct", "newton", "cd"])
def test_a_cubic_in_the_year_is_exact(solver):
    X, y = cubic_in_the_year()
    model = gf.LinearRegression(solver=solver).fit(X, y)
    assert_close(model.predict(X), y, 1e-7)
    assert model.aliased_ == []


@pytest.mark.parametrize("solver", ["gd", "cg", "lbfgs", *STOCHASTIC])
def test_a_cubic_in_the_year_is_right_or_says_that_it_is_not(solver, recwarn):
    X, y = cubic_in_the_year()
    model = gf.LinearRegression(solver=solver).fit(X, y)
    assert [each.category for each in recwarn] == ([] if model.converged_ else [gf.ConvergenceWarning])
    if model.converged_:
        assert_close(model.predict(X), y, tolerance_of(solver))


@pytest.mark.parametrize("unit", [1e150, 1e-150])
@every_smooth_pair
def test_extreme_units_of_x(loss, solver, unit):
    X, y = problem(loss)
    plain = estimator(loss).fit(X, y)
    # A penalty, however slight, is not free of units.
    penalty = {"standardize": True} if loss == "squared_hinge" else {}
    model = estimator(loss, solver=solver, **penalty).fit(X * unit, y)
    assert_close(model.coef_ * unit, plain.coef_, tolerance_of(solver))


@pytest.mark.parametrize("unit", [1e150, 1e-150])
@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(["squared", "huber", "gamma", "poisson"]))
def test_extreme_units_of_y(loss, solver, unit):
    X, y = problem(loss)
    model = estimator(loss, solver=solver).fit(X, y * unit)
    assert_close(model.predict(X) / unit, estimator(loss).fit(X, y).predict(X), tolerance_of(solver))


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e150, 1), (1e-150, 1), (1, 1e150), (1, 1e-150)])
@pytest.mark.parametrize("loss", ["squared", "huber", "gamma", "quantile"])
def test_extreme_units_keep_the_model_and_its_p_values(loss, x_unit, y_unit):
    X, y = problem(loss, 40)
    plain, model = estimator(loss).fit(X, y), estimator(loss).fit(X * x_unit, y * y_unit)
    assert_close(model.predict(X * x_unit) / y_unit, plain.predict(X), 1e-7)
    if loss != "quantile":
        assert_allclose(model.summary().p_value[1:], plain.summary().p_value[1:], rtol=1e-5)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


ODD_ARRAYS = {
    "large int32": lambda X: (X * 4e8).astype(np.int32),
    "uint8": lambda X: (X * 20 + 100).astype(np.uint8),
    "bool": lambda X: X > 0,
    "float16": lambda X: X.astype(np.float16),
    "long double": lambda X: X.astype(np.longdouble),
    "object": lambda X: X.astype(object),
    "big-endian": lambda X: X.astype(">f8"),
    "big-endian float32": lambda X: X.astype(">f4"),
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed rows": lambda X: X[::-1].copy()[::-1],
    "reversed columns": lambda X: np.asfortranarray(X)[:, ::-1],
    "read-only": read_only,
    "unaligned": unaligned,
}


@pytest.mark.parametrize("kind", ODD_ARRAYS)
@pytest.mark.parametrize("loss", ["squared", "logistic", "quantile"])
def test_odd_arrays_give_the_float64_answer(loss, kind):
    X, y = problem(loss, 101)
    odd = ODD_ARRAYS[kind](X)
    plain = np.array(odd, dtype=float, order="C")
    model = estimator(loss).fit(odd, read_only(y.astype(">f8")))
    assert_close(model.coef_, estimator(loss).fit(plain, y).coef_, 1e-7)
    assert_allclose(model.predict(odd), model.predict(plain), rtol=1e-10)
    assert_array_equal(odd.astype(float), plain)


@every_smooth_pair
def test_badly_scaled_columns(loss, solver):
    Z, y = problem(loss, 500)
    units = np.array([1e4, 1, 1e-3])
    X = Z * units + [5e4, 0, 0]
    model = estimator(loss, solver=solver).fit(X, y)
    expected = estimator(loss).fit(Z, y)
    assert np.abs(reference_terms(expected, loss, Z, y)[1]).max() < 1e-7
    assert model.converged_
    # The slight penalty on LinearSVC is felt by the smallest column.
    expected = estimator(loss).fit(X, y).coef_ * units if loss == "squared_hinge" else expected.coef_
    assert_close(model.coef_ * units, expected, tolerance_of(solver))


@pytest.mark.parametrize("solver", solvers_for("poisson"))
def test_poisson_with_x_up_to_4000(solver):
    random = np.random.default_rng(0)
    X = random.uniform(0, 4000, (300, 1))
    y = random.poisson(np.exp(0.002 * X[:, 0] - 1))
    model = gf.PoissonRegressor(solver=solver).fit(X, y)
    coef, intercept = gf.reference.newton(X, y, loss="poisson")
    assert_allclose([*model.coef_, model.intercept_], [*coef, intercept], rtol=tolerance_of(solver))


@pytest.mark.parametrize("trouble", ["sorted rows", "uneven weights"])
@pytest.mark.parametrize("solver", STOCHASTIC)
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "softmax"])
def test_mini_batches_need_no_tuning(loss, solver, trouble):
    Z, y = problem(loss, 2000)
    X, weight = Z * [1e3, 1, 1e-2] + [0, 100, 0], None
    if trouble == "sorted rows":
        X, y = X[np.argsort(y)], np.sort(y)
    else:
        weight = np.random.default_rng(2).lognormal(0, 3, len(y))
    model = estimator(loss, solver=solver).fit(X, y, weight)
    assert_close(model.coef_ * X.std(axis=0), estimator(loss).fit(X, y, weight).coef_ * X.std(axis=0), 0.02)


REDUNDANT = {
    "duplicate": lambda X: np.column_stack([X, X[:, 0]]),
    "constant": lambda X: np.column_stack([X, np.full(len(X), 0.1)]),
    "zero": lambda X: np.column_stack([X, np.zeros(len(X))]),
    "fahrenheit": lambda X: np.column_stack([X, X[:, 1] * 1.8 + 32]),
    "float32 fahrenheit": lambda X: np.column_stack([X, X[:, 1] * 1.8 + 32]).astype(np.float32),
    "every dummy": lambda X: np.column_stack([X, np.eye(3)[np.arange(len(X)) % 3]]),
}


@pytest.mark.parametrize("kind", REDUNDANT)
@pytest.mark.parametrize(
    ("loss", "solver"),
    [
        *losses_and_solvers(["squared", "logistic"]),
        *((loss, "auto") for loss in ("softmax", "huber", "quantile")),
    ],
)
def test_a_redundant_column_is_aliased(loss, solver, kind):
    Z, y = problem(loss, 201)
    X = REDUNDANT[kind](8 * Z + 15)
    model = estimator(loss, solver=solver).fit(X, y)
    assert model.aliased_ == [X.shape[1] - 1]
    assert not model.coef_[..., -1].any()
    expected = linear_predictor(estimator(loss).fit(X[:, :-1], y), X[:, :-1])
    assert_close(linear_predictor(model, X), expected, tolerance_of(solver))


TINY = {
    "one row": lambda X, y: (X[:1], y[:1]),
    "two rows and a column": lambda X, y: (X[:2, :1], y[:2]),
    "more columns than rows": lambda X, y: (X[:4], y[:4]),
    "constant y": lambda X, y: (X, np.full(len(y), 2.5)),
}


@pytest.mark.parametrize("kind", TINY)
@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(["squared", "huber", "quantile", "gamma"]))
def test_problems_that_can_be_fitted_exactly(loss, solver, kind):
    X, y = TINY[kind](*problem("gamma", 30, 7))
    model = estimator(loss, solver=solver).fit(X, y)
    assert_close(model.predict(X), y, 10 * tolerance_of(solver))


@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(["squared", "huber", "quantile", "poisson"]))
def test_a_perfect_fit(loss, solver):
    X, _ = problem(loss, 50)
    y = gf.reference.predict(X, [0.5, -0.25, 0.1], 1, loss=loss)
    assert_close(estimator(loss, solver=solver).fit(X, y).coef_, [0.5, -0.25, 0.1], 10 * tolerance_of(solver))


@pytest.mark.parametrize("columns", [12, 300])
@every_solver
def test_more_columns_than_rows_gives_the_least_norm(solver, columns):
    Z, y = problem("squared", 8, columns)
    X = Z * np.geomspace(1e-3, 1e3, columns)
    model = gf.LinearRegression(solver=solver).fit(X, y)
    spread = X.std(axis=0)
    assert_close(model.coef_ * spread, gf.reference.least_squares(X, y)[0] * spread, tolerance_of(solver))
    assert model.aliased_ is None


@pytest.mark.parametrize("kind", ["flag in one class", "complete"])
@pytest.mark.parametrize(
    ("loss", "solver"), losses_and_solvers(["logistic", "softmax", "poisson", "tweedie"])
)
def test_separation_is_reported(loss, solver, kind):
    X, y = problem(loss, 120)
    flag = (y == 0) & ((np.arange(120) % 4 == 0) | (kind == "complete"))
    with pytest.warns(gf.SeparationWarning, match="flag"):
        model = estimator(loss, solver=solver).fit({"a": X[:, 0], "flag": 1.0 * flag, "b": X[:, 1]}, y)
    assert np.isfinite(model.coef_).all()
    assert (model.converged_, model.stop_reason_) == (False, "separation")


@pytest.mark.parametrize("solver", solvers_for("logistic"))
def test_a_strong_effect_is_not_separation(solver):
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 2))
    y = draw_target("logistic", X @ [25, 1], random)
    model = gf.LogisticRegression(solver=solver).fit(X, y)
    assert_close(model.coef_[0], gf.reference.newton(X, y, loss="logistic")[0], tolerance_of(solver))


@pytest.mark.parametrize(
    "penalty",
    [{}, {"alpha": 0.05, "l1_ratio": 0}, {"alpha": 0.05, "l1_ratio": 0.5, "standardize": True}],
    ids=["none", "ridge", "standardised net"],
)
@every_loss
def test_integer_weights_repeat_rows(loss, penalty):
    X, y = problem(loss, 120)
    times = np.random.default_rng(0).integers(0, 4, 120)
    weighted = estimator(loss, **penalty).fit(X, y, times)
    repeated = estimator(loss, **penalty).fit(X.repeat(times, axis=0), y.repeat(times))
    assert_close(linear_predictor(weighted, X), linear_predictor(repeated, X), 1e-6)


@every_smooth_pair
def test_rows_of_zero_weight_are_absent(loss, solver):
    X, y = problem(loss, 150)
    expected = estimator(loss).fit(X[50:], y[50:])
    X[:50] *= 1e6
    model = estimator(loss, solver=solver).fit(X, y, np.arange(150) >= 50)
    assert_close(model.coef_, expected.coef_, tolerance_of(solver))


@pytest.mark.parametrize("loss", ["squared", "logistic", "gamma"])
def test_rows_of_zero_weight_give_no_degrees_of_freedom(loss):
    X, y = problem(loss, 150)
    summary = estimator(loss).fit(X, y, np.arange(150) >= 50).summary()
    assert (summary.stats["n_obs"], summary.stats["df_resid"]) == (100, 96)
    assert_allclose(summary.std_error, estimator(loss).fit(X[50:], y[50:]).summary().std_error, rtol=1e-6)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_array])
@every_smooth_pair
def test_sparse_and_dense_agree(loss, solver, layout):
    X, y = problem(loss, 300, 6)
    X *= np.random.default_rng(1).random(X.shape) < 0.15
    X[:, 0] = 1000 + np.sin(np.arange(300))
    model, expected = estimator(loss, solver=solver).fit(layout(X), y), estimator(loss).fit(X, y)
    assert_close(model.coef_, expected.coef_, tolerance_of(solver))
    assert_allclose(model.predict(layout(X)), model.predict(X), rtol=1e-9)


@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize("loss", ["squared", "huber", "quantile"])
def test_a_shifted_y_moves_only_the_intercept(loss, l1_ratio):
    X, y = problem(loss, 101)
    plain, shifted = (estimator(loss, 0.05, l1_ratio=l1_ratio).fit(X, y + shift) for shift in (0, 1e6))
    assert_close(shifted.coef_, plain.coef_, 1e-6)
    assert shifted.intercept_ - 1e6 == pytest.approx(plain.intercept_, abs=1e-6)


def test_no_intercept_reports_the_uncentred_r2():
    X, y = problem("squared")
    model = gf.LinearRegression(fit_intercept=False).fit(X + 1, y)
    assert model.intercept_ == 0
    assert model.summary().stats["r2"] == pytest.approx(1 - np.sum((y - model.predict(X + 1)) ** 2) / (y @ y))
    assert "uncentred" in str(model.summary()).lower()
