"""Arrays of numbers: conversion without needless copies, and errors that name the place."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._engine import Array, Floats

FLOAT64, FLOAT32 = np.dtype(np.float64), np.dtype(np.float32)
NO_WEIGHT = "The sample weights are all zero. At least one row needs a positive weight."
MISSING_REMEDY = 'Remove or fill it, or give the model missing="drop" or missing="impute".'

# From a row's position in an array to the number that the user knows it by.
type Numbering = Callable[[Any], int]


class Overflow(ValueError):
    def __str__(self) -> str:
        return (
            "The numbers are too large: the result overflows float64. "
            "Rescale the largest column or the target."
        )


def is_sparse(X: Any) -> bool:
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(X))


def is_missing(value: Any) -> bool:
    """None, NaN, NaT, pandas' NA and NumPy's masked."""
    if value is None or value is np.ma.masked:
        return True
    unequal = value != value
    return bool(unequal) if isinstance(unequal, (bool, np.bool_)) else unequal is value


def as_numbers(values: Any, name: str) -> Array:
    """An array of a real type, with NaN for anything missing."""
    if type(values) is not np.ndarray:
        if isinstance(values, np.ma.MaskedArray):
            return np.where(np.ma.getmaskarray(values), np.nan, as_numbers(np.asarray(values), name))
        if is_sparse(values):
            values = densified(values)
        polars = sys.modules.get("polars")
        if (
            polars is not None
            and isinstance(values, polars.Series)
            and values.dtype in (polars.Int128, polars.UInt128)
        ):
            values = values.cast(polars.Float64)  # NumPy has no 128-bit integers
        try:
            values = np.asarray(values)
        except ValueError as error:
            raise ValueError(f"{name} is ragged: its rows must all have the same length.") from error
    array: Array = values
    kind = array.dtype.kind
    if kind in "fiub":
        return array
    if kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    if kind in "mMV":
        raise TypeError(
            f"{name} has the type {array.dtype}. Convert it to numbers, or pass it as a column of a table."
        )
    try:
        return array.astype(np.float64)
    except TypeError, ValueError:
        converted = np.empty(array.shape)
    for place, value in np.ndenumerate(array):
        try:
            converted[place] = np.nan if is_missing(value) else float(value)
        except (TypeError, ValueError) as error:
            shown = value.item() if isinstance(value, np.generic) else value
            raise type(error)(
                f"{name} holds {shown!r} at {_place(place)}, which is not a number ({error}). "
                "Text is read as categories only from the columns of a data frame or a dict."
            ) from None
    return converted


def _place(index: tuple[int, ...]) -> str:
    return ", ".join(f"{axis} {at}" for axis, at in zip(("row", "column"), index, strict=False)) or "row 0"


def _compressed(X: Any) -> Any:
    """As CSR or CSC. SciPy's conversions trust the indices, so those are checked first."""
    if X.format in ("csr", "csc"):
        return X
    if X.format == "coo":
        X = type(X)((X.data, X.coords), shape=X.shape)
    elif X.format == "bsr":
        X.check_format(full_check=True)
    return X.tocsr()


def _sparse_design(X: Any) -> _core.Design:
    design = _core.Design(X.shape[0])
    design.add_sparse(X.indptr, X.indices, as_numbers(X.data, "X"), X.shape[1], X.format == "csc")
    return design


def checked_sparse(X: Any) -> Any:
    """As CSR or CSC, with indices that SciPy can safely follow."""
    X = _compressed(X)
    if X.ndim == 2:
        _sparse_design(X)
    else:
        X.check_format(full_check=True)
    return X


def densified(X: Any) -> Array:
    _core.require_memory(float(np.prod(X.shape, dtype=np.float64)) * X.dtype.itemsize)
    return np.asarray(checked_sparse(X).toarray())


def as_matrix(X: Any, *, one_column: bool = False, least_rows: int = 1) -> Any:
    """A 2-D array or a sparse matrix."""
    if type(X) is np.ndarray or not is_sparse(X):
        X = as_numbers(X, "X")
        if X.ndim == 1 and one_column:
            X = X[:, None]
    elif X.ndim == 2:
        X = _compressed(X)
    if X.ndim != 2:
        raise ValueError(
            f"X must have two dimensions, rows by columns, but its shape is {X.shape}. "
            "Reshape your data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    if X.shape[0] < least_rows:
        raise ValueError(f"X has no rows: 0 sample(s) (shape={X.shape}) while a minimum of 1 is required.")
    if X.shape[1] == 0:
        raise ValueError(
            f"X has no columns: 0 feature(s) (shape={X.shape}) while a minimum of 1 is required."
        )
    return X


def as_design(X: Any) -> Array | _core.Design:
    """What the core reads, from the result of `as_matrix`."""
    if type(X) is np.ndarray:
        return X
    design = _sparse_design(X)
    # This full, a matrix takes little more room dense, and is read several times faster.
    return X.toarray() if 3 * X.nnz >= X.shape[0] * X.shape[1] else design


def check_length(name: str, length: int, rows: int) -> None:
    if length != rows:
        raise ValueError(
            f"X has {rows} rows, but {name} has {length}: the lengths are inconsistent. "
            "Give one for each row."
        )


def as_targets(y: Any, rows: int) -> Floats:
    """One target as a vector, or several as columns."""
    if y is None:
        raise ValueError(
            "This requires y to be passed, but the target y is None. Give y, or a formula with a left side."
        )
    y = as_numbers(y, "y")
    if y.ndim not in (1, 2) or (y.ndim == 2 and y.shape[1] == 0):
        raise ValueError(f"y must be a vector, or have a column for each target, but its shape is {y.shape}.")
    check_length("y", len(y), rows)
    targets: Floats = y if y.dtype is FLOAT64 else y.astype(np.float64)
    return targets


def as_vector(values: Any, name: str, rows: int) -> Floats | None:
    """A value for each row; a single number stands for them all."""
    if values is None:
        return None
    values = as_numbers(values, name)
    if values.ndim == 0:
        return np.full(rows, float(values))
    if values.ndim != 1:
        raise ValueError(
            f"{name} must be a vector with one value for each row, but its shape is {values.shape}."
        )
    check_length(name, len(values), rows)
    return np.asarray(values, dtype=np.float64)


def check_weights(weight: Floats | None, numbering: Numbering = int) -> None:
    if weight is None or len(weight) == 0 or (weight.min() >= 0 and weight.max() < np.inf):
        return
    row = int(np.argmin((weight >= 0) & (weight < np.inf)))
    raise ValueError(
        f"sample_weight is {shown(weight[row])} at row {numbering(row)}. "
        "Weights must be finite and not negative; use 0 to leave a row out."
    )


def as_weights(values: Any, rows: int) -> Floats | None:
    weight = as_vector(values, "sample_weight", rows)
    check_weights(weight)
    if weight is not None and not weight.any():
        raise ValueError(NO_WEIGHT)
    return weight


def shown(value: float) -> str:
    return "NaN (missing)" if np.isnan(value) else f"{value:g}".replace("inf", "infinity")


def check_finite(name: str, values: Any, numbering: Numbering = int) -> None:
    place: tuple[Any, ...]
    if is_sparse(values):
        entries = values.tocoo()
        bad = np.flatnonzero(~np.isfinite(entries.data))
        if len(bad) == 0:
            return
        place, value = (entries.row[bad[0]], entries.col[bad[0]]), entries.data[bad[0]]
    else:
        if values is None or (finite := np.isfinite(values)).all():
            return
        place = np.unravel_index(np.argmin(finite), values.shape)
        value = values[place]
    row = numbering(place[0])
    remedy = MISSING_REMEDY if np.isnan(value) else "Remove the row, or replace the value."
    raise ValueError(f"{name} holds {shown(value)} at {_place((row, *place[1:]))}. {remedy}")


def non_finite_error(numbering: Numbering = int, /, **arrays: Any) -> ValueError:
    """Finds out why a sum was not finite."""
    try:
        for name, values in arrays.items():
            check_finite(name, values, numbering)
    except ValueError as error:
        return error
    return Overflow()


def check_domain(y: Floats, name: str, loss: str, shape: float, numbering: Numbering = int) -> None:
    low, high, strict = _core.loss_domain(loss, shape)
    if low == -np.inf or y.size == 0:
        return
    least = y.min()
    if (least > low or (least == low and not strict)) and (high == np.inf or y.max() <= high):
        return
    check_finite(name, y, numbering)
    place = np.unravel_index(np.argmax((y < low) | (y > high) | ((y == low) & strict)), y.shape)
    wanted = f"between {low:g} and {high:g}" if high < np.inf else "positive" if strict else "non-negative"
    raise ValueError(
        f"{name} is {y[place]:g} at row {numbering(place[0])}, but the {loss} loss needs a "
        f"target that is {wanted}. Remove such rows, or choose another model."
    )


def check_aligned(X: Any, **others: Any) -> None:
    """Rows are paired by position, which would scramble pandas objects that were shuffled apart."""
    pandas = sys.modules.get("pandas")
    if pandas is None or (
        type(X) is np.ndarray and all(each is None or type(each) is np.ndarray for each in others.values())
    ):
        return
    indexed = [
        (name, each.index)
        for name, each in {"X": X, **others}.items()
        if isinstance(each, (pandas.Series, pandas.DataFrame))
    ]
    for name, index in indexed[1:]:
        first_name, first = indexed[0]
        if (
            len(index) == len(first)
            and not index.equals(first)
            and index.isin(first).all()
            and first.isin(index).all()
        ):
            raise ValueError(
                f"{first_name} and {name} have the same index labels in different orders. Align them with "
                f"{name}.loc[{first_name}.index], or pass {name}.to_numpy() to pair the rows by position."
            )
