"""A table of any size, made a part at a time."""

from collections.abc import Iterator
from itertools import count

import polars as pl

from benchmarks.datasets import Dataset, named_columns

ROWS_PER_PART, COLUMNS = 100_000, 20


def endless_parts(seed: int) -> Iterator[pl.DataFrame]:
    dataset = Dataset(ROWS_PER_PART, COLUMNS, seed=seed)
    for part in count():
        sample = dataset.generate(part)
        yield pl.DataFrame(named_columns(sample.X) | {"y": sample.y})
