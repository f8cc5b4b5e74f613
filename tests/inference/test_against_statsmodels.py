"""Summaries, intervals and diagnostics on real data."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

import gradfit as gf
from support import SHARED, needs_shared

pytestmark = [
    needs_shared,
    pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning"),
]

PAY = "salary ~ rank + discipline * sex + years + service"
LOG = sm.families.links.Log()
FAMILIES = {
    "logistic": (gf.LogisticRegression, sm.families.Binomial(), "bad ~ Seniority + Income + Records + Job"),
    "poisson": (gf.PoissonRegressor, sm.families.Poisson(), "Seniority ~ Age + Income + Job"),
    "gamma": (gf.GammaRegressor, sm.families.Gamma(LOG), "Price ~ Age + Income + Job"),
    "tweedie": (gf.TweedieRegressor, sm.families.Tweedie(LOG, 1.5), "Seniority ~ Age + Income + Job"),
}


def with_extras(frame):
    random = np.random.default_rng(0)
    return frame.assign(
        one=1.0,
        uneven=random.uniform(0.2, 3, len(frame)),
        counts=random.integers(0, 4, len(frame)),
        zero=0.0,
        shift=random.normal(0, 0.2, len(frame)),
        office=random.integers(0, 25, len(frame)),
    )


@cache
def salaries():
    names = {"yrs.since.phd": "years", "yrs.service": "service"}
    return with_extras(pd.read_csv(SHARED / "salaries.csv").rename(columns=names))


@cache
def credit():
    frame = pd.read_csv(SHARED / "credit.csv").dropna().head(1000)
    return with_extras(frame.assign(bad=1 * (frame.Status == "bad")))


def assert_same_table(summary, result, rtol):
    order = [result.params.index.str.replace("[T.", "[").get_loc(term) for term in summary.terms]
    assert_allclose(summary.estimate, result.params.iloc[order], rtol=rtol)
    assert_allclose(summary.std_error, result.bse.iloc[order], rtol=rtol)
    assert_allclose(summary.statistic, result.tvalues.iloc[order], rtol=rtol)
    assert_allclose(summary.p_value, result.pvalues.iloc[order], rtol=1000 * rtol)
    assert_allclose(summary.conf_int, result.conf_int(1 - summary.level).iloc[order], rtol=10 * rtol)


@pytest.mark.parametrize("weight", ["one", "uneven", "counts"])
@pytest.mark.parametrize("cov", ["classic", "hc0", "hc1", "hc2", "hc3", "cluster"])
def test_least_squares(weight, cov):
    frame = salaries()
    used = frame[frame[weight] > 0]
    model = gf.LinearRegression(formula=PAY).fit(frame, sample_weight=weight)
    result = smf.wls(PAY, used, weights=used[weight]).fit(
        cov_type={"classic": "nonrobust", "cluster": "cluster"}.get(cov, cov.upper()),
        cov_kwds={"groups": used.office} if cov == "cluster" else None,
        use_t=True,
    )
    summary = model.summary(frame, cov=cov, groups="office" if cov == "cluster" else None, level=0.9)
    assert_same_table(summary, result, 1e-10)
    expected = {
        "n_obs": len(used),
        "df_resid": result.df_resid,
        "r2": result.rsquared,
        "adj_r2": result.rsquared_adj,
        "f_statistic": result.fvalue,
        "f_p_value": result.f_pvalue,
        "residual_std": np.sqrt(result.scale),
        "deviance": result.ssr,
        # R counts the variance as a parameter.
        "aic": result.aic + 2,
        "bic": result.bic + np.log(len(used)),
    }
    assert {name: summary.stats[name] for name in expected} == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize("weight", ["one", "uneven"])
def test_least_squares_intervals_and_diagnostics(weight):
    frame = salaries()
    model = gf.LinearRegression(formula=PAY).fit(frame, sample_weight=weight)
    result = smf.wls(PAY, frame, weights=frame[weight]).fit()
    expected = result.get_prediction(frame, weights=frame[weight])
    assert_allclose(model.predict_interval(frame, 0.8), expected.conf_int(obs=True, alpha=0.2), rtol=1e-10)
    assert_allclose(model.predict_interval(frame, kind="mean"), expected.conf_int(), rtol=1e-10)
    found, influence = (
        model.diagnostics(frame),
        sm.OLS(result.model.wendog, result.model.wexog).fit().get_influence(),
    )
    assert_allclose(found.residual, result.resid, atol=1e-6)
    assert_allclose(found.leverage, influence.hat_matrix_diag, rtol=1e-9)
    assert_allclose(found.cooks_distance, influence.cooks_distance[0], rtol=1e-7)


def test_variance_inflation():
    X = salaries()[["years", "service", "uneven"]]
    expected = [variance_inflation_factor(sm.add_constant(X).to_numpy(), at) for at in (1, 2, 3)]
    y = salaries().salary
    assert_allclose(gf.LinearRegression().fit(X, y).diagnostics(X, y).vif, expected, rtol=1e-10)


def test_no_intercept_gives_the_uncentred_r2():
    formula = "salary ~ 0 + years + service"
    summary, result = (
        gf.LinearRegression(formula=formula).fit(salaries()).summary(),
        smf.ols(formula, salaries()).fit(),
    )
    assert_same_table(summary, result, 1e-10)
    found = [summary.stats[name] for name in ("r2", "adj_r2", "f_statistic")]
    assert_allclose(found, [result.rsquared, result.rsquared_adj, result.fvalue], rtol=1e-10)
    assert "R² is uncentred" in str(summary)


def test_a_least_squares_offset_is_taken_from_the_target():
    frame = salaries().assign(bonus=lambda rows: 1e4 * rows["shift"])
    model = gf.LinearRegression(formula=PAY).fit(frame, offset="bonus")
    result = smf.ols(PAY, frame.assign(salary=frame.salary - frame.bonus)).fit()
    assert_same_table(model.summary(frame), result, 1e-10)
    expected = result.get_prediction(frame).conf_int(obs=True) + frame[["bonus"]].to_numpy()
    assert_allclose(model.predict_interval(frame), expected, rtol=1e-10)
    assert_allclose(model.diagnostics(frame).residual, result.resid, atol=1e-6)


def both_fits(name, weight="one", offset="zero"):
    estimator, family, formula = FAMILIES[name]
    frame = credit()
    used = frame[frame[weight] > 0]
    theirs = smf.glm(formula, used, family=family, var_weights=used[weight], offset=used[offset])
    result = theirs.fit(tol=1e-13, tol_criterion="params", use_t=name in ("gamma", "tweedie"))
    return estimator(formula=formula).fit(frame, None, weight, offset), result, used


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.parametrize(("weight", "offset"), [("one", "zero"), ("uneven", "shift"), ("counts", "shift")])
def test_generalised_linear_models(name, weight, offset):
    model, result, used = both_fits(name, weight, offset)
    summary = model.summary()
    assert_same_table(summary, result, 1e-6)
    assert_allclose(summary.ratio, np.exp(summary.estimate))
    null = sm.GLM(result.model.endog, used.one, result.family, used[offset], var_weights=used[weight])
    expected = {
        "deviance": result.deviance,
        "null_deviance": null.fit(tol=1e-12).deviance,
        "dispersion": result.scale,
        "df_resid": result.df_resid,
    }
    if name in ("logistic", "poisson"):
        expected |= {"aic": result.aic, "bic": result.bic_llf}
    elif name == "gamma":
        spread = result.deviance / used[weight].sum()
        likelihood = used[weight] @ stats.gamma.logpdf(used.Price, 1 / spread, scale=result.mu * spread)
        expected["aic"] = 2 * (len(result.params) + 1) - 2 * likelihood
    assert {key: summary.stats[key] for key in expected} == pytest.approx(expected, rel=1e-7)
    eta = result.get_prediction(used, offset=used[offset], which="linear")
    tail = stats.t(result.df_resid) if result.use_t else stats.norm
    ends = np.asarray(eta.predicted)[:, None] + np.outer(eta.se, tail.ppf([0.025, 0.975]))
    assert_allclose(model.predict_interval(used, kind="mean"), result.family.link.inverse(ends), rtol=1e-6)


@pytest.mark.parametrize("name", FAMILIES)
def test_generalised_sandwiches_and_diagnostics(name):
    """As in R, these are those of the last weighted least squares step."""
    model, result, used = both_fits(name, "uneven", "shift")
    root = np.sqrt(used.uneven * result.family.weights(result.mu)).to_numpy()
    X = pd.DataFrame(result.model.exog * root[:, None], columns=result.params.index.str.replace("[T.", "["))
    step = sm.OLS(root * (result.model.endog - result.mu) * result.family.link.deriv(result.mu), X)
    for cov in "hc0", "hc1", "hc2", "hc3":
        summary = model.summary(used, cov=cov)
        assert_allclose(summary.std_error, step.fit(cov_type=cov.upper()).bse[summary.terms], rtol=1e-6)
    clustered = step.fit(cov_type="cluster", cov_kwds={"groups": used.office}).bse[summary.terms]
    assert_allclose(model.summary(used, cov="cluster", groups=used.office).std_error, clustered, rtol=1e-6)
    found, influence = model.diagnostics(used), step.fit().get_influence()
    assert_allclose(found.leverage, influence.hat_matrix_diag, rtol=1e-6)
    cooks = influence.cooks_distance[0] * step.fit().scale / result.scale
    assert_allclose(found.cooks_distance, cooks, rtol=1e-5, atol=1e-12)


@pytest.mark.parametrize("name", [*FAMILIES, "squared", "huber"])
@pytest.mark.parametrize("cov", ["classic", "hc1", "hc3", "cluster"])
def test_frequency_weights_are_repeated_rows(name, cov):
    estimator = {"squared": gf.LinearRegression, "huber": gf.HuberRegressor}.get(name)
    estimator, _, formula = (estimator, *FAMILIES["gamma"][1:]) if estimator else FAMILIES[name]
    frame = credit()
    repeated = frame.loc[frame.index.repeat(frame.counts)]
    options = {"cov": cov, "groups": "office" if cov == "cluster" else None}
    expected = estimator(formula=formula).fit(repeated).summary(repeated, **options)
    found = (
        estimator(formula=formula).fit(frame, None, "counts").summary(frame, weights="frequency", **options)
    )
    assert_allclose(found.conf_int, expected.conf_int, rtol=1e-5)
    assert found.stats == pytest.approx(expected.stats, rel=1e-6, nan_ok=True)


def test_huber_errors_are_the_sandwich():
    frame = salaries()
    model = gf.HuberRegressor(formula="salary ~ years + service").fit(frame)
    X, limit = sm.add_constant(frame[["years", "service"]]).to_numpy(), 1.345 * model.scale_
    residual = frame.salary.to_numpy() - model.predict(frame)
    inliers, scores = X[abs(residual) <= limit], X * np.clip(residual, -limit, limit)[:, None]
    bread = np.linalg.inv(inliers.T @ inliers)
    covariance = bread @ scores.T @ scores @ bread * len(X) / (len(X) - 3)
    for summary in model.summary(), model.summary(frame):
        assert_allclose(summary.std_error, np.sqrt(np.diag(covariance)), rtol=1e-7)
    margin = stats.t.ppf(0.975, len(X) - 3) * np.sqrt(np.sum(X @ covariance * X, axis=1))
    assert_allclose(
        model.predict_interval(frame, kind="mean")[:, 1], model.predict(frame) + margin, rtol=1e-7
    )
