"""Dask arrays and data frames. Each partition is summed on its worker, and only the sums travel."""

from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import Any

import dask
import dask.array
import numpy as np
from dask.delayed import Delayed
lazy from dask.dataframe.utils import make_meta

from .batched import Batched, companions, is_name, naming
from .columns import Codes, Column, Numbers, read_column
from .dask_pairing import Pairing, check_matching_index, has_known_length, is_array, pair_partitions
from .dask_shuffles import find_shuffles
from .schema import Piece
from .table import Table

FAN_IN = 8


def _on_partition[T](compute: Callable[[Piece], T], checked: list[str], number: int, *parts: Any) -> T:
    """`checked` names the arguments whose indexes must match."""
    piece = Piece(*parts)
    with naming(f"Partition {number}"):
        if checked:
            arguments = {"X": piece.X, **companions(piece)}
            check_matching_index(number, {name: arguments[name] for name in checked})
        return compute(piece)


def _as_type(compute: Callable[[Piece], Any], dtype: Any, piece: Piece) -> Any:
    """The blocks of a Dask array must share one type."""
    return compute(piece).astype(dtype, copy=False)


def _merge_all[T](merge: Callable[[T, T], T], *results: T) -> T:
    return reduce(merge, results)


def _find_column_type(name: str, piece: Piece) -> Column | None:
    """Return the piece's only column without its rows, or None if every value is missing."""
    values = piece.X.iloc[:, 0].dropna()
    if values.empty:
        return None
    column = read_column(values.iloc[:1], name)
    if isinstance(column, Codes):
        return Codes(column.codes[:0], column.levels[:0], column.kind)
    return Numbers(column.values[:0], column.kind)


def _is_known(column: Column | None) -> bool:
    return column is not None


def _get_first_known(first: Column | None, second: Column | None) -> Column | None:
    return second if first is None else first


class DaskRows(Batched):
    remote = True

    def __init__(self, piece: Piece) -> None:
        if piece.X.ndim != 2:
            raise ValueError(f"X must have two dimensions, rows by columns, but it has {piece.X.ndim}.")
        self._piece = piece
        self._narrowed = piece.X

    def narrow(self, columns: list[str]) -> None:
        X, requested = self._piece.X, set(columns)
        if not is_array(X):
            kept = [label for label in X.columns if str(label) in requested]
            # An absent column is reported later, with a hint from the full list.
            if len(kept) == len(requested) < len(X.columns):
                self._narrowed = X[kept]

    def _find_collections(self, X: Any) -> dict[str, Any]:
        """Return the arguments that have a value for each row, as Dask collections."""
        collections = {"X": X}
        for name, value in companions(self._piece).items():
            if value is None or np.isscalar(value) or (is_name(value) and not is_array(X)):
                continue
            if has_known_length(X) and not dask.is_dask_collection(value):
                value = dask.array.from_array(np.asanyarray(value), chunks=-1)
            if not dask.is_dask_collection(value) or isinstance(value, Delayed) or not value.ndim:
                raise ValueError(
                    f"{name} must be a column's name, or a Dask collection that is partitioned like X."
                )
            collections[name] = value
        return collections

    @cached_property
    def _pairing(self) -> Pairing:
        collections = self._find_collections(self._narrowed)
        # Frames from separate files would be fused to different partition counts.
        frame_count = sum(not is_array(value) for value in collections.values())
        return pair_partitions(collections, tune=frame_count < 2)

    def _pair_in_frame_order(self) -> Pairing:
        """Pair the partitions so that a result for each row lines up with X as the caller has it."""
        if not is_array(self._piece.X):
            # With fewer columns, Dask may partition the shuffle differently.
            graph = self._piece.X.optimize().__dask_graph__()
            if find_shuffles(graph):
                return pair_partitions(self._find_collections(self._piece.X), tune=True)
        return pair_partitions(self._find_collections(self._narrowed), tune=False)

    def head(self) -> Piece:
        def sample(value: Any) -> Any:
            if is_array(value):
                return np.zeros((1, *value.shape[1:]), value.dtype)
            return make_meta(value) if dask.is_dask_collection(value) else value

        head = Piece(*map(sample, self._piece[:5]))
        if is_array(self._piece.X) or not any(dtype == np.dtype(object) for dtype in head.X.dtypes):
            return head
        empty, labels = head.X, list(head.X.columns)

        def read(index: int, name: str) -> Column:
            if empty.dtypes.iloc[index] != np.dtype(object):
                return read_column(empty.iloc[:, index], name)
            # Dask's metadata does not say whether objects are text, dates, decimals or booleans.
            rows = DaskRows(Piece(self._piece.X[[labels[index]]]))
            found = rows.reduce(partial(_find_column_type, name), _get_first_known, _is_known)
            return read_column([], name) if found is None else found

        return head._replace(X=Table(list(map(str, labels)), 0, read))

    def _tasks(
        self, compute: Callable[[Piece], Any], pairing: Pairing, count: int | None = None
    ) -> list[Any]:
        """Return a task for each of the first `count` partitions, or for all."""
        partitions = pairing.partitions
        checked = list(partitions) if pairing.needs_matching_index else []
        task = dask.delayed(partial(_on_partition, compute, checked), pure=False)
        arguments = {"X": None, **companions(self._piece)}
        return [
            task(
                number,
                *(
                    partitions[name][number] if name in partitions else value
                    for name, value in arguments.items()
                ),
            )
            for number in range(count or len(partitions["X"]))
        ]

    def reduce[T](
        self,
        compute: Callable[[Piece], T],
        merge: Callable[[T, T], T],
        enough: Callable[[T], bool] | None = None,
    ) -> T:
        result: T
        if enough is not None and enough(result := self._tasks(compute, self._pairing, 1)[0].compute()):
            return result
        tasks = self._tasks(compute, self._pairing)
        combine = dask.delayed(partial(_merge_all, merge), pure=False)
        # The tree is fixed, so a retried task changes no bit of the answer.
        while len(tasks) > 1:
            tasks = [combine(*tasks[first : first + FAN_IN]) for first in range(0, len(tasks), FAN_IN)]
        result = tasks[0].compute()
        return result

    def map(self, compute: Callable[[Piece], Any], like: Any) -> Any:
        pairing = self._pair_in_frame_order()
        tasks = self._tasks(partial(_as_type, compute, like.dtype), pairing)
        blocks = [
            dask.array.from_delayed(task, (row_count, *like.shape[1:]), like.dtype)
            for task, row_count in zip(tasks, pairing.row_counts, strict=True)
        ]
        return dask.array.concatenate(blocks)
