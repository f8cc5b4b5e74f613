"""Split text into rows of cells at a separator character."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .errors import ReadError
from .grid import SAMPLE_ROWS
from .limits import MAX_ROW_CHARS

_SEPARATORS = "\t;|,"  # A comma comes last, since it is also found inside numbers and prose.


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool  # Spaces come before opening quotes, which Polars takes for text.

    def split_rows(self, text: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
        """Yield each row with its line. Slower than Polars, but it accepts stray quotes and ragged rows."""
        # The limit is global, so it is only ever raised. The chunks already bound a cell's length.
        csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_ROW_CHARS))
        lines = io.StringIO(text).readlines()
        reader = csv.reader([*lines, "\n"], delimiter=self.separator, skipinitialspace=self.padded)
        start = 0
        try:
            while start < len(lines):
                row = next(reader)
                if reader.line_num > start + 1:  # An unclosed quote must not absorb the rows below.
                    next(csv.reader(lines[start : reader.line_num], reader.dialect, strict=True))
                yield first_line + start, row
                start = reader.line_num
        except csv.Error:
            raise ReadError(
                f'line {first_line + start} opens a quote (") that is not closed; close it or remove it'
            ) from None

    def find_row_end(self, text: str, limit: int) -> int:
        """Return the end of the last row that ends before `limit`, or 0."""
        end = text.rfind("\n", 0, limit) + 1
        if '"' not in text or text.count('"', 0, end) % 2 == 0:
            return end
        # A quote opens a cell only at the cell's start; elsewhere it is text, as in 5" nails.
        before = re.escape(self.separator) + r"\n" + " " * self.padded
        closed = re.compile(rf'(?:[^"]++|(?<=[^{before}])"|"(?:[^"]++|"")*+")*+')
        while (match := closed.match(text, 0, end)) and match.end() < end:
            end = text.rfind("\n", 0, match.end()) + 1
        return end


def detect_dialect(head: str, separator: str | None) -> Dialect:
    separator = separator or _detect_separator(head)
    padded = separator == " " or bool(re.search(rf'{re.escape(separator)} +"[^\n,;"]', head))
    return Dialect(separator, padded)


def _detect_separator(text: str) -> str:
    # The sniffer expects equal counts on each line. Titles and short rows break that, so it is shown
    # only which separators a line has outside quotes.
    lines = re.sub(r'"[^"]*"', "", text[: 1 << 16]).split("\n")
    lines = ([line for line in lines if line and not line.startswith("#")] or lines)[:SAMPLE_ROWS]
    sample = "\n".join("".join(mark for mark in _SEPARATORS if mark in line) for line in lines)
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(sample.strip("\n") or ",", _SEPARATORS).delimiter
    except csv.Error:
        raise ReadError(
            "cannot tell what separates the cells; give --separator, such as ';' or tab"
        ) from None
