"""A file's rows as input for a model: held in memory, or read again for each pass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from .._engine import Array
from ..data.arrays import Numbering
from ..data.columns import Column, Numbers, read_column
from ..data.scan import RowFilter, Scan
from ..data.table import Table
from ..estimators.base import Model
from ..evaluation import Scores
from ..files import TableFile
from ..files.indexed import get_index_columns
from ..files.limits import fits_in_memory
from ..formula import columns_of
from .holdout import chosen_rows
from .joining import joined
from .messages import Activity, counted, note

# The table, its columns with NaN for gaps, its rows without gaps and the test rows, with room to spare.
MEMORY_PER_TABLE_BYTE = 6
MOST_SKIPPED_SHOWN = 5

type Change = Callable[[pl.DataFrame], pl.DataFrame]


class Source(ABC):
    def __init__(self, file: TableFile, columns: list[str], progress: Activity) -> None:
        """The batches spell `columns` as given, which may differ from the file in letter case."""
        self.file, self.columns, self.progress = file, columns, progress
        spellings = dict(zip(file._known(columns), dict.fromkeys(columns), strict=True))
        self._names = [spellings.get(name, name) for name in file._list_readable_columns()]
        self._index_count = len(get_index_columns(file))

    def _read(self) -> Iterator[pl.DataFrame]:
        done = 0
        for batch in self.file.batches(self.columns):
            done += batch.height
            self.progress.rows(done, self.file.estimated_rows)
            yield batch

    @abstractmethod
    def batches(self) -> Iterator[pl.DataFrame]: ...

    @abstractmethod
    def rows(self, keep: RowFilter | None = None, change: Change | None = None) -> Any:
        """An X of the rows that `keep` chooses, each batch passed through `change`."""

    @abstractmethod
    def without(self, leave_out: RowFilter, weights: str | None) -> dict[str, Any]:
        """The `X` and `sample_weight` that stand for all the other rows."""

    def sample(self, most: int, total: int) -> Table:
        """About `most` rows, from all parts of the file."""
        keep = partial(chosen_rows, min(1.0, most / total), 0)
        parts, first = [], 0
        for batch in self.batches():
            parts.append(batch.filter(keep(first, batch.height)))
            first += batch.height
        return self._table(pl.concat(parts))

    def _table(self, frame: pl.DataFrame) -> Table:
        """It has all the file's names, as a formula may name a column only to leave it out."""
        names = self._names
        return Table(
            names,
            frame.height,
            lambda at, title: read_column(frame[names[at]], title),
            index_count=self._index_count,
        )

    def score(self, model: Model, keep: RowFilter | None = None) -> Scores:
        """Rows with a class that the model never saw are skipped, like those with an unseen level."""
        schema = model._fitted().schema
        if schema.classes is None or schema.responses[0][0] not in ("column", "C"):
            return model.evaluate(self.rows(keep))
        target, classes, strangers = columns_of(schema.responses[0])[0], set(schema.classes.tolist()), 0

        def without_strangers(frame: pl.DataFrame) -> pl.DataFrame:
            nonlocal strangers
            labels = frame[target].drop_nulls().unique()
            unknown = labels.filter(pl.Series([label not in classes for label in labels], dtype=pl.Boolean))
            if unknown.is_empty():
                return frame
            is_stranger = frame[target].is_in(unknown.implode())
            strangers += int(is_stranger.sum())
            return frame.with_columns(pl.when(~is_stranger).then(frame[target]).alias(target))

        scores = model.evaluate(self.rows(keep, without_strangers))
        scores.rows["dropped"] -= strangers
        scores.rows["unseen"] += strangers
        return scores


class Loaded(Source):
    def __init__(self, file: TableFile, columns: list[str], progress: Activity) -> None:
        super().__init__(file, columns, progress)
        self._frame = joined(self._read(), file.estimated_rows)
        # One table for every fit, so that each column is converted once.
        self._whole = self._table(self._frame)

    def batches(self) -> Iterator[pl.DataFrame]:
        yield self._frame

    def rows(self, keep: RowFilter | None = None, change: Change | None = None) -> Table:
        if keep is not None and change is None:
            return self._part(np.flatnonzero(keep(0, self._frame.height)))
        frame = self._frame if keep is None else self._frame.filter(keep(0, self._frame.height))
        frame = frame if change is None else change(frame)
        return self._whole if frame is self._frame else self._table(frame)

    def _part(self, rows: Array) -> Table:
        """From the columns already converted, which is quicker than filtering the frame."""

        def read(at: int, _: str) -> Column:
            column = self._whole.column(self._whole.names[at])
            if isinstance(column, Numbers):
                values, exact = column.values.take(rows), column.exact
                if exact is not None:  # it holds only the values that are present
                    exact = exact[np.cumsum(~np.isnan(column.values))[rows[~np.isnan(values)]] - 1]
                return Numbers(values, column.kind, exact)
            return replace(column, codes=column.codes.take(rows))

        return Table(self._whole.names, len(rows), read, index_count=self._index_count)

    def without(self, leave_out: RowFilter, weights: str | None) -> dict[str, Any]:
        # A row with no weight is absent, and nothing is copied.
        weight = 1.0 if weights is None else self._whole.numbers(weights).floats()
        return {"X": self._whole, "sample_weight": weight * ~leave_out(0, self._frame.height)}


class _WatchedScan(Scan):
    def __init__(self, source: Source, keep: RowFilter | None, change: Change | None) -> None:
        super().__init__([source.file], keep)
        self._progress, self._change = source.progress, change

    def frames(self, columns: list[str]) -> Iterator[tuple[TableFile, Numbering, Any]]:
        for file, numbering, frame in super().frames(columns):
            if frame.height:
                self._progress.rows(numbering(frame.height - 1), file.estimated_rows)
            yield file, numbering, frame if self._change is None else self._change(frame)


class Streamed(Source):
    def batches(self) -> Iterator[pl.DataFrame]:
        return self._read()

    def rows(self, keep: RowFilter | None = None, change: Change | None = None) -> Scan:
        return _WatchedScan(self, keep, change)

    def without(self, leave_out: RowFilter, weights: str | None) -> dict[str, Any]:
        return {"X": self.rows(lambda first, count: ~leave_out(first, count)), "sample_weight": weights}


def _fits_in_memory(file: TableFile, columns: list[str]) -> bool:
    return fits_in_memory(MEMORY_PER_TABLE_BYTE * file.estimated_bytes * len(columns) / len(file.columns))


def open_source(file: TableFile, columns: list[str], stream: bool | None, progress: Activity) -> Source:
    """With `stream` None, the file is streamed only if the columns are large against the memory."""
    if stream is None and (stream := not _fits_in_memory(file, columns)):
        note(f"{file.path} is large for this machine's memory, so it is read in batches; see --no-stream.")
    return (Streamed if stream else Loaded)(file, columns, progress)


def note_durations(source: Source, columns: list[str | None]) -> None:
    """A predictor's unit is in its term's name, but a target's or an offset's is not."""
    for name, dtype in next(source.batches()).schema.items():
        if name in columns and dtype == pl.Duration:
            note(f"{name!r} is a duration, and is measured in days.")


def note_skipped(file: TableFile) -> None:
    lines = sorted(file.skipped.items())
    for line, text in lines[:MOST_SKIPPED_SHOWN]:
        note(f"Left out line {line}, which is not data: {text[:60]!r}.")
    if len(lines) > MOST_SKIPPED_SHOWN:
        note(f"Left out {counted(len(lines) - MOST_SKIPPED_SHOWN, 'more such line')}.")
