"""A stored index is read where it is named, from Parquet, from Arrow and by the command."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import gradfit as gf
from support import run_python

random = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": random.normal(size=80), "y": random.normal(size=80), "year": np.arange(1, 81)})
FRAME["firm"] = list("abcd") * 20
INDEXED = FRAME.set_index(["firm", "year"])


@pytest.fixture
def path(tmp_path):
    INDEXED.to_parquet(tmp_path / "panel.parquet")
    return tmp_path / "panel.parquet"


@pytest.fixture(params=["parquet", "arrow"])
def source(request, path):
    return gf.scan(path) if request.param == "parquet" else pa.Table.from_pandas(INDEXED)


@pytest.mark.parametrize(
    ("formula", "explicit"),
    [
        ("y ~ .", "y ~ x"),
        ("y ~ . + log(year)", "y ~ x + log(year)"),
        ("year ~ . + firm", "year ~ x + y + firm"),
    ],
)
def test_a_formula_can_name_the_index(source, formula, explicit):
    model, expected = (
        gf.LinearRegression(formula=formula).fit(source),
        gf.LinearRegression(formula=explicit).fit(FRAME),
    )
    assert model.terms_ == expected.terms_
    assert_allclose(model.predict(source), expected.predict(FRAME))


def test_weights_and_groups_can_name_the_index(source):
    model = gf.LinearRegression().fit(source, "y", "year")
    expected = gf.LinearRegression(formula="y ~ x").fit(FRAME, sample_weight="year")
    options = {"cov": "cluster", "groups": "firm"}
    assert_allclose(model.summary(source, **options).std_error, expected.summary(FRAME, **options).std_error)


def test_a_model_of_an_array_ignores_the_index():
    model = gf.LinearRegression().fit(INDEXED.to_numpy(), FRAME.year)
    assert_allclose(model.predict(pa.Table.from_pandas(INDEXED)), model.predict(INDEXED.to_numpy()))


@pytest.mark.parametrize("flag", ["--stream", "--no-stream"])
def test_the_command_can_name_the_index(path, flag):
    output = json.loads(run_python("-m", "gradfit", "fit", str(path), "y ~ . + log(year)", flag, "--json"))
    expected = gf.LinearRegression(formula="y ~ x + log(year)").fit(FRAME)
    assert [output["coefficients"][term] for term in expected.terms_] == pytest.approx(expected.coef_)
    assert "year" not in output["coefficients"]


def test_the_command_tests_on_nullable_integer_levels(tmp_path):
    levels = pd.array([1, 2, None, 3] * 20, dtype="Int64")
    FRAME.assign(level=levels, y=levels.fillna(0) ** 2).to_parquet(tmp_path / "data.parquet")
    output = run_python(
        "-m", "gradfit", "fit", str(tmp_path / "data.parquet"), "y ~ C(level)", "--model", "linear", "--json"
    )
    assert json.loads(output)["test"]["r2"] == pytest.approx(1)


def test_a_scan_matches_columns_in_another_letter_case(path):
    model = gf.LinearRegression(formula="Y ~ X + Year").fit(FRAME.rename(columns=str.title))
    assert_allclose(model.predict(gf.scan(path)), model.predict(FRAME.rename(columns=str.title)))


def test_int128_targets_and_weights():
    values = pl.Series(FRAME.year, dtype=pl.Int128)
    actual, expected = (gf.LinearRegression().fit(FRAME[["x"]], y, y).coef_ for y in (values, FRAME.year))
    assert_allclose(actual, expected)
