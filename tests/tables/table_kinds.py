"""One simulated table, in each library that gradfit reads."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table, "dict": dict}
every_library = pytest.mark.parametrize("make", LIBRARIES.values(), ids=LIBRARIES)


def players(rows=120, seed=0):
    """Columns as lists, so that a test can put None in them."""
    random = np.random.default_rng(seed)
    sport = random.choice(["rowing", "judo", "golf"], rows)
    age, weight = random.integers(18, 40, rows), random.normal(75, 10, rows)
    height = 150 + 0.1 * age + 0.3 * weight + 8 * (sport == "rowing") + random.normal(size=rows)
    columns = {"age": age, "weight": weight, "sport": sport, "height": height}
    return {name: values.tolist() for name, values in columns.items()}
