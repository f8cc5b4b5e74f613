"""Columns match in another letter case, where only one fits."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gradfit as gf
from gradfit import formula

TABLE = {"Area": [1.0, 2, 3, 4, 6, 9], "TOWN": list("ababab"), "W": [1.0, 2, 1, 3, 1, 2]}
TABLE["Price"] = [5.0, 9, 8, 13, 15, 22]


def rename_columns(table, rename):
    return {rename(name): values for name, values in table.items()}


@pytest.mark.parametrize("make_table", [dict, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("text", ["log(price) ~ area + C(town)", "price ~ . - town", "PRICE ~ poly(AREA, 2)"])
def test_fit_and_prediction_ignore_letter_case(make_table, text):
    lower = rename_columns(TABLE, str.lower)
    expected = gf.LinearRegression(formula=text.lower().replace("c(", "C(")).fit(lower, sample_weight="w")
    model = gf.LinearRegression(formula=text).fit(make_table(TABLE), sample_weight="w")
    np.testing.assert_allclose(model.coef_, expected.coef_)
    other = make_table(rename_columns(TABLE, str.swapcase))
    np.testing.assert_allclose(model.predict(other), expected.predict(lower))
    assert model.evaluate(other)["rmse"] == pytest.approx(expected.evaluate(lower)["rmse"])


def test_a_target_in_another_case_is_not_a_predictor():
    assert gf.LinearRegression().fit(TABLE, "price", sample_weight="w").terms_ == ["Area", "TOWN[b]"]


def test_an_exact_match_wins():
    assert formula.parse("T ~ t", ["t", "T"]).terms == ((("column", "t"),),)
    model = gf.LinearRegression(formula="y ~ x").fit({"x": [1, 2, 3], "y": [2, 4, 6]})
    assert model.predict({"X": 1, "x": 5}) == pytest.approx(10)


def test_two_candidates_are_both_named():
    with pytest.raises(ValueError, match="no column 'age', and 'Age' and 'AGE' match"):
        formula.parse("y ~ age", ["y", "Age", "AGE"])
    model = gf.LinearRegression(formula="Price ~ Area").fit(TABLE)
    with pytest.raises(ValueError, match="'area' and 'AREA' match"):
        model.predict({"area": 1, "AREA": 2})


@pytest.mark.parametrize("present", ["t", "T"])
def test_one_column_never_stands_for_two(present):
    model = gf.LinearRegression().fit({"t": [1, 2, 3, 5], "T": [4, 1, 7, 2]}, [1, 2, 3, 4])
    with pytest.raises(ValueError, match="both match the one column"):
        model.predict({present: [1]})
    with pytest.raises(ValueError, match="both match the one column"):
        formula.parse("y ~ t + T", ["y", present])


def test_products_of_bases_have_a_limit():
    assert formula.parse("bs(x, df=50):bs(z, df=50)", ["x", "z"]).terms
    for text in ("bs(x, df=300):bs(z, df=300)", "bs(x, df=40):(bs(z, df=40) + bs(z, df=30))"):
        with pytest.raises(ValueError, match="columns; the limit is 2,500"):
            formula.parse(text, ["x", "z"])
