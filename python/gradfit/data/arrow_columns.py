"""Arrow columns, from a pyarrow table or a pandas `ArrowDtype`, read as pandas would convert them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
lazy from pyarrow import compute

from .._engine import Array
from .columns import PERIOD_EXTENSION, Column, Numbers, make_category, read_column, read_periods, settle_type

NANOSECONDS_PER_DAY = 86_400e9
DAYS_PER_MONTH = 30  # as in DuckDB's conversion of an interval to a duration


def _get_codes(indices: pa.Array) -> Array:
    return np.asarray(indices.cast(pa.int32()).fill_null(-1).to_numpy())


def _concatenate(codes: list[Array]) -> Array:
    return codes[0] if len(codes) == 1 else np.concatenate([np.empty(0, np.int32), *codes])


def _factorize(column: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Return codes, with -1 for null, and the distinct values in order of first appearance."""
    chunks = column.dictionary_encode().chunks
    # Every chunk of the result has the same, complete dictionary.
    levels = chunks[-1].dictionary if chunks else pa.array([], column.type)
    return _concatenate([_get_codes(chunk.indices) for chunk in chunks]), levels


def _unify_dictionaries(column: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Like `_factorize`. pyarrow's own unification fails on nulls and on indices that outgrow their type."""
    dictionaries = pa.chunked_array([chunk.dictionary for chunk in column.chunks], column.type.value_type)
    if pa.types.is_floating(dictionaries.type):
        values = dictionaries.to_numpy().astype(np.float64)
        dictionaries = pa.chunked_array([pa.array(values, mask=np.isnan(values))])
    elif isinstance(dictionaries.type, pa.BaseExtensionType):  # such as the intervals of pandas.cut
        dictionaries = pa.chunked_array([list(map(str, dictionaries.to_pandas()))], pa.string())
    level_indexes, levels = _factorize(dictionaries)
    codes, start = [], 0
    for chunk in column.chunks:
        end = start + len(chunk.dictionary)
        codes.append(np.append(level_indexes[start:end], np.int32(-1))[_get_codes(chunk.indices)])
        start = end
    return _concatenate(codes), levels


def _read_intervals(column: pa.ChunkedArray) -> Numbers:
    days = [
        np.nan
        if each is None
        else DAYS_PER_MONTH * each.months + each.days + each.nanoseconds / NANOSECONDS_PER_DAY
        for each in column.to_pylist()
    ]
    return Numbers(np.array(days, dtype=np.float64), "duration")


def _read_extension(column: pa.ChunkedArray, name: str) -> Column:
    dtype = column.type
    storage = pa.chunked_array([chunk.storage for chunk in column.chunks], dtype.storage_type)
    if dtype.extension_name == PERIOD_EXTENSION:
        return read_periods(read_arrow_column(storage, name), dtype.__arrow_ext_serialize__(), name)
    if dtype == pa.bool8():
        return read_arrow_column(storage.cast(pa.bool_()), name)
    return read_column(column.to_pylist(), name)


def read_arrow_column(
    column: pa.ChunkedArray | pa.Array, name: str, metadata: Mapping[bytes, bytes] | None = None
) -> Column:
    """`metadata` is the field's, which describes an extension type that no library has registered."""
    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    dtype, types = column.type, pa.types
    if metadata and metadata.get(b"ARROW:extension:name") == PERIOD_EXTENSION.encode():
        return read_periods(read_arrow_column(column, name), metadata[b"ARROW:extension:metadata"], name)
    if types.is_integer(dtype) or types.is_boolean(dtype):
        if not column.null_count:
            return Numbers(column.to_numpy())
        return Numbers(column.cast(pa.float64(), safe=False).to_numpy(), exact=column.drop_null().to_numpy())
    if (
        types.is_floating(dtype)
        or types.is_timestamp(dtype)
        or types.is_date(dtype)
        or types.is_duration(dtype)
    ):
        return read_column(column.to_numpy(), name)  # timestamps are stored in UTC, whatever their zone
    if types.is_decimal(dtype):
        return Numbers(column.cast(pa.float64()).to_numpy())
    if types.is_string(dtype) or types.is_large_string(dtype) or types.is_string_view(dtype):
        codes, levels = _factorize(column)
        return settle_type(codes, levels.to_pylist(), name)
    if types.is_dictionary(dtype):
        codes, levels = _unify_dictionaries(column)
        return make_category(codes, levels.to_pylist(), dtype.ordered)
    if types.is_interval(dtype):
        return _read_intervals(column)
    if isinstance(dtype, pa.BaseExtensionType):
        return _read_extension(column, name)
    return read_column(column.to_pylist(), name)


def take_arrow_rows(data: Any, rows: Array) -> Any:
    """Select `rows` of a table, record batch or column, also in types that pyarrow's `take` lacks."""
    if isinstance(data, (pa.Table, pa.RecordBatch)):
        columns = [take_arrow_rows(column, rows) for column in data.columns]
        fields = [field.with_type(column.type) for field, column in zip(data.schema, columns, strict=True)]
        return type(data).from_arrays(columns, schema=pa.schema(fields, data.schema.metadata))
    if pa.types.is_string_view(data.type):
        return data.cast(pa.large_string()).take(rows).cast(data.type)
    if pa.types.is_binary_view(data.type):
        return data.cast(pa.large_binary()).take(rows).cast(data.type)
    if pa.types.is_run_end_encoded(data.type):
        return compute.run_end_decode(data).take(rows)
    if isinstance(data, pa.ChunkedArray) and pa.types.is_dictionary(data.type) and data.num_chunks > 1:
        codes, levels = _unify_dictionaries(data)
        indices = pa.array(codes[rows], mask=codes[rows] < 0)
        return pa.chunked_array([pa.DictionaryArray.from_arrays(indices, levels, ordered=data.type.ordered)])
    return data.take(rows)
