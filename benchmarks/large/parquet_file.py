"""Least squares streamed from Parquet, against only reading the file."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pyarrow import parquet

from benchmarks.agreement import require_agreement
from benchmarks.datasets import Array
from benchmarks.large.parquet_passes import time_fitting, time_reading
from benchmarks.large.parts import COLUMNS, endless_parts
from benchmarks.report import duration, megabytes, verdict
from benchmarks.worker import Worker

SIZES, MOST_MEMORY, MOST_TIME_OVER_READING = (300e6, 3e9), 600e6, 1.3


def write(path: Path, size: float, seed: int) -> Array:
    """Returns the least-squares coefficients, from sums taken on the way."""
    sums = np.zeros((COLUMNS + 2, COLUMNS + 2))
    schema = next(endless_parts(seed)).to_arrow().schema
    with parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for part in endless_parts(seed):
            writer.write_table(part.to_arrow())
            block = np.column_stack([np.ones(len(part)), part.to_numpy()])
            sums += block.T @ block
            if path.stat().st_size >= size:
                break
    return np.linalg.solve(sums[:-1, :-1], sums[:-1, -1])[1:]


def compare_one(size: float, seed: int) -> dict[str, str]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.parquet")
        reference = write(path, size, seed)
        with Worker() as worker:
            reading = worker.call(time_reading, path)
        with Worker() as worker:
            seconds, peak, coef = worker.call(time_fitting, path)
        require_agreement(np.array(coef), reference)
        return {
            "Parquet file": megabytes(path.stat().st_size),
            "gradfit": duration(seconds),
            "only reading": duration(reading),
            "ratio": f"{seconds / reading:.2f}x",
            "limit": verdict(f"{MOST_TIME_OVER_READING}x", seconds < MOST_TIME_OVER_READING * reading),
            "peak memory": megabytes(peak),
            "allowed": verdict(megabytes(MOST_MEMORY), peak < MOST_MEMORY),
        }


def compare(scale: float, seed: int) -> list[dict[str, str]]:
    return [compare_one(scale * size, seed) for size in SIZES]
