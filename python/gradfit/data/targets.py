"""Targets, weights and offsets: passed as values, or named among a table's columns."""

from typing import Any

import numpy as np

from .._engine import Array, Floats
from ..errors import scikit_learn_class, warn
from . import arrays
from .columns import Codes, Numbers, as_codes, read_column
from .table import Table, as_table
lazy from .. import formula


def named_columns(y: Any, table: Table) -> list[str]:
    """The columns that y names; none where it holds values, as a list of labels does."""
    if isinstance(y, str):
        return [y]
    if not isinstance(y, (list, tuple)) or not y or not all(isinstance(name, str) for name in y):
        return []
    are_names = len(y) != table.rows or (all(name in table for name in y) and len(set(y)) == len(y))
    return list(y) if are_names else []


def own_names(y: Any) -> list[str]:
    """Of a series or a table of targets."""
    if type(y) is np.ndarray:
        return []
    if hasattr(y, "columns") and (table := as_table(y)) is not None:
        return table.names
    return [name] if isinstance(name := getattr(y, "name", None), str) and name else []


def is_transform(expression: formula.Expression) -> bool:
    return expression[0] not in ("column", "C")


def _refuse_name(role: str, name: str) -> TypeError:
    return TypeError(
        f"{role}={name!r} names a column, but X has no column names. Pass a table, or the values."
    )


def _one_target(y: Any, model: str) -> Any:
    if not hasattr(y, "shape") and not hasattr(y, "__len__"):
        y = np.asarray(y)
    shape: tuple[int, ...] = np.shape(y[:1]) if isinstance(y, (list, tuple)) else getattr(y, "shape", ())
    if len(shape) < 2:
        return y
    if shape[1:] != (1,):
        raise ValueError(
            f"{model} fits one target, so y should be a 1d array, but it has {shape[1]} columns. "
            "Fit each by itself."
        )
    warn(
        "A column-vector y was passed when a 1d array was expected. It is read as a vector.",
        scikit_learn_class("DataConversionWarning", UserWarning),
    )
    return np.asanyarray(y)[:, 0]


def _read_response_column(table: Table, y: Any, response: formula.Expression) -> Array:
    """The values that `y` holds or names, for the first column of a transformed response."""
    names = named_columns(y, table)
    values = table.numbers(names[0]).values if names else arrays.as_targets(y, table.rows)
    if len(names) > 1 or values.size != table.rows:
        raise ValueError(f"The model is of {formula.label(response)}, so y must be one column.")
    return values.ravel()


def _evaluate(expression: formula.Expression, table: Table, y: Any = None) -> Array:
    """`y` replaces the first column that `expression` reads."""
    first, *others = formula.columns_of(expression)
    columns = {name: table.numbers(name).values for name in others}
    columns[first] = table.numbers(first).values if y is None else _read_response_column(table, y, expression)
    values = formula.evaluate(expression, columns.__getitem__)
    if is_transform(expression) and (undefined := Numbers(values).gaps()) is not None:
        # NaN that the transform made, as in the logarithm of a negative number, is not a gap to drop.
        for column in columns.values():
            undefined &= ~np.isnan(column)
        if undefined.any():
            raise ValueError(
                f"{formula.label(expression)} is undefined at row {table.numbering(np.argmax(undefined))}. "
                "Remove the row, or change the transform."
            )
    return values


def read_targets(
    X: Any, y: Any, rows: int, responses: list[formula.Expression], labelled: bool, one_for: str | None
) -> Numbers | Codes:
    """`one_for` names the model if it takes only one target."""
    expressions = responses
    if isinstance(X, Table) and y is not None:
        expressions = [("column", name) for name in named_columns(y, X)]
    if len(responses) == 1 and is_transform(responses[0]):
        y = _evaluate(responses[0], X, y)
    elif isinstance(X, Table) and expressions:
        if labelled and len(expressions) == 1:
            return X.codes(formula.columns_of(expressions[0])[0])
        values = [_evaluate(each, X) for each in expressions]
        y = values[0] if len(values) == 1 else np.column_stack(values)
    elif isinstance(y, str):
        raise _refuse_name("y", y)
    if y is not None and one_for is not None:
        y = _one_target(y, one_for)
    if not labelled or y is None:
        return Numbers(arrays.as_targets(y, rows))
    labels = as_codes(read_column(y, "y"))
    arrays.check_length("y", len(labels), rows)
    return labels


def read_vector(X: Any, given: Any, remembered: str | None, role: str, rows: int) -> Floats | None:
    """Weights or offsets: those given, or else the column that training named, if X has it."""
    if given is None and remembered is not None and isinstance(X, Table) and remembered in X:
        given = remembered
    if isinstance(given, str):
        if not isinstance(X, Table):
            raise _refuse_name(role, given)
        given = X.numbers(given).values
    return arrays.as_vector(given, role, rows)


def read_groups(X: Any, groups: Any, rows: int, role: str = "groups") -> Codes:
    if not isinstance(groups, str):
        codes = as_codes(read_column(groups, role))
        arrays.check_length(role, len(codes), rows)
        return codes
    if not isinstance(X, Table):
        raise _refuse_name(role, groups)
    return X.codes(groups)
