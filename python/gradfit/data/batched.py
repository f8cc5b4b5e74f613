"""Rows that come in pieces. Whatever is learned from them is a function of each piece, and a merge."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .schema import Piece
lazy from .distributed import DaskRows


class Batched(ABC):
    slow_to_read = False
    remote = False  # the rows are on other machines, and must stay there

    @abstractmethod
    def head(self) -> Piece:
        """A piece, perhaps without rows, that shows the columns and their types."""

    @abstractmethod
    def reduce[T](
        self,
        compute: Callable[[Piece], T],
        merge: Callable[[T, T], T],
        enough: Callable[[T], bool] | None = None,
    ) -> T:
        """Merges the pieces' results in order. It may stop early once they are `enough`."""

    @abstractmethod
    def map(self, compute: Callable[[Piece], Any], like: Any) -> Any:
        """The pieces' results for each row, end to end. `like` is such a result for no rows."""

    def narrow(self, columns: list[str]) -> None:  # noqa: B027
        """A hint that no other columns are read."""


@contextmanager
def naming(piece: str) -> Iterator[None]:
    """Says which piece an error is about."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{piece}: {error}") from None


def is_name(value: Any) -> bool:
    """Of a column, or of several."""
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str) for v in value))


def companions(piece: Piece) -> dict[str, Any]:
    """What goes with X, by the names that users know."""
    return {"y": piece.y, "sample_weight": piece.weight, "offset": piece.offset, "groups": piece.groups}


class BatchedInput(ABC):
    """An X that yields pieces, once it knows what goes with it."""

    @abstractmethod
    def with_responses(self, piece: Piece) -> Batched: ...


def as_batched(piece: Piece) -> Batched | None:
    X = piece.X
    if type(X) is np.ndarray:
        return None
    if isinstance(X, BatchedInput):
        return X.with_responses(piece)
    if "dask" in sys.modules and sys.modules["dask"].is_dask_collection(X):
        return DaskRows(piece)
    return None
