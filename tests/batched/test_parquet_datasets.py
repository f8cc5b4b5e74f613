"""Stored indexes, level order and Hive partitions in files, against the frame that was written."""

import datetime

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import gradfit as gf
from gradfit.files import ReadOptions, open_table

SIZES = ["small", "medium", "large", "unused"]


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=120), "year": random.choice([9, 10, 2020], 120)})
    frame["shop"] = random.choice(["a/b", "c d", "é%20", "k=v"], 120)
    return frame.assign(y=2 * frame.x + frame.year / 1000 + (frame.shop == "c d") + random.normal(size=120))


def assert_same_fit(source, frame, **options):
    actual, expected = (gf.LinearRegression(**options).fit(each, "y") for each in (source, frame))
    assert dict(zip(actual.terms_, actual.coef_, strict=True)) == pytest.approx(
        dict(zip(expected.terms_, expected.coef_, strict=True))
    )
    assert actual.rows_ == expected.rows_


@pytest.mark.parametrize(
    "reindex",
    [
        lambda frame: frame.sort_values("y"),
        lambda frame: frame.set_index("year"),
        lambda frame: frame.set_index(["shop", "year"], append=True),
        lambda frame: frame.rename_axis("row")[::2],
        lambda frame: frame.set_index(frame.y.rename("x")),
    ],
    ids=["unnamed", "named", "multi_index", "range", "named_like_a_column"],
)
def test_stored_index_is_not_a_predictor(tmp_path, frame, reindex):
    reindex(frame).to_parquet(tmp_path / "data.parquet")
    assert_same_fit(gf.scan(tmp_path / "data.parquet"), reindex(frame))


def test_dask_index_is_not_a_predictor(tmp_path, frame):
    dd.from_pandas(frame, npartitions=3).to_parquet(tmp_path, write_metadata_file=True)
    assert_same_fit(gf.scan(tmp_path), frame)


def test_unnamed_index_is_recognized_without_metadata(tmp_path, frame):
    frame.sort_values("y").to_parquet(tmp_path / "pandas.parquet")
    pl.read_parquet(tmp_path / "pandas.parquet").write_parquet(tmp_path / "polars.parquet")
    assert_same_fit(gf.scan(tmp_path / "polars.parquet"), frame)


def test_stored_index_is_read_by_name_and_kept_in_cells(tmp_path, frame):
    frame.set_index("year").to_parquet(path := tmp_path / "data.parquet")
    model = gf.LinearRegression().fit(frame, "y")
    assert_allclose(model.predict(gf.scan(path)), model.predict(frame))
    file = open_table(path)
    assert file.read().columns == ["x", "shop", "y"]
    assert next(file.batches_with_cells(["x"]))[1].columns == file.header == ["x", "shop", "y", "year"]


def test_invalid_pandas_metadata_names_the_file(tmp_path):
    pq.write_table(pa.table({"x": [1]}).replace_schema_metadata({"pandas": "{"}), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match=r"a\.parquet.*pandas metadata"):
        gf.scan(tmp_path)


@pytest.mark.parametrize("options", [{}, {"row_group_size": 7}, {"partition_cols": ["shop"]}], ids=str)
def test_ordered_category_keeps_its_order(tmp_path, frame, options):
    frame["size"] = pd.Categorical(["large", "small", None, "medium"] * 30, SIZES, ordered=True)
    frame.to_parquet(path := tmp_path / "data.parquet", **options)
    assert_same_fit(gf.scan(path), frame, missing="drop")
    assert open_table(path).read()["size"].dtype == pl.Enum(SIZES)


@pytest.mark.parametrize(("ordered", "expected"), [(True, ["g[m]", "g[a]"]), (False, ["g[m]", "g[z]"])])
def test_arrow_dictionaries_that_differ_between_row_groups(tmp_path, ordered, expected):
    chunks = [
        pa.DictionaryArray.from_arrays([1, 0, 0, 1], levels, ordered=ordered)
        for levels in (["z", "m"], ["m", "a"])
    ]
    table = pa.table({"g": pa.chunked_array(chunks), "y": np.arange(8.0)})
    pq.write_table(table, tmp_path / "data.parquet", row_group_size=4)
    assert gf.LinearRegression().fit(gf.scan(tmp_path), "y").terms_ == expected


@pytest.fixture
def dataset(tmp_path, frame):
    root = tmp_path / "run=7" / "sales"
    frame.loc[:9, "shop"] = None
    frame.to_parquet(root, partition_cols=["shop", "year"])
    part = next(root.rglob("*.parquet"))
    (root / "_SUCCESS").touch()
    part.with_name(f".{part.name}.crc").write_bytes(b"crc\0")
    (root / "_temporary").mkdir()
    part.copy(root / "_temporary" / "attempt.parquet")
    return root


@pytest.mark.parametrize("pattern", ["", "*", "**", "**/*.parquet", "shop=*", "shop=*/year=*/*"])
def test_hive_directory_and_globs(dataset, frame, pattern):
    assert_same_fit(gf.scan(dataset / pattern), frame, missing="drop")


def test_hive_parts_in_a_list(dataset, frame):
    assert_same_fit(gf.scan(list(dataset.glob("shop=*/*/*.parquet"))), frame, missing="drop")
    assert_same_fit(gf.scan(list(dataset.glob("shop=*"))), frame, missing="drop")


def test_hive_directory_opens_as_one_table(dataset):
    expected = pl.read_parquet(dataset / "shop=*/*/*.parquet", hive_partitioning=True).drop("run")
    file = open_table(dataset)
    assert file.read().equals(expected)
    assert pl.concat(cells for _, cells in file.batches_with_cells(["year"])).equals(expected)
    assert file.header == expected.columns


@pytest.mark.parametrize(
    "values",
    [[-1, 20], [0.5, 2.0], [True, False], [datetime.date(2024, 1, 31), None], ["01", "02"], ["NA", 'a,"\n']],
    ids=str,
)
def test_partition_values_keep_their_type(tmp_path, values):
    pd.DataFrame({"x": [0, 1], "key": values}).to_parquet(tmp_path, partition_cols=["key"])
    actual = open_table(tmp_path).read().sort("x")["key"].to_list()
    assert [(type(value), value) for value in actual] == [(type(value), value) for value in values]


def test_partition_keys_that_the_parts_also_store(tmp_path, frame):
    pl.from_pandas(frame).write_parquet(tmp_path, partition_by=["shop", "year"])
    assert_same_fit(gf.scan(tmp_path), frame)
    assert_same_fit(gf.scan(tmp_path, text="year"), frame.astype({"year": str}))


def test_partitioned_csv(tmp_path, frame):
    for year, part in frame.groupby("year"):
        (tmp_path / f"year={year}").mkdir()
        part.drop(columns="year").to_csv(tmp_path / f"year={year}" / "part.csv", index=False)
    assert_same_fit(gf.scan(tmp_path), frame)
    assert_same_fit(open_table(tmp_path, ReadOptions(text=("year",))).read(), frame.astype({"year": str}))


def test_part_outside_the_partitions_has_a_missing_key(tmp_path, frame):
    frame.to_parquet(tmp_path, partition_cols=["year"])
    frame[:5].drop(columns="year").to_parquet(tmp_path / "late.parquet")
    with pytest.raises(ValueError, match=r"late\.parquet.*'year'.*missing"):
        gf.LinearRegression().fit(gf.scan(tmp_path), "y")


def test_parts_with_different_types(tmp_path):
    for index, values in enumerate([[None], [1], [2.5]]):
        pl.DataFrame({"x": values}).write_parquet(tmp_path / f"{index}.parquet")
    assert open_table(tmp_path).read()["x"].to_list() == [None, 1, 2.5]
    pl.DataFrame({"x": ["a"]}).write_parquet(tmp_path / "3.parquet")
    with pytest.raises(ValueError, match=r"disagree on the type of column 'x'.*String in .*3\.parquet"):
        open_table(tmp_path).read()


def test_delta_table_is_refused(dataset):
    (dataset / "_delta_log").mkdir()
    with pytest.raises(ValueError, match="Delta Lake"):
        gf.scan(dataset)


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "+02:00", "Asia/Kathmandu"])
@pytest.mark.parametrize("formula", ["y ~ x + size", "y ~ x + time"])
def test_time_zones_given_as_offsets(tmp_path, frame, zone, formula, capfd):
    frame["time"] = pd.date_range("2024-01-01", periods=len(frame), freq="7h", tz=zone)
    frame["size"] = pd.Categorical(["large", "small", "medium"] * 40, SIZES, ordered=True)
    frame.sort_values("y").to_parquet(tmp_path / "data.parquet", row_group_size=50)
    model = gf.LinearRegression(formula=formula).fit(frame)
    assert_same_fit(gf.scan(tmp_path), frame, formula=formula)
    assert_allclose(model.predict(gf.scan(tmp_path)), model.predict(frame.sort_values("y")))
    assert capfd.readouterr().err == ""
