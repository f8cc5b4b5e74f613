"""Batches joined into one table of contiguous columns, without ever holding it twice."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl


def joined(batches: Iterator[pl.DataFrame], expected_rows: int) -> pl.DataFrame:
    """Floats move to their final place as they arrive, so that each batch's memory serves the next."""
    first = next(batches)
    # Room that is never written to costs no memory.
    room = max(2 * expected_rows, first.height)
    floats = {name: np.empty(room) for name, dtype in first.schema.items() if dtype == pl.Float64}
    others: dict[str, list[pl.Series]] = {name: [] for name in first.columns if name not in floats}
    with_gaps, end = set(), 0
    for batch in chain([first], batches):
        start, end = end, end + batch.height
        for column in batch:
            if (name := column.name) in others:
                others[name].append(column)
                continue
            if end > len(floats[name]):
                floats[name], shorter = np.empty(2 * end), floats[name]
                floats[name][:start] = shorter[:start]
            floats[name][start:end] = column.to_numpy()
            if column.has_nulls():
                with_gaps.add(name)
    columns = [
        pl.Series(name, floats[name][:end], nan_to_null=name in with_gaps)
        if name in floats
        else pl.concat(others.pop(name), rechunk=True)
        for name in first.columns
    ]
    return pl.DataFrame(columns)
