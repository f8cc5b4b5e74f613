"""The manual's recipe predicts from the JSON alone what gradfit predicts."""

import itertools
import json
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gradfit as gf

MANUAL = Path(__file__).parents[2] / "docs" / "model-files.md"
RANDOM = np.random.default_rng(0)
TABLE = {
    "u": RANDOM.uniform(1, 5, 600),
    "v": np.maximum(RANDOM.normal(size=600), -0.5),
    "a": RANDOM.choice(list("pqr"), 600),
    "k": RANDOM.integers(0, 2, 600),
}
Y = RANDOM.gamma(3, size=600)
ROWS = [
    {"u": 2.5, "v": 0.3, "a": "q", "k": 1},
    {"u": None, "v": -0.5, "a": None, "k": 0},
    {"u": 5.2, "v": -0.7, "a": "new", "k": None},
]
FORMULA = (
    "a * poly(u, 3) + bs(v, df=5, degree=2) + a:hinge(v, 0):C(k):sqrt(u) + I(-exp(v) / u^2 + 2 * log(u) - v)"
)


@pytest.fixture
def recipe(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL):
        exec(block, names)

    def predict(model, rows, offset=0.0):
        model.save("model.json")
        document = json.loads(Path("model.json").read_text())
        return np.array([names["predict"](document, row, offset) for row in rows])

    return predict


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (gf.LinearRegression(), Y),
        (gf.Ridge(), np.column_stack([Y, Y**2])),
        (gf.GammaRegressor(), Y),
        (gf.LogisticRegression(), Y > 3),
        (gf.LogisticRegression(alpha=1), np.digitize(Y, [2, 4])),
    ],
)
def test_a_table(recipe, model, y):
    model.set_params(formula=FORMULA, missing="impute", unseen="average").fit(TABLE, y)
    found = recipe(model, ROWS)
    expected = model.predict_proba(ROWS)[:, -found.shape[1] :] if model.labelled else model.predict(ROWS)
    assert_allclose(found, expected.reshape(3, -1), rtol=1e-10)


def test_an_array_with_an_offset(recipe):
    model = gf.PoissonRegressor(missing="impute").fit(
        np.column_stack([TABLE["u"], TABLE["v"]]), Y, offset=0.1
    )
    rows = [[2.0, 1.0], [None, 0.0]]
    assert_allclose(recipe(model, rows, 0.5).ravel(), model.predict(rows, 0.5), rtol=1e-12)


@pytest.mark.parametrize("formula", ["a * flag", "u:a:flag", "a + b + C(k)", "u:flag + b"])
def test_the_recipe_refuses_undetermined_combinations(recipe, formula):
    table = TABLE | {
        "flag": (TABLE["v"] > 0) & (TABLE["a"] != "p"),
        "b": np.where(TABLE["a"] == "p", "m", "n"),
    }
    model = gf.LinearRegression(formula=formula, unseen="nan").fit(table, Y)
    for a, b, flag in itertools.product("pq", "mn", [False, True]):
        row = {"u": 2.0, "k": 1, "a": a, "b": b, "flag": flag}
        if np.isnan(expected := model.predict(row)):
            with pytest.raises(ValueError, match="do not determine"):
                recipe(model, [row])
        else:
            assert_allclose(recipe(model, [row])[0], expected)
