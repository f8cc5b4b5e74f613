"""Suggestions for misspelt names."""

from collections.abc import Sequence
lazy import difflib
lazy import heapq

_COMPARED_CHARACTERS = 100
_SHORTLIST_SIZE = 50
_LISTED_COLUMNS = 10


def nearest(name: str, candidates: Sequence[str]) -> str | None:
    """The candidate that `name` most probably misspells, or None when none is close."""
    wanted = name.strip().casefold()
    originals = {candidate.strip().casefold(): candidate for candidate in reversed(candidates)}
    if wanted in originals:
        return originals[wanted]
    wanted = wanted[:_COMPARED_CHARACTERS]
    originals = {folded[:_COMPARED_CHARACTERS]: candidate for folded, candidate in originals.items()}
    # difflib is too slow for thousands of names, so it sees only those that share the most letter pairs.
    pairs = {wanted[start : start + 2] for start in range(len(wanted))}
    shortlist = heapq.nlargest(
        _SHORTLIST_SIZE,
        originals,
        key=lambda folded: (sum(map(folded.__contains__, pairs)), -abs(len(folded) - len(wanted))),
    )
    matches = difflib.get_close_matches(wanted, shortlist, n=1)
    matches += [folded for folded in shortlist if len(wanted) > 2 and folded.startswith(wanted)]
    return originals[matches[0]] if matches else None


def unknown_column(name: str, columns: Sequence[str]) -> ValueError:
    """The error to raise when `name` is not among `columns`."""
    if (suggestion := nearest(name, columns)) is not None:
        hint = f"did you mean {suggestion!r}?"
    elif len(columns) == 0:
        hint = "the data has no named columns"
    else:
        hint = "the columns are " + ", ".join(map(repr, columns[:_LISTED_COLUMNS]))
        if len(columns) > _LISTED_COLUMNS:
            hint += f" and {len(columns) - _LISTED_COLUMNS:,} more"
    return ValueError(f"there is no column {name!r}; {hint}")
