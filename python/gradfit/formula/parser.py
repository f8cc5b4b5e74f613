"""The grammar of a whole formula: the response, and the algebra that expands into terms."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from .expression import BASES, Expression, Term, columns_of, width
from .factors import FactorParser
from .labels import label
from .limits import MAX_BASIS_PRODUCT_COLUMNS, MAX_EXPANSION_STEPS, MAX_FACTORS, MAX_LENGTH, MAX_TERMS
from .tokens import Token, Tokens

# Keyed by the set of factors, since a:b and b:a are one term.
type _Terms = dict[frozenset[Expression], Term]

_UNQUOTED_TILDE = re.compile(r"(?:[^`~]++|`[^`]*+`)*+~")
_MISPLACED_OPERATORS = {
    "^": "powers are not terms; write poly(x, 2) or I(x^2) for a curve, and a * b for interactions",
    "/": "'/' does not combine terms; write I(a / b) for a ratio, or a + a:b for nesting",
    "|": "random effects and conditioning with '|' are not supported",
}


@dataclass(frozen=True, slots=True)
class Formula:
    response: Expression | None
    terms: tuple[Term, ...]
    intercept: bool


def parse(
    text: str, columns: Sequence[str], exclude: Collection[str] = (), *, response_is_given: bool = False
) -> Formula:
    """Parse a formula over `columns`. A `.` is every column outside the response and `exclude`.

    Where the response's values are given separately, a plain name on the left need not be a column.
    """
    if not isinstance(text, str):
        raise TypeError(f"a formula is a string such as 'y ~ a + b', not {type(text).__name__}")
    if len(text) > MAX_LENGTH:
        raise ValueError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    return _FormulaParser(text, columns, exclude).formula(response_is_given)


class _FormulaParser:
    def __init__(self, text: str, columns: Sequence[str], exclude: Collection[str]) -> None:
        self._tokens = Tokens(text)
        self._factors = FactorParser(self._tokens, columns)
        self._columns = columns
        self._excluded = set(exclude)
        self._intercept = True
        self._steps = 0

    def formula(self, response_is_given: bool) -> Formula:
        start = self._tokens.current
        response = self._response(response_is_given)
        terms = self._sum(is_outermost=True)
        self._tokens.expect("end", "'+', '-', ':' or '*'")
        if response and frozenset([response]) in terms:
            raise self._tokens.error(f"the response {label(response)} is also a predictor", start)
        self._check_size(sum(math.prod(map(width, term)) for term in terms.values()), start)
        self._check_basis_products(terms.values(), start)
        return Formula(response, tuple(sorted(terms.values(), key=len)), self._intercept)

    def _response(self, is_given: bool) -> Expression | None:
        tokens = self._tokens
        if tokens.accept("~") or not _UNQUOTED_TILDE.match(tokens.text):
            return None
        start = tokens.current
        if is_given and start.kind in ("name", "quoted") and tokens.following.kind == "~":
            response: Expression = ("column", tokens.advance().text.strip("`"))
        else:
            response = self._factors.factor()
        if response[0] in BASES:
            raise tokens.error(f"{response[0]}() cannot be the response", start)
        tokens.expect("~", "'~' after one response (arithmetic goes inside I())")
        self._excluded.update(columns_of(response))
        return response

    def _sum(self, is_outermost: bool = False) -> _Terms:
        tokens = self._tokens
        terms: _Terms = {}
        tokens.accept("+")
        while True:
            removes = tokens.accept("-") is not None
            start = tokens.current
            if is_outermost and start.text in ("0", "1") and tokens.following.kind in ("+", "-", "end"):
                self._intercept = (tokens.advance().text == "1") != removes
            elif removes:
                for key in self._product():
                    terms.pop(key, None)
            else:
                self._add(terms, self._product().values(), start)
            if not tokens.accept("+") and tokens.current.kind != "-":
                return terms

    def _product(self) -> _Terms:
        terms = self._interaction()
        while operator := self._tokens.accept("*"):
            right = self._interaction()
            crossed = self._cross(terms, right, operator)
            self._add(terms, [*right.values(), *crossed.values()], operator)
        return terms

    def _interaction(self) -> _Terms:
        terms = self._operand()
        while operator := self._tokens.accept(":"):
            terms = self._cross(terms, self._operand(), operator)
        return terms

    def _operand(self) -> _Terms:
        tokens = self._tokens
        start = tokens.current
        if start.kind == "number":
            raise tokens.error(
                "a number is not a term: 0 and 1 stand alone outside parentheses, arithmetic goes "
                "inside I(), and a name that starts with a digit needs backticks"
            )
        if tokens.accept("("):
            with tokens.nested():
                terms = self._sum()
            tokens.expect(")", "')'")
        elif tokens.accept("."):
            others = [(("column", name),) for name in self._columns if name not in self._excluded]
            terms = self._add({}, others, start, extra_steps=len(self._columns) - len(others))
        else:
            terms = self._add({}, [(self._factors.factor(),)], start)
        if cause := _MISPLACED_OPERATORS.get(tokens.current.kind):
            raise tokens.error(cause)
        return terms

    def _cross(self, left: _Terms, right: _Terms, operator: Token) -> _Terms:
        self._check_size(len(left) * len(right), operator)
        pairs = (tuple(dict.fromkeys(first + second)) for first in left.values() for second in right.values())
        return self._add({}, pairs, operator)

    def _add(self, terms: _Terms, new_terms: Iterable[Term], token: Token, extra_steps: int = 0) -> _Terms:
        self._steps += extra_steps
        for term in new_terms:
            if len(term) > MAX_FACTORS:
                raise self._tokens.error(f"an interaction has more than {MAX_FACTORS} factors", token)
            terms.setdefault(frozenset(term), term)
            self._steps += 1
        self._check_size(len(terms), token)
        if self._steps > MAX_EXPANSION_STEPS:
            raise self._tokens.error(f"expanding it takes more than {MAX_EXPANSION_STEPS:,} steps", token)
        return terms

    def _check_size(self, size: int, token: Token) -> None:
        if size > MAX_TERMS:
            raise self._tokens.error(f"it expands to {size:,} terms; the limit is {MAX_TERMS:,}", token)

    def _check_basis_products(self, terms: Iterable[Term], token: Token) -> None:
        products = (term for term in terms if len(term) > 1 and sum(each[0] in BASES for each in term) > 1)
        column_count = sum(math.prod(map(width, term)) for term in products)
        if column_count > MAX_BASIS_PRODUCT_COLUMNS:
            raise self._tokens.error(
                f"its products of poly() and bs() have {column_count:,} columns; "
                f"the limit is {MAX_BASIS_PRODUCT_COLUMNS:,}, so lower df or degree",
                token,
            )
