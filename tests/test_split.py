"""train_test_split."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import gradfit as gf

ROWS = np.arange(40)


@pytest.mark.parametrize(
    ("data", "values"),
    [
        (ROWS.tolist(), list),
        (ROWS[:, None], np.ravel),
        (sparse.coo_array(ROWS[:, None]), lambda part: part.toarray().ravel()),
        (pd.DataFrame({"a": ROWS}, index=ROWS[::-1]), lambda part: 39 - part.index),
        (pd.DataFrame({0: ROWS}, index=ROWS[::-1]), lambda part: part[0]),
        (pd.Series(ROWS, index=ROWS[::-1]), list),
        (pd.Index(ROWS), list),
        (pd.Categorical(ROWS), list),
        (pl.DataFrame({"a": ROWS}), lambda part: part["a"]),
        (pl.Series(ROWS), list),
        (pa.table({"a": ROWS}), lambda part: part["a"].to_pylist()),
        (pa.array(ROWS), lambda part: part.to_pylist()),
        ({"a": ROWS, "b": ROWS.tolist()}, lambda part: part["b"]),
    ],
)
def test_every_input_is_split_by_the_same_rows(data, values):
    train, test, train_rows, test_rows = gf.train_test_split(data, ROWS)
    assert (len(train_rows), len(test_rows)) == (30, 10)
    assert sorted([*train_rows, *test_rows]) == ROWS.tolist()
    assert (list(values(train)), list(values(test))) == (train_rows.tolist(), test_rows.tolist())
    assert sparse.issparse(data) or type(train) is type(data)


def test_the_seed_decides():
    def held(seed):
        return gf.train_test_split(ROWS.tolist(), random_state=seed)[1]

    assert held(1) == held(1) != held(2)
    assert set().union(*map(held, range(40))) == set(ROWS)


@pytest.mark.parametrize(("size", "count"), [(0.1, 3), (0.11, 4), (7, 7)])
def test_sizes(size, count):
    assert gf.train_test_split(range(30), test_size=size, shuffle=False)[1] == list(range(30 - count, 30))


def test_stratify_keeps_the_shares():
    frame = pl.DataFrame({"label": ["a"] * 32 + ["b"] * 8})
    for seed in range(10):
        assert gf.train_test_split(frame, stratify="label", random_state=seed)[1]["label"].eq("b").sum() == 2


def test_a_stratum_of_one_row_can_fall_on_either_side():
    labels = [0] + [1] * 39
    assert any(0 in gf.train_test_split(labels, stratify=labels, random_state=seed)[1] for seed in range(30))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((), {}, "at least one"),
        ((ROWS, ROWS[1:]), {}, "differ in length"),
        ((ROWS,), {"test_size": 40}, "empty"),
        ((ROWS,), {"test_size": 1.5}, "test_size"),
        ((ROWS,), {"stratify": [1]}, "40 rows, but stratify has 1"),
        ((ROWS,), {"stratify": "label"}, "no column names"),
        ((pd.Series([1, 2]), pd.Series([1, 2], [1, 0])), {}, "different orders"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gf.train_test_split(*data, **options)
