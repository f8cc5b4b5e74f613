"""Which of a table's columns are the targets, and which make the terms."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from .. import formula
from ..formula import Expression
from ..formula.tokens import Tokens
from .columns import Column, Numbers
from .table import Table
from .targets import named_columns


class Roles(NamedTuple):
    responses: list[Expression]
    intercept: bool
    # Where each term is one column as it stands, and they are in the table's order, their names will do.
    columns: list[str]
    terms: Sequence[tuple[Expression, ...]] = ()


def is_boolean(column: Column) -> bool:
    if not isinstance(column, Numbers):
        return False
    return (column.values if column.exact is None else column.exact).dtype.kind == "b"


def _find_response_column(text: str) -> str | None:
    """The first column that the left side of a formula names."""
    tokens, name = Tokens(text), None
    while (token := tokens.advance()).kind not in ("~", "end"):
        if name is None and token.kind in ("name", "quoted") and tokens.current.kind != "(":
            name = token.text.strip("`")
    return name if token.kind == "~" else None


# Cross-validation and resampling fit one formula many times, and parsing can outlast a small fit.
@lru_cache(maxsize=8)
def _formula_roles(text: str, names: tuple[str, ...], reserved: frozenset[str], has_values: bool) -> Roles:
    if has_values and (name := _find_response_column(text)) is not None and name not in names:
        names, reserved = (*names, name), reserved | {name}
    parsed = formula.parse(text, names, reserved, response_is_given=has_values)
    responses = [] if parsed.response is None else [parsed.response]
    columns = [term[0][1] for term in parsed.terms if len(term) == 1 and term[0][0] == "column"]
    if len(columns) == len(parsed.terms) and columns == list(filter(set(columns).__contains__, names)):
        return Roles(responses, parsed.intercept, columns)
    return Roles(responses, parsed.intercept, [], parsed.terms)


def assign_roles(table: Table, text: Any, y: Any, others: list[str]) -> Roles:
    """`text` is the formula or None, and `others` names the columns of weights and offsets."""
    named = named_columns(y, table)
    responses: list[Expression] = [("column", table.require(name)) for name in named]
    reserved = frozenset((*named, *others, *table.names[len(table.names_without_index) :]))
    if text is None:
        columns = [name for name in table.names if name not in reserved] if reserved else table.names
        if not columns:
            raise ValueError(
                "X has no columns to predict from: 0 feature(s) while a minimum of 1 is required."
            )
        return Roles(responses, True, columns)
    if not isinstance(text, str):
        raise TypeError(f'formula must be text such as "y ~ x + z", not {text!r}.')
    has_values = y is not None and not named
    roles = _formula_roles(text, tuple(table.names), reserved, has_values)
    if not roles.responses:
        return roles._replace(responses=responses)
    (response,) = roles.responses
    if named and named != formula.columns_of(response)[:1]:
        raise ValueError(
            f"The formula's left side is {formula.label(response)}, but y is {y!r}. Give only one."
        )
    return roles._replace(responses=[response])
