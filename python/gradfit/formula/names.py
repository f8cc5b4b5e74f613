"""Match a requested name to a column, in another letter case if no column has it exactly."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
lazy import unicodedata

from .hints import unknown_column


class ColumnMatcher:
    """Remembers its matches, so that two names such as t and T never stand for one column."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = columns
        self._exact_names = set(columns)
        self._requested_names: dict[str, str] = {}

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        columns = defaultdict(list)
        for column in self._columns:
            columns[_fold_name(column)].append(column)
        return columns

    def find_candidates(self, name: str) -> list[str]:
        return [name] if name in self._exact_names else self._by_folded_name.get(_fold_name(name), [])

    def match(self, name: str) -> str:
        """Return the column's own name, or raise ValueError."""
        candidates = self.find_candidates(name)
        if not candidates:
            raise unknown_column(name, self._columns)
        if len(candidates) > 1:
            listed = " and ".join(map(repr, candidates))
            raise ValueError(f"there is no column {name!r}, and {listed} match it; write the exact name")
        (column,) = candidates
        if (other := self._requested_names.setdefault(column, name)) != name:
            raise ValueError(
                f"{other!r} and {name!r} both match the one column {column!r}; "
                "write one spelling, or add the other column"
            )
        return column


def _fold_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
