"""Saving, loading and pickling."""

import datetime
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradfit as gf

VERSION_1 = Path(__file__).with_name("version-1.json")
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
Y = np.exp(0.4 * X[:, 0] + 0.5 * RANDOM.normal(size=200))
TABLE = pd.DataFrame(
    {
        "a": np.where(np.arange(200) % 20, X[:, 0], np.nan),
        "größe": X[:, 1],
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RANDOM.integers(0, 900, 200), "D"),
        "kind": RANDOM.choice(["p", "q", "日本"], 200),
        "flag": X[:, 2] > 0,
    }
)
FORMULA = "poly(a, 2) + bs(größe, df=4) + day + kind * hinge(a, 0) + C(flag)"


def reloaded(model, folder):
    model.save(folder / "model.json")
    return gf.load(folder / "model.json")


@pytest.mark.parametrize(
    "name",
    [name for name in gf.__all__ if hasattr(getattr(gf, name), "get_params")],
)
@pytest.mark.parametrize("formula", [None, FORMULA], ids=["array", "table"])
def test_a_loaded_model_gives_the_same_bits(name, formula, tmp_path):
    model = getattr(gf, name)(formula=formula, missing="impute", unseen="average")
    rows, y = X if formula is None else TABLE, Y > 1 if model.labelled else Y
    model.fit(rows, y)
    for copy in reloaded(model, tmp_path), pickle.loads(pickle.dumps(model)):
        assert repr(copy) == repr(model)
        assert_array_equal(copy.predict(rows), model.predict(rows), strict=True)
        assert_array_equal(copy.history_.cost, model.history_.cost)
        assert (copy.terms_, copy.aliased_, copy.imputed_) == (model.terms_, model.aliased_, model.imputed_)
        assert repr(copy.summary()) == repr(model.summary())
        assert repr(copy.evaluate(rows, y)) == repr(model.evaluate(rows, y))
        if model.summary().reason is None:
            assert_array_equal(
                copy.predict_interval(rows, kind="mean"), model.predict_interval(rows, kind="mean")
            )
        copy.save(tmp_path / "again.json")
        assert (tmp_path / "again.json").read_bytes() == (tmp_path / "model.json").read_bytes()


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (gf.LinearRegression(bounds={0: (None, np.inf), 1: (0, 0.01)}, init=(np.ones(3), 0.0)), Y),
        (gf.Lasso("cv", cv=[(np.arange(100), np.arange(100, 200))], penalty_factor=np.arange(3)), Y),
        (
            gf.LinearRegression(solver="gd", random_state=np.random.default_rng(0), fit_intercept=np.False_),
            X[:, :2] ** 2,
        ),
        (gf.LinearRegression(), Y[:, None]),
        (gf.LinearRegression(formula="x2 + x0:x1"), Y),
        (gf.LogisticRegression(class_weight={1: 2}), np.digitize(Y, [0.8, 1.3]).astype(np.int8)),
        (gf.LinearSVC(class_weight="balanced"), np.array(["x", "y", "z"])[np.digitize(Y, [0.8, 1.3])]),
    ],
)
def test_unusual_parameters_and_targets(model, y, tmp_path):
    copy = reloaded(model.fit(X, y), tmp_path)
    assert_array_equal(copy.predict(X), model.predict(X), strict=True)
    assert repr(getattr(copy, "cv_results_", None)) == repr(getattr(model, "cv_results_", None))


def test_partial_fit_continues_after_loading(tmp_path):
    model = gf.LinearRegression(solver="adam").partial_fit(X, Y)
    assert_array_equal(reloaded(model, tmp_path).partial_fit(X, Y).coef_, model.partial_fit(X, Y).coef_)


def test_a_subclass_loads_as_its_estimator(tmp_path):
    class Mine(gf.Ridge):
        pass

    assert type(reloaded(Mine().fit(X, Y), tmp_path)) is gf.Ridge


def test_the_file_is_strict_json_without_rows(tmp_path):
    sizes = []
    for copies in 1, 50:
        gf.LinearRegression(missing="drop").fit(pd.concat([TABLE] * copies), np.tile(Y, copies)).save(
            tmp_path / "m"
        )
        json.loads((tmp_path / "m").read_text("ascii"), parse_constant=pytest.fail)
        sizes.append((tmp_path / "m").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0] < 8000


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    path.write_text("old")

    def full_disk(descriptor):
        raise OSError("no space left")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        gf.Ridge().fit(X, Y).save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]
    with pytest.raises(FileNotFoundError, match="does not exist"):
        gf.Ridge().fit(X, Y).save(tmp_path / "absent" / "model.json")


def test_format_version_1_still_predicts():
    """The file is a fit to simulated rows. Never write it again: add a file for each new version."""
    model = gf.load(VERSION_1)
    rows = {
        "age": [30, None, 70],
        "dose": [1.5, 2.5, 0.5],
        "region": ["north", "south", "abroad"],
        "day": datetime.date(2021, 6, 1),
        "log_years": [0.0, 0.5, -0.5],
    }
    assert_allclose(model.predict(rows), [2.81310943641, 7.97099399874, 3.22557278112], rtol=1e-10)
    # The first row has no unseen level, so its interval is the one that version 1 gave with unseen="nan".
    assert_allclose(model.predict_interval(rows, kind="mean")[0], [2.42901867282, 3.25793489764], rtol=1e-10)
