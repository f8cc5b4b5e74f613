"""The estimators among scikit-learn's tools, and without them."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import gradfit as gf
from support import ESTIMATORS, assert_close, estimator, linear_predictor, problem, run_python

CLASSES = [*dict.fromkeys(ESTIMATORS.values()), gf.Ridge, gf.Lasso, gf.ElasticNet]


# The checks fit separable data, and note that the classes do not derive from scikit-learn's.
@pytest.mark.filterwarnings("ignore::gradfit.SeparationWarning", "ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("make", CLASSES)
def test_passes_every_check(make):
    results = check_estimator(make(), on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"} == {}


@pytest.mark.parametrize("loss", ESTIMATORS)
def test_works_in_a_pipeline_and_a_grid_search(loss):
    X, y = problem(loss)
    name, values = ("C", [1e-6, 1.0]) if loss == "squared_hinge" else ("alpha", [1e6, 1e-3])
    pipeline = make_pipeline(StandardScaler(), estimator(loss))
    key = f"{pipeline.steps[-1][0]}__{name}"
    search = GridSearchCV(pipeline, {key: values}, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {key: values[1]}
    scaled = StandardScaler().fit_transform(X)
    alone = estimator(loss).set_params(**{name: values[1]}).fit(scaled, y)
    assert_close(linear_predictor(search.best_estimator_[-1], scaled), linear_predictor(alone, scaled), 1e-12)


@pytest.mark.parametrize("loss", ESTIMATORS)
def test_cross_val_score_uses_the_estimators_score(loss):
    X, y = problem(loss)
    train, test = np.split(np.arange(300), [200])
    expected = estimator(loss).fit(X[train], y[train]).score(X[test], y[test])
    assert cross_val_score(estimator(loss), X, y, cv=[(train, test)]) == pytest.approx([expected])


@pytest.mark.parametrize("loss", ESTIMATORS)
def test_survives_pickling(loss):
    X, y = problem(loss)
    model = estimator(loss).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_runs_with_scikit_learn_absent():
    program = """
        import sys
        sys.modules["sklearn"] = None
        import numpy as np
        import gradfit as gf
        X = np.random.default_rng(0).normal(size=(60, 2))
        y = 1 + np.arange(60) % 2
        for name in gf.__all__:
            if name[0].isupper() and hasattr(make := getattr(gf, name), "fit"):
                try:
                    make().predict(X)
                except ValueError as error:
                    assert "not fitted" in str(error)
                model = make().fit(X, y)
                assert np.isfinite(model.score(X, y)) and model.evaluate(X, y)
                print(name)
    """
    assert set(run_python(program).split()) == {make.__name__ for make in CLASSES}
