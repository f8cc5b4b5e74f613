"""The index of a pandas or Dask frame, which Arrow and Parquet store as ordinary columns."""

import re
from collections.abc import Sequence
from functools import lru_cache
lazy import json

# Polars and DuckDB copy an unnamed index's column but drop the metadata that identifies it.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


# Parsing the metadata takes longer than predicting one row.
@lru_cache(maxsize=8)
def _parse_index_fields(pandas_metadata: str | bytes) -> frozenset[str]:
    # A RangeIndex is listed as a dict and has no column.
    entries = json.loads(pandas_metadata).get("index_columns", [])
    return frozenset(entry for entry in entries if isinstance(entry, str))


def find_index_fields(names: Sequence[str], pandas_metadata: str | bytes | None) -> list[str]:
    """Return the `names` that hold an index. `pandas_metadata` is the schema's "pandas" entry."""
    declared = _parse_index_fields(pandas_metadata) if pandas_metadata else ()
    return [name for name in names if name in declared or _UNNAMED_INDEX.fullmatch(name)]
