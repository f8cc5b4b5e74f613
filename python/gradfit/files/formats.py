"""Convert a column of cells, once its format is known. A cell that does not fit becomes null."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

lazy import polars as pl

from .options import ReadOptions

CURRENCY = r"(?:[A-Z]{1,2}\$|\p{Sc})"
ZERO_AMOUNT = rf"^(?:{CURRENCY}\s*-|-\s*{CURRENCY})$"  # How spreadsheets show 0 in their accounting format.
# "None" and "-" are often real categories, so they mean missing only among numbers and dates.
MISSING_TEXT = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", r"\N"})
MISSING_VALUE = MISSING_TEXT | {
    *("na", "N.A.", "n.a.", "NAN", "NaT", "Null", "None", "none", "?", ".", "..", "...", "*", "**", "***"),
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),
    *(":", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#BUSY!", "#CONNECT!", "#UNKNOWN!"),
    *("#GETTING_DATA", "#PYTHON!", "#ERROR!"),
}
CLOCK = (
    r"^(?<sign>[-+\u2212])?(?:(?<days>[0-9]{1,5}) days?,? \+?)?(?<first>[0-9]{1,6}):(?<second>[0-5][0-9])"
    r"(?::(?<third>[0-5][0-9]))?(?:[.,](?<fraction>[0-9]+))?(?:\s?(?<half>[AaPp])\.?[Mm]\.?)?$"
)
CLOCK_NUMBERS = ("days", "first", "second", "third")
_TIMES = (
    *("", " %H:%M:%S%.f", "T%H:%M:%S%.f", " %H:%M", "T%H:%M", " %I:%M:%S %p", " %I:%M %p"),
    *("T%H:%M:%S%.f%#z", " %H:%M:%S%.f%#z", " %H:%M:%S%.f UTC"),
)


def missing_marks(defaults: frozenset[str], options: ReadOptions) -> frozenset[str]:
    return defaults.union(options.missing).difference(options.not_missing) | {""}


def missing_values(column: str, options: ReadOptions) -> frozenset[str]:
    """In a column known to hold numbers, "NA" is a gap even if it is a real label elsewhere."""
    if column in options.number:
        return MISSING_VALUE.union(options.missing)
    return missing_marks(MISSING_VALUE, options)


def trimmed(cells: pl.Series, missing: Iterable[str]) -> pl.Series:
    """Remove outer spaces, and make the marks for a missing value null."""
    cells = cells.str.strip_chars(" \t\n\0\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}")
    return cells.set(cells.is_in(list(missing)), None)


@dataclass(frozen=True)
class Text:
    missing: frozenset[str]

    def convert(self, cells: pl.Series) -> pl.Series:
        # Labels that look the same must be the same category.
        cells = trimmed(cells, self.missing).str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True)
        return cells.str.normalize("NFC")


@dataclass(frozen=True)
class Number:
    decimal: str | None  # None while the column has shown only whole numbers.
    unit: str = ""
    plain: bool = False  # Polars can parse the sample itself, once told of `gap`.
    gap: str = ""  # The column's usual mark for a missing number.

    def convert(self, cells: pl.Series) -> pl.Series:
        return _first_that_fits(cells, [self._decorated] if self.unit else [self.bare, self._decorated])

    def bare(self, cells: pl.Series) -> pl.Series:
        """Parse the cells that have no unit, spaces or thousands marks."""
        if self.decimal is None:
            return cells.cast(pl.Int64, strict=False).cast(pl.Float64)
        if self.decimal == ",":
            cells = cells.str.replace(".", "x", literal=True).str.replace(",", ".", literal=True)
        return cells.cast(pl.Float64, strict=False)

    def _decorated(self, cells: pl.Series) -> pl.Series:
        cells = trimmed(cells, ()).str.replace("\N{MINUS SIGN}", "-", literal=True)
        written = cells
        if self.unit:
            cells = cells.str.replace(ZERO_AMOUNT, "0")
            cells = cells.str.replace(self.unit, "", literal=True)
        thousands = {".": r"[,'\u2019\s]", ",": r"[.'\u2019\s]", None: r"['\u2019\s]"}[self.decimal]
        grouped = rf"[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{2,3}})*{thousands}[0-9]{{3}}"
        digits = rf"\s*(?:{grouped}|[0-9]*)(?:[{self.decimal or '.'}][0-9]*)?(?:[eE][-+]?[0-9]+)?\s*"
        fits = cells.str.contains(rf"^(?:[-+]?(?:{digits}|(?i:inf))|\({digits}\)|{digits}-)$")
        numbers = self.bare(cells.str.replace_all(thousands, "").str.strip_chars("()").str.strip_suffix("-"))
        # Accountants write a negative amount in brackets, or with the minus behind it.
        numbers = numbers.zip_with(~cells.str.contains(r"[-)]$").fill_null(False), -numbers)
        if self.unit:
            unit = pl.escape_regex(self.unit)
            optional = not re.search(r"[%°]|^[^$]*\w", self.unit)  # Only a currency sign may be left out.
            bare = ~written.str.contains(unit) & ((numbers == 0) | optional)
            fits &= written.str.contains(rf"^[-+(]?\s*{unit}|{unit}\)?$") | bare
        return numbers.set(~fits.fill_null(False), None)


@dataclass(frozen=True)
class Date:
    pattern: str
    has_time: bool = False

    def convert(self, cells: pl.Series) -> pl.Series:
        times = _TIMES if self.has_time else ["", " 00:00:00"]
        moments = _first_that_fits(trimmed(cells, ()), [partial(self._parse, time=time) for time in times])
        return moments if self.has_time else moments.dt.date()

    def _parse(self, cells: pl.Series, time: str) -> pl.Series:
        moments = cells.str.to_datetime(self.pattern + time, time_unit="us", strict=False)
        moments = moments.dt.replace_time_zone(None)
        return moments.set((moments.dt.year() < 1000).fill_null(False), None)  # %Y also takes 24 as a year.


@dataclass(frozen=True)
class Duration:
    """Clock notation, such as 6:30, 00:39:16, 1:23.45, 6:30 PM or 2 days 01:00:00."""

    two_fields: Literal["h:mm", "m:ss"] | None  # What 6:30 means; None refuses it.
    allows_three_fields: bool = True

    def convert(self, cells: pl.Series) -> pl.Series:
        fields = split_clock_fields(cells)
        days, first, second, third = (pl.col(name).cast(pl.Float64) for name in CLOCK_NUMBERS)
        half, has_third = pl.col("half").str.to_lowercase(), third.is_not_null()
        hours = pl.when(half.is_null()).then(first).when(first <= 12).then(first % 12 + 12 * (half == "p"))
        from_hours, from_minutes = 3600 * hours + 60 * second + third.fill_null(0), 60 * first + second
        readings = {"h:mm": from_hours, "m:ss": from_minutes, None: None}
        seconds = (
            pl.when(has_third)
            .then(from_hours if self.allows_three_fields else None)
            .when(half.is_not_null())
            .then(from_hours)
            .when(pl.col("fraction").is_not_null())
            .then(from_minutes)
            .otherwise(readings[self.two_fields])
        ) + ("0." + pl.col("fraction")).cast(pl.Float64).fill_null(0)
        # Python writes minus one hour as "-1 day, 23:00:00", where the sign belongs to the days alone.
        sign = pl.when(pl.col("sign").fill_null("+") == "+").then(1).otherwise(-1)
        seconds = pl.when(days.is_null()).then(sign * seconds).otherwise(sign * 86_400 * days + seconds)
        microseconds = fields.select((1e6 * seconds).round().cast(pl.Int64)).to_series()
        return microseconds.cast(pl.Duration("us")).alias(cells.name)


def split_clock_fields(cells: pl.Series) -> pl.DataFrame:
    return trimmed(cells, ()).str.extract_groups(CLOCK).struct.unnest()


@dataclass(frozen=True)
class Boolean:
    def convert(self, cells: pl.Series) -> pl.Series:
        words = trimmed(cells, ()).str.to_lowercase()
        return words.replace_strict({"true": True, "false": False}, default=None, return_dtype=pl.Boolean)


type Format = Text | Number | Date | Duration | Boolean


def _first_that_fits(cells: pl.Series, parsers: list[Callable[[pl.Series], pl.Series]]) -> pl.Series:
    """Give each parser only the cells that the ones before it could not read."""
    values = parsers[0](cells)
    for parse in parsers[1:]:
        if values.null_count() == cells.null_count():
            break
        rows = unread_rows(cells, values)
        values = values.scatter(rows, parse(cells.gather(rows)))
    return values


def unread_rows(cells: pl.Series, values: pl.Series) -> pl.Series:
    return (values.is_null() & cells.is_not_null()).arg_true()
