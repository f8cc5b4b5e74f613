"""Shuffled splits of the rows."""

import math
import sys
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw

from . import options
from ._engine import Array
from .data.arrays import check_aligned, checked_sparse, is_sparse
from .data.batched import as_batched
from .data.schema import Piece
from .data.streams import collect_stream
from .data.table import as_table
from .data.targets import read_groups
lazy from .data.arrow_columns import take_arrow_rows


def _shuffled(rows: int, random: np.random.Generator, strata: Array | None) -> Array:
    """A random order, in which each stratum's rows are together."""
    order = random.permutation(rows)
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]


def held_out_mask(rows: int, count: int, random: np.random.Generator, strata: Array | None = None) -> Array:
    """`count` rows at random. Even steps along the order give each stratum its share, to within one."""
    mask = np.zeros(rows, dtype=bool)
    order = _shuffled(rows, random, strata)
    mask[order[(np.arange(count) * rows + random.integers(rows)) // count]] = True
    return mask


def fold_numbers(rows: int, folds: int, random: np.random.Generator, strata: Array | None = None) -> Array:
    numbers = np.empty(rows, dtype=np.int32)
    numbers[_shuffled(rows, random, strata)] = np.arange(rows) % folds
    return numbers


def _length(data: Any) -> int:
    if as_batched(Piece(data)) is not None:
        raise TypeError("train_test_split needs its rows in memory. Split files or Dask collections first.")
    if is_sparse(data):
        return int(data.shape[0])
    return len(data)


def _take(data: Any, rows: Array) -> Any:
    if is_sparse(data):
        return checked_sparse(data).tocsr()[rows]
    if isinstance(data, np.ndarray):
        return data[rows]
    if isinstance(data, Mapping):
        return {name: _take(column, rows) for name, column in data.items()}
    if isinstance(data, (list, tuple, range)):
        return [data[row] for row in rows.tolist()]
    arrow = sys.modules.get("pyarrow")
    if arrow is not None and isinstance(
        data, (arrow.Table, arrow.RecordBatch, arrow.ChunkedArray, arrow.Array)
    ):
        return take_arrow_rows(data, rows)
    wrapped = nw.from_native(data, eager_only=True, allow_series=True, pass_through=True)
    return data.take(rows) if wrapped is data else wrapped[rows].to_native()


def train_test_split(
    *data: Any,
    test_size: float | int = 0.25,
    random_state: Any = 0,
    shuffle: bool = True,
    stratify: Any = None,
) -> list[Any]:
    """Splits arrays or tables by the same rows, and returns the training and the test part of each in turn.

    `test_size` is a share or a number of rows. `stratify`, labels or a column's name, gives each label the
    same share in both parts. Without `shuffle` the last rows are the test.
    """
    if not data:
        raise ValueError("train_test_split needs at least one array or table.")
    data = tuple(map(collect_stream, data))
    check_aligned(None, **{f"argument {at + 1}": each for at, each in enumerate(data)}, stratify=stratify)
    lengths = [
        _length(column)
        for each in data
        for column in (each.values() if isinstance(each, Mapping) and not is_sparse(each) else [each])
    ]
    if len(set(lengths)) > 1:
        raise ValueError(f"The inputs differ in length: {lengths}. Each needs one entry for every row.")
    rows = lengths[0] if lengths else 0
    count = (
        int(test_size)
        if isinstance(test_size, Integral)
        else math.ceil(round(options.number("test_size", test_size, 0, 1, strict=True) * rows, 9))
    )
    if not 0 < count < rows:
        raise ValueError(f"test_size={test_size} leaves one part of the {rows} rows empty.")
    if not shuffle:
        if stratify is not None:
            raise ValueError("stratify needs shuffle=True.")
        parts = np.split(np.arange(rows), [rows - count])
    else:
        strata = None
        if stratify is not None:
            strata = read_groups(as_table(data[0]), stratify, rows, "stratify").codes
        random = np.random.default_rng(options.seed_of(random_state))
        mask = held_out_mask(rows, count, random, strata)
        parts = [random.permutation(np.flatnonzero(~mask)), random.permutation(np.flatnonzero(mask))]
    return [_take(each, part) for each in data for part in parts]
