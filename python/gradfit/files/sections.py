"""Find the tables that lie one below another in a grid."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .errors import shown
from .formats import MISSING_VALUE
from .header import MAX_UNIT_ROWS, NOTE_START, filled_cells, is_value, numbers_are_names

type Cells = dict[int, str]


@dataclass
class Section:
    first_line: int  # Of the empty rows and titles above the header.
    header_line: int
    title: str
    heading_rows: list[Cells] = field(default_factory=list)  # The header, and any group names and units.

    def describe(self) -> str:
        return f"{shown(self.title)} at line {self.header_line}" if self.title else f"line {self.header_line}"


def find_sections(rows: Iterable[tuple[int, list[str]]]) -> Iterator[Section]:
    """A table starts after an empty row or a title, with names over a row that has numbers or dates."""
    gap_line: int | None = 1
    title = ""
    candidate: Section | None = None
    for line, row in rows:
        if not row:
            gap_line = gap_line or line
            continue
        cells = filled_cells(row)
        has_value = any(map(is_value, cells.values()))
        # On the first line, a name such as "# of rooms" is likelier than a note.
        if not has_value and (len(cells) < 2 or (line > 1 and re.match(NOTE_START, row[0]))):
            gap_line = gap_line or line
            title = next(iter(cells.values()), title)
            continue
        if candidate and has_value and _names_values(candidate.heading_rows, cells):
            yield candidate
            candidate = None
        elif gap_line and len(cells) > 1 and (not has_value or _is_year_header(cells)):
            candidate = Section(candidate.first_line if candidate else gap_line, line, title, [cells])
        elif candidate and not has_value:
            if len(candidate.heading_rows) <= MAX_UNIT_ROWS:
                candidate.heading_rows.append(cells)
        else:
            candidate = None
        gap_line, title = None, ""


def _is_year_header(cells: Cells) -> bool:
    positions = [position for position, cell in cells.items() if is_value(cell)]
    return len(positions) > 1 and numbers_are_names([cells, dict.fromkeys(positions, "0")], positions)


def _names_values(heading_rows: list[Cells], cells: Cells) -> bool:
    """Whether the heading has a name, unlike a row of missing values, over a value in `cells`."""
    positions = [position for position, cell in cells.items() if is_value(cell)]
    if _is_year_header(cells) and _is_year_header(heading_rows[0]):
        return False
    return any(row.get(position, "") not in MISSING_VALUE for row in heading_rows for position in positions)
