"""The grammar of one factor: a column, or a function with arithmetic inside."""

import math
from collections.abc import Sequence

from .expression import FUNCTIONS, PRECEDENCE, TOO_DEEP, Expression, expression_from_json
from .hints import nearest
from .labels import DEFAULT_SPLINE_DEGREE
from .limits import MAX_DEPTH
from .names import ColumnMatcher
from .tokens import Token, Tokens


class FactorParser:
    def __init__(self, tokens: Tokens, columns: Sequence[str]) -> None:
        self._tokens = tokens
        self._columns = columns
        self._matcher = ColumnMatcher(columns)

    def factor(self) -> Expression:
        start = self._tokens.current
        expression = self._column_or_call()
        if expression[0] == "column":
            return expression
        try:
            # One set of rules serves formulas and model files, so whatever parses also loads.
            return expression_from_json(expression)
        except ValueError as error:
            raise self._tokens.error(str(error), start) from None

    def _column_or_call(self) -> Expression:
        token = self._tokens.accept("name", "quoted")
        if token is None:
            raise self._tokens.unexpected("a column or a function")
        if token.kind == "name" and self._tokens.current.kind == "(":
            return self._call(token)
        name = token.text.strip("`")
        try:
            return ("column", self._matcher.match(name))
        except ValueError as error:
            for column in self._columns:
                if (
                    column.startswith(name)
                    and column != name
                    and self._tokens.text.startswith(column, token.start)
                ):
                    error.add_note(f"In a formula, write this name in backticks: `{column}`")
            raise

    def _call(self, function: Token) -> Expression:
        tokens, name = self._tokens, function.text
        if name not in FUNCTIONS:
            suggestion = "C" if name.endswith("factor") else nearest(name, list(FUNCTIONS))
            hint = f" (did you mean {suggestion}?)" if suggestion else ""
            cause = f"unknown function {name!r}{hint}; the functions are {', '.join(FUNCTIONS)}"
            raise tokens.error(cause, function)
        tokens.advance()
        argument = self._arithmetic()
        given = self._settings(name)
        tokens.expect(")", "')'")
        degree = given.get("degree", DEFAULT_SPLINE_DEGREE if name == "bs" else ("number", 1.0))
        settings = {"degree": degree, "df": degree} | given
        if name == "hinge" and not given:
            raise tokens.error("hinge() needs a knot, as in hinge(x, 10)", function)
        return (name, argument, *(settings[setting] for setting in FUNCTIONS[name]))

    def _settings(self, function: str) -> dict[str, Expression]:
        tokens, allowed = self._tokens, FUNCTIONS[function]
        given: dict[str, Expression] = {}
        while tokens.accept(","):
            start = tokens.current
            # Only the first setting may go unnamed: in R the next one of bs() is `knots`.
            name = allowed[0] if allowed and not given else None
            if tokens.following.kind == "=":
                name = tokens.advance().text
                tokens.advance()
            if name is None or name not in allowed or name in given:
                usage = "".join(f", {setting}=..." for setting in allowed)
                raise tokens.error(f"unexpected argument; write {function}(x{usage})", start)
            given[name] = self._arithmetic()
        return given

    def _arithmetic(self, lowest_precedence: int = 1) -> Expression:
        """Precedence climbing; only ^ groups from the right."""
        tokens = self._tokens
        with tokens.nested():
            left = self._operand()
            for _ in range(MAX_DEPTH):
                operator = tokens.current.kind
                if PRECEDENCE.get(operator, 0) < lowest_precedence:
                    return left
                tokens.advance()
                left = (operator, left, self._arithmetic(PRECEDENCE[operator] + (operator != "^")))
        raise tokens.error(TOO_DEEP)

    def _operand(self) -> Expression:
        tokens = self._tokens
        if sign := tokens.accept("+", "-"):
            operand = self._arithmetic(PRECEDENCE["neg"])
            if sign.kind == "+":
                return operand
            return ("number", 0.0 - operand[1]) if operand[0] == "number" else ("neg", operand)
        if number := tokens.accept("number"):
            if math.isinf(value := float(number.text)):
                raise tokens.error("this number is too large", number)
            return ("number", value)
        if tokens.accept("("):
            inner = self._arithmetic()
            tokens.expect(")", "')'")
            return inner
        return self._column_or_call()
