"""Split, fit and score, with scikit-learn's metrics as the second opinion."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import gradfit as gf
from support import estimator, problem, uneven_weights

weighted = pytest.mark.parametrize("weight", [None, uneven_weights(300)], ids=["plain", "weighted"])


def test_a_shuffled_quarter_is_held_out():
    rows = np.arange(100)
    X_train, X_test, train, test = gf.train_test_split(2 * rows[:, None], rows)
    assert (len(test), sorted([*train, *test])) == (25, list(rows))
    assert_array_equal(np.vstack([X_train, X_test]).ravel(), 2 * np.append(train, test))
    assert test.min() < 25 < 75 < test.max()
    assert_array_equal(gf.train_test_split(rows)[1], test)
    assert set(gf.train_test_split(rows, random_state=1)[1]) != set(test)


def test_a_stratified_split_keeps_the_shares():
    labels = np.repeat([0, 1, 2], [80, 16, 4])
    assert list(np.bincount(gf.train_test_split(labels, stratify=labels)[1])) == [20, 4, 1]


def assert_scores(scores, expected, y, weight):
    assert set(scores) == set(expected)
    for name, (peer, guess) in expected.items():
        assert_allclose(scores[name], peer(y, guess, sample_weight=weight), rtol=1e-10)
        assert_allclose(getattr(gf.metrics, name)(y, guess, weight), scores[name], rtol=1e-10)


@weighted
@pytest.mark.parametrize("loss", ["squared", "poisson", "quantile"])
def test_scores_of_amounts(loss, weight):
    model, (X, y) = estimator(loss).fit(*problem(loss)), problem(loss, seed=1)
    peers = {
        "mae": metrics.mean_absolute_error,
        "rmse": metrics.root_mean_squared_error,
        "r2": metrics.r2_score,
    }
    expected = {name: (peer, model.predict(X)) for name, peer in peers.items()}
    assert_scores(model.evaluate(X, y, weight), expected, y, weight)


@weighted
@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_scores_of_labels(loss, weight):
    model, (X, y) = estimator(loss).fit(*problem(loss)), problem(loss, seed=1)
    X = X.round()  # so that scores tie
    label, probability = model.predict(X), model.predict_proba(X)
    expected = {
        "accuracy": (metrics.accuracy_score, label),
        "zero_one_loss": (metrics.zero_one_loss, label),
        "confusion_matrix": (metrics.confusion_matrix, label),
        "log_loss": (metrics.log_loss, probability),
        "roc_auc": (
            lambda *both, **weights: metrics.roc_auc_score(*both, **weights, multi_class="ovr"),
            probability if loss == "softmax" else probability[:, 1],
        ),
    }
    assert_scores(model.evaluate(X, y, weight), expected, y, weight)
