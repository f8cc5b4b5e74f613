"""Models and tables as plain text."""

import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._engine import LOG, LOGIT, LOSSES

if TYPE_CHECKING:
    from .estimators.base import Model


def printable(value: Any) -> str:
    """Users' text with its control characters spelt out, so that it cannot steer a terminal."""
    text = str(value)
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() or c == "\xa0" else repr(c)[1:-1] for c in text)
    )


def listed(items: list[str]) -> str:
    return ", ".join(items[:12]) + (f" and {len(items) - 12:,} more" if len(items) > 12 else "")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left and the rest to the right."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def cell(at: int, text: str) -> str:
        padding = " " * (widths[at] - _width(text))
        return padding + text if at else text + padding

    return "\n".join("  ".join(cell(at, text) for at, text in enumerate(row)).rstrip() for row in rows)


def output_names(model: Model) -> list[str]:
    """What each linear predictor stands for."""
    fit = model._fitted()
    count, names, classes = len(np.atleast_2d(model.coef_)), fit.schema.target_names, fit.schema.classes
    if classes is not None:
        return [f"{(names or ['y'])[0]} = {label}" for label in fit.schema.get_described_classes()[-count:]]
    return names if len(names) == count else ["y"] if count == 1 else [f"y{at}" for at in range(count)]


def equation(model: Model, digits: int) -> str:
    fit, terms = model._fitted(), model.terms_
    link = LOSSES[fit.loss].link
    left = (
        "log({})"
        if link == LOG
        else "logit(P({}))"
        if link == LOGIT
        else "score({})"
        if model.labelled
        else "{}"
    )
    lines = []
    for name, (*coef, intercept) in zip(output_names(model), fit.schema.orient(model._lines()), strict=True):
        parts = [f"{intercept:.{digits}g}"] if fit.intercept else []
        parts += [
            f"{'-' if value < 0 else '+'} {abs(value):.{digits}g} * {term}"
            for value, term in zip(coef, terms, strict=True)
            if value != 0
        ]
        if fit.schema.has_offset:
            sign = "-" if fit.schema.describes_first_class else "+"
            parts.append(f"{sign} {fit.schema.offset_column or 'offset'}")
        lines.append(printable(f"{left.format(name)} = {' '.join(parts).removeprefix('+ ') or '0'}"))
    return "\n".join(lines)
