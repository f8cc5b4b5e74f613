"""The values of expressions that work row by row."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .expression import BASES, Expression


def _power(base: NDArray[np.float64], exponent: NDArray[np.float64]) -> NDArray[np.float64]:
    # IEEE defines nan^0 and 1^nan as 1, which would hide a missing value.
    return np.where(np.isnan(base) | np.isnan(exponent), np.nan, base**exponent)


_OPERATIONS: dict[str, Callable[..., NDArray[np.float64]]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": _power,
    "neg": np.negative,
    "I": np.asarray,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "hinge": lambda values, knot: np.maximum(values - knot, 0.0),
}


def evaluate(expression: Expression, column: Callable[[str], NDArray[Any]]) -> NDArray[Any]:
    """One float64 vector, in which NaN and infinity are left for the caller to report.

    A bare column, or one in C(), is returned untouched. poly() and bs() give the values of their argument.
    """
    head, argument = expression[:2]
    if head == "column":
        return column(argument)
    if head == "C":
        return evaluate(argument, column)
    with np.errstate(all="ignore"):
        return _as_floats(argument if head in BASES else expression, column)


def _as_floats(expression: Expression, column: Callable[[str], NDArray[Any]]) -> NDArray[np.float64]:
    head, *arguments = expression
    if head in ("column", "number"):
        return np.asarray(column(arguments[0]) if head == "column" else arguments[0], dtype=np.float64)
    return _OPERATIONS[head](*[_as_floats(argument, column) for argument in arguments])
