"""Writing a user's table back with more columns, in the dialect that it came in."""

import codecs
import csv
import gzip
import io
import re
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl
from polars.io.plugins import register_io_source

from ..atomic import replacing
from ..files import TableFile
from ..text import printable

# A spreadsheet runs a cell that starts like this, unless it is just a number.
_FORMULA = re.compile(r"(?![+-]\d+(?:[.,]\d+)?\Z)(?:\s*[=+@-]|[\t\r])")


class Extended(NamedTuple):
    cells: pl.DataFrame
    added: list[pl.Series]


def _inert(column: pl.Series) -> pl.Series:
    """Labels as text that no spreadsheet takes for a formula."""
    if column.dtype != pl.String:
        return column
    risky = {label: f"'{label}" for label in column.drop_nulls().unique() if _FORMULA.match(label)}
    return column.replace(risky) if risky else column


def _delimited(batches: Iterator[Extended], file: TableFile, separator: str) -> Iterator[bytes]:
    for number, (cells, added) in enumerate(batches):
        if nested := [name for name, dtype in cells.schema.items() if dtype.is_nested()]:
            raise ValueError(f"CSV cannot hold the column {nested[0]!r}. Give --output a .parquet file.")
        text = io.BytesIO()
        if number == 0:
            # Polars cannot write the blank or repeated names that a header may have.
            header = io.StringIO()
            csv.writer(header, delimiter=separator).writerow([*file.header, *(each.name for each in added)])
            text.write(f"{header.getvalue().removesuffix('\r\n')}\n".encode())
        cells.hstack([_inert(column) for column in added]).write_csv(
            text, include_header=False, separator=separator, decimal_comma=file.decimal == ","
        )
        yield text.getvalue()


def _write_parquet(batches: Iterator[Extended], path: Path) -> None:
    frames = (cells.hstack(added) for cells, added in batches)
    first = next(frames)
    faults: list[Exception] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from chain([first], frames)
        except (ValueError, TypeError, OSError) as error:  # Polars would wrap it in an error of its own.
            faults.append(error)

    register_io_source(source, schema=first.schema).sink_parquet(path.absolute())
    if faults:
        raise faults[0]


def _print(chunks: Iterator[bytes]) -> None:
    for chunk in chunks:
        if sys.stdout.isatty():
            chunk = re.sub(r"[^\t\n]+", lambda run: printable(run[0]), chunk.decode()).encode()
        sys.stdout.buffer.write(chunk)
    sys.stdout.buffer.flush()


def write_table(batches: Iterator[Extended], file: TableFile, output: Path | None) -> None:
    """The format follows the output's extension. With no output, the table goes to standard output."""
    if output is None:
        _print(_delimited(batches, file, file.separator))
        return
    name = output.name.lower()
    extension = Path(name.removesuffix(".gz")).suffix
    if extension in (".xlsx", ".xls", ".ods"):
        raise ValueError(
            "gradfit does not write workbooks. Give --output a .csv file, which spreadsheets open."
        )
    separator = {".tsv": "\t", ".csv": file.separator.replace("\t", ",")}.get(extension, file.separator)
    with replacing(output) as temporary:
        if name.endswith(".parquet"):
            _write_parquet(batches, temporary)
            return
        with gzip.open(temporary, "wb", 3) if name.endswith(".gz") else temporary.open("wb") as stream:
            if file.marks_encoding:
                stream.write(codecs.BOM_UTF8)
            stream.writelines(_delimited(batches, file, separator))
