"""Real tables as numbers. They lie beside the checkout, and their rows are left out where they do not."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data"

# The file, the target, what is made of the target, and the columns to leave out.
TABLES: dict[str, tuple[str, str, Callable[[Any], Any], list[str]]] = {
    "athletes' heights": ("athletes.csv", "height", np.asarray, []),
    "athletes' ages": ("athletes.csv", "age", np.asarray, []),
    "salaries": ("salaries.csv", "salary", np.asarray, []),
    "corn yields": ("corn_weather.tsv", "corn", np.asarray, ["soy"]),
    "food energy": ("foods.csv", "Energy_kcal", np.asarray, ["ShortDescrip"]),
    "food groups": ("foods.csv", "FoodGroup", lambda group: group.factorize()[0], ["ShortDescrip"]),
    "loans": ("credit.csv", "Status", lambda status: status == "good", []),
    "digits": ("digits.csv.gz", "digit", np.asarray, []),
    "odd digits": ("digits.csv.gz", "digit", lambda digit: digit % 2, []),
}


@cache
def read_table(name: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Complete rows, with categories as indicators, so that every library takes the same numbers."""
    import pandas

    file, target, convert, unused = TABLES[name]
    frame = pandas.read_csv(FOLDER / file, sep="\t" if file.endswith(".tsv") else ",")
    frame = frame.drop(columns=unused).dropna()
    y = np.asarray(convert(frame.pop(target)), dtype=np.float64)
    return np.ascontiguousarray(pandas.get_dummies(frame, drop_first=True), dtype=np.float64), y
