"""Runs the command in this process, in an empty folder, on simulated tables."""

import json
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
import polars as pl
import pytest

from gradfit.cli.app import run

matplotlib.use("agg")


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    def table(self, **options):
        assert self.status == 0, self.err
        return pl.read_csv(self.out.encode(), **options)


@pytest.fixture
def gradfit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return command


@pytest.fixture
def homes(tmp_path):
    """Also written to homes.csv. Two rows lack an area."""
    random = np.random.default_rng(1)
    area, town = random.uniform(40, 200, 400).round(1), random.integers(3, size=400)
    price = 50 + 2 * area + 30 * town + random.normal(0, 20, 400)
    frame = pl.DataFrame(
        {
            "price": price.round(2),
            "area": pl.Series(area).scatter([3, 77], None),
            "town": np.array(["east", "north", "west"])[town],
            "sold": (random.logistic(size=400) < (area - 120) / 30).astype(int),
            "visits": random.poisson(area / 30),
        }
    )
    frame.write_csv(tmp_path / "homes.csv")
    return frame


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder
