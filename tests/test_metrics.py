"""Metrics and `evaluate`, against scikit-learn."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as theirs

import gradfit as gf

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 3))
AMOUNT = np.exp(0.5 * X[:, 0] + 0.3 * RANDOM.normal(size=200))
weighted = pytest.mark.parametrize(
    "weight", [None, RANDOM.integers(0, 4, 200) / 2], ids=["plain", "weighted"]
)
ERRORS = {"mae": theirs.mean_absolute_error, "rmse": theirs.root_mean_squared_error, "r2": theirs.r2_score}


@weighted
@pytest.mark.parametrize("name", ERRORS)
@pytest.mark.parametrize("y", [AMOUNT, np.column_stack([AMOUNT, X[:, 1] ** 2])], ids=["one", "two"])
def test_errors(name, y, weight):
    model = gf.LinearRegression().fit(X, y)
    expected = ERRORS[name](y, model.predict(X), sample_weight=weight)
    assert getattr(gf.metrics, name)(y, model.predict(X), weight) == pytest.approx(expected, rel=1e-12)
    assert model.evaluate(X, y, weight)[name] == pytest.approx(expected, rel=1e-12)


@weighted
@pytest.mark.parametrize("cuts", [[1], [0.8, 1.3]], ids=["two", "three"])
def test_class_scores(cuts, weight):
    y = np.array(["b", "c", "a"])[np.digitize(AMOUNT, cuts)]
    model = gf.LogisticRegression().fit(X.round(), y)
    guess, chances = model.predict(X.round()), model.predict_proba(X.round())
    ranked = chances[:, 1] if len(cuts) == 1 else chances
    cases = {
        "accuracy": (guess, theirs.accuracy_score(y, guess, sample_weight=weight)),
        "zero_one_loss": (guess, theirs.zero_one_loss(y, guess, sample_weight=weight)),
        "confusion_matrix": (guess, theirs.confusion_matrix(y, guess, sample_weight=weight)),
        "log_loss": (chances, theirs.log_loss(y, chances, sample_weight=weight)),
        "roc_auc": (ranked, theirs.roc_auc_score(y, ranked, sample_weight=weight, multi_class="ovr")),
    }
    scores = model.evaluate(X.round(), y, weight)
    for name, (prediction, expected) in cases.items():
        assert_allclose(scores[name], expected, rtol=1e-12)
        for kind in np.asarray, list, pd.Series, pl.Series:
            assert_allclose(getattr(gf.metrics, name)(kind(y), prediction, weight), expected, rtol=1e-12)
    assert "true \\ predicted" in repr(scores)


@weighted
@pytest.mark.parametrize("power", [1, 1.5, 2])
def test_a_log_link_scores_the_deviance_explained(power, weight):
    model = gf.TweedieRegressor(power=power).fit(X, AMOUNT)
    expected = theirs.d2_tweedie_score(AMOUNT, model.predict(X), power=power, sample_weight=weight)
    assert model.score(X, AMOUNT, weight) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units(unit):
    assert gf.metrics.rmse([0, 0], [3 * unit, -3 * unit]) / unit == pytest.approx(3)
    assert gf.metrics.r2(unit * AMOUNT, unit * X[:, 0]) == pytest.approx(theirs.r2_score(AMOUNT, X[:, 0]))


def test_a_constant_truth():
    assert gf.metrics.r2([0.1] * 3, [0.1] * 3) == 1
    assert gf.metrics.r2([0.1] * 3, [0.1, 0.1, 0.2]) == 0


def test_a_column_of_predictions_is_not_broadcast():
    assert gf.metrics.mae([1, 2, 3], [[1], [2], [3]]) == 0


def test_labels_give_the_order():
    assert gf.metrics.confusion_matrix([1, 1, 2], [1, 2, 2], labels=[2, 1]).tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("mae", ([1, 2], [1]), "2 rows"),
        ("mae", ([], []), "above 0"),
        ("rmse", ([1, 2], [1, np.nan]), "y_pred holds NaN.*row 1"),
        ("r2", ([1, 2], [1, 2], [0, 0]), "all zero"),
        ("r2", (pd.Series([1, 2]), pd.Series([1, 2], [1, 0])), "different orders"),
        ("accuracy", (["a", "b"], [0, 1]), "mix text and numbers"),
        ("accuracy", (["a", "b"], ["a", None]), "missing at row 1"),
        ("accuracy", ([0, 1], [0.2, 0.9]), "not labels"),
        ("log_loss", ([0, 1], [0.5, 2]), "between 0 and 1"),
        ("roc_auc", ([1, 1], [0.5, 0.7]), "1 class"),
    ],
)
def test_bad_input(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(gf.metrics, name)(*arguments)
