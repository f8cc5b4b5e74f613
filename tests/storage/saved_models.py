"""Model files of every estimator, with the results that the release which wrote them gave.

`python tests/storage/saved_models.py` writes the archive for the current format version. Rewrite an archive
only while its version is unreleased.
"""

import gzip
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gradfit as gf
from gradfit.storage import VERSION


def get_archive_path(version):
    return Path(__file__).with_name(f"models-version-{version}.json.gz")


def make_table(row_count=90):
    """Simulated without a random generator, whose stream may change. The cell (a, b) = (r, v) is empty."""
    index = np.arange(row_count)
    x, noise = np.sin(index * 1.7), np.sin(index**2 * 0.37)
    a = np.array(["p", "q", "r"])[index % 3]
    flag = index % 7 < 3
    return pd.DataFrame(
        {
            "x": x,
            "z": np.where(index % 11 == 5, np.nan, 2 + np.cos(index * 0.9)),
            "a": a,
            "b": np.where((index % 2 == 0) | (a == "r"), "u", "v"),
            "flag": flag,
            "w": 1.0 + index % 4,
            "o": np.log(1 + index % 5),
            "y": np.exp(0.5 * x + 0.4 * flag + 0.6 * noise),
            "outcome": pd.Categorical(
                np.where(x + 2 * noise > 0.8, "case", "control"), ["control", "case"], ordered=True
            ),
            "grade": np.digitize(x + 2 * noise, [-1, 1]),
        }
    )


NEW_ROWS = {
    "x": [0.3, -0.8, 1.2, 0.5],
    "z": [1.5, 2.5, 2.9, 2.0],
    "a": ["p", "q", "r", "r"],
    "b": ["v", "u", "u", "v"],
    "flag": [True, False, True, False],
    "o": [0.0, 0.5, 1.0, 0.2],
}


def fit_models():
    table = make_table()
    models = {
        "splines": gf.LinearRegression(formula="y ~ bs(x, df=4) + poly(z, 2) + a", missing="impute"),
        "log response": gf.LinearRegression(formula="log(y) ~ x + z", missing="drop"),
        "boolean": gf.LinearRegression(formula="y ~ flag + x"),
        "boolean slope": gf.LinearRegression(formula="y ~ x:flag"),
        "boolean without intercept": gf.LinearRegression(formula="y ~ 0 + flag"),
        "empty cell": gf.LinearRegression(formula="y ~ a * b", unseen="average"),
        "empty cell slope": gf.LinearRegression(formula="y ~ x:a:b", unseen="nan"),
        "ridge": gf.Ridge(formula="y ~ a * b + x:flag"),
        "lasso": gf.Lasso(0.01, formula="y ~ x + a + flag"),
        "elastic net": gf.ElasticNet("cv", cv=3, formula="y ~ x + b"),
        "gamma": gf.GammaRegressor(formula="y ~ x * flag"),
        "tweedie": gf.TweedieRegressor(formula="y ~ hinge(x, 0) + a"),
        "quantile": gf.QuantileRegressor(formula="y ~ x + b", quantile=0.7),
        "huber": gf.HuberRegressor(formula="y ~ x + a"),
        "ordered response": gf.LogisticRegression(formula="outcome ~ x + flag"),
        "class weights": gf.LogisticRegression(formula="outcome ~ x + b", class_weight="balanced"),
        "softmax": gf.LogisticRegression(formula="grade ~ x + b"),
        "svc": gf.LinearSVC(formula="outcome ~ x + a", class_weight={"case": 2}),
    }
    for model in models.values():
        model.fit(table)
    models["poisson"] = gf.PoissonRegressor(formula="y ~ x + a").fit(table, sample_weight="w", offset="o")
    models["no formula"] = gf.LinearRegression().fit(table[["x", "flag", "y"]], "y")
    models["partial_fit"] = gf.LinearRegression(formula="y ~ x:flag + a", solver="adam").partial_fit(table)
    return models


def compute_results(model):
    """Numeric results by name. A model from partial_fit is also trained on one more batch."""
    summary = model.summary()
    predict = model.decision_function if model.labelled else model.predict
    results = {"prediction": predict(NEW_ROWS), "estimate": summary.estimate, "std_error": summary.std_error}
    if summary.reason is None:
        results["interval"] = model.predict_interval(NEW_ROWS, kind="mean")
    if model.stop_reason_ == "partial_fit":
        results["next_coef"] = model.partial_fit(make_table()).coef_
    return {name: values.tolist() for name, values in results.items()}


def write_archive():
    entries = {}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "model.json"
        for name, model in fit_models().items():
            model.save(path)
            entries[name] = {"file": path.read_text(), "terms": model.terms_}
            entries[name]["results"] = compute_results(model)
    get_archive_path(VERSION).write_bytes(gzip.compress(json.dumps(entries).encode(), mtime=0))


if __name__ == "__main__":
    write_archive()
