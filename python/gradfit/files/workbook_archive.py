"""Inspect an xlsx archive before fastexcel loads it.

fastexcel allocates a sheet's whole bounding box, copies a shared string into every cell that uses it,
rejects the newer error values, and does not say which cells are durations.
"""

import io
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
lazy import zipfile
lazy from xml.etree import ElementTree

import numpy as np

from .._engine import Array
from .errors import ReadError, shown
from .limits import MAX_EMPTY_CELLS_PER_FILLED, MAX_IMPLIED_CELLS, check_expansion, fits_in_memory

CHUNK_BYTES = 4 << 20
MAX_METADATA_BYTES = 50_000_000  # Of a part that is parsed into a tree, such as the styles.
# Peak memory of a load, for each cell of the bounding box and for each byte of XML or of shared text.
MEMORY_PER_CELL = 32
MEMORY_PER_XML_BYTE = 3

_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*+>(?!</)')
_CELL_WITHOUT_ADDRESS = re.compile(rb'<c(?:/?>| (?!r=")(?![^>]* r="))')
_SHARED_STRING_INDEX = re.compile(rb't="s"[^>/]*+>\s*<(?:\w+:)?v>(\d{1,9})<')
_UNSUPPORTED_ERROR = re.compile(
    rb'(t="e"[^>/]*+>(?:\s*<(?:\w+:)?f\b[^>]*+>(?:[^<]*+</(?:\w+:)?f>)?)?\s*<(?:\w+:)?v>)'
    rb"(?!#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!)<)[^<]*+"
)
_BUILT_IN_CLOCK_FORMATS = {"18", "19", "20", "21", "45", "46", "47"}


@dataclass
class SheetStatistics:
    """Rows and columns count from 1."""

    first_column: int = 0
    last_column: int = 0
    last_row: int = 0
    filled_cells: int = 0
    unaddressed_rows: int = 0
    shared_text_bytes: int = 0
    has_unsupported_errors: bool = False
    outermost_cells: dict[str, tuple[int, str]] = field(default_factory=dict)
    clock_columns: set[int] = field(default_factory=set)  # Some cell has a format such as [h]:mm.


class WorkbookArchive:
    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        members = self._archive.infolist()
        check_expansion(len(content), sum(member.file_size for member in members))
        self._sizes = {member.filename: member.file_size for member in members}
        if not any(name.startswith("xl/") or name == "content.xml" for name in self._sizes):
            raise ReadError("this is a zip archive and not a workbook; extract the table from it")
        _check_memory(MEMORY_PER_XML_BYTE * self._sizes.get("xl/sharedStrings.xml", 0), "its shared text")
        sheets = self._parse_metadata("xl/workbook.xml").findall("{*}sheets/{*}sheet")
        self.hidden_sheets = {
            each.get("name") for each in sheets if each.get("state", "visible") != "visible"
        }
        self._sheet_paths = self._read_sheet_paths(sheets)

    def inspect_sheet(self, name: str) -> SheetStatistics:
        """Raise if the sheet is past a size limit."""
        statistics = SheetStatistics()
        if (path := self._sheet_paths.get(name)) not in self._sizes:
            return statistics
        xml_memory = MEMORY_PER_XML_BYTE * self._sizes[path]
        _check_memory(xml_memory, f"sheet {shown(name)}")
        for chunk in self._read_chunks(path, b"row>"):
            self._add_cells(statistics, chunk)
        cell_count = statistics.last_row * (statistics.last_column - statistics.first_column + 1)
        limit = max(MAX_IMPLIED_CELLS, MAX_EMPTY_CELLS_PER_FILLED * statistics.filled_cells)
        if (empty_count := cell_count - statistics.filled_cells) > limit:
            addresses = " and ".join(dict.fromkeys(cell for _, cell in statistics.outermost_cells.values()))
            raise ReadError(
                f"sheet {shown(name)} reaches to {addresses}, so its range has {empty_count:,} empty cells; "
                f"the limit is {limit:,}. Delete any cell that is far from the table."
            )
        text_memory = MEMORY_PER_XML_BYTE * statistics.shared_text_bytes
        _check_memory(xml_memory + text_memory + MEMORY_PER_CELL * cell_count, f"sheet {shown(name)}")
        return statistics

    def replace_unsupported_errors(self, sheet_names: list[str]) -> bytes:
        """Return a copy of the archive in which those sheets have #N/A for errors such as #SPILL!."""
        paths = {self._sheet_paths[name] for name in sheet_names}
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
            for path in filter(lambda path: path.endswith((".xml", ".rels")), self._sizes):
                with copy.open(path, "w", force_zip64=self._sizes[path] > 1 << 30) as member:
                    for chunk in self._read_chunks(path, b"row>" if path in paths else b">"):
                        member.write(_UNSUPPORTED_ERROR.sub(rb"\1#N/A", chunk) if path in paths else chunk)
        return content.getvalue()

    def _add_cells(self, statistics: SheetStatistics, chunk: bytes) -> None:
        if cells := _FILLED_CELL.findall(chunk):
            letters, rows = zip(*cells, strict=True)
            columns = {_parse_column(each): each for each in set(letters)}
            row_numbers = {int(each): each for each in set(rows)}
            extremes = {
                "row": (max(row_numbers), rows.index(row_numbers[max(row_numbers)])),
                "column": (max(columns), letters.index(columns[max(columns)])),
            }
            for axis, (number, index) in extremes.items():
                if number > statistics.outermost_cells.get(axis, (0, ""))[0]:
                    statistics.outermost_cells[axis] = number, b"".join(cells[index]).decode()
            statistics.first_column = min(statistics.first_column or min(columns), *columns)
            statistics.last_column = max(statistics.last_column, *columns)
            statistics.last_row = max(statistics.last_row, *row_numbers)
            statistics.filled_cells += len(cells)
        if _CELL_WITHOUT_ADDRESS.search(chunk):
            _add_unaddressed_cells(statistics, chunk)
        if indexes := _SHARED_STRING_INDEX.findall(chunk):
            lengths = self._shared_string_lengths.take(list(map(int, indexes)), mode="clip")
            statistics.shared_text_bytes += int(lengths.sum())
        statistics.has_unsupported_errors |= bool(_UNSUPPORTED_ERROR.search(chunk))
        if self._clock_cell is not None:
            found = set(chain.from_iterable(self._clock_cell.findall(chunk))) - {b""}
            statistics.clock_columns.update(map(_parse_column, found))

    @cached_property
    def _shared_string_lengths(self) -> Array:
        chunks = self._read_chunks("xl/sharedStrings.xml", b"si>")
        items = chain.from_iterable(re.split(rb"</(?:\w+:)?si>|si/>", chunk)[:-1] for chunk in chunks)
        return np.fromiter(chain(map(len, items), [0]), np.int64)

    @cached_property
    def _clock_cell(self) -> re.Pattern[bytes] | None:
        """Matches the column of a cell whose number format shows a time and no date."""
        styles = self._parse_metadata("xl/styles.xml")
        format_ids = _BUILT_IN_CLOCK_FORMATS | {
            each.get("numFmtId", "")
            for each in styles.iterfind("{*}numFmts/{*}numFmt")
            if _is_clock_format(each.get("formatCode", ""))
        }
        cell_styles = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if not (indexes := [str(index) for index, each in cell_styles if each.get("numFmtId") in format_ids]):
            return None
        style, address = f's="(?:{"|".join(indexes)})"', r'r="([A-Z]{1,3})\d+"'
        return re.compile(rf" (?:{address}[^>]*? {style}|{style}[^>]*? {address})".encode())

    def _read_sheet_paths(self, sheets: list[ElementTree.Element]) -> dict[str, str]:
        relationships = self._parse_metadata("xl/_rels/workbook.xml.rels")
        targets = {each.get("Id"): each.get("Target", "") for each in relationships}
        return {
            sheet.get("name", ""): posixpath.join("/xl", targets.get(value, "")).lstrip("/")
            for sheet in sheets
            for attribute, value in sheet.items()
            if attribute.endswith("}id")
        }

    def _parse_metadata(self, path: str) -> ElementTree.Element:
        if path not in self._sizes:
            return ElementTree.Element("absent")
        if self._sizes[path] > MAX_METADATA_BYTES:
            raise ReadError(f"{path} has {self._sizes[path]:,} bytes; the limit is {MAX_METADATA_BYTES:,}")
        return ElementTree.fromstring(self._archive.read(path))

    def _read_chunks(self, path: str, terminator: bytes) -> Iterator[bytes]:
        """Yield a member in chunks that end with `terminator`, so that none splits a cell."""
        if path not in self._sizes:
            return
        pending: list[bytes] = []
        with self._archive.open(path) as member:
            while chunk := member.read(CHUNK_BYTES):
                before, found, after = chunk.rpartition(terminator)
                if found:
                    yield b"".join([*pending, before, found])
                    pending.clear()
                pending.append(after)
        yield b"".join(pending)


def _add_unaddressed_cells(statistics: SheetStatistics, chunk: bytes) -> None:
    """Some writers omit addresses, and then each cell follows the one before."""
    rows = chunk.split(b"<row")[1:]
    row_numbers = map(int, re.findall(rb'<row[^>]* r="(\d{1,9})"', chunk))
    statistics.unaddressed_rows += len(rows)
    statistics.first_column = 1
    statistics.last_column = max([statistics.last_column, *(row.count(b"<c") for row in rows)])
    statistics.last_row = max(statistics.last_row, statistics.unaddressed_rows, *row_numbers)
    statistics.filled_cells += chunk.count(b"</c>")
    statistics.outermost_cells["row"] = statistics.last_row, f"row {statistics.last_row}"


def _check_memory(byte_count: int, subject: str) -> None:
    if not fits_in_memory(byte_count):
        raise ReadError(
            f"loading {subject} takes about {byte_count / 1e9:.1f} GB, which is over this process's memory "
            "limit; save it as CSV, which is read in batches"
        )


def _parse_column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _is_clock_format(code: str) -> bool:
    # Quoted text, escapes, colours and locales hold letters that are not fields.
    fields = re.sub(r'"[^"]*"|\\.|\[(?!h+\]|m+\]|s+\])[^\]]*\]', "", code.lower())
    is_elapsed = "[" in fields
    return is_elapsed or (bool(re.search("[hs]", fields)) and "y" not in fields and "mmm" not in fields)
