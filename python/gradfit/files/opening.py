"""Choose a file's reader by its first bytes, since extensions are often wrong."""

import os
from pathlib import Path

from .delimited import DelimitedGrid
from .directory import DirectoryTable
from .errors import ReadError, naming_file
from .grid_table import GridTable
from .json_lines import JsonLinesGrid, is_json_lines
from .options import ReadOptions
from .parquet import ParquetTable
from .partitions import find_parts, open_parts, parse_partition_keys
from .table import TableFile
from .text_file import TextFile
from .workbook import SheetGrid

_DEFAULTS = ReadOptions()


def open_table(path: str | os.PathLike[str], options: ReadOptions = _DEFAULTS) -> TableFile:
    """Open a CSV, TSV, space-aligned, JSON Lines, gzip, Parquet or xlsx file, and find its header.

    `path` may also be the directory of one table: Hive-partitioned, marked with `_SUCCESS`, or all Parquet.

    Raises:
        ValueError: If the file is not a table, or is ambiguous.
        OSError: If it cannot be opened.
    """
    path = Path(path)
    if path.is_dir():
        root, paths = find_parts(path)
        # Any other directory may hold unrelated tables, which must not be pooled.
        if paths and (
            (path / "_SUCCESS").exists()
            or any(parse_partition_keys(root, part) for part in paths)
            or all(part.suffix.lower() == ".parquet" for part in paths)
        ):
            return DirectoryTable(path, open_parts(root, paths, options, open_file))
    return open_file(path, options)


def open_file(path: Path, options: ReadOptions) -> TableFile:
    with naming_file(path):
        if path.exists() and not path.is_file():
            raise ReadError("this is a folder or a pipe; give the path of a file")
        with path.open("rb") as file:
            magic = file.read(5)
        if not magic:
            raise ReadError("the file is empty")
        if magic == b"PAR1\x15" or (magic.startswith(b"PAR1") and path.suffix.lower() == ".parquet"):
            return ParquetTable(path, options)
        if magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return GridTable(path, SheetGrid(path, options), options)
        text = TextFile(path, options.encoding, gzipped=magic.startswith(b"\x1f\x8b"))
        if options.separator is None and is_json_lines(text.head):
            return GridTable(path, JsonLinesGrid(text), options)
        return GridTable(path, DelimitedGrid(text, options.separator), options)
