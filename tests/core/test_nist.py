"""The certified coefficients of NIST's linear regression problems."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradfit as gf
from support import SHARED, needs_shared

PROBLEMS = [
    "Norris",
    "Pontius",
    "NoInt1",
    "NoInt2",
    "Filip",
    "Longley",
    *(f"Wampler{n}" for n in range(1, 6)),
]


def fitted_and_certified(name, order="C"):
    path = SHARED / "nist" / f"{name}.dat"
    certified = np.array(
        re.findall(r"^\s+B\d+\s+(\S+)\s+\S+\s*$", path.read_text(), re.MULTILINE), dtype=float
    )
    table = np.loadtxt(path, skiprows=60)
    y, X, intercept = table[:, 0], table[:, 1:], not name.startswith("NoInt")
    if X.shape[1] == 1:
        X = X ** np.arange(1, len(certified) + 1 - intercept)
    model = gf.LinearRegression(fit_intercept=intercept).fit(np.asarray(X, order=order), y)
    assert model.aliased_ == []
    return np.append([model.intercept_] if intercept else [], model.coef_), certified


@needs_shared
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", PROBLEMS)
def test_certified_digits(name, order):
    assert_allclose(*fitted_and_certified(name, order), rtol=1e-7 if name == "Filip" else 1e-13)
