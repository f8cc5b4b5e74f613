"""In a formula, a boolean column is a category with the levels False and True."""

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from table_kinds import every_library

import gradfit as gf

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "x": RANDOM.normal(size=80),
        "flag": RANDOM.random(80) < 0.4,
        "other": RANDOM.random(80) < 0.5,
        "g": RANDOM.choice(list("pqr"), 80),
        "y": RANDOM.normal(size=80),
    }
)
NUMERIC = TABLE.astype({"flag": float, "other": float})


@pytest.mark.parametrize(
    "formula",
    [
        "x:flag",
        "0 + flag",
        "0 + x + flag",
        "0 + flag + other",
        "flag:other",
        "g:flag",
        "x * flag",
        "g + g:flag",
    ],
)
def test_the_model_is_that_of_a_category(formula):
    model = gf.LinearRegression(formula="y ~ " + formula).fit(TABLE)
    expected = smf.ols("y ~ " + formula, TABLE).fit().fittedvalues
    for rows in TABLE, NUMERIC, TABLE.astype({"flag": int}):
        assert_allclose(model.predict(rows), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("flag", ["flag"]),
        ("flag + g", ["flag", "g[q]", "g[r]"]),
        ("x * flag", ["x", "flag", "x:flag"]),
        ("0 + flag + other", ["flag[False]", "flag[True]", "other"]),
        ("x:I(flag)", ["x:I(flag)"]),
        ("C(flag)", ["C(flag)[True]"]),
    ],
)
def test_term_names(formula, expected):
    assert gf.LinearRegression(formula="y ~ " + formula).fit(TABLE).terms_ == expected


@pytest.mark.parametrize("estimator", [gf.LinearRegression, gf.Ridge])
@pytest.mark.parametrize("formula", ["flag + x", "flag * x", "flag + g", "0 + I(flag)", "flag * other"])
def test_coefficients_equal_those_of_zeros_and_ones(estimator, formula):
    actual, expected = (estimator(formula="y ~ " + formula).fit(each).coef_ for each in (TABLE, NUMERIC))
    assert_allclose(actual, expected, atol=1e-10)


def test_without_a_formula_it_is_a_number():
    model = gf.LinearRegression(fit_intercept=False).fit(TABLE[["x", "flag", "y"]], "y")
    assert model.terms_ == ["x", "flag"]


@every_library
@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_missing_values_are_those_of_a_category(make, missing):
    columns = TABLE.to_dict("list")
    columns["flag"][3] = None
    text = columns | {"flag": [None if value is None else str(value) for value in columns["flag"]]}
    actual, expected = (
        gf.LinearRegression(formula="y ~ x:flag", missing=missing).fit(make(each)) for each in (columns, text)
    )
    assert actual.terms_ == expected.terms_
    assert_allclose(actual.predict(make(columns)), expected.predict(make(text)))


def test_scanned_files_and_dask(tmp_path):
    table = TABLE.sort_values("flag", ignore_index=True).astype({"flag": "boolean"})
    table.loc[5, "flag"] = None
    table.to_parquet(tmp_path / "rows.parquet")
    model = gf.LinearRegression(formula="y ~ x:flag", missing="drop")
    expected = model.fit(table).coef_
    for rows in gf.scan(tmp_path / "rows.parquet"), dask.dataframe.from_pandas(table, npartitions=4):
        assert_allclose(model.fit(rows).coef_, expected)


@pytest.mark.parametrize("value", [False, True])
def test_a_value_that_training_lacked_is_unseen(value):
    model = gf.LinearRegression(formula="y ~ x * flag").fit(TABLE[TABLE.flag == value])
    assert np.isfinite(model.predict({"x": 1, "flag": value}))
    with pytest.raises(ValueError, match=f"flag = {not value}"):
        model.predict({"x": 1, "flag": not value})
    model.set_params(unseen="average")
    assert model.predict({"x": 1, "flag": not value}) == pytest.approx(model.predict({"x": 1, "flag": value}))
