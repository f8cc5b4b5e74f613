"""Results for each row of new data, in memory, in files or on Dask."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._engine import Floats
from ..data.batched import as_batched
from ..data.dataset import columns_read
from ..data.schema import Batch, Piece, Schema


def predict_batch(
    schema: Schema, coef: Floats, intercept: Any, link: int, average: bool, threads: int, batch: Batch
) -> Floats:
    """For the rows that the batch kept."""
    if average:
        widened = schema.encoder.with_average_level(np.atleast_2d(coef))
        coef = widened if coef.ndim == 2 else widened[0]
    try:
        return _core.predict(
            schema.encoder.encode(batch.X, batch.selection, average),
            coef,
            intercept,
            batch.offset,
            link,
            threads,
        )
    except _core.NonFinite:
        raise schema.non_finite_error(batch) from None


def _on_piece(
    schema: Schema,
    unseen: str,
    compute: Callable[[Batch], Any],
    finish: Callable[[Any], Any] | None,
    piece: Piece,
) -> Any:
    batch = schema.read(piece, unseen=unseen, targets=False)
    values = batch.selection.spread(compute(batch))
    return values if finish is None else finish(values)


def for_each_row(
    schema: Schema,
    piece: Piece,
    unseen: str,
    compute: Callable[[Batch], Floats],
    shape: tuple[int, ...],
    finish: Callable[[Floats], Any] | None = None,
    may_skip: bool = False,
) -> Any:
    """Rows that are skipped get NaN, before `finish`. `shape` is that of one row's result."""
    if piece.offset is not None and schema.classes is not None and len(schema.classes) > 2:
        raise ValueError("An offset cannot be used with more than two classes.")
    on_piece = partial(_on_piece, schema, unseen, compute, finish)
    batched = as_batched(piece)
    if batched is None:
        return on_piece(piece)
    if columns := columns_read(schema, piece, targets=False):
        batched.narrow(columns)
    # A lazy result's type is fixed before any row is read, so it must allow for a skipped one.
    row = np.full((1, *shape), np.nan if may_skip and batched.remote else 0.0)
    return batched.map(on_piece, (row if finish is None else finish(row))[:0])
