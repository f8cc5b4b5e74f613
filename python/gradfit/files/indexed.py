"""Tables that store a pandas or Dask index beside their columns."""

from collections.abc import Sequence

from .table import TableFile


class IndexedTableFile(TableFile):
    """`index_columns` are absent from `columns`, so they are read only when requested by name."""

    index_columns: Sequence[str] = ()

    def _list_readable_columns(self) -> list[str]:
        return [*self.columns, *self.index_columns]


def get_index_columns(file: TableFile) -> Sequence[str]:
    return file.index_columns if isinstance(file, IndexedTableFile) else ()
