"""The parts in a directory, read as one table."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

lazy import polars as pl

from .errors import ReadError, shown
from .indexed import IndexedTableFile, get_index_columns
from .table import TableFile


def _find_common_type(name: str, paths_by_type: dict[pl.DataType, Path]) -> pl.DataType:
    first, *others = paths_by_type
    if not others:
        return first
    if all(dtype.is_numeric() for dtype in paths_by_type):
        return pl.Int64() if all(dtype.is_integer() for dtype in paths_by_type) else pl.Float64()
    if all(dtype in (pl.String, pl.Categorical, pl.Enum) for dtype in paths_by_type):
        return pl.String()
    if all(dtype in (pl.Date, pl.Datetime) for dtype in paths_by_type):
        return pl.Datetime("us")
    listed = ", ".join(f"{dtype} in {path}" for dtype, path in paths_by_type.items())
    raise ReadError(f"the parts disagree on the type of column {shown(name)}: {listed}")


class DirectoryTable(IndexedTableFile):
    def __init__(self, path: Path, parts: Sequence[TableFile]) -> None:
        first = parts[0]
        super().__init__(path, first.header)
        self._parts = parts
        self._schemas: dict[tuple[str, ...] | None, dict[str, pl.DataType]] = {}
        self.columns, self.index_columns = first.columns, get_index_columns(first)
        self.estimated_bytes = sum(part.estimated_bytes for part in parts)
        self.estimated_rows = sum(part.estimated_rows for part in parts)
        self.separator, self.marks_encoding = first.separator, first.marks_encoding

    @property
    def decimal(self) -> str:
        return self._parts[0].decimal

    def _declare_categories(self, columns: Sequence[str]) -> None:
        for part in self._parts:
            part._declare_categories(columns)

    def _find_schema(self, read: Callable[[TableFile], pl.DataFrame]) -> dict[str, pl.DataType]:
        """Combine the types in the parts' first batches. A column of nulls decides no type."""
        fallback: dict[str, pl.DataType] = {}
        types: dict[str, dict[pl.DataType, Path]] = {}
        for part in self._parts:
            for column in read(part):
                fallback.setdefault(column.name, column.dtype)
                if column.count():
                    types.setdefault(column.name, {}).setdefault(column.dtype, part.path)
        return fallback | {name: _find_common_type(name, paths) for name, paths in types.items()}

    def _batches(self, names: list[str], *, with_cells: bool) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        if (key := tuple(names)) not in self._schemas:
            self._schemas[key] = self._find_schema(lambda part: next(part.batches(names)))
        if with_cells and None not in self._schemas:
            self._schemas[None] = self._find_schema(lambda part: next(part.batches_with_cells(names))[1])
            self.header = list(self._schemas[None])
        for part in self._parts:
            if with_cells:
                for typed, cells in part.batches_with_cells(names):
                    yield _conform(typed, self._schemas[key]), _conform(cells, self._schemas[None])
            else:
                for typed in part.batches(names):
                    yield _conform(typed, self._schemas[key]), typed


def _conform(frame: pl.DataFrame, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    """Order and cast the columns as in `schema`, with nulls for those that `frame` lacks."""
    return pl.DataFrame(
        frame[name].cast(dtype) if name in frame else pl.Series(name, dtype=dtype).clear(frame.height)
        for name, dtype in schema.items()
    )
