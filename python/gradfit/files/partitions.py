"""Tables stored as several files, and the columns that Hive's `key=value` directories add to them."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
lazy from urllib.parse import unquote

lazy import polars as pl

from ..formula.names import ColumnMatcher
from .indexed import IndexedTableFile, get_index_columns
from .missing_codes import mask_missing_codes
from .options import ReadOptions
from .parquet import ParquetTable
from .table import TableFile

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

type Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def _is_hidden(name: str) -> bool:
    """Spark's rule, which covers `_SUCCESS`, `_temporary` and `.crc` files but not a key such as `_id=1`."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _raise_error(error: OSError) -> None:
    raise error


def _list_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for directory, subdirectories, names in path.walk(on_error=_raise_error, follow_symlinks=True):
        if "_delta_log" in subdirectories:
            raise ValueError(
                f"{directory} is a Delta Lake table, whose files may include deleted rows. "
                "Read it with polars.read_delta, or export it to Parquet."
            )
        subdirectories[:] = [name for name in subdirectories if not _is_hidden(name)]
        yield from (directory / name for name in names if not _is_hidden(name))


def find_parts(source: Source) -> tuple[Path, list[Path]]:
    """Return the directory below which `key=value` names are partition columns, and the data files."""
    if not isinstance(source, (str, os.PathLike)):
        entries = [Path(entry).absolute() for entry in source]
        root = Path(os.path.commonpath([entry.parent for entry in entries]) if entries else "")
        return root, [path for entry in source for path in sorted(_list_files(Path(entry)), key=str)]
    if (path := Path(source)).exists():
        return path if path.is_dir() else path.parent, sorted(_list_files(path), key=str)
    root = Path(*takewhile(lambda name: glob.escape(name) == name, path.parts))
    matches = [Path(match) for match in glob.glob(os.fspath(source), recursive=True)]
    if not any(map(_is_hidden, path.parts[len(root.parts) :])):
        matches = [match for match in matches if not any(map(_is_hidden, match.parts[len(root.parts) :]))]
    return root, sorted({file for match in matches for file in _list_files(match)}, key=str)


def parse_partition_keys(root: Path, path: Path) -> dict[str, str | None]:
    """Return the keys and values in the directory names between `root` and the file `path`."""
    pairs = (name.partition("=") for name in path.absolute().parent.parts[len(root.absolute().parts) :])
    return {
        unquote(key): None if value in (NULL_PARTITION, "") else unquote(value)
        for key, separator, value in pairs
        if key and separator
    }


def _infer_type(values: pl.Series) -> pl.Series:
    """Polars applies its CSV type inference to Hive values, but offers that for Parquet parts only."""
    text = values.to_frame("value").write_csv().encode()
    return pl.read_csv(text, infer_schema_length=None, try_parse_dates=True).to_series().alias(values.name)


class PartitionFile(IndexedTableFile):
    """A file with one more constant column for each partition key that it does not store itself."""

    def __init__(self, file: TableFile, constants: pl.DataFrame, text: Sequence[str]) -> None:
        """`constants` has one row. `text` names stored columns to read as text."""
        super().__init__(file.path, [*file.header, *constants.columns])
        self._file, self._constants, self._text = file, constants, text
        self.columns = [*file.columns, *constants.columns]
        self.index_columns, self.skipped = get_index_columns(file), file.skipped
        self._category_columns = file._category_columns
        self.estimated_rows = file.estimated_rows
        self.estimated_bytes = file.estimated_bytes + 8 * constants.width * file.estimated_rows
        self.separator, self.marks_encoding = file.separator, file.marks_encoding

    @property
    def decimal(self) -> str:
        return self._file.decimal

    def _batches(self, names: list[str], *, with_cells: bool) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        stored = [name for name in names if name not in self._constants] or self._file.columns[:1]
        for typed, cells in self._file._batches(stored, with_cells=with_cells):
            constants = [column.new_from_index(0, typed.height) for column in self._constants]
            typed = typed.hstack(constants)[names].cast({n: pl.String for n in self._text if n in names})
            yield typed, cells.hstack(constants) if with_cells else cells


def open_parts(
    root: Path, paths: list[Path], options: ReadOptions, open_file: Callable[[Path, ReadOptions], TableFile]
) -> list[TableFile]:
    """Open the result of `find_parts`. Parts without rows, which parallel writers leave, are skipped."""
    keys_by_part = [parse_partition_keys(root, path) for path in paths]
    keys = list(dict.fromkeys(key for part_keys in keys_by_part for key in part_keys))
    matcher = ColumnMatcher(keys)
    part_options = replace(
        options,
        text=tuple(name for name in options.text if not matcher.find_candidates(name)),
        number=tuple(name for name in options.number if not matcher.find_candidates(name)),
    )
    files, values = [], []
    for path, part_keys in zip(paths, keys_by_part, strict=True):
        try:
            files.append(open_file(path, part_options))
            values.append(part_keys)
        except ValueError as error:
            if "no rows of data" not in str(error) or (not files and path is paths[-1]):
                raise
    if not keys:
        return files
    text_keys = [key for name in options.text for key in matcher.find_candidates(name)]
    number_keys = [key for name in options.number for key in matcher.find_candidates(name)]
    declared_text = files[0].declared_text if isinstance(files[0], ParquetTable) else []
    columns = []
    for key in keys:
        column = pl.Series(
            key, [None if v.get(key) in options.missing else v.get(key) for v in values], pl.String
        )
        is_text = key in text_keys or (key in declared_text and key not in number_keys)
        columns.append(column if is_text else mask_missing_codes(_infer_type(column), options.missing))
    constants = pl.DataFrame(columns)
    return [
        PartitionFile(
            file, constants[index].drop(*file.columns, *get_index_columns(file), strict=False), text_keys
        )
        for index, file in enumerate(files)
    ]
