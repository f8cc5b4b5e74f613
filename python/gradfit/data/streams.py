"""Arrow streams, such as a `RecordBatchReader` or a DuckDB result, which may be readable only once."""

import sys
from typing import Any

lazy import narwhals.stable.v2 as nw


def _is_duckdb(X: Any, class_name: str) -> bool:
    return "duckdb" in sys.modules and isinstance(X, getattr(sys.modules["duckdb"], class_name))


def _is_stream(X: Any) -> bool:
    if not hasattr(type(X), "__arrow_c_stream__"):
        return _is_duckdb(X, "DuckDBPyConnection")
    # Tables and columns in memory export the same interface.
    arrow = sys.modules.get("pyarrow")
    if arrow is not None and isinstance(X, arrow.RecordBatch):
        return False
    return not isinstance(nw.from_native(X, pass_through=True, allow_series=True), (nw.DataFrame, nw.Series))


def _order_enums(table: Any) -> Any:
    """DuckDB's ENUM is ordered, but its Arrow export omits the flag."""
    arrow = sys.modules["pyarrow"]
    for index, field in enumerate(table.schema):
        if arrow.types.is_dictionary(field.type):
            ordered = arrow.dictionary(field.type.index_type, field.type.value_type, ordered=True)
            table = table.set_column(index, field.name, table.column(index).cast(ordered))
    return table


def collect_stream(X: Any) -> Any:
    """Return an Arrow stream's rows as a pyarrow table, and any other `X` unchanged."""
    if not _is_stream(X):
        return X
    is_cursor = _is_duckdb(X, "DuckDBPyConnection")
    table = X.to_arrow_table() if is_cursor else nw.from_arrow(X, backend="pyarrow").to_native()
    # An exhausted stream looks like an empty one.
    if table is None or table.num_rows == 0:
        raise ValueError(
            f"X is a {type(X).__name__} that yielded no rows. An Arrow stream can be read only once; "
            "to use its rows in several calls, collect them first, as with pyarrow.table(stream)."
        )
    return _order_enums(table) if is_cursor or _is_duckdb(X, "DuckDBPyRelation") else table
