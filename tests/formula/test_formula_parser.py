"""What formulas mean, and what is refused."""

import json
import re
import time

import formulaic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradfit.formula import columns_of, expression_from_json, label, nearest, parse, unknown_column

COLUMNS = ["y", "a", "b", "c", "x"]
WIDE = [f"measurement_{index}" for index in range(50_000)]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def term_names(formula):
    return [":".join(map(label, term)) for term in formula.terms]


def factor(text):
    return parse(text, COLUMNS).terms[0][0]


@pytest.mark.parametrize(
    ("text", "names", "intercept"),
    [
        ("y ~ a*b*c", "a b c a:b a:c b:c a:b:c", True),
        ("y ~ b:a + a:b + x + x:x", "x b:a", True),
        ("log(y / x) ~ . - b", "a c", True),
        ("y ~ .:. - b:c - a:x - b:x", "a b c x a:b a:c c:x", True),
        ("y ~ -1 + a", "a", False),
        ("y ~ a + -1", "a", False),
        ("y ~ 0 + a + 1", "a", True),
        ("y ~ a - 0", "a", True),
        ("y ~ 1", "", True),
        (" y\n~\ta ", "a", True),
    ],
)
def test_terms(text, names, intercept):
    formula = parse(text, COLUMNS)
    assert (term_names(formula), formula.intercept) == (names.split(), intercept)


@pytest.mark.parametrize("text", ["~ .", "."])
def test_without_a_response_the_dot_leaves_out_excluded_columns(text):
    formula = parse(text, COLUMNS, exclude={"y", "c"})
    assert (formula.response, term_names(formula)) == (None, ["a", "b", "x"])


@seeded
@given(
    st.recursive(
        st.sampled_from(["a", "b", "c", "x", "log(x)", "C(a)"]),
        lambda inner: st.builds(
            str.format,
            st.sampled_from(["{} + {}", "({} - {})", "{}:{}", "{} * {}", "({} + {})"]),
            inner,
            inner,
        ),
        max_leaves=8,
    ),
    st.sampled_from(["", " - 1", " + 0", " + 1"]),
)
def test_terms_match_formulaic(right, ending):
    formula = parse(f"y ~ {right}{ending}", COLUMNS)
    expected = [str(term) for term in formulaic.Formula(f"y ~ {right}{ending}").rhs]
    assert ["1"] * formula.intercept + term_names(formula) == expected


@pytest.mark.parametrize(
    "written",
    [
        "yield",
        "yrs.service",
        ".x",
        "log",
        "größe",
        "身高",
        "ऊँचाई",
        "`Slowness in traffic (%)`",
        "`a ~ b`",
        "`1`",
    ],
)
def test_unusual_names_work_everywhere(written):
    name = written.strip("`")
    formula = parse(f"log({written}) ~ {written}:x + C({written}) + poly({written}, 2)", [name, "x"])
    assert label(formula.response) == f"log({name})"
    assert term_names(formula) == [f"C({name})", f"poly({name}, 2)", f"{name}:x"]
    assert parse(written, [name]).terms == ((("column", name),),)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I(a/b)", "I(a / b)"),
        ("I((a)**2.0)", "I(a^2)"),
        ("I(a-(b-c))", "I(a - (b - c))"),
        ("I((-2)^a)", "I((-2)^a)"),
        ("hinge(x,-1e1)", "hinge(x, -10)"),
        ("poly(x, degree=3)", "poly(x, 3)"),
        ("poly(x)", "poly(x, 1)"),
        ("bs(x)", "bs(x, df=3)"),
        ("bs(x, degree=2, df=5)", "bs(x, df=5, degree=2)"),
    ],
)
def test_labels(text, expected):
    assert label(factor(text)) == expected


def test_columns_are_listed_once_in_order():
    assert columns_of(factor("poly(log(b) / (a + b), 2)")) == ["b", "a"]


@seeded
@given(
    st.recursive(
        st.sampled_from(["a", "b", "2", "0.1", "1e-9"]),
        lambda inner: (
            st.builds(str.format, st.sampled_from(["({})", "-{}", "log({})", "hinge({}, -1)"]), inner)
            | st.builds("{}{}{}".format, inner, st.sampled_from("+-*/^"), inner)
        ),
        max_leaves=8,
    )
)
def test_expressions_survive_labels_and_json(arithmetic):
    expression = factor(f"I({arithmetic} + x)")
    assert factor(label(expression)) == expression
    assert expression_from_json(json.loads(json.dumps(expression))) == expression


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        ("", 1, "the end of the formula"),
        ("y ~ x^2", 6, "poly(x, 2)"),
        ("y ~ x**2", 6, "poly(x, 2)"),
        ("y ~ a/b", 6, "I(a / b)"),
        ("y ~ (a | b)", 8, "random effects"),
        ("y ~ a b", 7, "backticks"),
        ("y ~ a ~ b", 7, "found '~'"),
        ("y ~ `a", 5, "never closed"),
        ("y ~ (a + b", 11, "expected ')'"),
        ("y ~ 2*a", 5, "a number is not a term"),
        ("y + a ~ b", 3, "one response"),
        ("y ~ y + a", 1, "also a predictor"),
        ("poly(y, 2) ~ a", 1, "cannot be the response"),
        ("y ~ np.log(a)", 5, "did you mean log?"),
        ("y ~ factor(a)", 5, "did you mean C?"),
        ("y ~ __import__('os')", 5, "unknown function"),
        ("y ~ log(a, 2)", 12, "write log(x)"),
        ("y ~ log(poly(a, 2))", 5, "inside another function"),
        ("y ~ C(a + b)", 5, "one column"),
        ("y ~ I(2)", 5, "uses no column"),
        ("y ~ I(a * 1e999)", 11, "too large"),
        ("y ~ hinge(a)", 5, "needs a knot"),
        ("y ~ hinge(a, b)", 5, "plain number"),
        ("y ~ poly(a, 2.5)", 5, "whole number"),
        ("y ~ poly(a, 26)", 5, "from 1 to 25"),
        ("y ~ poly(a, 2, raw=TRUE)", 16, "unexpected argument"),
        ("y ~ bs(a, df=2)", 5, "from 3 to 500"),
        ("y ~ bs(a, df=4, df=5)", 17, "unexpected argument"),
    ],
)
def test_refusals_give_position_and_cause(text, position, cause):
    with pytest.raises(ValueError, match=f"position {position}: .*{re.escape(cause)}"):
        parse(text, COLUMNS)


@settings(seeded, max_examples=500)
@given(
    st.text(max_size=20)
    | st.lists(st.sampled_from([*"yab012~+-*/:^().,=` ", "C(", "I(", "bs(", "poly(", "df="])).map("".join)
)
def test_junk_parses_or_raises_value_error(text):
    try:
        formula = parse(text, COLUMNS)
    except ValueError as error:
        assert str(error).startswith(("bad formula at position", "there is no column"))
    else:
        assert all(expression_from_json(part) == part for term in formula.terms for part in term)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" " * 2_000_001, "characters"),
        ("(" * 100_000, "nested"),
        ("log(" * 100_000, "nested"),
        ("(" * 100 + "log(" * 200, "nested"),
        ("I(" + "-" * 100_000, "nested"),
        ("I(" + "a+" * 100_000, "nested"),
        ("I(" + "a^" * 100_000, "nested"),
        (":".join(WIDE[:21]), "20 factors"),
        ("*".join(WIDE[:20]), "terms"),
        (".:.", "terms"),
        ("bs(a, 500):bs(b, 500)", "terms"),
        ("+." * 10_000, "steps"),
    ],
    ids=lambda value: value[:12],
)
def test_oversized_formulas_are_refused_quickly(text, cause):
    start = time.process_time()
    with pytest.raises(ValueError, match=cause):
        parse(text, COLUMNS + WIDE[:1000])
    assert time.process_time() - start < 5


@pytest.mark.parametrize("right", [".", " + ".join(WIDE)], ids=["dot", "sum"])
def test_wide_formulas_parse_quickly(right):
    start = time.process_time()
    assert term_names(parse(f"y ~ {right}", ["y", *WIDE])) == WIDE
    assert time.process_time() - start < 5


@pytest.mark.parametrize(
    "obj",
    [
        None,
        "ab",
        [],
        [[], []],
        {"column": "x"},
        ["column", 1],
        ["column", "x", "y"],
        ["eval", ["column", "x"]],
        ["log"],
        ["neg", ["column", "x"]],
        ["bs", ["column", "x"], ["number", 5]],
        ["poly", ["column", "x"], 3],
        *(["hinge", ["column", "x"], ["number", value]] for value in (True, "1", float("nan"), 10**400)),
        json.loads('["log",' * 500 + '["column", "x"]' + "]" * 500),
    ],
)
def test_malformed_json_is_refused(obj):
    with pytest.raises(ValueError):
        expression_from_json(obj)


def test_nearest_name():
    assert nearest("Judo", ["Jude", "judo"]) == "judo"
    assert nearest("wieght", ["height", "weight", "age"]) == "weight"
    assert nearest("measurment_31416", WIDE) == "measurement_31416"
    assert nearest("zebra", ["height"]) is None
    assert nearest("", []) is None


def test_unknown_columns_get_a_hint():
    with pytest.raises(ValueError, match=r"no column 'agee'; did you mean 'age'\?"):
        parse("log(agee)", ["age"])
    with pytest.raises(ValueError, match=r"backticks: `Slowness in traffic \(%\)`"):
        parse("Slowness in traffic (%)", ["Slowness in traffic (%)"])
    assert str(unknown_column("z", WIDE)).endswith("'measurement_9' and 49,990 more")
