"""Whole fits from random formulas: Formulaic's answer, or a clear error."""

import numpy as np
import pandas as pd
from formulaic import model_matrix
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gradfit as gf

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "y": RANDOM.normal(size=400),
        "u": RANDOM.uniform(1, 3, 400),
        "v": RANDOM.normal(size=400),
        "a": RANDOM.choice(list("pqr"), 400),
        "b": RANDOM.choice(list("st"), 400),
        "k": RANDOM.integers(0, 3, 400),
    }
)
FACTORS = ["u", "v", "a", "b", "C(k)", "log(u)", "poly(v, 2)", "bs(u, df=4)", "I(u * v)"]
TERMS = st.lists(st.sampled_from(FACTORS), min_size=1, max_size=3, unique=True).map(":".join)
PIECES = [
    *FACTORS,
    "+",
    "-",
    "*",
    ":",
    "(",
    ")",
    ".",
    "0",
    "1",
    "~",
    "y",
    "log(v)",
    "exp(u^9)",
    "sqrt(a)",
    "`",
]


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(st.lists(TERMS, min_size=1, max_size=4), st.booleans())
def test_predictions_agree_with_formulaic(terms, intercept):
    right = " + ".join(terms) + ("" if intercept else " - 1")
    X = model_matrix(right, FRAME).to_numpy(dtype=float)
    expected = X @ np.linalg.lstsq(X, FRAME.y, rcond=1e-11)[0]
    model = gf.LinearRegression(formula=f"y ~ {right}").fit(FRAME)
    assert_allclose(model.predict(FRAME), expected, atol=1e-6)
    assert len(set(model.terms_)) == len(model.coef_)


def test_each_name_belongs_to_its_coefficient():
    y = 2 * FRAME.u * (FRAME.a == "q") * (FRAME.b == "s") + 3 * FRAME.v * FRAME.u * (FRAME.k == 2)
    model = gf.LinearRegression(formula="a:u:b + C(k):v:u").fit(FRAME, y)
    found = {term: round(value, 9) for term, value in zip(model.terms_, model.coef_, strict=True)}
    assert {term: value for term, value in found.items() if value} == {"a[q]:u:b[s]": 2, "C(k)[2]:v:u": 3}


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5), st.sampled_from([" ", " + ", " * ", ":"]))
def test_any_formula_gives_least_squares_or_a_clear_error(pieces, joint):
    try:
        model = gf.LinearRegression(formula="y ~ " + joint.join(pieces)).fit(FRAME)
    except (ValueError, TypeError) as error:
        assert any(word in str(error) for word in ("formula", "column", "Column", "row")), error
    else:
        predicted = model.predict(FRAME)
        assert abs((FRAME.y - predicted) @ predicted) < 1e-5
