"""Turn a grid of cells into typed batches."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

lazy import polars as pl

from ..errors import warn
from .data_rows import DataRows, RowReader
from .errors import ReadError, shown
from .format_finding import (
    AmbiguousError,
    describe_misfit,
    find_format,
    number_format,
    obvious_formats,
    proven_decimals,
)
from .formats import Duration, Format, Number, Text, missing_values, trimmed, unread_rows
from .grid import Grid
from .layout import find_layout
from .missing_codes import mask_missing_codes
from .options import ReadOptions
from .table import TableFile, nan_as_null


class GridTable(TableFile):
    def __init__(self, path: Path, grid: Grid, options: ReadOptions) -> None:
        layout = find_layout(grid, options)
        super().__init__(path, layout.header)
        self._reader = RowReader(path, grid, layout, self.columns, options)
        self.skipped = self._reader.skipped
        if layout.has_row_names:  # They identify rows, so "." in a formula must not include them.
            self.columns = self.columns[1:]
        self._options = replace(
            options, text=tuple(self._known(options.text)), number=tuple(self._known(options.number))
        )
        self.separator = grid.separator
        self.estimated_bytes = grid.estimated_bytes
        self.estimated_rows = grid.estimated_rows
        self.marks_encoding = grid.marks_encoding
        self._implies_decimal_point = grid.implies_decimal_point
        self._formats: dict[str, Format] = {}
        sample = next(self._reader.iterate_rows({}), None)
        if sample is None:
            raise ReadError("there are no rows of data below the header")
        self._sample = sample

    @property
    def decimal(self) -> str:
        if self._sample.stored_numbers is not None:  # Their cells are written back with a point.
            return "."
        return self._options.decimal or ("," if self._proven_decimals == {","} else ".")

    @cached_property
    def _proven_decimals(self) -> set[str]:
        columns = (self._sample.get_cells(name).head(2000) for name in self._sample.frame.columns)
        return proven_decimals(pl.concat(columns).unique())

    def _file_decimal(self, mark: str) -> Literal[".", ","] | None:
        """Settle a column of numbers like 1.234, where `mark` is the point, from the rest of the file."""
        evidence = self._proven_decimals | ({"."} if self._implies_decimal_point else set())
        if evidence == {"."} or (not evidence and mark == "." and self.separator != ";"):
            return "."
        return "," if evidence == {","} else None

    def _batches(self, names: list[str], *, with_cells: bool) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        self._settle_formats(names)
        if self._sample.block.is_last:
            blocks = iter([self._sample])
        else:
            blocks = self._reader.iterate_rows({} if with_cells else self._plain_numbers(names))
        for rows in blocks:
            yield pl.DataFrame([self._convert(rows, name) for name in names]), rows.frame

    def _plain_numbers(self, names: list[str]) -> dict[str, Number]:
        """Return the formats of the columns that Polars may parse itself."""
        return {
            name: replace(form, decimal=".") if not form.decimal and self._file_decimal(".") == "." else form
            for name in names
            if isinstance(form := self._formats[name], Number) and form.plain
        }

    def _settle_formats(self, names: list[str]) -> None:
        """Settle each format from the first block, or the first after it that leaves no doubt."""
        doubts: dict[str, ReadError] = {}

        def settle(rows: DataRows) -> bool:
            unsettled = [name for name in names if name not in self._formats]
            cells = rows.frame[unsettled]
            if rows.stored_numbers is not None:
                cells = pl.DataFrame([rows.get_cells(name) for name in unsettled])
            self._formats |= obvious_formats(cells, self._options)
            for name in (name for name in unsettled if name not in self._formats):
                try:
                    if form := self._find_format(cells[name]):
                        self._formats[name] = form
                except AmbiguousError as error:
                    if name not in doubts:
                        doubts[name] = rows.locate_ambiguity(name, error)
            return rows.block.is_last or all(name in self._formats for name in names)

        if not settle(self._sample):
            any(map(settle, self._reader.iterate_rows({})))
        for name in names:
            if name in doubts and name not in self._formats:
                raise doubts[name]
            self._formats.setdefault(name, Number("."))

    def _find_format(self, cells: pl.Series) -> Format | None:
        is_category = cells.name in self._category_columns
        form = find_format(cells, self._options, self._file_decimal, allows_durations=not is_category)
        if isinstance(form, Duration) and form.two_fields and not self._options.duration_format:
            warn(
                f"{self.path}: the durations in {shown(cells.name)} are read as {form.two_fields}; "
                "--duration-format takes h:mm or m:ss.",
                UserWarning,
            )
        return form

    def _convert(self, rows: DataRows, name: str) -> pl.Series:
        form = self._formats[name]
        if isinstance(form, Text):
            return form.convert(rows.frame[name])
        values = rows.get_cells(name)
        if values.dtype == pl.String:
            values = self._parse(rows, values, form).alias(name)
        if not isinstance(form, Number):
            return mask_missing_codes(values, self._options.missing)
        values = nan_as_null(rows.restore_stored_numbers(values.cast(pl.Float64)))
        return mask_missing_codes(values, self._options.missing, form)

    def _parse(self, rows: DataRows, cells: pl.Series, form: Format) -> pl.Series:
        missing = missing_values(cells.name, self._options)
        if self._options.missing:  # These may be numbers, such as -999.
            cells = trimmed(cells, missing)
        values = form.convert(cells)
        if values.null_count() == cells.null_count():
            return values
        unread = unread_rows(cells, values)
        typos = trimmed(cells.gather(unread), missing)
        if not typos.count():
            return values
        if isinstance(form, Number) and form.decimal is None:  # Its first decimals may be in this block.
            try:
                found = number_format(typos.drop_nulls(), self._options, self._file_decimal)
            except AmbiguousError as error:
                raise rows.locate_ambiguity(cells.name, error) from None
            return self._parse(rows, cells, replace(form, decimal=found.decimal or "."))
        row = unread.filter(typos.is_not_null())[0]
        problem = describe_misfit(rows.frame[cells.name][row].strip(), cells.name, form)
        raise rows.build_error(cells.name, row, problem)
