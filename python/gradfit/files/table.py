"""The interface that every kind of file shares."""

import math
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

lazy import polars as pl

from ..formula.names import ColumnMatcher
from .errors import ReadError, naming_file
from .limits import check_column_count

BATCH_BYTES = 32 << 20


class TableFile(ABC):
    """A table in a file, which can be read any number of times in the same batches.

    Attributes:
        path: Where the file is.
        header: The column names as written.
        columns: The names to ask for: trimmed, and never blank or repeated.
        estimated_bytes: The rough size of the whole table in memory.
        estimated_rows: The rough number of rows.
        marks_encoding: Whether a UTF-8 copy needs a byte order mark, to open in a spreadsheet as this does.
        separator: The character between cells; a comma for Parquet and workbooks.
        skipped: The notes, totals and repeated headers left out so far, by line.
    """

    estimated_bytes: int
    estimated_rows: int
    marks_encoding = False
    separator = ","

    def __init__(self, path: Path, header: Sequence[str]) -> None:
        check_column_count(len(header))
        self.path = path
        self.header = list(header)
        self.columns = _distinct_names(header)
        self.skipped: dict[int, str] = {}
        self._category_columns: set[str] = set()

    @property
    def decimal(self) -> str:
        """The decimal mark that output should use to match the file."""
        return "."

    def _declare_categories(self, columns: Sequence[str]) -> None:
        """Keep cells such as 9:30 as labels in these columns. Call it before the first read."""
        self._category_columns.update(columns)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pl.DataFrame]:
        """Yield the given columns, or all, in typed batches that share one schema."""
        for typed, _ in self._read_batches(columns, with_cells=False):
            yield typed

    def batches_with_cells(
        self, columns: Sequence[str] | None = None
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Yield each of `batches(columns)` beside all the cells of its rows, as they were written."""
        return self._read_batches(columns, with_cells=True)

    def _read_batches(
        self, columns: Sequence[str] | None, *, with_cells: bool
    ) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """The typed columns have the names that were asked for, in that letter case."""
        requested = list(dict.fromkeys(self.columns if columns is None else columns))
        with naming_file(self.path):
            names = self._known(requested)
            renames = {name: alias for name, alias in zip(names, requested, strict=True) if name != alias}
            for typed, cells in self._batches(names, with_cells=with_cells):
                yield typed.rename(renames) if renames else typed, cells

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Return the given columns, or all, as one frame."""
        return pl.concat(self.batches(columns))

    @abstractmethod
    def _batches(self, names: list[str], *, with_cells: bool) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Yield (typed, cells) at least once. The cells mean nothing unless they were asked for."""

    def _list_readable_columns(self) -> list[str]:
        return self.columns

    def _known(self, columns: Sequence[str]) -> list[str]:
        """Return the file's own name for each of `columns`."""
        matcher = ColumnMatcher(self._list_readable_columns())
        try:
            return list(map(matcher.match, dict.fromkeys(columns)))
        except ValueError as error:
            raise ReadError(str(error)) from None


def nan_as_null(column: pl.Series) -> pl.Series:
    # A sum is the quickest way to rule NaN out.
    return column.fill_nan(None) if column.dtype.is_float() and math.isnan(column.sum()) else column


def _distinct_names(header: Sequence[str]) -> list[str]:
    names = [unicodedata.normalize("NFC", cell).strip().replace("\n", " ") for cell in header]
    # Polars takes the names * and ^...$ for patterns.
    names = [re.sub(r"^\*$|^\^+(?=.*\$$)", "", name) or f"column_{i}" for i, name in enumerate(names, 1)]
    counts = Counter(names)
    taken = set(names)
    last_numbers: Counter[str] = Counter()
    # Every twin is renamed, so that asking for the shared name fails rather than picks one.
    for index, name in enumerate(names):
        if counts[name] > 1:
            while names[index] in taken:
                last_numbers[name] += 1
                names[index] = f"{name}_{last_numbers[name]}"
            taken.add(names[index])
    return names
