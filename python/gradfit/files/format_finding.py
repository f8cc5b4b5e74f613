"""Find a column's format from a sample of its cells."""

import re
from collections.abc import Callable

import numpy as np
lazy import polars as pl

from .._engine import Array
from .errors import ReadError, shown
from .formats import (
    CLOCK,
    CURRENCY,
    MISSING_TEXT,
    ZERO_AMOUNT,
    Boolean,
    Date,
    Duration,
    Format,
    Number,
    Text,
    missing_marks,
    missing_values,
    split_clock_fields,
    trimmed,
)
from .options import ReadOptions

_UNIT_AFTER = rf"\s*(?:{CURRENCY}|%|°[CF]?)|\s\p{{L}}[\p{{L}}/²³]*"
_UNIT = rf"^[-+(]?\s*({CURRENCY})|[0-9]({_UNIT_AFTER})\)?$"
_NUMBER = (
    rf"^[-+(\u2212]?\s*{CURRENCY}?[-(\s]*[.,]?[0-9][0-9.,'\u2019\s]*([eE][-+]?[0-9]+)?"
    rf"({_UNIT_AFTER})?[-)]?$|{ZERO_AMOUNT}"
)
# Statistical offices mark a value as provisional or estimated: 125 b, 125 ep, 125 (p), 125*, 125[1].
_FLAG_LETTERS = "[a-z]|[bdeprsu]{2,3}"
_FLAGGED_NUMBER = (
    rf"^(?:[-+]?[0-9][0-9.,]*\s?(?:[*†‡¹]+|\(\w{{1,3}}\)|\[\w{{1,3}}\])"
    rf"|(?:[-+]?[0-9][0-9.,]*\s|:\s?|[-+]?[0-9][0-9.,]{{2,}})(?:{_FLAG_LETTERS}))$"
)
# Zero-padded codes, and codes too long for a float. Two digits, as in month 01, are still a number.
_CODE = r"^(?:0[0-9]{2,}|[0-9]{17,})$"
_WHOLE = r"^-?(?:0|[1-9][0-9]{0,14})$"
_BARE = r"^-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?$"
_NEEDS_POINT = r"\.(?:[0-9]{1,2}|[0-9]{4,})$|^-?0\."  # No thousands mark stands there.
_DATE = (
    r"^([0-9]{1,4}[-/][0-9]{1,2}[-/][0-9]{1,4}|[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{4}|[0-9]{2,4}(?:\.[0-9]{2}){2}"
    r"|[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2,4}|[A-Za-z]{3,9} [0-9]{1,2}, [0-9]{4})(?:$|[T ][0-9])"
)
_DATE_PATTERNS = {
    "dmy": ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d-%m-%y", "%d.%m.%y"),
    "mdy": ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"),
    "ymd": ("%y-%m-%d",),
}
_CLEAR_DATE_PATTERNS = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d-%B-%Y", "%d-%B-%y", "%d %B %Y", "%B %d, %Y")


class AmbiguousError(ReadError):
    """A cell that reads two ways, in a sample that does not tell which."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


def proven_decimals(cells: pl.Series) -> set[str]:
    """Return the decimal marks that some cell needs: 2,5 proves a comma, but 2,500 proves nothing."""
    marked = cells.filter(cells.str.contains(_NUMBER)).str.replace_all(r"[^0-9.,]", "")
    point, comma = (Number(mark).convert(marked).is_not_null() for mark in ".,")
    return {mark for mark, needed in {".": point & ~comma, ",": comma & ~point}.items() if needed.any()}


def obvious_formats(frame: pl.DataFrame, options: ReadOptions) -> dict[str, Number]:
    """Settle the columns of bare numbers together, which is far quicker than `find_format` on each."""
    if options.missing or options.decimal == "," or frame.is_empty():
        return {}
    cells = pl.concat(frame.get_columns(), rechunk=True)

    def matches(pattern: str) -> Array:
        found: Array = cells.str.contains(pattern).fill_null(False).to_numpy()
        return np.asarray(found.reshape(frame.width, -1).sum(axis=1))

    present = frame.height - np.array(frame.null_count().row(0))
    are_whole = (matches(_WHOLE) == present) & (present > 0)
    have_point = (matches(_BARE) == present) & (matches(_NEEDS_POINT) > 0)
    return {
        name: Number(None if is_whole else ".", plain=True, gap=_usual_gap(missing_values(name, options)))
        for name, is_whole, has_point in zip(frame.columns, are_whole, have_point, strict=True)
        if (is_whole or has_point) and name not in options.text
    }


def _usual_gap(missing: frozenset[str]) -> str:
    return "NA" if "NA" in missing else ""


def find_format(
    cells: pl.Series,
    options: ReadOptions,
    file_decimal: Callable[[str], str | None],
    *,
    allows_durations: bool = True,
) -> Format | None:
    """Return a column's format, or None if the sample has no values.

    `file_decimal` gives the file's decimal mark for a column that has only the given mark, if it can.
    """
    if cells.name in options.text:
        return _text_format(cells, options)
    cells = cells.drop_nulls()
    forced = cells.name in options.number
    missing = missing_values(cells.name, options)
    values = cells
    if Number(".").bare(cells).has_nulls() or options.missing:
        values = trimmed(cells, missing).drop_nulls()
        if len(values) and values.str.contains("^(?i:true|false)$").all():
            return Boolean()
        if len(values) and allows_durations and (duration := _find_duration_format(values, options)):
            return duration
        if not forced and len(values):
            if date := _date_format(values, options):
                return date
            if 2 * _count_numbers(values) < len(values):
                return _text_format(cells, options)
    if values.is_empty():
        return None
    if not forced and values.str.contains(_CODE).any() and not values.str.contains("[^0-9]").any():
        return _text_format(cells, options)
    number = number_format(values, options, file_decimal)
    gaps = set(cells.filter(number.bare(cells).is_null()).unique().head(2))
    plain = len(gaps) <= 1 and gaps <= missing and not (number.unit or options.missing)
    return Number(number.decimal, number.unit, plain, gap=min(gaps, default=_usual_gap(missing)))


def _count_numbers(values: pl.Series) -> int:
    """Flagged cells count only beside plain numbers, since labels such as 101a look the same."""
    is_number = values.str.contains(_NUMBER)
    return int((is_number | values.str.contains(_FLAGGED_NUMBER)).sum()) if is_number.any() else 0


def _find_duration_format(values: pl.Series, options: ReadOptions) -> Duration | None:
    clocks = values.filter(values.str.contains(CLOCK))
    if 2 * len(clocks) < len(values) or clocks.is_empty():
        return None
    if options.duration_format:
        return Duration(options.duration_format)
    ambiguous = clocks.filter(
        Duration(None).convert(clocks).is_null() & Duration("h:mm").convert(clocks).is_not_null()
    )
    if ambiguous.is_empty():
        return Duration(None)
    fields = split_clock_fields(clocks)
    if fields["third"].count():
        raise AmbiguousError(ambiguous[0], _describe_ambiguous_clock(ambiguous[0]))
    return Duration("m:ss" if fields["fraction"].count() else "h:mm", allows_three_fields=False)


def _describe_ambiguous_clock(cell: str) -> str:
    return (
        f"{shown(cell)} is among durations of both two and three fields.\n"
        "Give --duration-format h:mm or --duration-format m:ss to say what two fields mean."
    )


def number_format(
    values: pl.Series, options: ReadOptions, file_decimal: Callable[[str], str | None]
) -> Number:
    if not Number(None).bare(values).has_nulls():
        return Number(None)
    unit = _unit(values) if Number(".").bare(values).has_nulls() else ""
    point, comma = (Number(mark, unit).convert(values) for mark in ".,")
    either = (point != comma).fill_null(False)
    votes = {
        ".": (point.is_not_null() & comma.is_null()).sum(),
        ",": (comma.is_not_null() & point.is_null()).sum(),
    }
    if options.decimal and (either.any() or votes[options.decimal]):
        return Number(options.decimal, unit)
    if any(votes.values()):
        return Number(max(votes, key=votes.__getitem__), unit)
    if not either.any():
        return Number(None, unit)
    row = either.arg_true()[0]
    if decimal := file_decimal("." if "." in values[row] else ","):
        return Number(decimal, unit)
    raise AmbiguousError(
        values[row],
        f"{shown(values[row])} can be read two ways.\n"
        f"Give --decimal . if it is {point[row]:g}, or --decimal , if it is {comma[row]:g}.",
    )


def _unit(values: pl.Series) -> str:
    found = values.str.extract_groups(_UNIT).struct.unnest()
    units = found[:, 0].fill_null(found[:, 1]).str.strip_chars().drop_nulls()
    if 2 * len(units) < len(values):  # A word after a few numbers, as in "3 million", is no unit.
        units = units.filter(units.str.contains(f"^(?:{CURRENCY}|%)$"))
    unit = str(units.mode().min() or "")
    if re.fullmatch(_FLAG_LETTERS, unit):  # A unit, unlike a flag, follows every number but 0.
        return unit if (values.str.ends_with(unit) | values.str.contains("^[0.,]+$")).all() else ""
    return unit


def _text_format(cells: pl.Series, options: ReadOptions) -> Text:
    # Among codes such as EU or US, NA is North America or Namibia.
    others = trimmed(cells.unique(), ["NA", "NO", "OK"])
    defaults = (
        MISSING_TEXT - {"NA"} if others.str.contains("^(?:[A-Z]{2}|EMEA|APAC)$").any() else MISSING_TEXT
    )
    return Text(missing_marks(defaults, options))


def _date_format(values: pl.Series, options: ReadOptions) -> Date | None:
    days = values.str.extract(_DATE).drop_nulls()
    if 2 * len(days) < len(values):
        return None
    days = days.unique(maintain_order=True)
    orders = [options.date_order] if options.date_order else list(_DATE_PATTERNS)
    patterns = [*_CLEAR_DATE_PATTERNS, *(pattern for order in orders for pattern in _DATE_PATTERNS[order])]
    if options.date_order:
        patterns += {"mdy": ["%m.%d.%Y", "%m.%d.%y"], "ymd": ["%y/%m/%d", "%y.%m.%d"]}.get(orders[0], [])
    readings = {pattern: Date(pattern).convert(days) for pattern in patterns}
    best = max(readings, key=lambda pattern: readings[pattern].count())
    if not readings[best].count() and not options.date_order:
        return None
    for rival in readings.values():
        if rival.count() == readings[best].count():
            for row in (rival != readings[best]).arg_true():
                raise AmbiguousError(
                    days[row],
                    f"{shown(days[row])} can be {readings[best][row]} or {rival[row]}.\n"
                    "Give --date-order dmy, mdy or ymd.",
                )
    return Date(best, has_time=values.str.contains(":").any())


def describe_misfit(cell: str, column: str, form: Format) -> str:
    """Say why `cell` does not convert in a column of that format, and which flags would read it."""
    probe = pl.Series([cell])
    if isinstance(form, Duration) and not Duration("h:mm").convert(probe).has_nulls():
        return _describe_ambiguous_clock(cell)
    if isinstance(form, Number) and not form.unit and probe.str.contains(_FLAGGED_NUMBER).item():
        problem = "is not a number: it ends with a flag, a footnote mark or a unit that other cells lack"
    else:
        problem = f"is not a {type(form).__name__.lower()} like the others"
    return (
        f"{shown(cell)} {problem}.\nCorrect it, give "
        f"--missing {shown(cell)} to skip it, or --text {shown(column)} for categories."
    )
