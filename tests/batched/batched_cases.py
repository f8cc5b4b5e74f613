"""Rows that are awkward to fit in batches, and what every batched fit must agree on."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gradfit as gf

PARTS = 4
RIGHT = "x + drift + shop"


def simulated(rows=4000):
    """The means drift far from 0, and the first level in sorted order appears only in the last part."""
    random = np.random.default_rng(0)
    x, time = random.normal(size=rows), np.linspace(0, 1, rows)
    shop = random.choice(["m", "n", "o"], rows)
    shop[-rows // 10 :: 2] = "a"
    eta = 0.5 * x + time + 0.4 * (shop == "n")
    return pd.DataFrame(
        {
            "x": x,
            "drift": 1e9 + 1e4 * time,
            "shop": shop,
            "gappy": np.where((time < 0.3) | (random.random(rows) < 0.1), np.nan, random.normal(size=rows)),
            "note": np.where(time < 0.3, None, random.choice(["u", "v"], rows)),
            "weight": np.where(time < 0.26, 0, random.integers(0, 4, rows)),
            "shift": random.normal(0, 0.1, rows),
            "amount": eta + random.normal(size=rows),
            "count": random.poisson(np.exp(eta)),
            "label": np.where(eta + random.logistic(size=rows) > 0.5, "yes", "no"),
        }
    )


FRAME = simulated()
CASES = {
    "linear": (gf.LinearRegression(formula=f"amount ~ {RIGHT}"), {}),
    "lasso": (gf.Lasso(0.01, standardize=True, formula=f"amount ~ {RIGHT}"), {}),
    "logistic": (gf.LogisticRegression(formula=f"label ~ {RIGHT}", class_weight="balanced"), {}),
    "poisson": (
        gf.PoissonRegressor(formula=f"count ~ {RIGHT}"),
        {"sample_weight": "weight", "offset": "shift"},
    ),
    "dropped": (gf.LinearRegression(formula="amount ~ x + gappy + note", missing="drop"), {}),
    "filled": (gf.LinearRegression(formula="amount ~ poly(gappy, 2) + note", missing="impute"), {}),
    "curves": (
        gf.LinearRegression(formula="amount ~ poly(drift, 4) + bs(x, df=6) + poly(weight, 2):shop"),
        {"sample_weight": "weight"},
    ),
}
every_case = pytest.mark.parametrize(("model", "options"), CASES.values(), ids=CASES)


def assert_same_as_in_memory(model, options, batched):
    found = type(model)(**model.get_params()).fit(batched, **options)
    model.fit(FRAME, **options)
    for name in "terms_", "rows_", "missing_", "imputed_", "dropped_levels_":
        assert getattr(found, name) == getattr(model, name)
    assert_allclose(found.coef_, model.coef_, rtol=1e-6)
    assert_allclose(found.intercept_, model.intercept_, rtol=1e-6)
    assert_allclose(found.summary().std_error, model.summary().std_error, rtol=1e-6)
    assert found.summary().stats == pytest.approx(model.summary().stats, rel=1e-6)
    for request in {"cov": "hc3"}, {"cov": "cluster", "groups": "shop"}:
        errors = found.summary(batched, **request).std_error
        assert_allclose(errors, model.summary(FRAME, **request).std_error, rtol=1e-5)
    scores = model.evaluate(batched)
    assert scores.rows == model.evaluate(FRAME).rows
    for name, value in model.evaluate(FRAME).items():
        assert_allclose(scores[name], value, rtol=1e-9)
    assert model.score(batched) == pytest.approx(model.score(FRAME))
    predict = model.predict_proba if model.labelled else model.predict
    assert_allclose(np.asarray(predict(batched)), predict(FRAME), rtol=1e-9, atol=1e-9)
