"""Parquet files, whose columns already have types."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import batched, chain
from math import ceil
from pathlib import Path
lazy import base64
lazy import json

lazy import polars as pl
lazy import pyarrow as pa
lazy from pyarrow import dataset as arrow_dataset
lazy from pyarrow import parquet as arrow_parquet

from ..data.stored_index import find_index_fields
from .errors import ReadError, damaged
from .indexed import IndexedTableFile
from .missing_codes import mask_missing_codes
from .options import ReadOptions
from .table import BATCH_BYTES, nan_as_null

# The values of `pandas_type` for columns of labels, even where the labels look like numbers.
PANDAS_TEXT_TYPES = ("unicode", "object", "categorical")
# A time zone such as +05:30 in a serialized Arrow schema, where a string follows its 4-byte length.
OFFSET_TIME_ZONE = re.compile(rb"\x06\0\0\0[+-]\d\d:(?!00)\d\d\0")


def _scan_in_utc(path: Path) -> pl.LazyFrame:
    """Scan through pyarrow, since Polars panics on a schema whose UTC offset is not in whole hours."""
    fields = [
        field.with_type(pa.timestamp(field.type.unit, "UTC")) if getattr(field.type, "tz", None) else field
        for field in arrow_parquet.read_schema(path)
    ]
    return pl.scan_pyarrow_dataset(arrow_dataset.dataset(path, pa.schema(fields), format="parquet"))


def _read_level_order(path: Path, field: str) -> list[str] | None:
    """Return an ordered dictionary's values. Polars exposes neither the `ordered` flag nor the order."""
    try:
        with arrow_parquet.ParquetFile(path) as file:
            dtype = file.schema_arrow.field(field).type
            if not (pa.types.is_dictionary(dtype) and dtype.ordered):
                return None
            levels = pa.array([], dtype.value_type)
            # Each row group has its own dictionary, and one batch cannot span two of them.
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(1 << 20, [group], [field]):
                    levels = pa.concat_arrays([levels, batch.column(0).dictionary]).unique()
            return list(levels.to_pylist())
    except pa.ArrowException as error:
        raise damaged(error) from error


class ParquetTable(IndexedTableFile):
    def __init__(self, path: Path, options: ReadOptions) -> None:
        metadata = pl.read_parquet_metadata(path.absolute())
        arrow_schema = base64.b64decode(metadata.get("ARROW:schema", ""))
        self._uses_pyarrow = OFFSET_TIME_ZONE.search(arrow_schema) is not None
        self._scan = (
            _scan_in_utc(path)
            if self._uses_pyarrow
            else pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        )
        schema = self._scan.collect_schema()
        super().__init__(path, schema.names())
        self._fields = dict(zip(self.columns, schema.names(), strict=True))
        self._read_pandas_metadata(metadata.get("pandas"))
        self._level_orders: dict[str, list[str] | None] = {}
        self._text = self._known(options.text)
        self._missing_codes = options.missing
        self._height: int = self._scan.select(pl.len()).collect().item()
        if not self._height:
            raise ReadError("there are no rows of data")
        row_bytes = 8 * len(schema)
        if unsized := [pl.nth(i) for i, dtype in enumerate(schema.values()) if not dtype.is_numeric()]:
            sample = self._scan.select(unsized).head(1000).collect()
            row_bytes += 8 * sample.width + int(sample.estimated_size()) // sample.height
        self.estimated_bytes = row_bytes * self._height
        self.estimated_rows = self._height
        self._most_rows = max(1, BATCH_BYTES // row_bytes)

    def _read_pandas_metadata(self, metadata: str | None) -> None:
        try:
            index_fields = find_index_fields(list(self._fields.values()), metadata)
            described = json.loads(metadata)["columns"] if metadata else []
            self.declared_text = [c["name"] for c in described if c["pandas_type"] in PANDAS_TEXT_TYPES]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ReadError(f"the file's pandas metadata is invalid ({error!r}); save it again") from None
        self.index_columns = [name for name, field in self._fields.items() if field in index_fields]
        self.columns = [name for name in self._fields if name not in self.index_columns]
        if not self.columns:
            raise ReadError("the file holds an index but no columns")

    @cached_property
    def _group_rows(self) -> int:
        """The first row group's length, capped once it is clearly large. Each is a chunk to Polars."""
        first = self._scan.select(pl.nth(0)).head(4 * self._most_rows).collect(engine="streaming")
        return first.to_series().chunk_lengths()[0]

    def _batches(self, names: list[str], *, with_cells: bool) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        requested = set(self._fields if with_cells else names or self.columns[:1])
        columns = [pl.nth(i).alias(name) for i, name in enumerate(self._fields) if name in requested]
        frames: Iterator[pl.DataFrame]
        if self._uses_pyarrow:
            frames = self._scan.select(columns).collect_batches(chunk_size=self._most_rows)
        elif self._height > 4 * self._most_rows and self._group_rows <= 2 * self._most_rows:
            frames = self._whole_groups(columns)
        else:
            frames = self._slices(columns)
        for cells in frames:
            yield pl.DataFrame([self._typed(cells[name]) for name in names]), cells

    def _whole_groups(self, columns: list[pl.Expr]) -> Iterator[pl.DataFrame]:
        # A batch that is one group reaches NumPy without a copy.
        rows = self._group_rows if 8 * self._group_rows >= self._most_rows else self._most_rows
        scan = self._scan.select(columns)
        # The first batch is often all that is wanted, so it starts no reading ahead.
        yield scan.head(rows).collect(engine="streaming")
        yield from scan.slice(rows).collect_batches(chunk_size=rows)

    def _slices(self, columns: list[pl.Expr]) -> Iterator[pl.DataFrame]:
        """Slower, but holds little of a large row group, which `collect_batches` would decode whole."""
        # From disk Polars fetches a row group's selected columns whole, so select a quarter at a time.
        scans = [self._scan.select(part) for part in batched(columns, ceil(len(columns) / 4), strict=False)]
        # A slice spans a few batches, since a row group that it cuts is partly decoded twice.
        step = 3 * self._most_rows
        for start in range(0, self._height, step):
            parts = (scan.slice(start, step).collect(engine="streaming") for scan in scans)
            yield from pl.DataFrame(list(chain.from_iterable(parts))).iter_slices(self._most_rows)

    def _typed(self, column: pl.Series) -> pl.Series:
        column = mask_missing_codes(nan_as_null(column), self._missing_codes)
        if (name := column.name) in self._text:
            return column.cast(pl.String)
        if column.dtype == pl.Categorical and name not in self._level_orders:
            self._level_orders[name] = _read_level_order(self.path, self._fields[name])
        levels = self._level_orders.get(name)
        return column if levels is None else column.cast(pl.Enum(levels))
