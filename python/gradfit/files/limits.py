"""The sizes past which a file is refused. docs/files.md lists them."""

lazy import resource

from .. import _core
from .errors import ReadError

MAX_COLUMNS = 100_000
MAX_ROW_CHARS = 16_000_000
# Cells that a file does not store, but that a rectangular table of its rows would hold.
MAX_IMPLIED_CELLS = 10_000_000
MAX_EMPTY_CELLS_PER_FILLED = 20  # A large sheet may have this many, even past MAX_IMPLIED_CELLS.
# Tables compress 3 to 50 times, and mostly constant ones a few hundred times. Deflate's maximum is 1,032.
MAX_COMPRESSION_RATIO = 500
MAX_BYTES_AT_ANY_RATIO = 100_000_000


def check_column_count(column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise ReadError(f"the table has {column_count:,} columns; the limit is {MAX_COLUMNS:,}")


def check_expansion(compressed_bytes: int, expanded_bytes: int) -> None:
    if expanded_bytes > max(MAX_BYTES_AT_ANY_RATIO, MAX_COMPRESSION_RATIO * compressed_bytes):
        raise ReadError(
            f"{compressed_bytes:,} compressed bytes expand to {expanded_bytes:,}; above "
            f"{MAX_BYTES_AT_ANY_RATIO:,} bytes the limit is a compression ratio of {MAX_COMPRESSION_RATIO}"
        )


def fits_in_memory(byte_count: float) -> bool:
    """Check before Polars or fastexcel allocates, since a failed allocation there aborts the process."""
    try:
        _core.require_memory(byte_count)
    except MemoryError:
        return False
    # The libraries' code, stacks and arenas count against these limits too, so half is left for them.
    soft_limits = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return all(limit == resource.RLIM_INFINITY or 2 * byte_count <= limit for limit in soft_limits)
