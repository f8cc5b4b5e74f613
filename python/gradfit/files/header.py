"""Find the header row, and any rows of units below it, from a sample of cells."""

import re
from itertools import pairwise, takewhile, zip_longest
from statistics import median

from .errors import ReadError
from .formats import MISSING_VALUE

_VALUE = re.compile(r"(?:[A-Z]{1,2}\$)?\W*\d(?:[\d\W]|(?<=\d)[eET][-+]?\d)*Z?")  # A number or a date.
_UNIT = re.compile(r"(?!inf$)(?:[(\[].{1,30}[)\]]|(?:1/|[^\d<>])(?:[^\d]|(?<=\S)\d{1,3}){0,15})")
_UNIT_ROW_LABEL = re.compile(
    r"[(\[].*[)\]]|-+|#?\s*(?:units?|text|string|str|char|factor|label):?", re.IGNORECASE
)
# A note that starts like this may be split into several cells by the separators in its text.
NOTE_START = r"^(?:#\s|(?i:sources?|notes?):)"
MAX_UNIT_ROWS = 5


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip()))


def is_lone_note(cells: list[str]) -> bool:
    """Whether the only cells of a row, beyond the table's last column, are a note and not data."""
    return len(cells) == 1 and not is_value(cells[0])


def value_columns(rows: list[list[str]]) -> list[int]:
    """Return the positions of the columns that hold mostly numbers or dates."""
    positions = []
    for position, column in enumerate(zip_longest(*list(filter(any, rows))[-40:], fillvalue="")):
        cells = [cell for cell in map(str.strip, column) if cell not in MISSING_VALUE]
        if cells and 2 * sum(bool(_VALUE.fullmatch(cell)) for cell in cells) >= len(cells):
            positions.append(position)
    return positions


def find_header(rows: list[list[str]], lines: list[int]) -> int:
    """Return the header's row, from 1: above the data, it has the most words over columns of numbers."""
    filled = {number: cells for number, row in enumerate(rows, 1) if (cells := filled_cells(row))}
    usual = median(map(len, filled.values()))
    positions = value_columns([rows[number - 1] for number in filled])
    if not positions:
        return next(number for number, cells in filled.items() if 2 * len(cells) > usual)
    scores: dict[int, tuple[int, bool, int]] = {}
    for number, cells in filled.items():
        above = [cells[position] for position in positions if position in cells]
        words = [cell for cell in above if not _VALUE.fullmatch(cell)]
        if not MISSING_VALUE.issuperset(words) or (words and len(words) == len(positions) and not scores):
            is_comment = cells.get(0, "").startswith("# ")
            scores[number] = (len(words), not is_comment, len(set(cells.values())))
        elif above and len(cells) >= usual and not cells.get(0, "").endswith(":"):
            break
    best = max(scores, key=scores.__getitem__, default=None)
    if best and 2 * len(filled[best]) >= usual:
        return best
    number = next(number for number, cells in filled.items() if len(cells) >= min(usual, max(2, usual - 1)))
    if not numbers_are_names([filled[n] for n in filled if n >= number], positions):
        raise ReadError(
            f"line {lines[number - 1]} looks like data, not column names.\n"
            "Give --header-row 0 to name the columns column_1, column_2 and so on, "
            f"or --header-row {number} if these are the names."
        )
    return number


def filled_cells(row: list[str]) -> dict[int, str]:
    return {position: cell for position, cell in enumerate(map(str.strip, row)) if cell}


def numbers_are_names(rows: list[dict[int, str]], positions: list[int]) -> bool:
    """Whether the first row, unlike the second, holds rising years or counts its columns from 0."""

    def is_labels(row: dict[int, str]) -> bool:
        cells = [row[position] for position in positions if position in row]
        years = all(re.fullmatch(r"(18|19|20)\d\d", cell) for cell in cells)
        counted = len(cells) > 2 and cells == [str(index) for index in range(len(cells))]
        return counted or (years and all(a < b for a, b in pairwise(cells)))

    return len(rows) > 1 and is_labels(rows[0]) and not any(map(is_labels, rows[1:3]))


def count_unit_rows(body: list[list[str]], missing: frozenset[str]) -> int:
    """Count the first rows that have only units, such as kg, (%) or - for none, over columns of numbers."""
    first_data = next((index for index, row in enumerate(body) if any(map(is_value, row))), len(body))
    positions = set(value_columns(body[first_data:]) if first_data else ())
    candidates = body[: min(first_data, MAX_UNIT_ROWS)]
    return sum(1 for _ in takewhile(lambda row: _is_unit_row(row, positions, missing), candidates))


def _is_unit_row(row: list[str], positions: set[int], missing: frozenset[str]) -> bool:
    cells = filled_cells(row)
    units = {position: cell for position, cell in cells.items() if cell == "-" or cell not in missing}
    over_numbers = [cell for position, cell in units.items() if position in positions]
    # A typo in a row of data does not give each of several columns of numbers a word of its own.
    if len(set(over_numbers)) == len(positions) > 1 and not any(re.match(r"\W*\d", c) for c in over_numbers):
        return True
    if not over_numbers or not all(map(_UNIT.fullmatch, over_numbers)):
        return False
    # Dashes across a whole row of numbers may as well be a row of missing values, which is kept.
    if set(units.values()) == {"-"} and len(cells) == len(row):
        return False
    # Beside a label, words in the columns of numbers may be a row of data with typos.
    labels = [cell for position, cell in cells.items() if position not in positions]
    return not labels or (set(over_numbers) != {"-"} and all(map(_UNIT_ROW_LABEL.fullmatch, labels)))


def find_short_header(rows: list[list[str]], may_split_numbers: bool) -> int | None:
    """Return the index of a header that has no cell for a first column of row names, as R writes it."""
    filled = [(index, row) for index, row in enumerate(rows) if any(map(str.strip, row))]
    length = len(filled[-1][1])
    body = [row for _, row in takewhile(lambda pair: len(pair[1]) == length, reversed(filled))][::-1]
    if len(body) == len(filled):
        return None
    index, header = filled[-len(body) - 1]
    if len(header) != length - 1 or header[0].startswith("#") or not all(map(str.strip, header)):
        return None
    # Under a title, the first of the longer rows is the header.
    first_values = [cell for cell in body[0][1:] if is_value(cell)]
    positions = value_columns(body)
    if not first_values or numbers_are_names(list(map(filled_cells, body[:3])), positions):
        return None
    row_names = {row[0].strip() for row in body} - {""}
    if any(map(is_value, header)) or len(row_names) < len(body) or not any(row[-1].strip() for row in body):
        return None
    if may_split_numbers and not any("." in cell for row in body for cell in row):
        are_digits = [
            all(cell.lstrip("-").isdigit() for cell in column) for column in zip(*body, strict=True)
        ]
        if any(left and right for left, right in pairwise(are_digits)):
            return None
    return index
