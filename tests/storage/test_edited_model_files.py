"""A file that was cut, edited or written by a newer version gives a working model or a clear error."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gradfit as gf
from gradfit.storage import VERSION, checksum

TEXT = Path(__file__).with_name("version-1.json").read_text()
ROW = {
    "age": 30,
    "dose": 1.5,
    "region": "north",
    "day": np.datetime64("2021-06-01"),
    "log_years": 0,
    "visits": 2,
}
X = np.random.default_rng(0).normal(size=(60, 2))
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    10**30,
    0.5,
    1e308,
    "",
    "age",
    [],
    [[]],
    [0],
    {},
    {"float": "nan"},
    {"array": []},
]
REMOVE = object()
EDITS_OF_EACH_VALUE = 8


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("edited") / "model.json"


@pytest.fixture(scope="module")
def originals(path):
    """Documents, each with rows that suit it."""
    found = [(json.loads(TEXT), (ROW,))]
    for model, y in [
        (gf.LogisticRegression(class_weight="balanced", missing="impute"), np.arange(60) % 2),
        (gf.LogisticRegression(), np.arange(60) % 3),
        (gf.HuberRegressor(), np.arange(60) % 7),
        (gf.Ridge("cv"), np.arange(60) % 7),
    ]:
        model.fit(X, y).save(path)
        found.append((json.loads(path.read_text()), (X, y)))
    table = {"a": list("ppqqrr") * 2, "flag": [False, True, False, True, False, False] * 2, "y": X[:12, 0]}
    gf.LinearRegression(formula="y ~ a * flag", unseen="average").fit(table).save(path)
    found.append((json.loads(path.read_text()), (table,)))
    return found


def load(path, text):
    path.write_text(text)
    return gf.load(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        (TEXT[: len(TEXT) // 2], "cut off"),
        ("[" * 100_000, "not valid JSON"),
        ("[1]", "not a gradfit model file"),
        (TEXT.replace('"format_version": 1', f'"format_version": {VERSION + 1}'), "newer.*Upgrade gradfit"),
        (TEXT.replace('"north"', '"west"'), "edited or damaged"),
        (TEXT.replace('"alpha": 0.0', '"alpha": NaN'), "not valid JSON"),
    ],
    ids=range(7),
)
def test_errors_name_the_file_and_the_fault(path, text, message):
    with pytest.raises(ValueError, match=rf"model\.json.*{message}"):
        load(path, text)


def test_layout_is_no_edit(path):
    text = "\ufeff" + json.dumps(json.loads(TEXT), indent=4, sort_keys=True).replace("\n", "\r\n")
    assert load(path, text).predict(ROW) == load(path, TEXT).predict(ROW)


def test_an_expression_is_never_run(path):
    document = json.loads(TEXT)
    document["input"]["terms"][0][0]["expression"] = ["eval", ["column", "age"]]
    with pytest.raises(ValueError, match="not a valid expression"):
        load(path, json.dumps(document | {"checksum": checksum(document)}))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.integers(0, len(TEXT) - 1), st.sampled_from('0123456789-e.,"[]{} x'))
def test_one_changed_character_is_noticed_or_harmless(path, at, character):
    try:
        model = load(path, TEXT[:at] + character + TEXT[at + 1 :])
    except ValueError as error:
        assert "model.json" in str(error)
    else:
        assert model.predict(ROW) == load(path, TEXT).predict(ROW)


def places(value, trail=()):
    """The way to every value, but only to the first items of a list."""
    keys = value if isinstance(value, dict) else range(min(len(value), 2)) if isinstance(value, list) else ()
    for key in keys:
        yield (*trail, key)
        yield from places(value[key], (*trail, key))


def edited(document, place, value):
    parent = document = copy.deepcopy(document)
    for key in place[:-1]:
        parent = parent[key]
    if value is REMOVE:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    return json.dumps(document | {"checksum": checksum(document)})


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("which", range(6))
def test_an_edit_with_a_fresh_checksum_never_crashes(path, originals, which):
    document, rows = originals[which]
    random, values = np.random.default_rng(which), [*ODD_VALUES, REMOVE]
    for place in places(document):
        for at in random.permutation(len(values))[:EDITS_OF_EACH_VALUE]:
            try:
                model = load(path, edited(document, place, values[at]))
            except ValueError as error:
                assert "model.json" in str(error)
                continue
            for use in (
                lambda model: model.predict(rows[0]),
                lambda model: model.predict_interval(rows[0], kind="mean"),
                lambda model: (
                    model.summary(),
                    model.equation(),
                    model.aliased_,
                    model.rows_,
                    model.history_,
                ),
                lambda model: model.evaluate(*rows),
                lambda model: model.summary(*rows),
            ):
                try:
                    repr(use(model))
                except (ValueError, TypeError) as error:
                    # gradfit's own errors are sentences, which Python's and NumPy's are not.
                    assert str(error).endswith((".", "?")) or "column" in str(error), (place, values[at])
                except Exception as error:
                    pytest.fail(f"{place} = {values[at]!r}: {error!r}")
