"""What a summary describes: the last level of an ordered response, aliased terms and overdispersion."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import gradfit as gf

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=200)
IS_CASE = X + RANDOM.logistic(size=200) > 0.5
LABELS = np.where(IS_CASE, "case", "control")
ORDERED = pd.DataFrame({"x": X, "y": pd.Categorical(LABELS, ["control", "unused", "case"], ordered=True)})
BINARY = pd.DataFrame({"x": X, "y": IS_CASE})


@pytest.mark.parametrize(
    "table", [ORDERED, pl.DataFrame({"x": X, "y": pl.Series(LABELS, dtype=pl.Enum(["control", "case"]))})]
)
def test_reports_describe_the_last_level_and_arrays_stay_sorted(table, tmp_path):
    expected = sm.Logit(IS_CASE, sm.add_constant(X)).fit(disp=False)
    fitted = gf.LogisticRegression(formula="y ~ x").fit(table)
    fitted.save(tmp_path / "model.json")
    for model in fitted, gf.load(tmp_path / "model.json"):
        summary = model.summary()
        assert summary.title.endswith("y = case")
        assert "class 'case', against 'control'" in str(summary)
        assert_allclose(summary.conf_int, expected.conf_int(), rtol=1e-6)
        assert_allclose(summary.ratio, np.exp(expected.params), rtol=1e-6)
        assert model.equation(3) == "logit(P(y = case)) = {:.3g} + {:.3g} * x".format(*expected.params)
        assert_allclose(model.diagnostics(table).residual, expected.resid_response, atol=1e-6)
        assert model.classes_.tolist() == ["case", "control"]
        assert_allclose(model.coef_[0], -expected.params[1:], rtol=1e-6)
        assert_allclose(model.predict_proba(table)[:, 0], expected.predict(), rtol=1e-6)


def test_text_labels_follow_the_sorted_order():
    assert gf.LogisticRegression().fit(X[:, None], LABELS).summary().title.endswith("y = control")


def test_an_offset_belongs_to_the_sorted_convention():
    model = gf.LogisticRegression(formula="y ~ x").fit(ORDERED.assign(o=X**2), offset="o")
    assert model.equation().endswith("* x - o")


@pytest.mark.parametrize(
    ("estimator", "plot"),
    [
        (gf.LogisticRegression, "fit"),
        (gf.LogisticRegression, "residuals"),
        (gf.LinearSVC, "fit"),
        (gf.LinearSVC, "path"),
    ],
)
def test_plots_show_the_last_level(estimator, plot):
    actual, expected = (
        getattr(gf.plot, plot)(estimator(formula="y ~ x").fit(table), table, ax=Figure().add_subplot())
        for table in (ORDERED, BINARY)
    )
    assert_allclose(actual.lines[0].get_xydata(), expected.lines[0].get_xydata(), atol=1e-5)
    assert_allclose(actual.dataLim.get_points(), expected.dataLim.get_points(), atol=1e-5)
    assert actual.get_ylabel() == expected.get_ylabel().replace("True", "case")


@pytest.mark.parametrize("class_count", [2, 3])
def test_an_aliased_term_is_printed_without_numbers(class_count):
    model = gf.LogisticRegression().fit({"x": X, "twice": 2 * X}, np.arange(200) % class_count)
    summary = model.summary()
    rows = [row for row in summary.cells() if row[0].endswith("twice")]
    assert len(rows) == summary.aliased.sum() == len(model.coef_)
    assert {"".join(row[1:]) for row in rows} == {"aliased"}
    labels = gf.plot.coefficients(summary, ax=Figure().add_subplot()).get_yticklabels()
    assert [label.get_text()[-1] for label in labels] == ["x"] * len(rows)


@pytest.mark.parametrize("is_overdispersed", [False, True])
def test_poisson_summaries_give_the_pearson_dispersion(is_overdispersed):
    random, weight = np.random.default_rng(1), 1.0 + is_overdispersed * (np.arange(200) % 2)
    y = random.poisson(np.exp(2 + 0.3 * X + is_overdispersed * random.normal(0, 0.5, 200)))
    expected = sm.GLM(y, sm.add_constant(X), sm.families.Poisson(), var_weights=weight).fit()
    model = gf.PoissonRegressor().fit(X[:, None], y, weight)
    summary = model.summary()
    assert summary.stats["pearson_dispersion"] == pytest.approx(expected.pearson_chi2 / expected.df_resid)
    assert_allclose(summary.std_error, expected.bse, rtol=1e-5)
    assert "Pearson dispersion" in str(summary)
    assert ('cov="hc3"' in str(summary)) == is_overdispersed
    assert "overdispersed" not in str(model.summary(X[:, None], y, weight, cov="hc3"))
