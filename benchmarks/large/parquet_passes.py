"""The timed passes over a Parquet file. This imports little, since its process's peak memory is reported."""

from pathlib import Path

import polars as pl

from benchmarks.measure import median_seconds, peak_bytes

BUDGET = 3


def time_reading(path: Path) -> float:
    def read() -> int:
        return sum(len(batch) for batch in pl.scan_parquet(path).collect_batches())

    read()
    return median_seconds(read, BUDGET)


def time_fitting(path: Path) -> tuple[float, int, list[float]]:
    import gradfit as gf

    def fit() -> list[float]:
        return gf.LinearRegression().fit(gf.scan(path), "y").coef_.tolist()

    coef, peak = fit(), peak_bytes()
    return median_seconds(fit, BUDGET), peak, coef
