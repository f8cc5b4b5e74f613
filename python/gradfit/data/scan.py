"""Files that are read batch by batch."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from operator import add
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .arrays import Numbering
from .batched import Batched, BatchedInput, companions, is_name, naming
from .columns import Column, read_column
from .schema import Piece
from .table import Table
lazy from ..files import ReadOptions, TableFile
lazy from ..files.indexed import get_index_columns
lazy from ..files.opening import open_file
lazy from ..files.partitions import find_parts, open_parts
lazy from ..formula.names import ColumnMatcher

SAMPLE_ROWS = 16

type RowFilter = Callable[[int, int], Any]


class Scan(BatchedInput):
    """The result of `scan`."""

    def __init__(self, files: Sequence[TableFile], keep: RowFilter | None = None) -> None:
        """`keep(first, count)` masks that many rows, numbered through all the files."""
        self.files = list(files)
        self.columns = list(files[0].columns)
        self.index_columns = list(get_index_columns(files[0]))
        self._keep = keep

    def __repr__(self) -> str:
        return f"<scan of {len(self.files)} file(s) with the columns {self.columns}>"

    def frames(self, columns: list[str]) -> Iterator[tuple[TableFile, Numbering, Any]]:
        """Each batch, with its file and the numbers of its rows there."""
        total = 0
        for file in self.files:
            matcher = ColumnMatcher([*file.columns, *get_index_columns(file)])
            if absent := [name for name in columns if not matcher.find_candidates(name)]:
                raise ValueError(
                    f"{file.path} has no column {absent[0]!r}. "
                    "Every file needs the columns that the model reads."
                )
            first = 0
            for frame in file.batches(columns or file.columns[:1]):
                if self._keep is None:
                    yield file, partial(add, first), frame
                else:
                    kept = self._keep(total, len(frame))
                    yield file, (first + np.flatnonzero(kept)).item, frame.filter(kept)
                first += len(frame)
                total += len(frame)

    def with_responses(self, piece: Piece) -> Batched:
        for name, value in companions(piece).items():
            if value is not None and not is_name(value):
                raise TypeError(f"With gf.scan, {name} must be the name of a column in the files.")
        return ScannedRows(self, piece)


def _read_ahead[T](items: Iterator[T]) -> Iterator[T]:
    """Fetches the next item while the caller works on this one."""
    with ThreadPoolExecutor(1) as reader:
        upcoming = reader.submit(next, items, None)
        while (item := upcoming.result()) is not None:
            upcoming = reader.submit(next, items, None)
            yield item


class ScannedRows(Batched):
    slow_to_read = True

    def __init__(self, files: Scan, piece: Piece) -> None:
        self._scan = files
        self._piece = piece
        self._columns = files.columns

    def narrow(self, columns: list[str]) -> None:
        matcher = ColumnMatcher(readable := self._scan.columns + self._scan.index_columns)
        requested = {match for name in columns for match in matcher.find_candidates(name)}
        self._columns = [name for name in readable if name in requested]

    def head(self) -> Piece:
        files, names = self._scan.files, self._scan.columns + self._scan.index_columns

        @cache
        def first_batch() -> Any:
            try:
                return next(files[0].batches(names)).head(SAMPLE_ROWS)
            except ValueError:
                return None  # the fault may be in a column that the model does not read

        def read(at: int, name: str) -> Column:
            column = names[at]
            if first_batch() is not None and len(values := first_batch()[column].drop_nulls()):
                return read_column(values, name)
            # A column without values says nothing of its type, so look further.
            for _, _, frame in self._scan.frames([column]):
                if len(values := frame[column].drop_nulls().head(SAMPLE_ROWS)):
                    break
            return read_column(values, name)

        return self._piece._replace(X=Table(names, 0, read, index_count=len(self._scan.index_columns)))

    def _results[T](self, compute: Callable[[Piece], T], to_the_end: bool = True) -> Iterator[T]:
        frames = self._scan.frames(self._columns)
        for file, numbering, frame in _read_ahead(frames) if to_the_end else frames:
            with naming(str(file.path)):
                result = compute(self._piece._replace(X=frame, numbering=numbering))
            yield result

    def reduce[T](
        self,
        compute: Callable[[Piece], T],
        merge: Callable[[T, T], T],
        enough: Callable[[T], bool] | None = None,
    ) -> T:
        total = None
        for result in self._results(compute, enough is None):
            total = result if total is None else merge(total, result)
            if enough is not None and enough(total):
                break
        if total is None:
            raise ValueError("The files have no rows.")
        return total

    def map(self, compute: Callable[[Piece], Any], like: Any) -> Any:
        return np.concatenate([like, *self._results(compute)])


def scan(source: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **options: Any) -> Scan:
    """Stands for the rows of Parquet or CSV files, to be used as X without loading them.

    `source` is a path, a glob pattern, a directory or a list of paths. Directories are searched
    recursively, and Hive's `key=value` directory names become columns.
    The options are those of `gradfit.files.ReadOptions`.
    """
    root, paths = find_parts(source)
    if not paths:
        raise FileNotFoundError(f"No file matches {source!r}.")
    return Scan(open_parts(root, paths, ReadOptions(**options), open_file))
