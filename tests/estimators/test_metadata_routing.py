"""Weights and offsets passed through scikit-learn's meta-estimators, against direct calls."""

import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import gradfit as gf
from support import run_python

random = np.random.default_rng(0)
X, WEIGHT, OFFSET = random.normal(size=(120, 2)), random.uniform(0, 4, 120), random.normal(size=120)
Y = random.poisson(np.exp(0.5 * X[:, 0] + OFFSET))
TRAIN, TEST = np.split(np.arange(120), [80])
METADATA = {"sample_weight": WEIGHT, "offset": OFFSET}


@pytest.fixture(autouse=True)
def enable_routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def wrap(model):
    return make_pipeline(FunctionTransformer(), model)


def make_requesting_model():
    requests = dict.fromkeys(METADATA, True)
    return gf.PoissonRegressor().set_fit_request(**requests).set_score_request(**requests)


def compute_test_score(alpha):
    model = gf.PoissonRegressor(alpha=alpha).fit(X[TRAIN], Y[TRAIN], WEIGHT[TRAIN], OFFSET[TRAIN])
    return model.score(X[TEST], Y[TEST], WEIGHT[TEST], OFFSET[TEST])


def test_weights_are_requested_by_default():
    assert_allclose(
        wrap(gf.Ridge()).fit(X, Y, sample_weight=WEIGHT)[-1].coef_, gf.Ridge().fit(X, Y, WEIGHT).coef_
    )


def test_weights_can_be_declined_or_renamed():
    declining = wrap(gf.Ridge().set_fit_request(sample_weight=False).set_score_request(sample_weight=True))
    result = cross_validate(declining, X, Y, cv=[(TRAIN, TEST)], params={"sample_weight": WEIGHT})
    assert_allclose(
        result["test_score"], gf.Ridge().fit(X[TRAIN], Y[TRAIN]).score(X[TEST], Y[TEST], WEIGHT[TEST])
    )
    renaming = wrap(gf.Ridge().set_fit_request(sample_weight="exposure")).fit(X, Y, exposure=WEIGHT)
    assert_allclose(renaming[-1].coef_, gf.Ridge().fit(X, Y, WEIGHT).coef_)


def test_an_offset_that_was_not_requested_is_an_error():
    with pytest.raises(UnsetMetadataPassedError, match=r"PoissonRegressor\.set_fit_request"):
        wrap(gf.PoissonRegressor()).fit(X, Y, offset=OFFSET)


def test_cross_validate():
    result = cross_validate(wrap(make_requesting_model()), X, Y, cv=[(TRAIN, TEST)], params=METADATA)
    assert_allclose(result["test_score"], compute_test_score(0))


def test_grid_search():
    search = GridSearchCV(make_requesting_model(), {"alpha": [0, 5]}, cv=[(TRAIN, TEST)]).fit(
        X, Y, **METADATA
    )
    assert_allclose(search.cv_results_["mean_test_score"], [compute_test_score(0), compute_test_score(5)])
    assert_allclose(
        search.best_estimator_.coef_, gf.PoissonRegressor(**search.best_params_).fit(X, Y, **METADATA).coef_
    )


@pytest.mark.parametrize("method", ["predict", "predict_proba", "predict_log_proba", "decision_function"])
def test_offsets_reach_predictions(method):
    model = getattr(gf.LogisticRegression().set_fit_request(offset=True), f"set_{method}_request")(
        offset=True
    )
    actual = getattr(wrap(model).fit(X, Y > 0, offset=OFFSET), method)(X, offset=OFFSET)
    assert_allclose(actual, getattr(gf.LogisticRegression().fit(X, Y > 0, offset=OFFSET), method)(X, OFFSET))


def test_partial_fit():
    model = gf.Ridge(solver="sgd").set_partial_fit_request(sample_weight=True, offset=True)
    actual = MultiOutputRegressor(model).partial_fit(X, np.c_[Y, Y], **METADATA).estimators_[1]
    assert_allclose(actual.coef_, gf.Ridge(solver="sgd").partial_fit(X, Y, **METADATA).coef_)


def test_requests_survive_clone_and_pickle_and_are_not_shared():
    model = make_requesting_model()
    for copy in sklearn.clone(model), pickle.loads(pickle.dumps(model)):
        assert copy.get_metadata_routing().fit.requests == {"sample_weight": True, "offset": True}
        copy.set_fit_request(offset=False)
    assert model.get_metadata_routing().fit.requests["offset"] is True


def test_invalid_requests():
    with pytest.raises(TypeError, match=r"\['classes'\].*takes \['sample_weight', 'offset'\]"):
        gf.Ridge().set_partial_fit_request(classes=True)
    with sklearn.config_context(enable_metadata_routing=False), pytest.raises(RuntimeError, match="Enable"):
        gf.Ridge().set_fit_request(sample_weight=True)


def test_a_regressor_refuses_weights_in_the_position_of_classes():
    model = gf.Ridge(solver="sgd")
    with pytest.raises(TypeError, match=r"classes.*sample_weight="):
        model.partial_fit(X, Y, WEIGHT)
    assert not hasattr(model, "coef_")


def test_a_fit_does_not_import_scikit_learn():
    program = """
        import sys
        import gradfit as gf
        gf.Ridge().fit([[0.0], [1.0]], [1.0, 2.0])
        print("sklearn" in sys.modules)
    """
    assert run_python(program) == "False"
