"""Separation: which rows and terms it affects, what the warning says, and what is left to report."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gradfit as gf
from support import draw_target, estimator, needs_shared, problem, read_digits


def fit_with_warning(model, *data, **options):
    with pytest.warns(gf.SeparationWarning) as caught:
        model.fit(*data, **options)
    assert (model.converged_, model.stop_reason_, len(caught)) == (False, "separation", 1)
    return str(caught[0].message)


def get_named_causes(message):
    return re.search(r"separated by (.*?)(, in \d|: the best)", message)[1].split(", ")


def build_table(loss, separated_level, rows=600, levels="abcd"):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=rows), "g": np.resize(list(levels), rows)})
    table["firm"] = table.g + (np.arange(rows) % 7).astype(str)
    table["y"] = draw_target(loss, 0.5 * table.x.to_numpy(), rng) * (table.g != separated_level)
    return table


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x * g", "y ~ 0 + g + x"])
@pytest.mark.parametrize("level", ["a", "c"])
@pytest.mark.parametrize("loss", ["logistic", "poisson", "tweedie"])
def test_the_warning_names_the_level_without_events(loss, level, formula):
    message = fit_with_warning(estimator(loss, formula=formula), build_table(loss, level))
    assert get_named_causes(message) == [f"g[{level}]"]
    assert "150 of the 600 rows" in message


@pytest.mark.parametrize("level", ["a", "c"])
def test_a_level_that_lacks_one_of_many_classes(level):
    table = build_table("softmax", None)
    table.loc[(table.g == level) & (table.y == 2), "y"] = 1
    model = gf.LogisticRegression(formula="y ~ x + g")
    assert get_named_causes(fit_with_warning(model, table)) == [f"g[{level}]"]
    assert model.predict_proba(table[table.g == level])[:, 2].max() < 1e-10


def test_many_classes_and_levels_are_checked_without_a_factor():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": np.repeat(np.arange(130), 40), "y": np.tile(np.arange(10), 520)})
    table["x"] = rng.normal(size=len(table)) + table.y / 5
    model = gf.LogisticRegression(formula="y ~ x + C(g)")
    assert model.fit(table).converged_
    table.loc[(table.g == 0) & (table.y == 3), "y"] = 4
    assert get_named_causes(fit_with_warning(model, table)) == ["g[0]"]


def test_thousands_of_levels_without_events():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": np.repeat(np.arange(5000), 4), "x": rng.normal(size=20_000)})
    table["y"] = rng.poisson(np.exp(table.x / 2 - 1))
    has_events = table.groupby("g").y.transform("sum") > 0
    model = gf.PoissonRegressor(formula="y ~ x + C(g)")
    assert f"in {np.sum(~has_events):,} of" in fit_with_warning(model, table)
    expected = gf.PoissonRegressor(formula="y ~ x + C(g)").fit(table[has_events])
    assert model.coef_[0] == pytest.approx(expected.coef_[0], rel=1e-7)


@pytest.mark.parametrize("level", ["a", "c"])
def test_a_level_whose_only_event_is_at_its_largest_x(level):
    table = build_table("poisson", level)
    table.loc[table.x[table.g == level].idxmax(), "y"] = 2
    message = fit_with_warning(gf.PoissonRegressor(formula="y ~ x * g"), table)
    assert get_named_causes(message) == [f"g[{level}]"]
    assert "149 of the 600 rows" in message
    assert gf.PoissonRegressor(formula="y ~ x + g").fit(table).converged_


def test_an_empty_cell_of_an_interaction_is_named():
    table = build_table("poisson", None).assign(h=np.repeat(["u", "v"], 300))
    table.loc[(table.g == "a") & (table.h == "v"), "y"] = 0
    assert get_named_causes(fit_with_warning(gf.PoissonRegressor(formula="y ~ g * h"), table)) == [
        "g[a]:h[v]"
    ]


@pytest.mark.parametrize("cov", ["classic", "hc1", "hc3", "cluster"])
@pytest.mark.parametrize("level", ["a", "c"])
@pytest.mark.parametrize("loss", ["logistic", "poisson", "tweedie"])
def test_the_other_terms_keep_the_errors_of_the_fit_without_the_separated_rows(loss, level, cov):
    table = build_table(loss, level)
    rest = table[table.g != level]
    options = {"cov": cov, "groups": "firm" if cov == "cluster" else None}
    expected = estimator(loss, formula="y ~ x + g").fit(rest).summary(rest, **options)
    model = estimator(loss, formula="y ~ x + g")
    fit_with_warning(model, table)
    summary = model.summary(table, **options)
    # Without its baseline's rows, nothing determines the intercept or any level.
    finite = ["x"] if level == "a" else ["Intercept", "x", "g[b]", "g[d]"]
    assert [
        term for term, infinite in zip(summary.terms, summary.infinite, strict=True) if not infinite
    ] == finite
    assert np.isnan(summary.std_error).tolist() == summary.infinite.tolist()
    indices = [expected.terms.index(term) for term in finite]
    for name in ("estimate", "std_error", "p_value"):
        assert_allclose(
            getattr(summary, name)[~summary.infinite], getattr(expected, name)[indices], rtol=1e-6
        )
    assert summary.stats["df_resid"] == expected.stats["df_resid"]
    assert str(summary).count("infinite") == summary.infinite.sum()


@pytest.mark.parametrize("options", [{}, {"bounds": {"x": (-9, 9)}}, {"solver": "lbfgs"}], ids=str)
def test_a_saved_model_keeps_the_errors_under_separation(tmp_path, options):
    table = build_table("poisson", "c")
    model = gf.PoissonRegressor(formula="y ~ x + g", **options)
    fit_with_warning(model, table)
    model.save(tmp_path / "model.json")
    expected = gf.PoissonRegressor(formula="y ~ x + g").fit(table[table.g != "c"]).summary().std_error
    assert_allclose(
        gf.load(tmp_path / "model.json").summary().std_error, np.insert(expected, 3, np.nan), rtol=1e-6
    )


def test_a_large_model_gets_its_errors_from_the_rows():
    table = build_table("poisson", "7", rows=9000, levels=map(str, range(300)))
    model, rest = gf.PoissonRegressor(formula="y ~ x + g"), table[table.g != "7"]
    fit_with_warning(model, table)
    expected = gf.PoissonRegressor(formula="y ~ x + g").fit(rest).summary(rest).std_error
    summary = model.summary(table)
    assert_allclose(summary.std_error[~summary.infinite], expected, rtol=1e-6)
    assert "summary(X, y)" in model.summary().reason


def test_files_give_the_same_certificate(tmp_path):
    table = build_table("logistic", "a")
    for index in range(3):
        table[200 * index : 200 * (index + 1)].to_parquet(tmp_path / f"{index}.parquet", index=False)
    scanned, expected = gf.LogisticRegression(formula="y ~ x + g"), gf.LogisticRegression(formula="y ~ x + g")
    assert fit_with_warning(scanned, gf.scan(tmp_path)) == fit_with_warning(expected, table)
    assert_allclose(scanned.summary().std_error, expected.summary().std_error, rtol=1e-7)


@pytest.mark.parametrize(("bound", "separated"), [((None, 0), True), ((-3, None), False), ((-3, 3), False)])
def test_a_bound_can_stop_separation(bound, separated):
    model = gf.PoissonRegressor(formula="y ~ x + g", bounds={"g[c]": bound})
    with warnings.catch_warnings(action="ignore"):
        model.fit(build_table("poisson", "c"))
    assert model.stop_reason_ == ("separation" if separated else "converged")


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_complete_separation_returns_the_ridge_that_the_warning_states(loss):
    X, _ = problem(loss, 200)
    y = np.digitize(X[:, 0], [0] if loss == "logistic" else [-0.5, 0.5])
    X *= [1e4, 1, 1e-3]
    model = gf.LogisticRegression()
    alpha = float(
        re.search(
            r"mainly by x0.*alpha=([\d.e-]+), l1_ratio=0, standardize=True", fit_with_warning(model, X, y)
        )[1]
    )
    expected = gf.LogisticRegression(alpha=alpha, standardize=True).fit(X, y)
    assert (model.alpha_, model.standardized_) == (pytest.approx(alpha, rel=1e-5), True)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-4)
    assert model.score(X, y) > 0.98
    assert np.isnan(model.summary().p_value).all()


def test_complete_separation_with_a_sentinel_still_classifies():
    X, _ = problem("logistic", 200)
    X[np.argmin(X[:, 0]), 0] = -9999999999
    model = gf.LogisticRegression()
    fit_with_warning(model, X, X[:, 0] > 0)
    assert model.score(X, X[:, 0] > 0) == 1


@needs_shared
def test_the_raw_digits_predict_well_by_default():
    X, y = read_digits()
    is_test = np.arange(len(y)) % 4 == 0
    model = gf.LogisticRegression()
    fit_with_warning(model, X[~is_test], y[~is_test])
    assert model.score(X[is_test], y[is_test]) > 0.85


def draw_exposures(largest):
    rng = np.random.default_rng(0)
    X, exposure = rng.normal(size=(500, 1)), rng.uniform(1, largest, 500)
    return X, rng.poisson(exposure * np.exp(X[:, 0] / 3)), exposure


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_large_exposures_without_their_logarithm_are_refused(loss):
    X, y, exposure = draw_exposures(5000)
    with pytest.raises(ValueError, match=r"added on the log scale, so pass log\(exposure\)"):
        estimator(loss).fit(X, y + 1, offset=exposure)
    assert estimator(loss).fit(X, y + 1, offset=np.log(exposure)).converged_


def test_small_exposures_without_their_logarithm_are_recognised_from_the_counts():
    X, y, exposure = draw_exposures(12)
    with pytest.warns(UserWarning, match="added on the log scale"):
        gf.PoissonRegressor().fit(X, y, offset=exposure)
    X, y, exposure = draw_exposures(1e6)
    with warnings.catch_warnings(action="error"):
        gf.PoissonRegressor().fit(X, y, offset=np.log(exposure))
