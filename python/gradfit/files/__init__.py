"""Read CSV, TSV, gzip, Parquet and xlsx files as typed batches of rows."""

from .opening import open_table
from .options import ReadOptions
from .table import TableFile

__all__ = ["ReadOptions", "TableFile", "open_table"]
