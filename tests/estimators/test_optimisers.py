"""What every optimiser promises, for every loss that it takes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gradfit as gf
from support import (
    ESTIMATORS,
    ITERATIVE,
    SMOOTH_LOSSES,
    SOLVERS,
    STOCHASTIC,
    assert_close,
    draw_target,
    estimator,
    least_pinball_cost,
    linear_predictor,
    losses_and_solvers,
    problem,
    reference_terms,
    solvers_for,
    tolerance_of,
    uneven_weights,
)

every_smooth_pair = pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(SMOOTH_LOSSES))
every_iterative_pair = pytest.mark.parametrize(
    ("loss", "solver"), [pair for pair in losses_and_solvers() if pair[1] in ITERATIVE]
)


@pytest.mark.parametrize("fit_intercept", [True, False])
@every_smooth_pair
def test_reaches_a_point_without_slope(loss, solver, fit_intercept):
    X, y = problem(loss)
    weight = uneven_weights(len(y))
    model = estimator(loss, solver=solver, fit_intercept=fit_intercept).fit(X + 0.5, y, weight)
    cost, gradient, intercept_gradient = reference_terms(model, loss, X + 0.5, y, weight)
    assert (model.converged_, model.stop_reason_) == (True, "converged")
    assert np.abs(gradient).max() < tolerance_of(solver)
    assert np.abs(intercept_gradient if fit_intercept else model.intercept_).max() < tolerance_of(solver)
    assert len(model.history_.cost) == model.n_iter_ + 1
    assert model.history_.cost[-1] == pytest.approx(cost, rel=tolerance_of(solver))


@every_smooth_pair
def test_a_random_start_ends_at_the_same_optimum(loss, solver):
    X, y = problem(loss)
    model = estimator(loss, solver=solver, init="random", random_state=3).fit(X, y)
    assert_close(model.coef_, estimator(loss).fit(X, y).coef_, tolerance_of(solver))


@pytest.mark.parametrize("noise", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(["squared", "logistic", "poisson"]))
def test_nearly_collinear_columns_never_give_a_false_optimum(loss, solver, noise, recwarn):
    Z, y = problem(loss, 100)
    X = np.column_stack([Z[:, 0], Z[:, 0] + noise * Z[:, 1], Z[:, 2]])
    model = estimator(loss, solver=solver).fit(X, y)
    assert [each.category for each in recwarn] == ([] if model.converged_ else [gf.ConvergenceWarning])
    assert model.converged_ or solver not in ("auto", "direct", "newton")
    if model.converged_:
        assert_close(
            linear_predictor(model, X), linear_predictor(estimator(loss).fit(Z, y), Z), tolerance_of(solver)
        )


@pytest.mark.parametrize("loss", SMOOTH_LOSSES)
def test_a_rare_flag_in_many_rows_is_fitted(loss):
    """Large fits start from a sample of the rows, which a rare column may miss."""
    X, y = problem(loss, 120_000)
    X[:, 2] = 0
    X[70_001:70_031, 2] = 1
    _, gradient, intercept_gradient = reference_terms(estimator(loss).fit(X, y), loss, X, y)
    assert np.abs(np.append(gradient / X.var(axis=0), intercept_gradient)).max() < 1e-7


@pytest.mark.parametrize("loss", ["logistic", "poisson"])
def test_newton_on_wide_data(loss):
    X, y = problem(loss, 60, 1500)
    model = estimator(loss, 2.0, solver="newton").fit(X, y)
    strength = 2 / 60 if loss == "logistic" else 2
    assert_close(-reference_terms(model, loss, X, y)[1] / strength, model.coef_.ravel(), 1e-6)


@given(
    rows=st.integers(5, 300),
    columns=st.integers(1, 6),
    quantile=st.sampled_from([0.5, 0.25, 0.01, 0.9]),
    weighted=st.booleans(),
    tied=st.booleans(),
)
def test_the_exact_quantile_method_solves_the_linear_programme(rows, columns, quantile, weighted, tied):
    X, y = problem("quantile", rows, columns, seed=rows)
    X, y = (X.round(), y.round()) if tied else (X, y)
    weight = uneven_weights(rows) if weighted else None
    model = gf.QuantileRegressor(quantile=quantile).fit(X, y, weight)
    cost = reference_terms(model, "quantile", X, y, weight)[0]
    assert cost == pytest.approx(least_pinball_cost(X, y, quantile, weight), rel=1e-9, abs=1e-11)


@pytest.mark.parametrize("alpha", [0, 0.02])
@pytest.mark.parametrize("quantile", [0.5, 0.9])
@pytest.mark.parametrize("solver", solvers_for("quantile"))
def test_every_quantile_solver_reaches_the_least_cost(solver, quantile, alpha):
    Z, y = problem("quantile")
    X = Z * [1e4, 1, 1e-3] + [5e4, 0, 0]
    alpha *= solver in solvers_for("quantile", corners=True)
    model = gf.QuantileRegressor(quantile=quantile, alpha=alpha, solver=solver).fit(X, y)
    cost = reference_terms(model, "quantile", X, y)[0] + alpha * np.abs(model.coef_).sum()
    least = least_pinball_cost(X, y, quantile, l1=alpha)
    assert cost == pytest.approx(least, rel=2e-3 if solver in STOCHASTIC else 1e-4)


@every_iterative_pair
def test_stopping_short_warns(loss, solver):
    X, y = problem(loss)
    X[:, 1] += 3 * X[:, 0]
    steps = 0 if loss == "squared" and solver in ("newton", "cd") else 1
    with pytest.warns(gf.ConvergenceWarning, match=f"max_iter={steps}"):
        model = estimator(loss, solver=solver, max_iter=steps).fit(X, y)
    assert (model.converged_, model.stop_reason_, model.n_iter_) == (False, "max_iter", steps)


@every_iterative_pair
def test_no_tolerance_runs_every_step_without_a_warning(loss, solver):
    X, y = problem(loss, 60)
    model = estimator(loss, solver=solver, tol=0, max_iter=150).fit(X, y)
    best = estimator(loss).fit(X, y)
    # A line search has nowhere to go once only rounding is left.
    if model.n_iter_ < 150 and solver not in ("gd", *STOCHASTIC):
        assert_close(model.coef_, best.coef_, tolerance_of(solver))
    else:
        assert (model.n_iter_, len(model.history_.cost)) == (150, 151)
        assert_close(model.coef_, best.coef_, 0.3)


@every_smooth_pair
def test_a_warm_start_begins_at_the_last_fit(loss, solver):
    X, y = problem(loss)
    model = estimator(loss, solver=solver, warm_start=True).fit(X, y)
    first_cost, first_steps = model.history_.cost[-1], model.n_iter_
    model.fit(X, y)
    assert model.n_iter_ <= max(1, first_steps / 2)
    if first_steps > 1:
        assert model.history_.cost[0] == pytest.approx(first_cost, rel=1e-3)
    X, y = problem(loss, seed=1)
    assert_close(model.fit(X, y).coef_, estimator(loss).fit(X, y).coef_, tolerance_of(solver))


@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(["squared", "logistic", "poisson", "gamma"]))
def test_a_start_far_away_still_ends_at_the_optimum(loss, solver):
    X, y = problem(loss)
    model = estimator(loss, solver=solver, init=([300, 300, -300], 50)).fit(X, y)
    assert_close(model.coef_, estimator(loss).fit(X, y).coef_, tolerance_of(solver))


@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(sorted({*SMOOTH_LOSSES} - {"softmax"})))
def test_an_offset_stands_for_a_known_effect(loss, solver):
    X, y = problem(loss)
    offset = 0.4 * X[:, 0] + 3
    plain, model = estimator(loss).fit(X, y), estimator(loss, solver=solver).fit(X, y, offset=offset)
    assert_close(model.coef_, plain.coef_ - [0.4, 0, 0], tolerance_of(solver))
    predict = "decision_function" if hasattr(model, "classes_") else "predict"
    assert_close(getattr(model, predict)(X, offset=offset), getattr(plain, predict)(X), tolerance_of(solver))
    with pytest.raises(ValueError, match="offset"):
        model.predict(X)


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("loss", ESTIMATORS)
def test_a_solver_that_cannot_do_the_job_lists_those_that_can(loss, corners):
    able = solvers_for(loss, corners=corners)
    for solver in SOLVERS:
        model = estimator(loss, solver=solver, positive=corners)
        if solver in able:
            assert model.fit(*problem(loss, 80)).converged_
        else:
            with pytest.raises(ValueError, match=f"These can: {', '.join(map(repr, able))}"):
                model.fit(*problem(loss, 80))


@pytest.mark.parametrize("solver", STOCHASTIC)
def test_the_seed_decides_the_shuffle(solver):
    X, y = problem("logistic")
    first, again, other = (estimator("logistic", solver=solver, random_state=n).fit(X, y) for n in (1, 1, 2))
    assert_array_equal(first.coef_, again.coef_)
    assert (first.coef_ != other.coef_).any()


@pytest.mark.parametrize("solver", STOCHASTIC)
@pytest.mark.parametrize("loss", ESTIMATORS)
def test_partial_fit_approaches_the_optimum_on_raw_columns(loss, solver):
    Z, y = problem(loss, 4000)
    units = np.array([1e3, 1, 1e-2])
    X, model = Z * units + [5e3, 0, 0], estimator(loss, solver=solver)
    for rows in np.tile(np.arange(4000), 8).reshape(-1, 200):
        model.partial_fit(X[rows], y[rows])
    assert_close(model.coef_ * units, estimator(loss).fit(Z, y).coef_, 0.05)


@pytest.mark.parametrize("solver", STOCHASTIC)
def test_partial_fit_learns_a_column_that_was_constant_in_the_first_batch(solver):
    X, _ = problem("squared", 2000)
    X[:100, 2] = 0
    y, model = X @ [1, 2, 3], gf.LinearRegression(solver=solver)
    for rows in np.tile(np.arange(2000), 10).reshape(-1, 100):
        model.partial_fit(X[rows], y[rows])
    assert_allclose(model.coef_, [1, 2, 3], rtol=0.05)


@pytest.mark.parametrize("solver", STOCHASTIC)
def test_partial_fit_takes_one_row_at_a_time(solver):
    X, y = problem("logistic", 600)
    model = gf.LogisticRegression(solver=solver)
    for row in range(600):
        model.partial_fit(X[[row]], y[[row]], classes=[0, 1])
    assert model.score(X, y) > gf.LogisticRegression().fit(X, y).score(X, y) - 0.03
    with pytest.raises(ValueError, match="7"):
        model.partial_fit(X[:1], [7])


def test_partial_fit_continues_a_fit():
    X, y = problem("squared", 2000)
    model = gf.LinearRegression(solver="sgd").fit(X, y)
    before = model.coef_
    assert_close(model.partial_fit(X, y).coef_, before, 0.1)


def test_only_mini_batch_solvers_have_partial_fit():
    assert [
        each for each in SOLVERS if hasattr(gf.LinearRegression(solver=each), "partial_fit")
    ] == STOCHASTIC


@pytest.mark.parametrize("solver", ["gd", "sgd", "adam", "cg", "lbfgs"])
@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_validation_stops_an_overfit_at_its_best_step(loss, solver):
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 70))
    y = draw_target(loss, X[:, 0], random)
    model = estimator(loss, solver=solver, validation_fraction=0.25).fit(X, y)
    history = model.history_
    best = np.argmin(history.validation_cost)
    assert model.stop_reason_ == "validation"
    assert len(history.validation_cost) == len(history.cost) > best + 1
    both = 0.75 * history.cost[best] + 0.25 * history.validation_cost[best]
    assert reference_terms(model, loss, X, y)[0] == pytest.approx(both)


@pytest.mark.parametrize("loss", ESTIMATORS)
def test_validation_records_a_cost_for_each_step(loss):
    X, y = problem(loss, 2000)
    model = estimator(loss, validation_fraction=0.2).fit(X, y)
    assert len(model.history_.validation_cost) == model.n_iter_ + 1
    assert_close(model.coef_, estimator(loss).fit(X, y).coef_, 0.2)


@pytest.mark.parametrize("solver", SOLVERS)
def test_progress_is_shown_only_on_request(solver, capfd):
    X, y = problem("squared")
    gf.LinearRegression(solver=solver).fit(X, y)
    assert capfd.readouterr() == ("", "")
    gf.LinearRegression(solver=solver, verbose=True).fit(X, y)
    assert "cost" in capfd.readouterr().err
