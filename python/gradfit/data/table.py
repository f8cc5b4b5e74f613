"""Named columns from a data frame, a dict or an array, each read when first needed."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from . import arrays
from .columns import Codes, Column, Numbers, as_codes, read_column
from .frames import Block, as_frame
lazy from ..formula.names import ColumnMatcher


class Table:
    def __init__(
        self,
        names: Sequence[str],
        rows: int,
        read: Callable[[int, str], Column],
        read_block: Callable[[list[int] | None], Block | None] | None = None,
        index_count: int = 0,
    ) -> None:
        """The last `index_count` of `names` are a stored index, which is read only where it is named."""
        self.names = list(names)
        self.index_count = index_count
        self.rows = rows
        self.numbering: arrays.Numbering = int
        if len(set(names)) < len(names):
            twice = next(name for at, name in enumerate(names) if self._positions[name] != at)
            raise ValueError(f"The table has more than one column named {twice!r}. Rename or drop one.")
        self._read, self._read_block = read, read_block
        self._columns: dict[str, Column] = {}
        self._codes: dict[str, Codes] = {}
        self._required: set[str] = set()
        self._last_block: tuple[list[str], Block | None] = ([], None)

    @property
    def names_without_index(self) -> list[str]:
        return self.names[: -self.index_count] if self.index_count else self.names

    @cached_property
    def _positions(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def _matcher(self) -> ColumnMatcher:
        return ColumnMatcher(list(self.names))

    def __contains__(self, name: str) -> bool:
        return name in self._positions or bool(self._matcher.find_candidates(name))

    def require(self, name: str) -> str:
        """A column that matches only in another letter case takes `name` as its own from here on."""
        if name not in self._positions:
            for column in self._required.intersection(self._matcher.find_candidates(name)):
                self._matcher.match(column)
            position = self._positions.pop(self._matcher.match(name))
            self.names[position], self._positions[name] = name, position
        self._required.add(name)
        return name

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._read(self._positions[self.require(name)], f"Column {name!r}")
        return self._columns[name]

    def block(self, names: list[str]) -> Block | None:
        """Columns of plain numbers in one piece, where the table can give them so."""
        if self._read_block is not None and self.rows > 0 and names != self._last_block[0]:
            try:
                positions = None if names == self.names else list(map(self._positions.__getitem__, names))
            except KeyError:
                return None
            self._last_block = names, self._read_block(positions)
        return self._last_block[1]

    def codes(self, name: str) -> Codes:
        if name not in self._codes:
            self._codes[name] = as_codes(self.column(name))
        return self._codes[name]

    def numbers(self, name: str, kind: str | None = None) -> Numbers:
        """A column that must be numeric, and of the `kind` that it was in training.

        With no `kind`, as for a target or an offset, a duration counts as a number of days.
        """
        column = self.column(name)
        kind = kind or ("duration" if column.kind == "duration" else "number")
        if isinstance(column, Codes):
            column = self._decoded(name, column, kind)
        if column.kind != kind and not np.isnan(column.values).all():
            raise TypeError(
                f"Column {name!r} must hold {kind}s, but it holds {column.kind}s. Convert the column."
            )
        return column

    def _decoded(self, name: str, column: Codes, kind: str) -> Numbers:
        """The values of a categorical column of numbers, or of dates written as text."""
        levels = column.levels.tolist()
        text = np.array([isinstance(level, str) for level in levels] + [False])[column.codes]
        if not text.any():
            numbers = [np.nan if isinstance(level, str) else level for level in levels]
            return Numbers(np.array([*numbers, np.nan], dtype=np.float64)[column.codes])
        row = int(np.argmax(text))
        if kind == "date":
            dates = [_parsed_date(level) for level in levels]
            faulty = np.array([date is None for date in dates] + [False])[column.codes]
            if not faulty.any():
                days = read_column([*dates, None], name)
                assert isinstance(days, Numbers)
                return Numbers(days.values[column.codes], kind)
            row = int(np.argmax(faulty))
        else:
            # One stray word turns a column of numbers into text, and is the value to point at.
            faulty = np.array([not _is_number(level) for level in levels] + [False])[column.codes]
            row = int(np.argmax(faulty)) if faulty.any() else row
        raise TypeError(
            f"Column {name!r} must hold {kind}s, but it has the text {levels[column.codes[row]]!r} "
            f"at row {self.numbering(row)}. Convert the column."
        )


def _parsed_date(level: Any) -> datetime | None:
    try:
        return datetime.fromisoformat(level)
    except TypeError, ValueError:
        return None


def _is_number(level: Any) -> bool:
    try:
        float(level)
    except ValueError:
        return False
    return True


def _from_mapping(mapping: Mapping[Any, Any]) -> Table:
    """Single values stand for every row, so a dict of them alone is one row."""
    values = list(mapping.values())
    single = [
        isinstance(each, (str, bytes)) or not hasattr(each, "__len__") or getattr(each, "ndim", 1) == 0
        for each in values
    ]
    lengths = {
        name: len(each) for name, each, alone in zip(mapping, values, single, strict=True) if not alone
    }
    if len(set(lengths.values())) > 1:
        raise ValueError(f"The columns differ in length: {lengths}. Give each one value for every row.")
    arrays.check_aligned(None, **{f"X[{name!r}]": each for name, each in mapping.items()})
    rows = next(iter(lengths.values()), 1)

    def read(at: int, name: str) -> Column:
        value = values[at]
        return read_column(
            [value[()] if isinstance(value, np.ndarray) else value] * rows if single[at] else value, name
        )

    return Table([str(name) for name in mapping], rows, read)


def array_table(X: Any, names: Sequence[str] | None = None) -> Table:
    """The columns are x0, x1 and so on, unless they are given names."""
    X = np.asarray(X) if isinstance(X, np.matrix) else X
    names = [f"x{at}" for at in range(X.shape[1])] if names is None else names
    return Table(names, len(X), lambda at, name: read_column(X[:, at], name))


def as_table(X: Any) -> Table | None:
    """None for anything without named columns."""
    if type(X) is np.ndarray and X.dtype.names is None:
        return None
    if isinstance(X, Table):
        return X
    if isinstance(X, Mapping) and not arrays.is_sparse(X):
        return _from_mapping(X)
    if isinstance(X, np.ndarray):
        return _from_mapping({name: X[name] for name in X.dtype.names}) if X.dtype.names else None
    if isinstance(X, (list, tuple)):
        if not X or not isinstance(X[0], Mapping):
            return None
        return _from_mapping(
            {name: [row.get(name) for row in X] for name in {name: 0 for row in X for name in row}}
        )
    if arrays.is_sparse(X):
        return None
    if isinstance(X, (str, os.PathLike)):
        raise TypeError(f"X is the text or path {X!r}. To use the rows of a file, pass gf.scan(path).")
    if (frame := as_frame(X)) is None:
        return None
    return Table(list(map(str, frame.labels)), len(frame.frame), frame.column, frame.block, frame.index_count)
