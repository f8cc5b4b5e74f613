"""NIST's certified standard errors."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradfit as gf
from support import SHARED, needs_shared

NAMES = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{n}" for n in range(1, 6))]


def certified(name):
    path = SHARED / "nist" / f"{name}.dat"
    text, rows = path.read_text(), np.loadtxt(path, skiprows=60)
    table = np.array(re.findall(r"^\s+B(\d+)\s+(\S+)\s+(\S+)\s*$", text, re.MULTILINE), dtype=float)
    intercept = bool(table[0, 0] == 0)
    X = rows[:, 1:] if rows.shape[1] > 2 else rows[:, 1:] ** table[intercept:, 0]
    stats = [float(re.search(rf"{label} +([-\d.E+]+)", text)[1]) for label in ("Deviation", "R-Squared")]
    return X, rows[:, 0], intercept, table[:, 2], *stats


@needs_shared
@pytest.mark.parametrize("name", NAMES)
def test_standard_errors(name):
    X, y, intercept, errors, deviation, r2 = certified(name)
    model = gf.LinearRegression(fit_intercept=intercept).fit(X, y)
    # An exact fit is certified with errors of 0, which the rounding of its data cannot quite give.
    close = {"rtol": 1e-6 if name == "Filip" else 1e-10, "atol": 0 if deviation else 1e-10}
    for summary in model.summary(), model.summary(X, y), model.summary(X[::-1], y[::-1]):
        assert_allclose(summary.std_error, errors, **close)
        assert_allclose([summary.stats["residual_std"], summary.stats["r2"]], [deviation, r2], **close)
    assert_allclose(gf.linest(y, X, intercept, True)[1, : len(errors)], errors[::-1], **close)
    assert model.diagnostics(X, y).leverage.sum() == pytest.approx(len(errors), rel=1e-6)
    with pytest.raises(ValueError, match="not the rows"):
        model.summary(X, y * 1.01)
