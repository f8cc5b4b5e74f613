"""R-style formulas. They are parsed into plain data, so neither a formula nor a model file can run code."""

from .bases import (
    check_state,
    condense,
    expand,
    fit_state,
    has_knots,
    has_state,
    state_from_quantiles,
    state_from_samples,
)
from .contrasts import contrast_coding
from .elementwise import evaluate
from .expression import Expression, columns_of, expression_from_json, width
from .hints import nearest, unknown_column
from .labels import label
from .parser import Formula, parse

__all__ = [
    "Expression",
    "Formula",
    "check_state",
    "columns_of",
    "condense",
    "contrast_coding",
    "evaluate",
    "expand",
    "expression_from_json",
    "fit_state",
    "has_knots",
    "has_state",
    "label",
    "nearest",
    "parse",
    "state_from_quantiles",
    "state_from_samples",
    "unknown_column",
    "width",
]
