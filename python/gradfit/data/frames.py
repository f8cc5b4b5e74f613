"""The columns of pandas, Polars and Arrow tables, read where they lie."""

import sys
from collections import defaultdict
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw

from .. import _core
from .._engine import Array
from .columns import Column, Numbers, is_plain, read_column
from .stored_index import find_index_fields
from .streams import collect_stream
lazy from .arrow_columns import read_arrow_column

# A pandas series takes as long to make as several thousand numbers take to copy. So once this many columns
# have been read, the rest come from one matrix for each type: a view, or a copy if the frame is short.
FEW_COLUMNS = 6
FEW_ROWS = 4000
FEW_NUMBERS = 50_000  # in a frame that is read in bulk from the start
PLAIN_POLARS_TYPES = {"Float64", "Float32", "Int64", "Int32", "Int16", "Int8", "UInt32", "UInt16", "UInt8"}

type Block = Array | _core.Design


def _is_one_block(frame: Any) -> bool:
    """Only then is pandas' matrix a view, and two rows are enough to find out."""
    return bool(np.may_share_memory(frame.iloc[:2].to_numpy(), frame.iloc[:2, 0].to_numpy()))


class Frame:
    """Any frame that Narwhals knows. The subclasses read plain numbers from their library's own objects."""

    index_count = 0  # of the last labels, which are a stored index

    def __init__(self, frame: Any, labels: list[Any]) -> None:
        self.frame, self.labels = frame, labels

    def column(self, at: int, name: str) -> Column:
        return read_column(self.frame.get_column(self.labels[at]), name)

    def block(self, positions: list[int] | None) -> Block | None:
        """Some columns, or all, in one piece: only if they are plain numbers that need no large copy."""
        return None

    def _count(self, positions: list[int] | None) -> int:
        return len(self.labels if positions is None else positions)


class _Pandas(Frame):
    def __init__(self, frame: Any) -> None:
        super().__init__(frame, frame.columns.tolist())
        self._reads = 0
        self._is_small = len(frame) * len(self.labels) <= FEW_NUMBERS
        self._in_bulk: dict[int, Array] = {}

    def column(self, at: int, name: str) -> Column:
        self._reads += 1
        is_due = self._reads == (2 if self._is_small else FEW_COLUMNS) and len(self.labels) > FEW_COLUMNS
        if is_due and not self._in_bulk:
            self._read_in_bulk()
        if at in self._in_bulk:
            return Numbers(self._in_bulk[at])
        return read_column(self.frame[self.labels[at]], name)

    def block(self, positions: list[int] | None) -> Array | None:
        if self._count(positions) <= (2 if self._is_small else FEW_COLUMNS):
            return None
        dtypes = self.frame.dtypes.tolist()
        used = set(dtypes if positions is None else map(dtypes.__getitem__, positions))
        if not all(map(is_plain, used)) or (len(used) > 1 and len(self.frame) > FEW_ROWS):
            return None
        if positions is not None and self._is_small and len(set(dtypes)) == 1:
            # NumPy picks the columns, and the targets after them, far sooner than pandas does.
            columns = np.asarray(self.frame.to_numpy()).T
            self._in_bulk = dict(enumerate(columns))
            return columns[positions].T
        return self._matrix(positions, np.float64 if len(used) > 1 else None)

    def _matrix(self, positions: list[int] | None, dtype: type | None = None) -> Array | None:
        part, is_short = self.frame, len(self.frame) <= FEW_ROWS
        if positions is not None:
            run = range(positions[0], positions[0] + len(positions))
            is_run = positions == list(run)
            if not is_run and not is_short:
                return None
            part = part.iloc[:, slice(run.start, run.stop) if is_run else positions]
        return part.to_numpy(dtype) if is_short or _is_one_block(part) else None

    def _read_in_bulk(self) -> None:
        positions: defaultdict[Any, list[int]] = defaultdict(list)
        for at, dtype in enumerate(self.frame.dtypes.tolist()):
            if is_plain(dtype):
                positions[dtype].append(at)
        for group in positions.values():
            if len(group) > FEW_COLUMNS and (matrix := self._matrix(group)) is not None:
                self._in_bulk.update(zip(group, matrix.T, strict=True))


class _Polars(Frame):
    def column(self, at: int, name: str) -> Column:
        return read_column(self.frame.to_series(at), name)

    def block(self, positions: list[int] | None) -> Block | None:
        if self._count(positions) <= FEW_COLUMNS:
            return None
        part = self.frame if positions is None else self.frame[[self.labels[at] for at in positions]]
        if not {kind.__name__ for kind in set(map(type, part.dtypes))} <= PLAIN_POLARS_TYPES:
            return None
        if len(part) <= FEW_ROWS:
            return np.asarray(part.to_numpy())
        design = _core.Design(len(part))
        design.add_columns([series.to_numpy() for series in part.get_columns()])
        return design


class _Arrow(Frame):
    def __init__(self, table: Any) -> None:
        schema = table.schema
        names = schema.names
        index_fields = find_index_fields(names, (schema.metadata or {}).get(b"pandas"))
        self._positions = sorted(range(len(names)), key=lambda at: names[at] in index_fields)
        super().__init__(table, [names[at] for at in self._positions])
        self.index_count = len(index_fields)

    def column(self, at: int, name: str) -> Column:
        series = self.frame.column(position := self._positions[at])
        if str(series.type) == "double":
            return Numbers(series.to_numpy())
        return read_arrow_column(series, name, self.frame.field(position).metadata)


def as_frame(X: Any) -> Frame | None:
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if pandas is not None and isinstance(X, pandas.DataFrame):
        return _Pandas(X)
    if polars is not None and isinstance(X, polars.DataFrame):
        return _Polars(X, X.columns)
    if arrow is not None and isinstance(X, (arrow.Table, arrow.RecordBatch)):
        return _Arrow(arrow.table(X) if isinstance(X, arrow.RecordBatch) else X)
    if (table := collect_stream(X)) is not X:
        return _Arrow(table)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first, or pass gf.scan(path) to fit from the files.")
    return Frame(frame, frame.columns) if isinstance(frame, nw.DataFrame) else None
