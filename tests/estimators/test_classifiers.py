"""Labels, class weights and probabilities."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gradfit as gf
from support import assert_close, problem, uneven_weights

every_classifier = pytest.mark.parametrize("make", [gf.LogisticRegression, gf.LinearSVC])


@every_classifier
@pytest.mark.parametrize(
    "labels", [["No", "Yes"], [False, True], [-1, 1], [1, 2], ["ant", "bee", "cow"], [-7, 3, 10**12]], ids=str
)
def test_any_labels_give_the_same_model(make, labels):
    X, y = problem("logistic" if len(labels) == 2 else "softmax")
    plain, model = make().fit(X, y), make().fit(X, [labels[int(each)] for each in y])
    assert model.classes_.tolist() == labels
    assert_array_equal(model.coef_, plain.coef_)
    assert model.predict(X).tolist() == [labels[int(each)] for each in plain.predict(X)]


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_probabilities_agree_with_the_scores_and_the_labels(loss):
    X, y = problem(loss)
    model = gf.LogisticRegression().fit(X, y)
    X[:2] *= 1e4
    probability, score = model.predict_proba(X), model.decision_function(X)
    assert_allclose(probability.sum(axis=1), 1)
    assert_array_equal(model.classes_[probability.argmax(axis=1)], model.predict(X))
    assert_allclose(
        np.log(probability[2:, 1] / probability[2:, 0]),
        score[2:] @ [-1, 1, 0] if score.ndim > 1 else score[2:],
    )


def test_softmax_coefficients_sum_to_zero_over_the_classes():
    X, y = problem("softmax")
    model = gf.LogisticRegression().fit(X + 10, y)
    assert_allclose([*model.coef_.sum(axis=0), model.intercept_.sum()], 0, atol=1e-10)


def test_linear_svc_fits_each_class_against_the_rest():
    X, y = problem("softmax")
    assert_close(
        gf.LinearSVC().fit(X, y).coef_, [gf.LinearSVC().fit(X, y == k).coef_[0] for k in range(3)], 1e-7
    )


@every_classifier
@pytest.mark.parametrize("loss", ["logistic", "softmax"])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 4}], ids=str)
def test_class_weights_multiply_the_row_weights(make, loss, class_weight):
    X, y = problem(loss)
    y, weight = y.astype(int), uneven_weights(len(y))
    totals = np.bincount(y, weight)
    factor = (totals.mean() / totals)[y] if class_weight == "balanced" else np.where(y == 0, 4, 1)
    model = make(class_weight=class_weight).fit(X, y, weight)
    assert_close(model.coef_, make().fit(X, y, weight * factor).coef_, 1e-7)


@every_classifier
@pytest.mark.parametrize(
    ("y", "parameters", "message"),
    [
        (["a"] * 4, {}, "class"),
        ([0.5, 1.25, 2.1, 3.7], {}, "continuous"),
        (["a", None, "b", "a"], {}, "row 1"),
        (["a", "b", "a", "b"], {"class_weight": {"c": 2}}, "'c'"),
        (["a", "b", "a", "b"], {"class_weight": {"a": -2}}, "class_weight"),
        (["a", "b", "a", "b"], {"class_weight": {"a": 0}}, "class"),
    ],
)
def test_bad_labels_are_explained(make, y, parameters, message):
    with pytest.raises(ValueError, match=message):
        make(**parameters).fit(np.arange(4.0)[:, None], y)
