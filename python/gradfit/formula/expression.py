"""The encoding of a factor as nested tuples, and the rules that every factor obeys."""

import sys
from reprlib import repr as brief
from typing import Any, TypeIs

from .limits import MAX_DEGREE, MAX_DEPTH, MAX_DF

type Expression = tuple[Any, ...]
type Term = tuple[Expression, ...]

# The numeric settings that follow each function's first argument.
FUNCTIONS: dict[str, tuple[str, ...]] = {
    "C": (),
    "I": (),
    "log": (),
    "exp": (),
    "sqrt": (),
    "hinge": ("knot",),
    "poly": ("degree",),
    "bs": ("df", "degree"),
}
BASES = ("poly", "bs")
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "^": 4}
TOO_DEEP = f"the expression is nested more than {MAX_DEPTH} levels deep"


def columns_of(expression: Expression) -> list[str]:
    """The columns that an expression reads, once each, in order of appearance."""
    head, *arguments = expression
    if head == "column":
        return arguments
    if head == "number":
        return []
    return list(dict.fromkeys(name for argument in arguments for name in columns_of(argument)))


def settings_of(call: Expression) -> dict[str, float]:
    return {name: number[1] for name, number in zip(FUNCTIONS[call[0]], call[2:], strict=True)}


def width(expression: Expression) -> int:
    """The number of output columns, counting a categorical as one."""
    return int(expression[2][1]) if expression[0] in BASES else 1


def is_finite_number(value: object) -> TypeIs[int | float]:
    # math.isfinite would overflow on a huge integer.
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max


def expression_from_json(obj: object) -> Expression:
    """Turn untrusted nested lists into a factor, or raise ValueError."""
    expression = _checked(obj, depth=0)
    if expression[0] in PRECEDENCE:
        raise ValueError("arithmetic must be inside I() or another function")
    if not columns_of(expression):
        raise ValueError("the expression uses no column; a name that looks like a number needs backticks")
    return expression


def _checked(obj: object, depth: int) -> Expression:
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    match obj:
        case ["column", str(name)]:
            return ("column", name)
        case ["number", value] if is_finite_number(value):
            return ("number", float(value))
        case [str(head), *arguments] if len(arguments) == _arity(head):
            expression = (head, *[_checked(argument, depth + 1) for argument in arguments])
            if head in FUNCTIONS:
                _check_call(expression, is_nested=depth > 0)
            return expression
    raise ValueError(f"{brief(obj)} is not a valid expression")


def _arity(head: str) -> int | None:
    if head in PRECEDENCE:
        return 1 if head == "neg" else 2
    return 1 + len(FUNCTIONS[head]) if head in FUNCTIONS else None


def _check_call(call: Expression, is_nested: bool) -> None:
    function, argument, *numbers = call
    if is_nested and function in ("C", *BASES):
        raise ValueError(f"{function}() cannot be used inside another function")
    if function == "C" and argument[0] != "column":
        raise ValueError("C() takes the name of one column")
    if any(number[0] != "number" for number in numbers):
        raise ValueError(f"{function}() needs a plain number for {' and '.join(FUNCTIONS[function])}")
    if function in BASES:
        settings = settings_of(call)
        for name, lowest, highest in ("degree", 1, MAX_DEGREE), ("df", settings["degree"], MAX_DF):
            value = settings.get(name, lowest)
            if not (value.is_integer() and lowest <= value <= highest):
                raise ValueError(
                    f"the {name} of {function}() must be a whole number from {lowest:g} to {highest}, "
                    f"not {value:g}"
                )
