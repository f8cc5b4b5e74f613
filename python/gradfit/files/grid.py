"""What text and sheets have in common: rows of cells, with no header or types yet."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

lazy import polars as pl

from .errors import ReadError, shown
from .formats import Number

SAMPLE_ROWS = 200


class Block(Protocol):
    """A run of whole rows."""

    @property
    def is_last(self) -> bool: ...

    def read(self, names: list[str], numbers: Mapping[str, Number]) -> pl.DataFrame:
        """Return every row and column as text, except that clean `numbers` may come parsed."""

    def read_stored_numbers(self, names: list[str]) -> pl.DataFrame | None:
        """Return the cells that the format stores as numbers, with null for the others; None for text."""

    @property
    def lines(self) -> Sequence[int]:
        """The line of the file, from 1, on which each row starts."""


class Grid(Protocol):
    separator: str
    estimated_bytes: int
    estimated_rows: int
    marks_encoding: bool
    implies_decimal_point: bool
    may_split_numbers: bool  # An unquoted decimal comma would read as a separator.
    keys: list[str] | None  # The column names, where the format stores them apart from the rows.

    def iterate_rows(self, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """Yield each row from `first_line` on, with its line."""

    def iterate_blocks(self, first_line: int, stop_line: int | None, row_length: int) -> Iterator[Block]:
        """Yield the rows from `first_line` to before `stop_line`, always in the same blocks.

        `row_length` is the usual number of cells in a row, counting empty ones after the last column.
        """


class ExtraCellError(ReadError):
    def __init__(self, line: int, cell: str, width: int) -> None:
        super().__init__(
            f"line {line} has a cell, {shown(cell)}, beyond the header's {width} columns.\n"
            "Quote any cell that holds the separator, or give --separator or --header-row."
        )
