"""A penalised or bounded fit meets the optimality conditions, as worked out by the reference."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import optimize, sparse

import gradfit as gf
from support import (
    SMOOTH_LOSSES,
    STOCHASTIC,
    alpha_for,
    assert_close,
    dense,
    draw_target,
    estimator,
    least_pinball_cost,
    losses_and_solvers,
    problem,
    reference_terms,
    tolerance_of,
    uneven_weights,
)

KINDS = {"tall": (203, 7), "wide": (37, 230), "sparse": (150, 45), "correlated": (90, 21)}
every_kind = pytest.mark.parametrize("kind", KINDS)
every_smooth_loss = pytest.mark.parametrize("loss", SMOOTH_LOSSES)
seeds = st.integers(0, 10_000)


def draw(kind, loss, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=KINDS[kind])
    if kind == "correlated":
        X = 0.1 * X + random.normal(size=(len(X), 1))
    if kind == "sparse":
        X *= random.random(X.shape) < 0.1
    y = draw_target(loss, X[:, :3] @ [1, -0.7, 0.5], random)
    X *= random.uniform(0.3, 3, X.shape[1])
    return sparse.csr_array(X) if kind == "sparse" else X + 2, y


def violation(model, loss, X, y, l1, l2, weight=None, lower=-np.inf, upper=np.inf):
    """The length of a proximal gradient step, which is 0 at the optimum alone."""
    _, gradient, intercept_gradient = reference_terms(model, loss, X, y, weight)
    moved = model.coef_ - gradient - l2 * model.coef_
    moved = np.clip(np.sign(moved) * np.maximum(np.abs(moved) - l1, 0), lower, upper)
    return max(np.abs(moved - model.coef_).max(), np.abs(intercept_gradient).max() * model.fit_intercept)


@every_kind
@every_smooth_loss
@settings(max_examples=8)
@given(
    seed=seeds,
    strength=st.sampled_from([0.03, 0.003, 0.3]),
    l1_ratio=st.sampled_from([1, 0.5, 0]),
    weighted=st.booleans(),
    intercept=st.booleans(),
    standardize=st.booleans(),
)
def test_the_conditions_hold(loss, kind, seed, strength, l1_ratio, weighted, intercept, standardize):
    X, y = draw(kind, loss, seed)
    weight = uneven_weights(len(y)) if weighted else np.ones(len(y))
    model = estimator(
        loss,
        alpha_for(loss, strength, weight.sum()),
        l1_ratio=l1_ratio,
        fit_intercept=intercept,
        standardize=standardize,
    ).fit(X, y, weight if weighted else None)
    centred = dense(X) - intercept * np.average(dense(X), axis=0, weights=weight)
    unit = np.sqrt(np.average(centred**2, axis=0, weights=weight)) if standardize else 1
    l1, l2 = strength * l1_ratio * unit, strength * (1 - l1_ratio) * unit**2
    assert violation(model, loss, X, y, l1, l2, weight) < 1e-6


@every_kind
@every_smooth_loss
@settings(max_examples=4)
@given(seed=seeds, l1_ratio=st.sampled_from([1, 0.5, 0]), positive=st.booleans())
def test_the_conditions_hold_with_bounds_and_factors(loss, kind, seed, l1_ratio, positive):
    X, y = draw(kind, loss, seed)
    factor = np.resize([1, 0.5, 3], X.shape[1])
    factor[0] = 0
    lower, upper = np.full(X.shape[1], 0.0 if positive else -np.inf), np.full(X.shape[1], np.inf)
    lower[:3], upper[:3] = [0, 0.1, 0.25], [0.2, np.inf, 0.25]
    model = estimator(
        loss,
        alpha_for(loss, 0.05, len(y)),
        l1_ratio=l1_ratio,
        penalty_factor=factor,
        positive=positive,
        bounds={0: (0, 0.2), 1: (0.1, None), 2: (0.25, 0.25)},
    ).fit(X, y)
    assert ((lower <= model.coef_) & (model.coef_ <= upper)).all()
    l1, l2 = 0.05 * l1_ratio * factor, 0.05 * (1 - l1_ratio) * factor
    assert violation(model, loss, X, y, l1, l2, None, lower, upper) < 1e-6


@every_kind
@settings(max_examples=8)
@given(
    seed=seeds,
    quantile=st.sampled_from([0.5, 0.1, 0.95]),
    alpha=st.sampled_from([0.02, 0.001, 0.3]),
    positive=st.booleans(),
)
def test_the_quantile_lasso_solves_its_linear_programme(kind, seed, quantile, alpha, positive):
    X, y = draw(kind, "quantile", seed)
    weight = uneven_weights(len(y))
    model = gf.QuantileRegressor(quantile=quantile, alpha=alpha, positive=positive).fit(X, y, weight)
    cost = reference_terms(model, "quantile", X, y, weight)[0] + alpha * np.abs(model.coef_).sum()
    assert cost == pytest.approx(
        least_pinball_cost(X, y, quantile, weight, alpha, positive=positive), rel=1e-7
    )
    assert np.abs(model.coef_[model.coef_ != 0]).min(initial=1) > 1e-8


@pytest.mark.parametrize("l1_ratio", [0, 0.5])
def test_the_quantile_net_has_a_subgradient_of_zero(l1_ratio):
    X, y = draw("tall", "quantile", 0)
    model = gf.QuantileRegressor(quantile=0.3, alpha=0.1, l1_ratio=l1_ratio).fit(X, y)
    error, design = model.predict(X) - y, np.column_stack([X, np.ones(len(X))]) / len(X)
    on_kink, coef = np.abs(error) < 1e-7, np.append(model.coef_, 0)
    fixed = design[~on_kink].T @ ((error[~on_kink] > 0) - 0.3)
    fixed += 0.1 * (l1_ratio * np.sign(coef) + (1 - l1_ratio) * coef)
    # Both kinds of free slope are scaled to the range -0.3 to 0.7.
    zeros = 0.2 * l1_ratio * np.eye(len(coef))[:, np.flatnonzero(model.coef_ == 0)]
    free = np.hstack([design[on_kink].T, zeros])
    best = optimize.lsq_linear(free, 0.2 * zeros.sum(axis=1) - fixed, bounds=(-0.3, 0.7), method="bvls")
    assert np.abs(best.fun).max() < 1e-7


@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(SMOOTH_LOSSES, corners=True))
def test_every_solver_finds_the_same_exact_zeros(loss, solver):
    X, y = draw("tall", loss, 3)
    make = {"alpha": alpha_for(loss, 0.08, len(y)), "l1_ratio": 0.9}
    model, expected = estimator(loss, solver=solver, **make).fit(X, y), estimator(loss, **make).fit(X, y)
    assert 0 < np.count_nonzero(expected.coef_) < expected.coef_.size
    assert_array_equal(model.coef_ == 0, expected.coef_ == 0)
    assert_close(model.coef_, expected.coef_, tolerance_of(solver))


@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(SMOOTH_LOSSES))
def test_every_solver_handles_a_ridge_on_raw_columns(loss, solver):
    Z, y = problem(loss)
    X, alpha = Z * [100, 1, 0.05] + [1000, 0, 0], alpha_for(loss, 0.05, len(y))
    model, expected = estimator(loss, alpha, solver=solver).fit(X, y), estimator(loss, alpha).fit(X, y)
    assert_close(model.coef_ * X.std(axis=0), expected.coef_ * X.std(axis=0), tolerance_of(solver))


@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers(["squared", "poisson"], corners=True))
def test_every_solver_keeps_to_bounds_without_a_penalty(loss, solver):
    X, y = problem(loss)
    model = estimator(loss, solver=solver, positive=True, bounds={0: (None, 0.3)}).fit(X, y)
    assert list(model.coef_[:2]) == [0.3, 0]
    gap = violation(model, loss, X, y, 0, 0, None, 0, [0.3, np.inf, np.inf])
    assert gap < (1e-2 if solver in STOCHASTIC else 1e-6)


@pytest.mark.parametrize("kind", ["tall", "correlated", "wide"])
def test_positive_least_squares_matches_scipy(kind):
    X, y = draw(kind, "squared", 0)
    model = gf.LinearRegression(positive=True, fit_intercept=False).fit(X, y)
    assert_close(model.predict(X), X @ optimize.nnls(X, y)[0], 1e-7)


def test_bounds_and_factors_go_by_name():
    X, y = problem("squared")
    table = dict(zip(["size", "price", "age"], X.T, strict=True))
    named = gf.Lasso(0.1, bounds={"price": (-0.2, None)}, penalty_factor={"age": 0}).fit(table, y)
    placed = gf.Lasso(0.1, bounds={1: (-0.2, None)}, penalty_factor=[1, 1, 0]).fit(X, y)
    assert named.coef_[1] == -0.2
    assert_close(named.coef_, placed.coef_, 1e-9)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"alpha": -1}, "alpha"),
        ({"alpha": np.nan}, "alpha"),
        ({"alpha": "auto"}, "alpha"),
        ({"l1_ratio": 1.5}, "l1_ratio"),
        ({"bounds": {0: (1, 0)}}, "cross"),
        ({"bounds": {0: (None, -1)}, "positive": True}, "cross"),
        ({"bounds": {"prize": (0, 1)}}, "prize"),
        ({"bounds": {7: (0, 1)}}, "index 7"),
        ({"bounds": (0, 1)}, "dict"),
        ({"penalty_factor": [1, 1]}, "3 finite numbers"),
        ({"penalty_factor": [1, -1, 1]}, "at least 0"),
        ({"penalty_factor": {"prize": 1}}, "prize"),
        ({"alpha": "cv", "cv": 31}, "more folds than there are rows"),
        ({"alpha": "cv", "cv": 1}, "cv"),
        ({"alpha": "cv", "cv": [([0, 1], [99])]}, "split"),
        ({"standardize": "yes"}, "standardize"),
    ],
)
def test_bad_settings_are_explained(parameters, message):
    with pytest.raises(ValueError, match=message):
        gf.Lasso(**parameters).fit(*problem("squared", 30))
