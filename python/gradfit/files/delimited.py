"""Delimited or space-aligned text as a grid that is read a block at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy import polars as pl

from .aligned import AlignedDialect, detect_aligned_dialect
from .dialect import Dialect, detect_dialect
from .formats import Number
from .grid import ExtraCellError
from .header import is_lone_note
from .table import BATCH_BYTES
from .text_file import TextChunk, TextFile

# Polars' reader reserves buffers for each column, which add up to gigabytes in a wider table.
MAX_POLARS_COLUMNS = 25_000


@dataclass(frozen=True)
class TextBlock:
    chunk: TextChunk
    dialect: Dialect | AlignedDialect
    row_length: int

    @property
    def is_last(self) -> bool:
        return self.chunk.is_last

    def read(self, names: list[str], numbers: Mapping[str, Number]) -> pl.DataFrame:
        data = self.chunk.encode()
        self.chunk.check_width(max(len(names), self.row_length))
        if not self.dialect.padded and len(names) <= MAX_POLARS_COLUMNS:
            for attempt in [numbers, {}] if numbers else [{}]:
                with suppress(pl.exceptions.PolarsError):
                    if (frame := self._parse(data, names, attempt)) is not None:
                        return frame
        return self._parse_leniently(names)

    def read_stored_numbers(self, names: list[str]) -> None:
        return None

    @cached_property
    def lines(self) -> Sequence[int]:
        text, first_line, line_count, _ = self.chunk
        if '"' not in text:
            return range(first_line, first_line + line_count + 1)
        return [line for line, _ in self.dialect.split_rows(text, first_line)]

    def _parse(self, data: bytes, names: list[str], numbers: Mapping[str, Number]) -> pl.DataFrame | None:
        # With `decimal_comma` Polars still takes a point for a decimal mark, and not for thousands.
        commas = self.dialect.separator != "," and any(form.decimal == "," for form in numbers.values())
        mark = "," if commas and b"." not in data else "."
        parsed = {mark: pl.Float64, None: pl.Int64}
        schema: dict[str, type[pl.DataType]] = {
            str(i): pl.String for i in range(max(len(names), self.row_length))
        }
        gaps = {}
        for key, name in zip(schema, names, strict=False):
            if (form := numbers.get(name)) and form.decimal in parsed:
                schema[key], gaps[key] = parsed[form.decimal], form.gap
        # Every column is read, as Polars does not notice a row's extra cells when it skips columns.
        columns = pl.read_csv(
            data,
            has_header=False,
            separator=self.dialect.separator,
            schema=schema,
            null_values=gaps or None,
            decimal_comma=mark == ",",
            missing_columns="insert",
        ).get_columns()
        if any(extra.count() for extra in columns[len(names) :]):
            return None
        return pl.DataFrame(dict(zip(names, columns, strict=False)))

    def _parse_leniently(self, names: list[str]) -> pl.DataFrame:
        width = len(names)
        cells: list[str] = []
        for line, row in self.dialect.split_rows(self.chunk.text, self.chunk.first_line):
            if extras := list(filter(str.strip, row[width:])):
                if "".join(row[:width]).strip() or not is_lone_note(extras):
                    raise ExtraCellError(line, extras[0], width)
                row = extras
            cells += row[:width] + [""] * (width - len(row))
        # The columns are slices of one series, so that they share its buffers.
        height = len(cells) // width
        series = pl.Series(cells, dtype=pl.String).gather(np.arange(len(cells)).reshape(-1, width).T.ravel())
        series = series.set(series == "", None)
        return pl.DataFrame({name: series.slice(index * height, height) for index, name in enumerate(names)})


class DelimitedGrid:
    keys: list[str] | None = None

    def __init__(self, file: TextFile, separator: str | None) -> None:
        self._file = file
        head = file.head
        aligned = None if separator else detect_aligned_dialect(head, file.is_head_complete)
        self._dialect = aligned or detect_dialect(head, separator)
        self.separator = "\t" if aligned else self._dialect.separator  # Spaces cannot show an empty cell.
        self.marks_encoding = file.marks_encoding
        self.implies_decimal_point = self.separator == ","
        self.may_split_numbers = self.separator == "," and '"' not in head
        self._head_lines = head.count("\n")
        self._head_cells = (
            1 + self._head_lines + (len(head.split()) if aligned else head.count(self.separator))
        )
        self.estimated_bytes = int(max(8 * self._head_cells, len(head)) / file.head_fraction)
        self.estimated_rows = int(self._head_lines / file.head_fraction)

    def iterate_rows(self, first_line: int) -> Iterator[tuple[int, list[str]]]:
        for block in self.iterate_blocks(first_line, None, 1):
            yield from self._dialect.split_rows(block.chunk.text, block.chunk.first_line)

    def iterate_blocks(self, first_line: int, stop_line: int | None, row_length: int) -> Iterator[TextBlock]:
        # A cell held as text takes 16 bytes, however short it is.
        cell_count = max(self._head_cells, self._head_lines * row_length)
        chunk_chars = 1 + BATCH_BYTES * len(self._file.head) // (16 * cell_count)
        for chunk in self._file.read_chunks(self._dialect.find_row_end, chunk_chars, first_line, stop_line):
            yield TextBlock(chunk, self._dialect, row_length)
