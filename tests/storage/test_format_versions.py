"""Files of every format version open whole, and give the results of the release that wrote them."""

import gzip
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from saved_models import NEW_ROWS, compute_results, fit_models, get_archive_path, make_table

import gradfit as gf
from gradfit.storage import VERSION

ARCHIVES = {
    version: json.loads(gzip.decompress(get_archive_path(version).read_bytes()))
    for version in range(1, VERSION + 1)
}


def load_archived(version, name, directory):
    (directory / "model.json").write_text(ARCHIVES[version][name]["file"])
    return gf.load(directory / "model.json")


@pytest.mark.parametrize(
    ("version", "name"), [(key, name) for key, each in ARCHIVES.items() for name in each]
)
def test_an_archived_file_keeps_its_results(version, name, tmp_path):
    entry, model = ARCHIVES[version][name], load_archived(version, name, tmp_path)
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["format_version"] == VERSION
    for each in model, gf.load(tmp_path / "again.json"):
        assert each.terms_ == entry["terms"]
        assert each.evaluate(make_table()).rows["used"] > 80
        results = compute_results(each)
        assert results.keys() == entry["results"].keys()
        if (version, name) == (1, "empty cell"):
            # Version 1 miscentred intervals under unseen="average", and only their midpoints were right.
            results["interval"] = np.mean(results["interval"], axis=1)
            entry["results"]["interval"] = entry["results"]["prediction"]
        for key, expected in entry["results"].items():
            assert_allclose(results[key], expected, rtol=1e-8, atol=1e-12, err_msg=key)


def test_the_latest_archive_has_every_estimator_and_key(tmp_path):
    def list_keys(value):
        if isinstance(value, list):
            return set().union(*map(list_keys, value))
        return set(value).union(*map(list_keys, value.values())) if isinstance(value, dict) else set()

    documents = []
    for model in fit_models().values():
        model.save(tmp_path / "model.json")
        documents.append(json.loads((tmp_path / "model.json").read_text()))
    archived = [json.loads(entry["file"]) for entry in ARCHIVES[VERSION].values()]
    assert list_keys(archived) == list_keys(documents)
    estimators = {name for name in gf.__all__ if hasattr(getattr(gf, name), "get_params")}
    assert {each["estimator"] for each in archived} == estimators


def test_version_1_keeps_its_coding_of_booleans(tmp_path):
    old, new = (load_archived(version, "boolean slope", tmp_path) for version in (1, 2))
    assert (old.terms_, new.terms_) == (["x:flag"], ["x:flag[False]", "x:flag[True]"])
    assert old.predict(NEW_ROWS)[1] == old.intercept_


def test_version_1_with_class_weights_gets_sandwich_errors_from_the_rows(tmp_path):
    old, new = (load_archived(version, "class weights", tmp_path) for version in (1, 2))
    assert "classical and too small" in str(old.summary())
    assert_allclose(old.summary(make_table()).std_error, new.summary().std_error, rtol=1e-6)
