"""One sheet of a workbook as a grid of text, beside the cells that are stored as numbers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
lazy import zipfile
lazy from xml.etree import ElementTree

lazy import fastexcel
lazy import polars as pl

from .errors import ReadError, damaged, shown
from .formats import Number
from .grid import SAMPLE_ROWS, ExtraCellError
from .header import is_lone_note
from .options import ReadOptions
from .table import BATCH_BYTES
from .workbook_archive import SheetStatistics, WorkbookArchive

MILLISECONDS_PER_DAY = 86_400_000
# A cell with a clock format and a larger value is a date, from 1927 on, that shows only its time.
MAX_CLOCK_DAYS = 10_000


@dataclass(frozen=True)
class SheetBlock:
    cells: pl.DataFrame
    stored_numbers: pl.DataFrame
    lines: range
    is_last: bool

    def read(self, names: list[str], numbers: Mapping[str, Number]) -> pl.DataFrame:
        columns = self.cells.get_columns()
        for extra in filter(pl.Series.count, columns[len(names) :]):
            for row in (extra.str.strip_chars() != "").arg_true():
                if not is_lone_note([cell for cell in self.cells.row(row) if cell and cell.strip()]):
                    raise ExtraCellError(self.lines[row], extra[row], len(names))
                columns[0] = columns[0].clone().scatter(row, extra[row])
        return pl.DataFrame(dict(zip(names, columns, strict=False)))

    def read_stored_numbers(self, names: list[str]) -> pl.DataFrame:
        return pl.DataFrame(dict(zip(names, self.stored_numbers, strict=False)))


class SheetGrid:
    separator = ","
    marks_encoding = True
    implies_decimal_point = False
    may_split_numbers = False
    keys: list[str] | None = None

    def __init__(self, path: Path, options: ReadOptions) -> None:
        try:
            self._cells, self._stored_numbers = _load_sheet(path.read_bytes(), options)
        except (
            fastexcel.FastExcelError,
            zipfile.BadZipFile,
            ElementTree.ParseError,
            RuntimeError,  # zipfile's error for an encrypted member or an unknown compression method
        ) as error:
            raise damaged(error) from error
        self.estimated_bytes = 16 * self._cells.height * self._cells.width
        self.estimated_rows = self._cells.height

    def iterate_rows(self, first_line: int) -> Iterator[tuple[int, list[str]]]:
        empty_row = [""] * self._cells.width
        filled = {index: column for index, column in enumerate(self._cells) if column.count()}
        rows = pl.DataFrame(list(filled.values()))[first_line - 1 :].iter_rows(buffer_size=SAMPLE_ROWS)
        for line, cells in enumerate(rows, first_line):
            row = []
            if any(cells):
                row = empty_row.copy()
                for index, cell in zip(filled, cells, strict=True):
                    row[index] = cell or ""
            yield line, row

    def iterate_blocks(self, first_line: int, stop_line: int | None, row_length: int) -> Iterator[SheetBlock]:
        start, height = first_line - 1, self._cells.height if stop_line is None else stop_line - 1
        step = max(1, BATCH_BYTES // (16 * self._cells.width))
        while start < height:
            # A short remainder joins the last block, so that a totals row and its footnotes stay together.
            stop = start + step if height - start > 1.5 * step else height
            lines = range(start + 1, stop + 1)
            yield SheetBlock(self._cells[start:stop], self._stored_numbers[start:stop], lines, stop == height)
            start = stop


def _load_sheet(content: bytes, options: ReadOptions) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the chosen sheet's cells as text, and those of them that are stored as numbers."""
    archive = WorkbookArchive(content) if content.startswith(b"PK") else None
    book = fastexcel.read_excel(content)
    names = _list_candidate_sheets(book.sheet_names, options.sheet, archive)
    statistics = {name: archive.inspect_sheet(name) if archive else SheetStatistics() for name in names}
    if archive and (faulty := [name for name in names if statistics[name].has_unsupported_errors]):
        book = fastexcel.read_excel(archive.replace_unsupported_errors(faulty))

    def load(name: str, dtype: fastexcel.DType) -> pl.DataFrame:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
        is_usable = sheet.width and (options.sheet is not None or sheet.visible == "visible")
        return sheet.to_polars() if is_usable else pl.DataFrame()

    numbers = {name: frame for name in names if (frame := load(name, "float")).width}
    name = _choose_sheet(numbers)
    # fastexcel converts every cell to the type asked for, and parses the sheet again for each type.
    return _restore_cells(cache(lambda dtype: load(name, dtype)), numbers[name], statistics[name], options)


def _list_candidate_sheets(
    names: list[str], sheet: str | int | None, archive: WorkbookArchive | None
) -> list[str]:
    if sheet is None:
        return [name for name in names if archive is None or name not in archive.hidden_sheets]
    choices = {str(position): name for position, name in enumerate(names, 1)} | {n: n for n in names}
    if str(sheet) not in choices:
        raise ReadError(f"there is no sheet {sheet!r}; --sheet can be {', '.join(map(shown, names))}")
    return [choices[str(sheet)]]


def _choose_sheet(numbers: dict[str, pl.DataFrame]) -> str:
    if not numbers:
        raise ReadError("the sheet is empty")
    # A cover page or a sheet of notes has no column of numbers.
    tables = [name for name, frame in numbers.items() if any(column.count() > 2 for column in frame)]
    if len(tables) > 1:
        raise ReadError(
            f"several sheets hold a table; give --sheet with one of {', '.join(map(shown, tables))}"
        )
    return tables[0] if tables else max(numbers, key=lambda name: numbers[name].height * numbers[name].width)


def _restore_cells(
    load: Callable[[fastexcel.DType], pl.DataFrame],
    numbers: pl.DataFrame,
    statistics: SheetStatistics,
    options: ReadOptions,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    texts = load("string")
    # Text such as "1.234" differs from the stored number only where a comma may be the decimal mark.
    may_differ = options.decimal == "," or any(
        column.str.contains(r"[0-9],[0-9]|^\W*[0-9]{1,3}(?:\.[0-9]{3}){2}").any()
        for column in filter(pl.Series.count, texts)
    )
    cells, stored_numbers = [], []
    for index, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        if text.count():
            number = number.set(text.is_in(["true", "false"]).fill_null(False), None)
            text = _restore_digits(text, number)
            if may_differ:  # Only a stored number converts to a boolean.
                number = number.set(load("boolean")[:, index].is_null(), None)
            has_clock_format = statistics.first_column + index in statistics.clock_columns
            if has_clock_format or text.str.starts_with("1899-12-3").any():
                text = _restore_durations(text, load("duration")[:, index], has_clock_format)
            text = text.str.replace(r"^([\d-]{10}) 00:00:00$", "$1")
        cells.append(text)
        stored_numbers.append(number)
    return pl.DataFrame(cells), pl.DataFrame(stored_numbers)


def _restore_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Undo fastexcel's rounding of numbers to nine decimals."""
    is_rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return text.zip_with(~is_rounded, numbers.cast(pl.String))


def _restore_durations(text: pl.Series, durations: pl.Series, has_clock_format: bool) -> pl.Series:
    """Write times and durations as h:mm:ss, where fastexcel gives dates near 1900."""
    milliseconds = durations.dt.total_milliseconds()
    is_short = milliseconds.abs() < (MAX_CLOCK_DAYS if has_clock_format else 1) * MILLISECONDS_PER_DAY
    if 2 * is_short.sum() <= milliseconds.count():
        return text
    size = pl.lit(milliseconds).abs()
    clock = pl.format(
        "{}{}:{}:{}.{}",
        pl.when(milliseconds < 0).then(pl.lit("-")).otherwise(pl.lit("")),
        size // 3_600_000,
        (size // 60_000 % 60).cast(pl.String).str.zfill(2),
        (size // 1000 % 60).cast(pl.String).str.zfill(2),
        (size % 1000).cast(pl.String).str.zfill(3),
    ).str.strip_suffix(".000")
    return pl.select(pl.when(is_short).then(clock).otherwise(text)).to_series().alias(text.name)
