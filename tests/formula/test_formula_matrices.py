"""The numbers that terms produce, against Formulaic and the formulas in the docs."""

import itertools
import json
import math

import formulaic
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from gradfit.formula import check_state, contrast_coding, evaluate, expand, fit_state, has_state, parse

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {name: rng.choice(list(levels), 300) for name, levels in {"a": "pqr", "b": "st", "c": "uvw"}.items()}
    | {name: rng.uniform(1, 3, 300) for name in "xz"}
)
X, Z = TABLE["x"].to_numpy(), TABLE["z"].to_numpy()


def column(name):
    return TABLE[name].to_numpy()


def factor(text):
    return parse(text, list(TABLE)).terms[0][0]


def is_categorical(expression):
    return expression[0] == "C" or expression[1] in ("a", "b", "c")


def basis(text, training, values=None):
    expression = factor(text)
    state = json.loads(json.dumps(fit_state(expression, training)))
    check_state(expression, state)
    return expand(expression, state, training if values is None else values)


def factor_columns(expression, drops_first):
    values = evaluate(expression, column)
    if is_categorical(expression):
        return [values == level for level in np.unique(values)[int(drops_first) :]]
    return expand(expression, fit_state(expression, values), values).T if has_state(expression) else [values]


def design_matrix(text):
    formula = parse(text, list(TABLE))
    columns = [np.ones(len(TABLE))] * formula.intercept
    coding = contrast_coding(formula.terms, is_categorical, formula.intercept)
    for term, drops in zip(formula.terms, coding, strict=True):
        columns += map(math.prod, itertools.product(*map(factor_columns, term, drops, strict=True)))
    return np.column_stack(columns).astype(float)


@pytest.mark.parametrize(
    "text",
    ["x * z", "x * C(a)", "0 + a + b", "log(x + 1):I(z**2 / x)", "exp(-x)", "poly(x, 3) + bs(log(z), df=6)"],
)
def test_matrix_matches_formulaic(text):
    assert_allclose(design_matrix(text), formulaic.model_matrix(text, TABLE), atol=1e-12)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    st.lists(
        st.lists(st.sampled_from("abcxz"), min_size=1, max_size=3, unique=True).map(":".join),
        min_size=1,
        max_size=5,
    ),
    st.sampled_from("01"),
)
def test_span_matches_formulaic(terms, intercept):
    text = " + ".join([intercept, *terms])
    ours, theirs = design_matrix(text), formulaic.model_matrix(text, TABLE).to_numpy(float)
    rank = np.linalg.matrix_rank
    assert rank(ours) == rank(theirs) == rank(np.hstack([ours, theirs]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a * b", [(True,), (True,), (True, True)]),
        ("0 + x + a + b", [(False,), (False,), (True,)]),
        ("a + a:b", [(True,), (False, True)]),
        ("x + x:a", [(False,), (False, True)]),
        ("a:b + a:c", [(False, False), (False, True)]),
        ("x:a + a:b", [(False, False), (False, False)]),
    ],
)
def test_contrast_coding(text, expected):
    formula = parse(text, list(TABLE))
    assert contrast_coding(formula.terms, is_categorical, formula.intercept) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I(-x^2)", -(X**2)),
        ("I(2^x^z)", 2 ** (X**Z)),
        ("I(x^-1 * z)", Z / X),
        ("I(x - z - 1 / x / z)", X - Z - 1 / X / Z),
        ("hinge(-x, -2)", np.maximum(2 - X, 0)),
        ("poly(sqrt(x), 2)", np.sqrt(X)),
    ],
)
def test_arithmetic(text, expected):
    assert_allclose(evaluate(factor(text), column), expected)


def test_integers_become_floats_except_in_a_bare_column():
    values = np.array([100, -100], dtype=np.int8)
    assert evaluate(factor("x"), lambda _: values) is values
    assert_array_equal(evaluate(factor("I(x * x)"), lambda _: values), [1e4, 1e4], strict=True)


def test_undefined_values_pass_without_warnings():
    values = np.array([-1, 0, np.nan])
    assert_array_equal(evaluate(factor("log(x)"), lambda _: values), [np.nan, -np.inf, np.nan])
    for text in "I(x^0)", "hinge(x, 0)":
        assert_array_equal(np.isnan(evaluate(factor(text), lambda _: values)), [False, False, True])


@pytest.mark.parametrize(
    ("text", "option"),
    [
        ("poly(x, 4)", ""),
        *(
            (f"bs(x, df={df}, degree={degree})", ", extrapolation='extend'")
            for df, degree in [(3, 3), (7, 2), (4, 1)]
        ),
    ],
)
def test_new_values_use_the_training_basis(text, option):
    new = np.array([-2, X.min(), 2, X.max(), 7])
    specification = formulaic.model_matrix(f"0 + {text[:-1]}{option})", TABLE).model_spec
    expected = specification.get_model_matrix(pd.DataFrame({"x": new}))
    assert_allclose(basis(text, X, new), expected, atol=1e-10)


@pytest.mark.parametrize(("origin", "step"), [(1990, 1), (1.7e9, 1), (1.7e9, 86400), (0, 1e300), (0, 1e-300)])
def test_poly_does_not_depend_on_origin_or_units(origin, step):
    counts = np.arange(30.0)
    columns = basis("poly(x, 10)", origin + step * counts)
    assert_allclose(columns, basis("poly(x, 10)", counts), atol=1e-12)
    assert_allclose(columns.T @ columns, np.eye(10), atol=1e-12)


@pytest.mark.parametrize("training", [X, np.clip(X, 1.8, 2.2)], ids=["distinct", "tied"])
def test_spline_follows_the_documented_recurrence(training):
    t = np.pad(fit_state(factor("bs(x, 8)"), training)["knots"], 3, mode="edge")
    pieces = np.flatnonzero(np.diff(t))

    def spline(i, k, x):
        if k == 0:
            return i == max((piece for piece in pieces if t[piece] <= x), default=pieces[0])
        rising = (x - t[i]) / (t[i + k] - t[i] or np.inf)
        falling = (t[i + k + 1] - x) / (t[i + k + 1] - t[i + 1] or np.inf)
        return rising * spline(i, k - 1, x) + falling * spline(i + 1, k - 1, x)

    values = np.array([0, *t, 2.05, 4])
    expected = [[spline(i, 3, x) for i in range(1, 9)] for x in values]
    assert_allclose(basis("bs(x, 8)", training, values), expected, atol=1e-12)


@pytest.mark.parametrize("text", ["poly(x, 3)", "bs(x, df=5)"])
class TestEveryBasis:
    def test_a_row_does_not_depend_on_its_batch(self, text):
        values = np.linspace(0, 4, 20_000)
        batch = basis(text, X, values)
        assert batch.flags.f_contiguous
        for row in 0, 9_000, 19_999:
            assert_array_equal(basis(text, X, values[[row]]), batch[[row]])

    def test_missing_values_stay_missing(self, text):
        assert np.isnan(basis(text, X, np.array([np.nan]))).all()

    def test_undefined_rows_are_absent(self, text):
        state = fit_state(factor(text), np.r_[X, np.nan])
        assert state == fit_state(factor(text), X)

    @pytest.mark.parametrize("values", [[], [1, 2, 3] * 5])
    def test_too_few_distinct_values(self, text, values):
        with pytest.raises(ValueError, match=f"distinct values of x, but .* have {len(set(values))}"):
            fit_state(factor(text), np.array(values))

    def test_edited_state_is_refused(self, text):
        state = fit_state(factor(text), X)
        name, numbers = list(state.items())[-1]
        entries = [
            None,
            numbers[1:],
            [0] * len(numbers),
            *([bad, *numbers[1:]] for bad in ("1", np.nan, True)),
        ]
        for edited in [None, {}, state | {"extra": []}, *(state | {name: entry} for entry in entries)]:
            with pytest.raises(ValueError, match="the state of"):
                check_state(factor(text), edited)
