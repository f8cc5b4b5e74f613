"""Sandwich errors for class weights, and NaN for the terms whose variance a sandwich cannot estimate."""

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import gradfit as gf

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(RANDOM.normal(size=(240, 4)), columns=["x", "z", "u", "v"])
TABLE["y"] = RANDOM.poisson(np.exp(1 + 0.3 * TABLE.x)) + 1.0
TABLE["event"] = RANDOM.random(240) < special.expit(TABLE.x - 2)
TABLE["state"], TABLE["post"] = np.repeat(list("pqrstu"), 40), np.tile([0, 1], 120)
TABLE["single"] = 1.0 * (TABLE.index == 7)


def list_missing_terms(summary):
    return [term for term, error in zip(summary.terms, summary.std_error, strict=True) if np.isnan(error)]


def test_class_weights_give_hc1_without_rows(tmp_path):
    model = gf.LogisticRegression(formula="event ~ x + z", class_weight={True: 9}).fit(TABLE)
    design, weight = sm.add_constant(TABLE[["x", "z"]].to_numpy()), np.where(TABLE.event, 9, 1)
    mean = model.predict_proba(TABLE)[:, 1]
    bread = np.linalg.inv(design.T * weight * mean * (1 - mean) @ design)
    covariance = (
        bread @ (design.T * (weight * (TABLE.event.to_numpy() - mean)) ** 2 @ design) @ bread * 240 / 237
    )
    margin = special.ndtri(0.975) * np.sqrt(np.vecdot(design @ covariance, design))
    model.save(tmp_path / "model.json")
    for each in model, gf.load(tmp_path / "model.json"):
        assert_allclose(each.summary().std_error, np.sqrt(covariance.diagonal()), rtol=1e-6)
        expected = special.expit(special.logit(mean)[:, None] + np.outer(margin, [-1, 1]))
        assert_allclose(each.predict_interval(TABLE, kind="mean"), expected, rtol=1e-6)
    on_dask = model.fit(dask.dataframe.from_pandas(TABLE, npartitions=2))
    assert_allclose(on_dask.summary().std_error, np.sqrt(covariance.diagonal()), rtol=1e-6)


@pytest.mark.parametrize("cov", ["classic", "hc0", "hc3"])
def test_class_weights_scale_each_copy_of_a_frequency_weight(cov):
    counts = 1 + np.arange(240) % 3
    repeated = TABLE.loc[TABLE.index.repeat(counts)]
    model = gf.LogisticRegression(formula="event ~ x", class_weight="balanced")
    expected = model.fit(repeated).summary(repeated, cov=cov).std_error
    actual = model.fit(TABLE, None, counts).summary(TABLE, None, counts, cov=cov, weights="frequency")
    assert_allclose(actual.std_error, expected, rtol=1e-6)


@pytest.mark.parametrize("cov", ["hc0", "hc1", "hc2", "hc3"])
@pytest.mark.parametrize("estimator", [gf.LinearRegression, gf.PoissonRegressor, gf.GammaRegressor])
def test_a_term_that_one_row_determines(estimator, cov):
    summary = estimator(formula="y ~ x + single").fit(TABLE).summary(TABLE, cov=cov)
    others = TABLE.drop(7)
    expected = estimator(formula="y ~ x").fit(others).summary(others, cov=cov).std_error
    correction = np.sqrt(240 / 239) if cov == "hc1" else 1
    assert_allclose(summary.std_error, [*expected * correction, np.nan], rtol=1e-5)
    assert np.isnan(
        [summary.p_value[2], *summary.conf_int[2], summary.stats.get("f_statistic", np.nan)]
    ).all()
    assert "no standard error for single, because" in str(summary)


def test_a_baseline_with_one_row_affects_every_contrast():
    table = TABLE.assign(g=TABLE.state.where(TABLE.single == 0, "a"))
    summary = gf.LinearRegression(formula="y ~ x + g").fit(table).summary(table, cov="hc3")
    assert list_missing_terms(summary) == [term for term in summary.terms if term != "x"]


def test_a_row_with_several_copies_is_no_single_row():
    counts = np.full(240, 2)
    model = gf.LinearRegression(formula="y ~ x + single").fit(TABLE, None, counts)
    assert list_missing_terms(model.summary(TABLE, None, counts, cov="hc0")) == ["single"]
    assert list_missing_terms(model.summary(TABLE, None, counts, cov="hc0", weights="frequency")) == []


def test_a_level_with_constant_responses_loses_only_an_error_of_zero():
    table = TABLE.assign(y=TABLE.y.where(TABLE.state != "p", 3.0))
    actual = gf.LinearRegression(formula="y ~ state").fit(table).summary(table, cov="hc1").std_error
    assert_allclose(actual, [np.nan, *smf.ols("y ~ state", table).fit(cov_type="HC1").bse[1:]])


def test_a_stored_sandwich_masks_errors_and_intervals():
    model = gf.HuberRegressor(formula="y ~ x + single").fit(TABLE)
    assert list_missing_terms(model.summary()) == list_missing_terms(model.summary(TABLE)) == ["single"]
    assert_array_equal(np.isnan(model.predict_interval(TABLE, kind="mean")).all(axis=1), TABLE.single == 1)


@pytest.mark.parametrize(
    ("formula", "states", "expected"),
    [
        ("x + z", "pqrstu", []),
        ("x * z * u * v", "pq", []),
        ("treated + size + I(size**2)", "pqrstu", []),
        ("x + state", "pqr", ["Intercept", "state[q]", "state[r]"]),
        ("x * z * u * v + state", "pq", ["Intercept", "state[q]"]),
        ("x + treated * post", "pqrstu", []),
        ("x + treated * post", "pqt", ["treated", "treated:post"]),
        ("state * post", "pq", ["Intercept", "state[q]", "post", "state[q]:post"]),
    ],
)
@pytest.mark.parametrize("is_poisson", [False, True])
def test_clusters_lose_only_effects_within_one_cluster(formula, states, expected, is_poisson):
    table = TABLE[TABLE.state.isin(list(states))]
    table = table.assign(treated=1.0 * (table.state > "r"), size=table.state.map(ord) * 7 % 11 - 5.0)
    estimator = gf.PoissonRegressor if is_poisson else gf.LinearRegression
    model = estimator(formula="y ~ " + formula).fit(table)
    summary = model.summary(table, cov="cluster", groups="state")
    assert list_missing_terms(summary) == expected
    assert ("scores cancel" in str(summary)) == bool(expected)
    family = sm.families.Poisson() if is_poisson else sm.families.Gaussian()
    groups = {"groups": pd.factorize(table.state)[0]}
    with np.errstate(invalid="ignore"):
        oracle = smf.glm("y ~ " + formula, table, family=family).fit(cov_type="cluster", cov_kwds=groups).bse
    for term in {"x", "post", "size"}.intersection(summary.terms).difference(expected):
        assert summary.std_error[summary.terms.index(term)] == pytest.approx(oracle[term], rel=1e-5)


def test_the_f_statistic_needs_a_nonsingular_covariance():
    for formula, has_f in ("x + z", True), ("x + state", False), ("x * z * u", False):
        model = gf.LinearRegression(formula="y ~ " + formula).fit(TABLE)
        summary = model.summary(TABLE, cov="cluster", groups="state")
        assert np.isfinite([summary.stats["f_statistic"], summary.stats["f_p_value"]]).tolist() == [has_f] * 2
        assert ("no F statistic" in str(summary)) != has_f


@pytest.mark.parametrize("options", [{"cov": "hc3"}, {"cov": "cluster", "groups": "state"}], ids=str)
def test_partitions_give_the_same_missing_terms(options):
    table = TABLE.assign(pair=1.0 * TABLE.index.isin([3, 123]))
    model = gf.LinearRegression(formula="y ~ x + single + pair").fit(table)
    actual = model.summary(dask.dataframe.from_pandas(table, npartitions=2), **options)
    assert list_missing_terms(actual) == ["single"]
    assert_allclose(actual.std_error, model.summary(table, **options).std_error)
