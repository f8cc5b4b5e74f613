"""Read a grid's blocks and leave out the rows that are not data."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
lazy from concurrent.futures import ThreadPoolExecutor

lazy import polars as pl

from ..errors import warn
from . import unlabelled_total
from .errors import ReadError, shown
from .format_finding import AmbiguousError, number_format
from .formats import Number, missing_values, trimmed
from .grid import Block, ExtraCellError, Grid
from .header import filled_cells
from .layout import Layout, describe_sections
from .options import ReadOptions
from .sections import find_sections
from .stray_rows import StrayRows
from .totals import RowBlock, TotalsSearch, find_final_totals, find_labelled_rows, search_totals

CATEGORY_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class DataRows:
    """A block without its stray rows."""

    frame: pl.DataFrame
    stored_numbers: pl.DataFrame | None
    block: Block
    dropped: list[int]

    def get_cells(self, name: str) -> pl.Series:
        """A stored number has no locale, so a stand-in keeps its point from counting as a decimal mark."""
        cells = self.frame[name]
        if self.stored_numbers is None:
            return cells
        return cells.set(
            (self.stored_numbers[name].is_not_null() & cells.str.contains("[.e]|[0-9]{16}")), "1"
        )

    def restore_stored_numbers(self, values: pl.Series) -> pl.Series:
        return values if self.stored_numbers is None else self.stored_numbers[values.name].fill_null(values)

    def build_error(self, name: str, row: int, problem: str) -> ReadError:
        for dropped in self.dropped:
            row += dropped <= row
        return ReadError(f"line {self.block.lines[row]}, column {shown(name)}: {problem}")

    def locate_ambiguity(self, name: str, error: AmbiguousError) -> ReadError:
        row = self.get_cells(name).str.strip_chars().str.starts_with(error.cell).arg_max()
        return self.build_error(name, row or 0, str(error))


class RowReader:
    """`skipped` maps the line of each note, heading and total met so far to its label."""

    def __init__(
        self, path: Path, grid: Grid, layout: Layout, names: list[str], options: ReadOptions
    ) -> None:
        self._path, self._grid, self._layout, self._names, self._options = path, grid, layout, names, options
        self._strays = StrayRows(layout, missing_values("", options))
        self.skipped = {line: next(filter(str.strip, row)) for line, row in layout.unit_rows.items()}
        self._are_sections_checked = options.table is not None
        self._has_reported_totals = False
        self._has_unlabelled_total: bool | None = None  # Until the last block has been read.
        self._categories: frozenset[str] | None = None
        if len(layout.sample_sections) > 1:
            self._check_sections()

    def iterate_rows(self, numbers: Mapping[str, Number]) -> Iterator[DataRows]:
        """Columns in `numbers` may come parsed."""
        for block, frame in self._read_blocks(numbers):
            stored_numbers = block.read_stored_numbers(self._names)
            strays: dict[int, str] = {}
            if self._grid.keys is None:
                frame, stored_numbers, strays = self._find_strays(block, frame, stored_numbers, bool(numbers))
            if strays:
                is_data = pl.repeat(True, frame.height, eager=True).scatter(list(strays), False)
                frame = frame.filter(is_data)
                stored_numbers = None if stored_numbers is None else stored_numbers.filter(is_data)
                self.skipped.update({block.lines[row]: label for row, label in strays.items() if label})
            if frame.height:
                yield DataRows(frame, stored_numbers, block, sorted(strays))

    def _read_blocks(self, numbers: Mapping[str, Number]) -> Iterator[tuple[Block, pl.DataFrame]]:
        layout = self._layout
        blocks = self._grid.iterate_blocks(layout.first_line, layout.stop_line, layout.row_length)
        try:
            yield from _read_ahead(blocks, lambda block: block.read(self._names, numbers))
        except ExtraCellError:
            self._check_sections()
            raise

    def _find_strays(
        self, block: Block, frame: pl.DataFrame, stored_numbers: pl.DataFrame | None, may_be_parsed: bool
    ) -> tuple[pl.DataFrame, pl.DataFrame | None, dict[int, str]]:
        """Also return the cells again, without any total that shares its row with another table."""
        strays = self._strays.find(frame)
        if strays and may_be_parsed:  # Once parsed, a row of missing values looks like an empty row.
            frame = block.read(self._names, {})
            strays = self._strays.find(frame)
        if not self._are_sections_checked and self._may_start_section(frame, strays, block.is_last):
            self._check_sections()
        if self._options.keep_totals:
            return frame, stored_numbers, strays
        labelled = find_labelled_rows(frame, self._layout, self._categories or ())
        if labelled and self._categories is None:
            self._categories = self._find_categories()
            labelled = find_labelled_rows(frame, self._layout, self._categories)
        for row in labelled:
            for label, positions in self._totals_search.totals.get(block.lines[row], ()):
                if positions is None:
                    strays[row] = label
                    continue
                self.skipped[block.lines[row]] = label
                frame = _clear_cells(frame, row, positions)
                if stored_numbers is not None:
                    stored_numbers = _clear_cells(stored_numbers, row, positions)
        if block.is_last:
            strays |= self._find_unlabelled_total(block, frame, stored_numbers, strays)
            strays |= find_final_totals(frame, strays)
        self._report_unmatched_total([block.lines[row] for row in sorted(labelled.keys() - strays)])
        return frame, stored_numbers, strays

    def _find_unlabelled_total(
        self, block: Block, frame: pl.DataFrame, stored_numbers: pl.DataFrame | None, strays: dict[int, str]
    ) -> dict[int, str]:
        first_row = max(0, frame.height - unlabelled_total.TAIL_ROWS)
        rows = [row for row in range(first_row, frame.height) if row not in strays]
        if not rows or not self._layout.value_positions:
            return {}
        if self._has_unlabelled_total is None:
            tail = DataRows(frame[rows], None if stored_numbers is None else stored_numbers[rows], block, [])
            self._has_unlabelled_total = unlabelled_total.is_candidate(
                RowBlock(tail.frame, [], (), partial(self._parse_numbers, tail)), self._layout
            ) and unlabelled_total.is_sum_of_rows_above(
                self._iterate_row_blocks(None),
                self._layout,
                block.lines[rows[-1]],
                self.skipped.keys() | {block.lines[row] for row in strays},
            )
        return {rows[-1]: unlabelled_total.LABEL} if self._has_unlabelled_total else {}

    def _find_categories(self) -> frozenset[str]:
        """The labels, such as "Average", that the first rows show to be ordinary levels."""
        blocks = islice(self._iterate_row_blocks(CATEGORY_SAMPLE_ROWS), 1)
        return search_totals(blocks, self._layout, ()).categories

    @cached_property
    def _totals_search(self) -> TotalsSearch:
        """A pass of its own, made only for a file that has a label such as "Total"."""
        return search_totals(self._iterate_row_blocks(None), self._layout, self._categories or ())

    def _iterate_row_blocks(self, max_rows: int | None) -> Iterator[RowBlock]:
        for block, frame in self._read_blocks({}):
            stored_numbers = block.read_stored_numbers(self._names)
            stored_numbers = None if stored_numbers is None else stored_numbers[:max_rows]
            rows = DataRows(frame[:max_rows], stored_numbers, block, [])
            if frame.height:
                strays = self._strays.find(rows.frame)
                yield RowBlock(rows.frame, block.lines, strays, partial(self._parse_numbers, rows))

    def _parse_numbers(self, rows: DataRows, position: int) -> pl.Series:
        """Leniently, since the column may be one that is never asked for."""
        if (cells := rows.frame[:, position]).dtype != pl.String:
            return cells
        cells = rows.get_cells(self._names[position])
        decimal = self._options.decimal or ("," if self._grid.separator == ";" else ".")
        values = Number(decimal).bare(cells)
        if values.null_count() > cells.null_count():
            cells = trimmed(cells, missing_values("", self._options))
            values = number_format(cells.drop_nulls(), self._options, lambda _: decimal).convert(cells)
        return rows.restore_stored_numbers(values.alias(cells.name))

    def _report_unmatched_total(self, lines: list[int]) -> None:
        if self._has_reported_totals or not lines:
            return
        for line in filter(self._totals_search.unmatched.__contains__, lines):
            self._has_reported_totals = True
            warn(
                f"{self._path}: line {line} is labelled {shown(self._totals_search.unmatched[line])}, but "
                "its values are not the sums of the adjacent rows, so it is read as data.",
                UserWarning,
            )
            break

    def _may_start_section(self, frame: pl.DataFrame, strays: dict[int, str], is_last: bool) -> bool:
        """A quick test for a title, or for an empty row above a row without numbers."""
        if not is_last and frame.height - 1 in strays:
            return True
        gap_ends = [row for row in strays if row + 1 not in strays and row + 1 < frame.height]
        if not gap_ends or any(strays[row] for row in gap_ends):
            return bool(gap_ends)
        following = frame[[row + 1 for row in gap_ends], self._layout.value_positions[:3]]
        has_number = pl.any_horizontal(False, pl.all().str.contains(r"^\W*[0-9]").fill_null(False))
        return not following.select(has_number).to_series().all()

    def _check_sections(self) -> None:
        """Report other tables: as a warning if they can be pooled or ignored, else as an error."""
        if self._are_sections_checked:
            return
        sections = list(find_sections(self._grid.iterate_rows(1)))
        later = [each for each in sections if each.header_line >= self._layout.first_line]
        names = list(filled_cells(self._layout.header).values())
        advice = f"Give --table N to read one ({describe_sections(sections)})."
        for section in later:
            if not any(list(row.values()) == names for row in section.heading_rows):
                raise ReadError(f"line {section.header_line} starts a table with other columns.\n{advice}")
        self._are_sections_checked = True
        if later:
            warn(
                f"{self._path} has {len(later) + 1} tables with one header, which are pooled. {advice}",
                UserWarning,
            )
        elif len(sections) > 1:
            warn(f"{self._path} has {len(sections)} tables, and the last is read. {advice}", UserWarning)


def _clear_cells(frame: pl.DataFrame, row: int, positions: range) -> pl.DataFrame:
    return frame.with_columns(frame[:, position].clone().scatter(row, None) for position in positions)


def _read_ahead(
    blocks: Iterator[Block], read: Callable[[Block], pl.DataFrame]
) -> Iterator[tuple[Block, pl.DataFrame]]:
    """Decode and split the text while Polars parses the block before."""
    for first in islice(blocks, 1):  # Opening a file needs no more than this one.
        yield first, read(first)
    with ThreadPoolExecutor(2) as pool:
        yield from pool.map(lambda block: (block, read(block)), blocks, buffersize=2)
