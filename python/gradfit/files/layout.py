"""Decide which lines of a grid hold the table, and what its columns are called."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile

from .errors import ReadError
from .formats import missing_values
from .grid import SAMPLE_ROWS, Grid
from .header import count_unit_rows, filled_cells, find_header, find_short_header, value_columns
from .limits import check_column_count
from .options import ReadOptions
from .sections import Section, find_sections

MAX_SAMPLE_CELLS = 200_000
MIN_SAMPLE_ROWS = 10
MAX_LISTED_SECTIONS = 5

type Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Layout:
    header: list[str]
    first_line: int = 1  # Of the data.
    stop_line: int | None = None
    row_length: int = 0  # Counting empty cells after the last column.
    unit_rows: dict[int, list[str]] = field(default_factory=dict)  # By line.
    value_positions: list[int] = field(default_factory=list)  # The columns of numbers or dates.
    spacer_positions: list[int] = field(default_factory=list)  # Empty columns, between adjacent tables.
    has_row_names: bool = False
    sample_sections: list[Section] = field(default_factory=list)  # Unless `table` chose one.


def find_layout(grid: Grid, options: ReadOptions) -> Layout:
    if grid.keys is not None:
        if options.table not in (None, 1):
            raise ReadError(f"there is no table {options.table}; the file has 1")
        return Layout(grid.keys)
    start_line, stop_line = (1, None) if options.table is None else _locate_table(grid, options.table)
    sample = _read_sample(grid, start_line, stop_line, options.header_row or 0)
    if not any(cell.strip() for _, row in sample for cell in row):
        raise ReadError("the file is empty" if len(sample) < SAMPLE_ROWS else _describe_empty_start(sample))
    sections = list(find_sections(sample)) if options.table is None else []
    lines, rows = [line for line, _ in sample], [row for _, row in sample]
    short_header = find_short_header(rows, grid.may_split_numbers)
    if options.header_row is not None:
        header_row = options.header_row and options.header_row - (start_line - 1)
    else:
        header_row = _find_header_row(rows, lines, sections) if short_header is None else short_header + 1
    if header_row > len(rows):
        raise ReadError(f"--header-row {options.header_row} is beyond the last row, {len(rows)}")
    if options.header_row and header_row < 1:
        raise ReadError(f"--header-row {options.header_row} is above table {options.table}")
    header_line = lines[header_row - 1] if header_row else 0
    next_line = next((each.first_line for each in sections if each.first_line > header_line > 0), None)
    body = [row for line, row in sample[header_row:] if next_line is None or line < next_line]
    has_row_names = short_header == header_row - 1
    header = [""] * has_row_names + rows[header_row - 1] if header_row else [""] * max(map(len, body))
    blank_positions = {position for position, cell in enumerate(header) if not cell.strip()}
    for row in body:
        blank_positions = {each for each in blank_positions if each >= len(row) or not row[each].strip()}
    # Unnamed columns at the end count only if they hold something.
    width = 1 + max(set(range(len(header))) - blank_positions, default=-1)
    if not width:
        raise ReadError(f"--header-row {options.header_row} is an empty row")
    unit_count = count_unit_rows(body, missing_values("", options)) if header_row else 0
    data_index = header_row + unit_count
    if data_index == len(rows):
        raise ReadError("there are no rows of data below the header")
    return Layout(
        header[:width],
        lines[data_index],
        stop_line,
        max(map(len, [header, *body])),
        dict(sample[header_row:data_index]),
        value_columns([row[:width] for row in body[unit_count:]]),
        sorted(position for position in blank_positions if position < width),
        has_row_names,
        sections,
    )


def describe_sections(sections: list[Section]) -> str:
    listed = enumerate(sections[:MAX_LISTED_SECTIONS], 1)
    ending = "; ..." if len(sections) > MAX_LISTED_SECTIONS else ""
    return "; ".join(f"{number}: {section.describe()}" for number, section in listed) + ending


def _describe_empty_start(sample: Rows) -> str:
    return f"the first {len(sample)} rows are empty; give --header-row if a table follows them"


def _find_header_row(rows: list[list[str]], lines: list[int], sections: list[Section]) -> int:
    """A later table's columns may have other types, so it must not decide which row has the names."""
    if len(sections) > 1:
        first_rows = [row for line, row in zip(lines, rows, strict=True) if line < sections[1].first_line]
        # Export details above a table look like a small table of names and values.
        if max(len(filled_cells(row)) for row in first_rows) >= len(sections[1].heading_rows[0]):
            return find_header(first_rows, lines)
    return find_header(rows, lines)


def _locate_table(grid: Grid, number: int) -> tuple[int, int | None]:
    """Return the first line of that table, and of the next."""
    sections = list(islice(find_sections(grid.iterate_rows(1)), number + 1))
    if number > max(1, len(sections)):
        raise ReadError(f"there is no table {number}; the file has {max(1, len(sections))}")
    start_line = 1 if number == 1 else sections[number - 1].first_line
    return start_line, sections[number].first_line if number < len(sections) else None


def _read_sample(grid: Grid, start_line: int, stop_line: int | None, extra_rows: int) -> Rows:
    rows: Iterator[tuple[int, list[str]]] = grid.iterate_rows(start_line)
    if stop_line is not None:
        rows = takewhile(lambda pair: pair[0] < stop_line, rows)
    sample: Rows = []
    cell_count = 0
    for line, row in islice(rows, extra_rows + SAMPLE_ROWS):
        check_column_count(len(row))
        sample.append((line, row))
        cell_count += len(row)
        if cell_count > MAX_SAMPLE_CELLS and len(sample) >= extra_rows + MIN_SAMPLE_ROWS:
            break
    return sample
