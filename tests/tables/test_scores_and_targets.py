"""The null model of a score keeps the offset, and y is on its column's own scale."""

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.model_selection import cross_val_score

import gradfit as gf

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": RANDOM.normal(size=120), "o": np.linspace(0, 5, 120), "w": np.arange(120.0) % 4})
TABLE["y"] = RANDOM.gamma(4, np.exp(TABLE.o + 0.2 * TABLE.x))
X, Y = TABLE[["x"]], TABLE.y


@pytest.mark.parametrize(
    ("estimator", "family"),
    [
        (gf.LinearRegression, sm.families.Gaussian()),
        (gf.HuberRegressor, sm.families.Gaussian()),
        (gf.QuantileRegressor, sm.families.Gaussian()),
        (gf.PoissonRegressor, sm.families.Poisson()),
        (gf.GammaRegressor, sm.families.Gamma(sm.families.links.Log())),
        (gf.TweedieRegressor, sm.families.Tweedie(var_power=1.5)),
    ],
)
def test_the_null_model_refits_the_intercept_with_the_offset(estimator, family, tmp_path):
    table = TABLE.assign(y=Y / 200 + TABLE.o) if isinstance(family, sm.families.Gaussian) else TABLE
    model = estimator(formula="y ~ x").fit(table, None, "w", "o")
    stats = model.summary().stats
    if "deviance" in stats:
        assert model.score(table) == pytest.approx(1 - stats["deviance"] / stats["null_deviance"])

    test = table[20:]
    used = test[test.w > 0]
    null = sm.GLM(used.y, np.ones(len(used)), family, used.o, var_weights=used.w).fit(tol=1e-12)
    expected = 1 - family.deviance(used.y, model.predict(used), used.w) / null.deviance
    for index in range(4):
        test[25 * index : 25 * index + 25].to_parquet(tmp_path / f"{index}.parquet", index=False)
    for rows in test, gf.scan(tmp_path), dask.dataframe.from_pandas(test, npartitions=3):
        assert model.score(rows) == pytest.approx(expected, abs=1e-7)


def test_a_constant_in_the_offset_changes_no_score():
    model = gf.PoissonRegressor(formula="y ~ x")
    scores = [model.fit(each, offset="o").score(each) for each in (TABLE, TABLE.assign(o=TABLE.o + 300))]
    assert scores[0] == pytest.approx(scores[1])


@pytest.mark.parametrize(
    "rows",
    [(X, Y), (X, Y.tolist()), (TABLE, Y), (TABLE, "y"), (TABLE.assign(y=1.0), Y.to_numpy()[:, None])],
    ids=["series", "list", "both", "name", "y replaces the column"],
)
def test_y_is_transformed_in_every_method(rows):
    expected = gf.LinearRegression().fit(X, np.log(Y))
    model = gf.LinearRegression(formula="log(y) ~ x").fit(*rows)
    assert_allclose(model.coef_, expected.coef_)
    assert model.equation().startswith("log(y) = ")
    assert model.score(*rows) == pytest.approx(expected.score(X, np.log(Y)))
    assert model.evaluate(TABLE) == pytest.approx(expected.evaluate(X, np.log(Y)))
    assert_allclose(
        model.summary(*rows, cov="hc1").p_value, expected.summary(X, np.log(Y), cov="hc1").p_value
    )
    residual = np.log(Y) - expected.predict(X)
    assert_allclose(model.diagnostics(*rows).residual, residual)
    assert_allclose(gf.plot.residuals(model, *rows, ax=Figure().add_subplot()).lines[0].get_ydata(), residual)


def test_cross_val_score_with_a_transformed_response():
    actual = cross_val_score(gf.LinearRegression(formula="log(y) ~ ."), X, Y)
    assert_allclose(actual, cross_val_score(gf.LinearRegression(), X, np.log(Y)))


def test_y_stands_for_the_first_column_of_the_response():
    table = TABLE.assign(n=TABLE.w + 1)
    model = gf.LinearRegression(formula="I(y / n) ~ x").fit(table[["x", "n"]], Y)
    assert_allclose(model.coef_, gf.LinearRegression().fit(X, Y / table.n).coef_)


def test_y_beside_an_array_or_a_dask_frame():
    expected = gf.LinearRegression().fit(X, np.sqrt(Y)).coef_
    assert_allclose(
        gf.LinearRegression(formula="sqrt(y) ~ x0").fit(X.to_numpy(), Y.to_numpy()).coef_, expected
    )
    frame = dask.dataframe.from_pandas(TABLE, npartitions=3)
    assert_allclose(
        gf.LinearRegression(formula="sqrt(y) ~ x").fit(frame[["x", "o"]], frame.y).coef_, expected
    )


def test_y_outside_the_domain_of_the_transform_is_an_error():
    with pytest.raises(ValueError, match=r"log\(y\) is undefined at row 0"):
        gf.LinearRegression(formula="log(y) ~ x", missing="drop").fit(X, -Y)
