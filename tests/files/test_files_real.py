"""Published files, which are kept outside the repository."""

import numpy as np
import pytest

from gradfit.files import ReadOptions, open_table
from support import SHARED, every_messy_file, needs_shared

pytestmark = needs_shared


@every_messy_file
def test_messy_files(name, y, x, rows, slope):
    frame = open_table(SHARED / "messy" / name).read([x, y]).drop_nulls()
    assert frame.height == rows
    assert np.polyfit(frame[x], frame[y], 1)[0] == pytest.approx(slope, rel=1e-9)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("athletes.csv", (11538, 5)),
        ("corn.tsv", (648, 6)),
        ("credit.csv", (4454, 14)),
        ("foods.csv", (8618, 25)),
        ("digits.csv.gz", (5000, 785)),
    ],
)
def test_tidy_files(name, shape):
    assert open_table(SHARED / name).read().shape == shape


def test_a_point_among_decimal_commas_is_ambiguous():
    path, litres = SHARED / "messy" / "beer.csv", "Consumo de cerveja (litros)"
    with pytest.raises(ValueError, match="--decimal"):
        open_table(path).read([litres])
    assert open_table(path, ReadOptions(decimal=",")).read()[0, litres] == 25461
