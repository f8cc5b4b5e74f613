"""Find the empty rows, notes and repeated headings below the header, whichever columns are asked for."""

import re

import numpy as np
lazy import polars as pl

from .formats import trimmed
from .header import NOTE_START, is_value
from .layout import Layout

_NOTE = re.compile(r"[#*`]+(\s|$)|\*\w|(sources?|notes?)\b|.*:\s", re.IGNORECASE)


class StrayRows:
    def __init__(self, layout: Layout, missing: frozenset[str]) -> None:
        width = len(layout.header)
        self._headings = [
            [cell.strip() for cell in (row + [""] * width)[:width]]
            for row in [layout.header, *layout.unit_rows.values()]
        ]
        # Words alone in a column of numbers or dates are a title or a footnote.
        self._value_positions = set(layout.value_positions if width > 1 else ())
        self._missing = missing

    def find(self, frame: pl.DataFrame) -> dict[int, str]:
        """Map each empty row to "", and each note or repeated heading to its first cell."""
        strays: dict[int, str] = {}
        for heading in self._headings:
            strays |= dict.fromkeys(_find_equal_rows(frame, heading), next(filter(None, heading), ""))
        return strays | self._find_sparse_rows(frame) | self._find_split_notes(frame)

    def _find_sparse_rows(self, frame: pl.DataFrame) -> dict[int, str]:
        # Such a row has a blank in one of its first two cells, which is quick to test.
        blank_masks = [_may_be_blank(frame[:, position]) for position in range(min(2, frame.width))]
        rows = (blank_masks[0] | blank_masks[-1]).arg_true().to_numpy()
        filled_position = np.full(len(rows), -1)
        for position, column in enumerate(frame.iter_columns() if len(rows) else ()):
            is_filled = ~_is_blank(column.gather(rows)).to_numpy()
            is_sparse = ~is_filled | (filled_position < 0)
            filled_position[is_filled] = position
            rows, filled_position = rows[is_sparse], filled_position[is_sparse]
            if not len(rows):
                break
        strays = dict.fromkeys(rows[filled_position < 0].tolist(), "")
        for position in np.unique(filled_position[filled_position >= 0]).tolist():
            if (column := frame[:, position]).dtype == pl.String:
                lone_rows = rows[filled_position == position]
                cells = zip(lone_rows.tolist(), trimmed(column.gather(lone_rows), ()), strict=True)
                strays |= {row: cell for row, cell in cells if self._is_note(cell, position)}
        return strays

    def _is_note(self, cell: str, position: int) -> bool:
        if cell in self._missing:
            return False
        has_words = position in self._value_positions and cell != "inf" and re.search(r"[^\W\d]{3}", cell)
        return bool(has_words or _NOTE.match(cell))

    def _find_split_notes(self, frame: pl.DataFrame) -> dict[int, str]:
        if (first := frame[:, 0]).dtype != pl.String or not self._value_positions:
            return {}
        may_be_note = (
            first.str.contains(":", literal=True) if 0 not in self._value_positions else first >= "A"
        )
        rows = (first.str.starts_with("#") | may_be_note).arg_true()
        return {
            row: first[row].strip()
            for row in rows.filter(first.gather(rows).str.contains(NOTE_START))
            if (0 in self._value_positions and first[row][0] != "#")
            or not any(is_value(str(cell)) for cell in frame.row(row)[1:])
        }


def _may_be_blank(column: pl.Series) -> pl.Series:
    """A comparison reads only a cell's first bytes, so it is far quicker than trimming."""
    if column.dtype != pl.String:
        return column.is_null()
    return ((column < "!") | (column >= "\N{NO-BREAK SPACE}")).fill_null(True)


def _is_blank(column: pl.Series) -> pl.Series:
    return (trimmed(column, [""]) if column.dtype == pl.String else column).is_null()


def _find_equal_rows(frame: pl.DataFrame, cells: list[str]) -> list[int]:
    # A column that Polars parsed as numbers held no words. A name such as 2019 does parse.
    names = zip(cells, frame.dtypes, strict=True)
    if any(dtype != pl.String and cell and not is_value(cell) for cell, dtype in names):
        return []
    positions = sorted(range(frame.width), key=lambda position: not cells[position])
    first, name = frame[:, positions[0]], cells[positions[0]]
    may_be_equal = first.is_not_null()
    if first.dtype == pl.String:
        may_be_equal &= first.str.starts_with(name) | _may_be_blank(first)
    rows = may_be_equal.arg_true()
    for position in positions:
        if rows.is_empty():
            break
        column = frame[:, position].gather(rows)
        if column.dtype == pl.String:
            rows = rows.filter(trimmed(column, ()).fill_null("") == cells[position])
        else:
            rows = rows.filter(
                column.eq_missing(pl.Series([cells[position]]).cast(column.dtype, strict=False))
            )
    return rows.to_list()
