"""Arrow, pandas and Polars column types, each against the same values in a plain pandas column."""

import datetime
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import gradfit as gf
from gradfit.data.columns import read_column

ROW_COUNT = 24
Y = np.random.default_rng(0).normal(size=ROW_COUNT)
CODES = np.arange(ROW_COUNT) % 4
TIMES = pd.date_range("2020-01-01", periods=ROW_COUNT, freq="48h").where(CODES != 2)
PERIODS = pd.period_range("2020Q1", periods=ROW_COUNT, freq="Q-MAR").where(CODES != 2)


def repeat(*values):
    return [values[code] for code in CODES]


def make_dictionary(levels, codes=CODES, **options):
    return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), levels, **options)


def assert_same_fit(actual, expected_column, formula="y ~ c", missing="drop"):
    frame = pd.DataFrame({"c": expected_column, "y": Y})
    model, expected = (gf.LinearRegression(formula=formula, missing=missing).fit(X) for X in (actual, frame))
    assert (model.terms_, model.rows_) == (expected.terms_, expected.rows_)
    assert_allclose([model.intercept_, *model.coef_], [expected.intercept_, *expected.coef_])
    assert_allclose(np.asarray(expected.predict(actual)), expected.predict(frame))


ARROW_CASES = {
    "nan_level": (make_dictionary([1.5, np.nan, 0.5, None]), pd.Categorical(repeat(1.5, None, 0.5, None))),
    "null_levels": (make_dictionary(["b", None, "a", None]), repeat("b", None, "a", None)),
    "repeated_level": (
        make_dictionary(["b", "a", "b", "c"], ordered=True),
        pd.Categorical(repeat("b", "a", "b", "c"), ["b", "a", "c"]),
    ),
    "float16_levels": (make_dictionary(np.float16([3, 1, 2, 1])), pd.Categorical(repeat(3, 1, 2, 1))),
    "int8_chunks": (
        pa.chunked_array([make_dictionary([f"{p}{n}" for n in range(100)], CODES[:12]) for p in "ba"]),
        [f"{p}{n}" for p in "ba" for n in CODES[:12]],
    ),
    "string_view": (pa.array(repeat("b", None, "a", "c"), pa.string_view()), repeat("b", None, "a", "c")),
    "run_ends": (pc.run_end_encode(pa.array(CODES * 1.5)), CODES * 1.5),
    "float16": (pa.array(np.float16(CODES), mask=CODES == 2), repeat(0, 1, None, 3)),
    "date32": (pa.array(TIMES).cast(pa.date32()), TIMES),
    "date64": (pa.array(TIMES).cast(pa.date64()), TIMES),
    "offset_zone": (pa.array(TIMES.tz_localize("UTC").tz_convert("+05:30")), TIMES),
    "decimal": (pa.array([Decimal(int(code)) / 4 for code in CODES]), CODES / 4),
    "period": (pa.array(PERIODS.array), PERIODS.to_timestamp()),
    "interval": (
        pa.array(repeat((1, 2, 0), None, (0, 0, 43_200 * 10**9), (0, 3, 0)), pa.month_day_nano_interval()),
        pd.to_timedelta(repeat(32, None, 0.5, 3), "D"),
    ),
}


@pytest.fixture(autouse=True)
def synchronous_dask():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize(("column", "expected"), ARROW_CASES.values(), ids=ARROW_CASES)
def test_arrow_types(column, expected):
    table = pa.table({"c": column, "y": Y})
    assert_same_fit(table, expected)
    assert_same_fit(table.to_pandas(types_mapper=pd.ArrowDtype), expected)


@pytest.mark.parametrize(("column", "expected"), ARROW_CASES.values(), ids=ARROW_CASES)
def test_arrow_types_survive_a_split(column, expected):
    table = pa.table({"c": column, "y": Y})
    assert_same_fit(pa.concat_tables(gf.train_test_split(table, shuffle=False)), expected)


@pytest.mark.parametrize("name", ["date32", "decimal", "period", "offset_zone", "float16"])
def test_types_in_parquet_and_on_dask(tmp_path, name):
    column, expected = ARROW_CASES[name]
    pq.write_table(pa.table({"c": column, "y": Y}), path := tmp_path / "data.parquet", row_group_size=6)
    assert_same_fit(gf.scan(path), expected)
    assert_same_fit(dd.read_parquet(path, split_row_groups=True), expected)
    assert_same_fit(dd.read_parquet(path, dtype_backend="pyarrow"), expected)


def test_dask_finds_the_type_of_objects_in_a_later_partition():
    dates = TIMES.where(np.arange(ROW_COUNT) >= 8)
    objects = pd.Series(dates.date, dtype=object).where(dates.notna(), None)
    with dask.config.set({"dataframe.convert-string": False}):
        assert_same_fit(dd.from_pandas(pd.DataFrame({"c": objects, "y": Y}), npartitions=3), dates)


HOURS = pd.to_timedelta(repeat(1, 5, None, 30), "h")
COLUMN_CASES = {
    "int128": (pl.Series(repeat(1, -5, None, 7), dtype=pl.Int128), repeat(1, -5, None, 7)),
    "uint128": (
        pl.Series(repeat(1, 2**70, None, 2**71), dtype=pl.UInt128),
        repeat(1, 2.0**70, None, 2.0**71),
    ),
    "polars_float16": (pl.Series(repeat(1, 5, None, 7), dtype=pl.Float16), repeat(1, 5, None, 7)),
    "timedelta64_ns": (list(HOURS.to_numpy("m8[ns]")), HOURS),
    "mixed_durations": (
        repeat(np.timedelta64(60, "m"), datetime.timedelta(hours=5), None, pd.Timedelta(hours=30)),
        HOURS,
    ),
    "period_series": (pd.Series(PERIODS), PERIODS.to_timestamp()),
    "period_list": (list(PERIODS), PERIODS.to_timestamp()),
}


@pytest.mark.parametrize(("column", "expected"), COLUMN_CASES.values(), ids=COLUMN_CASES)
def test_polars_numpy_and_pandas_types(column, expected):
    assert_same_fit({"c": column, "y": Y}, expected)


def test_large_integers_stay_distinct_levels():
    identifiers = pl.Series([2**80 + int(code) for code in CODES], dtype=pl.Int128)
    model = gf.LinearRegression(formula="y ~ C(c)").fit(pl.DataFrame({"c": identifiers, "y": Y}))
    assert model.terms_ == [f"C(c)[{2**80 + code}]" for code in (1, 2, 3)]


@pytest.mark.parametrize("make_table", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_float16_is_computed_in_float64(make_table):
    values = np.float16(repeat(1000, 3002, np.nan, 60_000))
    assert_same_fit(make_table({"c": values, "y": Y}), np.float64(values), "y ~ c + I(c**2)", "impute")


def test_categories_of_intervals_in_arrow():
    bins = pd.cut(CODES * 4, [-1, 2, 10, 20])
    assert_same_fit(pa.Table.from_pandas(pd.DataFrame({"c": bins, "y": Y})), bins)


def test_period_without_a_registered_extension_type():
    metadata = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "Q-MAR"}'}
    schema = pa.schema([pa.field("c", pa.int64(), metadata=metadata), ("y", pa.float64())])
    assert_same_fit(pa.table([pa.array(PERIODS.array).storage, Y], schema=schema), PERIODS.to_timestamp())


@pytest.mark.parametrize("values", [[True, False], [True, None], []], ids=str)
@pytest.mark.parametrize(
    "make_column",
    [
        lambda values: pa.array(values, pa.bool_()),
        lambda values: pd.Series(values, dtype="boolean"),
        lambda values: pd.Series(values, dtype="bool[pyarrow]"),
        lambda values: pl.Series(values, dtype=pl.Boolean),
    ],
    ids=["arrow", "pandas", "arrow_dtype", "polars"],
)
def test_booleans_keep_their_type(make_column, values):
    column = read_column(make_column(values), "flag")
    assert (column.exact if None in values else column.values).dtype == bool


@pytest.mark.parametrize("convert", [pa.Table.from_pandas, pa.RecordBatch.from_pandas])
@pytest.mark.parametrize("index", [None, "key"])
def test_stored_index_of_an_arrow_table_is_not_a_predictor(convert, index):
    frame = pd.DataFrame({"c": CODES, "y": Y}).sort_values("y").rename_axis(index)
    table = convert(frame)
    expected = gf.LinearRegression().fit(frame, "y").equation()
    assert gf.LinearRegression().fit(table, "y").equation() == expected
    assert gf.LinearRegression().fit(table.select([2, 0, 1]), "y").equation() == expected
    assert gf.LinearRegression().fit(gf.train_test_split(table)[0], "y").terms_ == ["c"]
