"""The forms that a table, its targets, weights and offsets may take."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from table_kinds import every_library, players

import gradfit as gf
from gradfit.data.table import as_table


@every_library
@pytest.mark.parametrize("columns", [2, 12, 600])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
def test_a_table_of_numbers_equals_the_array(make, columns, dtype):
    random = np.random.default_rng(0)
    X, y = (100 * random.normal(size=(100, columns))).astype(dtype), random.normal(size=100)
    table = make({f"c{at}": X[:, at] for at in range(columns)})
    expected = gf.Ridge().fit(X, y)
    assert_allclose(gf.Ridge().fit(table, y).predict(table), expected.predict(X), atol=1e-7)
    assert_allclose(expected.predict(table), expected.predict(X), atol=1e-12)


@every_library
@pytest.mark.parametrize("rows", [50, 5000])
def test_plain_columns_are_found_by_name_whatever_their_types_and_order(make, rows):
    random = np.random.default_rng(0)
    types = [np.float64, np.float32, np.int64, np.uint8, np.int8, np.uint32, np.int32, np.bool_]
    X = random.integers(0, 100, size=(rows, len(types)))
    X[:, -1] %= 2
    y = random.normal(size=rows)
    for count in 7, 8:
        columns = {f"c{at}": X[:, at].astype(types[at]) for at in range(count)}
        expected = gf.LinearRegression().fit(X[:, :count], y)
        model = gf.LinearRegression().fit(make({"y": y} | columns), "y")
        assert model.terms_ == list(columns)
        assert_allclose(model.coef_, expected.coef_, atol=1e-12)
        shuffled = make({"label": ["a"] * rows} | dict(reversed(columns.items())))
        assert_allclose(model.predict(shuffled), expected.predict(X[:, :count]), atol=1e-12)


@every_library
@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.arange(20).astype("M8[D]").astype("M8[us]"), "'c3' must hold numbers, but it holds dates"),
        (["1.5"] * 19 + ["x"], "'c3' must hold numbers.*'x' at row 19"),
        ([1] * 19 + [None], "'c3' holds NaN .* at row 19"),
        (None, "'c3'"),
    ],
)
def test_a_plain_model_checks_each_column_of_new_rows(make, values, message):
    X = np.random.default_rng(0).normal(size=(20, 9))
    columns = {f"c{at}": X[:, at] for at in range(9)}
    model = gf.LinearRegression().fit(make(columns), X.sum(axis=1))
    changed = {name: each for name, each in (columns | {"c3": values}).items() if each is not None}
    with pytest.raises((TypeError, ValueError), match=message):
        model.predict(make(changed))


@pytest.mark.parametrize("blocks", [1, 2, 40])
def test_numeric_columns_are_read_where_they_lie(blocks):
    X = np.zeros((5000, 40))
    frame = pd.concat(map(pd.DataFrame, np.hsplit(X, blocks)), axis=1, ignore_index=True).assign(label="a")
    table = as_table(frame)
    assert all(np.shares_memory(table.numbers(str(at)).values, frame[at].to_numpy()) for at in range(40))
    frame = pl.DataFrame(X)
    assert np.shares_memory(as_table(frame).numbers("column_3").values, frame["column_3"].to_numpy())


@every_library
def test_a_table_without_rows(make):
    model = gf.LinearRegression().fit(players(), "height")
    table = make(players())
    empty = {name: [] for name in table} if make is dict else table[:0]
    assert model.predict(empty).shape == (0,)
    with pytest.raises(ValueError, match="no rows"):
        gf.LinearRegression().fit(empty, "height")


def test_a_wide_frame_of_mixed_types():
    X = np.random.default_rng(0).integers(0, 9, (200, 60))
    frame = pd.DataFrame(X).astype({at: ["f8", "i4", "Int64", "f4"][at % 4] for at in range(60)})
    assert_allclose(gf.LinearRegression().fit(frame, X @ np.arange(1, 61)).coef_, np.arange(1, 61))


@pytest.mark.parametrize(
    "convert", [pd.Categorical, pd.CategoricalIndex, lambda v: pa.array(v).dictionary_encode()]
)
def test_a_bare_categorical_of_numbers_is_a_category(convert):
    model = gf.LinearRegression().fit({"shop": convert([7, 8, 9] * 2)}, [1, 5, 2] * 2)
    assert model.terms_ == ["shop[8]", "shop[9]"]


NULLABLE = [list, pl.Series, pa.array, pd.array]


@pytest.mark.parametrize("convert", NULLABLE)
def test_large_integer_levels_stay_distinct_beside_a_gap(convert):
    shop = convert([None, *(2**60 + at for at in (0, 1, 0, 1))])
    model = gf.LinearRegression(formula="C(shop)", missing="drop").fit({"shop": shop}, [9, 1, 5, 1, 5])
    assert model.equation() == f"y = 1 + 4 * C(shop)[{2**60 + 1}]"


@pytest.mark.parametrize("convert", NULLABLE)
@pytest.mark.parametrize("kind", [bool, int])
def test_labels_keep_their_type_beside_a_gap(convert, kind):
    y = convert([None, *map(kind, (0, 1, 0, 1))])
    model = gf.LogisticRegression(missing="drop").fit({"x": [0, 1, 2, 3, 4]}, y)
    assert [type(label) for label in model.classes_.tolist()] == [kind, kind]


def test_dates_as_a_category_are_named_as_dates():
    model = gf.LinearRegression(formula="C(day)").fit(
        {"day": np.array(["2020-01-01", "2021-01-01"] * 2, "M8[D]")}, [1, 3] * 2
    )
    assert model.terms_ == ["C(day)[2021-01-01]"]
    assert model.predict({"day": "2021-01-01"}) == pytest.approx(3)


@pytest.mark.parametrize("formula", ["log(x)", "poly(log(x), 1)", "log(x):g"])
def test_a_transform_out_of_its_range_is_no_gap(formula):
    table = {"x": [None, 1, -2, 3], "g": ["a"] * 4}
    with pytest.raises(ValueError, match=r"log\(x\).* undefined or infinite at row 2, where x is -2"):
        gf.LinearRegression(formula=formula, missing="drop").fit(table, [1, 2, 3, 4])


def test_a_table_of_targets_names_them():
    frame = pd.DataFrame(players())
    summaries = gf.LinearRegression().fit(frame[["age"]], frame[["height", "weight"]]).summary()
    assert [each.title for each in summaries] == ["LinearRegression: height", "LinearRegression: weight"]


def test_records_and_structured_arrays():
    frame = pd.DataFrame(players())
    expected = gf.LinearRegression().fit(frame, "height").coef_
    for table in frame.to_dict("records"), frame.to_records(index=False), pa.record_batch(players()):
        assert_allclose(gf.LinearRegression().fit(table, "height").coef_, expected)


def test_a_row_of_a_frame_is_one_row():
    frame = pd.DataFrame(players())
    model = gf.LinearRegression().fit(frame, "height")
    assert model.predict(frame.iloc[3]) == pytest.approx(model.predict(frame)[3])


@every_library
def test_named_weights_and_offsets_are_remembered(make):
    data = players() | {"count": (np.arange(120) % 5).tolist()}
    data["log_time"] = np.log(data["age"]).tolist()
    model = gf.PoissonRegressor().fit(make(data), "count", "weight", "log_time")
    X = {name: data[name] for name in ("age", "sport", "height")}
    expected = gf.PoissonRegressor().fit(X, data["count"], data["weight"], data["log_time"])
    assert_allclose(model.predict(make(data)), expected.predict(X, data["log_time"]))
    assert model.score(make(data)) == pytest.approx(
        expected.score(X, data["count"], data["weight"], data["log_time"])
    )
    with pytest.raises(ValueError, match=r"offset.*'log_time'"):
        model.predict(X)


def test_several_targets_by_name():
    model = gf.LinearRegression().fit(players(), ["height", "weight"])
    assert model.terms_ == ["age", "sport[judo]", "sport[rowing]"]
    assert_allclose(model.coef_[1], gf.LinearRegression(formula="weight ~ age + sport").fit(players()).coef_)
    assert [line.split(" = ")[0] for line in model.equation().splitlines()] == ["height", "weight"]


def test_a_transformed_response_is_scored_on_its_scale():
    data = players()
    model = gf.LinearRegression(formula="log(height) ~ weight").fit(data)
    assert model.equation().startswith("log(height) = ")
    expected = gf.metrics.rmse(np.log(data["height"]), model.predict(data))
    for y in None, "height", data["height"]:
        assert model.evaluate(data, y)["rmse"] == pytest.approx(expected)
    data["height"][4] = -1.0
    with pytest.raises(ValueError, match=r"log\(height\) is undefined at row 4"):
        model.set_params(missing="drop").fit(data)


def test_a_formula_on_an_array():
    X = np.random.default_rng(0).integers(0, 3, (50, 4)).astype(float)
    y = X[:, 3] * X[:, 1] + 5 * (X[:, 0] == 2)
    model = gf.LinearRegression(formula="y ~ C(x0) + x3:x1").fit(X, y)
    assert model.terms_ == ["C(x0)[1]", "C(x0)[2]", "x3:x1"]
    assert_allclose(model.predict(X), y, atol=1e-12)
    with pytest.raises(ValueError, match="expecting 4 features"):
        model.predict(X[:, :3])


def test_an_array_follows_the_training_order_whatever_the_names():
    X = np.random.default_rng(0).normal(size=(9, 2))
    model = gf.LinearRegression().fit({"x1": X[:, 0], "x0": X[:, 1]}, X[:, 0])
    assert_allclose(model.predict(X), X[:, 0])


def test_a_formula_in_cross_validation_needs_no_target_column():
    frame = pd.DataFrame(players())
    model = gf.LinearRegression(formula="height ~ weight + sport")
    assert cross_val_score(model, frame.drop(columns="height"), frame.height).min() > 0.8


def test_an_intercept_alone():
    data = players()
    model = gf.LinearRegression(formula="height ~ 1", unseen="average").fit(data)
    assert_allclose(model.predict(data), np.full(120, np.mean(data["height"])))
    assert model.summary().std_error == pytest.approx(np.std(data["height"], ddof=1) / np.sqrt(120))


def test_numbers_match_levels_that_were_text():
    model = gf.LinearRegression().fit({"grade": ["1", "2", "A"] * 2}, [1, 2, 3] * 2)
    assert_allclose(model.predict({"grade": [2, 1]}), [2, 1])


def test_a_penalty_keeps_every_level():
    assert gf.Ridge(formula="height ~ sport").fit(players()).terms_ == [
        "sport[golf]",
        "sport[judo]",
        "sport[rowing]",
    ]


def test_a_basis_sees_filled_values():
    data = players()
    filled = data | {"weight": [np.mean(data["weight"][30:])] * 30 + data["weight"][30:]}
    data["weight"][:30] = [None] * 30
    model = gf.LinearRegression(formula="height ~ bs(weight, df=4) + poly(age, 2)", missing="impute")
    assert_allclose(model.fit(data).coef_, model.fit(filled).coef_)


def test_cross_validation_is_the_same_from_every_library():
    curves = [
        gf.LogisticRegression(alpha="cv").fit(make(players()), "sport").cv_results_.mean
        for make in (pd.DataFrame, pl.DataFrame, dict)
    ]
    assert_array_equal(curves[0], curves[1])
    assert_array_equal(curves[0], curves[2])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"a": [1, 2], "y": [1, 2, 3]}, "differ in length"),
        ({"a": [1, "b", 2], "y": [1, 2, 3]}, "'a' holds 'b' at row 1"),
        ({"a": [[1], [2], [3]], "y": [1, 2, 3]}, "'a' must hold numbers, text or dates"),
        ({"a": [1, 2, 3], "y": ["1", "n/a", "3"]}, "'y' must hold numbers.*'n/a' at row 1"),
        ({"a": [None] * 3, "y": [1, 2, 3]}, "Every row has a missing value.*'a'"),
        ({"a": [1, 2, np.inf], "y": [None, 2, 3]}, "'a' holds infinity at row 2"),
        ({"a": [1, 2, 3], "y ": [1, 2, 3]}, "did you mean 'y '"),
        ({"y": [1, 2, 3]}, "no columns to predict from"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "a", "y"]), "more than one column named 'a'"),
        (pl.LazyFrame({"a": [1], "y": [1]}), "lazy frame"),
        ("rows.csv", r"gf\.scan"),
        (np.ones((3, 2)), "X has no column names"),
    ],
)
def test_bad_tables_get_clear_errors(table, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gf.LinearRegression(missing="drop").fit(table, "y")


def test_an_oversized_interaction_is_refused():
    codes = np.arange(3000)
    with pytest.raises(ValueError, match="past the limit of 5,000,000"):
        gf.Ridge(formula="y ~ C(a):C(b)").fit({"a": codes, "b": codes, "y": codes})
