"""When a summary has p-values, which rows it accepts, and how it reads."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import gradfit as gf

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 3))
Y = np.exp(X @ [0.4, -0.2, 0.02] + 0.5 * RANDOM.normal(size=300))
OFFSET, WEIGHT = RANDOM.normal(0, 0.2, 300), RANDOM.integers(0, 4, 300)
WIDE = RANDOM.normal(size=(1500, 260))
ESTIMATORS = [
    gf.LinearRegression,
    gf.LogisticRegression,
    gf.PoissonRegressor,
    gf.GammaRegressor,
    gf.TweedieRegressor,
    gf.HuberRegressor,
]
every_estimator = pytest.mark.parametrize("estimator", ESTIMATORS)


def target(estimator, amounts=Y):
    return amounts > 1 if estimator.labelled else amounts


@every_estimator
@pytest.mark.parametrize("units", [1e150, 1e-150, [1e9, 1, 1e-9]])
@pytest.mark.parametrize("cov", ["classic", "hc3"])
def test_the_columns_units_change_no_p_value(estimator, units, cov):
    y = target(estimator)
    expected, model = estimator().fit(X, y), estimator().fit(X * units, y)
    assert_allclose(
        model.summary(X * units, y, cov=cov).p_value, expected.summary(X, y, cov=cov).p_value, rtol=1e-5
    )
    assert_allclose(
        model.predict_interval(X * units, kind="mean"), expected.predict_interval(X, kind="mean"), atol=1e-6
    )


@pytest.mark.parametrize(
    "estimator", [gf.LinearRegression, gf.HuberRegressor, gf.GammaRegressor, gf.TweedieRegressor]
)
@pytest.mark.parametrize("unit", [1e150, 1e-150])
def test_the_targets_unit_changes_no_p_value(estimator, unit):
    model, expected = estimator().fit(X, Y * unit), estimator().fit(X, Y)
    for cov in "classic", "hc1":
        found = model.summary(X, Y * unit, cov=cov).p_value[1:]
        assert_allclose(found, expected.summary(X, Y, cov=cov).p_value[1:], rtol=1e-4)


@every_estimator
def test_columns_far_from_zero(estimator):
    y, far = target(estimator), X + np.array([1.7e9, 0, 0])
    near = far - [1.7e9, 0, 0]
    found, expected = (estimator().fit(each, y).summary(each, y, cov="hc1") for each in (far, near))
    assert_allclose(found.std_error[1:], expected.std_error[1:], rtol=1e-5)


@every_estimator
def test_rows_without_weight_are_absent(estimator):
    y, kept = target(estimator), WEIGHT > 0
    found, expected = (
        estimator().fit(X, y, WEIGHT).summary(),
        estimator().fit(X[kept], y[kept], WEIGHT[kept]).summary(),
    )
    assert found.stats == pytest.approx(expected.stats, rel=1e-6, nan_ok=True)
    assert_allclose(found.std_error, expected.std_error, rtol=1e-6)


@every_estimator
@pytest.mark.parametrize(
    "parameters",
    [{}, {"fit_intercept": False}, {"solver": "lbfgs"}, {"bounds": {0: (-9, 9)}}, {"tol": 1e-3}],
    ids=str,
)
def test_only_the_fits_own_rows_are_accepted(estimator, parameters, tmp_path):
    y = target(estimator)
    model = estimator(**parameters, **({"class_weight": "balanced"} if estimator.labelled else {}))
    model.fit(X, y, WEIGHT, OFFSET).save(tmp_path / "model.json")
    for each in model, gf.load(tmp_path / "model.json"):
        assert_allclose(each.summary(X, y, WEIGHT, OFFSET).std_error, model.summary().std_error)
        for rows in (
            (X[1:], y[1:], WEIGHT[1:] + 1, OFFSET[1:]),
            (X, y[::-1], WEIGHT, OFFSET),
            (X[:, ::-1], y, WEIGHT, OFFSET),
            (X, y, None, OFFSET),
            (X, y, 0 * WEIGHT, OFFSET),
            (X, y, WEIGHT, 0.0),
        ):
            with pytest.raises(ValueError, match="not the rows"):
                each.summary(*rows, cov="hc1")


@pytest.mark.parametrize("random_state", [0, None])
def test_held_out_rows_are_held_out_again(random_state, tmp_path):
    model = gf.LinearRegression(validation_fraction=0.2, random_state=random_state).fit(X, Y)
    model.save(tmp_path / "model.json")
    for each in model, gf.load(tmp_path / "model.json"):
        assert each.summary(X, Y, cov="hc1").stats["n_obs"] == 240
        assert np.count_nonzero(each.diagnostics(X, Y).leverage) == 240


@pytest.mark.parametrize("estimator", [gf.LinearRegression, gf.PoissonRegressor, gf.GammaRegressor])
@pytest.mark.parametrize("columns", [X, X + 1e6, X.astype(np.float32), np.tile(X, (400, 1))], ids=range(4))
@pytest.mark.parametrize("slopes", [[0.1, 0.2, -0.3], [0, 0, 0]], ids=["perfect", "constant"])
def test_a_perfect_fit_accepts_its_rows(estimator, columns, slopes):
    y = 3 + columns.astype(float) @ slopes
    y = y if estimator is gf.LinearRegression else np.exp(y)
    assert estimator().fit(columns, y).summary(columns, y, cov="hc0").std_error[1:].max() < 1e-6


@every_estimator
def test_a_large_model_takes_its_rows_again(estimator, tmp_path):
    y = target(estimator, np.exp(0.2 * WIDE[:, 0] + 0.5 * np.sin(np.arange(1500.0))))
    estimator().fit(WIDE, y).save(tmp_path / "model.json")
    model = gf.load(tmp_path / "model.json")
    with pytest.raises(ValueError, match=r"summary\(X, y\)"):
        model.summary()
    errors = model.summary(WIDE, y).std_error
    assert_allclose(model.summary(WIDE[::-1], y[::-1]).std_error, errors, rtol=1e-8)
    theirs = {gf.LinearRegression: sm.families.Gaussian(), gf.LogisticRegression: sm.families.Binomial()}
    if estimator in theirs:
        result = sm.GLM(y, sm.add_constant(WIDE), theirs[estimator]).fit(method="newton", max_start_irls=0)
        assert_allclose(errors, result.bse, rtol=1e-6)
    with pytest.raises(ValueError, match="not the rows"):
        model.summary(WIDE, y[::-1])


@pytest.mark.filterwarnings("ignore::gradfit.ConvergenceWarning", "ignore::gradfit.SeparationWarning")
@pytest.mark.parametrize(
    ("model", "rows", "reason"),
    [
        (gf.Ridge(), (X, Y), "penalty"),
        (gf.LinearSVC(), (X, Y > 1), "penalty"),
        (gf.QuantileRegressor(), (X, Y), "quantile"),
        (gf.LinearRegression(positive=True), (X, Y), "bound"),
        (gf.LogisticRegression(), (X, X[:, 0] > 0), "separation"),
        (gf.LogisticRegression(), (X, WEIGHT), "more than two classes"),
        (gf.LinearRegression(), (X[:4], Y[:4]), "no residual degrees of freedom"),
        (gf.LinearRegression(), (X[:1], Y[:1]), "no residual degrees of freedom"),
        (gf.LinearRegression(), (WIDE[:9], Y[:9]), "no residual degrees of freedom"),
        (gf.PoissonRegressor(max_iter=1), (X, Y), "did not converge"),
    ],
)
def test_no_p_values_where_they_do_not_hold(model, rows, reason):
    summary = model.fit(*rows).summary()
    assert reason in summary.reason
    assert reason in str(summary)
    assert np.isfinite(summary.estimate).all()
    assert np.isnan([summary.p_value, summary.std_error, *summary.conf_int.T]).all()
    with pytest.raises(ValueError, match=reason):
        model.predict_interval(rows[0], kind="mean")


@every_estimator
def test_an_aliased_term_is_named_and_costs_no_freedom(estimator):
    table, y = {"a": X[:, 0], "twice": 2 * X[:, 0], "same": np.ones(300), "b": X[:, 1]}, target(estimator)
    model, expected = estimator().fit(table, y), estimator().fit(X[:, :2], y)
    summary = model.summary(table, y, cov="hc2")
    assert model.aliased_ == ["twice", "same"]
    assert "set to 0: twice, same" in str(summary)
    assert_allclose(summary.p_value[[0, 1, 4]], expected.summary(X[:, :2], y, cov="hc2").p_value, rtol=1e-4)
    assert np.isnan(summary.p_value[2:4]).all()
    assert summary.stats["df_resid"] == 297
    assert_allclose(
        model.predict_interval(table, kind="mean"),
        expected.predict_interval(X[:, :2], kind="mean"),
        atol=1e-6,
    )


def test_several_targets_have_a_summary_each():
    both = np.column_stack([Y, 1e6 * OFFSET])
    summaries = gf.LinearRegression().fit(X, both).summary(X, both, cov="hc1")
    for summary, y in zip(summaries, both.T, strict=True):
        assert_allclose(summary.conf_int, gf.LinearRegression().fit(X, y).summary(X, y, cov="hc1").conf_int)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_intervals_use_the_remembered_weights_and_keep_rows_aligned(make):
    table = {"x": X[:, 0], "y": Y, "w": 1.0 + WEIGHT, "g": np.array(["a", "b"])[WEIGHT % 2]}
    model = gf.LinearRegression(missing="drop", unseen="average").fit(make(table), "y", "w")
    new = {"x": [0.0, 0.0, None, 0.0], "g": ["a", "a", "a", "new"]}
    widths = np.diff(model.predict_interval(make(new | {"w": [1, 4, 1, 1]}))).ravel()
    assert_allclose(widths / widths[0], [1, 0.5, np.nan, 1], rtol=0.02)
    assert np.diff(model.predict_interval(make(new)))[1] == pytest.approx(widths[0])


def test_a_summary_as_text_html_and_frame():
    table = {"<b>\x1b": [None, *X[1:, 0]], "g": np.array(["a", "b"])[WEIGHT % 2]}
    model = gf.LogisticRegression(missing="drop").fit(table, Y > 1)
    summary = model.summary()
    assert summary.terms == ["Intercept", "<b>\x1b", "g[b]"]
    assert all(
        part in str(summary) for part in ("odds ratio", "1 of 300 rows were dropped", "g = a", "<b>\\x1b")
    )
    assert "\x1b" not in str(summary)
    assert "<b>" not in summary._repr_html_()
    for backend in "pandas", "polars", "pyarrow":
        assert_allclose(summary.to_frame(backend)["odds_ratio"], np.exp(summary.estimate))
    assert np.isnan(model.diagnostics(table, Y > 1).leverage).tolist() == [True] + [False] * 299


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cov": "hc1"}, "need the training rows"),
        ({"cov": "hc9"}, "cov"),
        ({"level": 95}, "level"),
        ({"X": X, "y": Y, "cov": "cluster"}, "go together"),
        ({"X": X, "y": Y, "cov": "cluster", "groups": [1] * 300}, "at least 2 groups"),
        ({"X": X, "y": Y, "cov": "cluster", "groups": [1, None] * 150}, "missing at row 1"),
        ({"X": X, "y": X}, "not the rows"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(ValueError, match=message):
        gf.LinearRegression().fit(X, Y).summary(**options)


@pytest.mark.parametrize("const", [True, False])
def test_linest_has_the_spreadsheet_layout(const):
    result = sm.OLS(Y, sm.add_constant(X) if const else X).fit()
    expected = np.full((5, 4), np.nan)
    expected[0, 3] = 0
    expected[:2, : 3 + const] = result.params[::-1], result.bse[::-1]
    expected[2:, :2] = [
        [result.rsquared, result.scale**0.5],
        [result.fvalue, result.df_resid],
        [result.ess, result.ssr],
    ]
    assert_allclose(gf.linest(Y, X, const, True), expected, rtol=1e-10)
    assert_allclose(gf.linest(Y[None], X.T, const), expected[0], rtol=1e-10)


def test_linest_without_x_and_with_an_aliased_column():
    assert_allclose(gf.linest([3, 5, 7]), [2, 1])
    table = gf.linest(Y, X[:, [0, 0]], stats=True)
    assert table[:2, 0].tolist() == [0, 0]
    assert table[3, 1] == 298
