"""Match the `missing` option by value in a typed column, so that -200 also matches -200.0."""

from collections.abc import Sequence
from datetime import datetime

lazy import polars as pl

from .formats import Number, trimmed


def mask_missing_codes(column: pl.Series, codes: Sequence[str], number: Number | None = None) -> pl.Series:
    """Set the values that equal one of `codes` to null. `number` is the format of the column's text."""
    if not codes:
        return column
    texts = trimmed(pl.Series(codes, dtype=pl.String), ())
    if column.dtype.is_numeric():
        values, targets = column, _parse_numbers(texts, number)
        if column.dtype.is_float():
            targets = targets.cast(column.dtype)  # -99.9 in float32 is not -99.9 in float64.
        else:
            values = column.cast(pl.Float64)
    elif column.dtype in (pl.Date, pl.Datetime):
        values = column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column.dt.cast_time_unit("us")
        values = values.dt.replace_time_zone(None)
        targets = pl.Series([_parse_date(text) for text in texts], dtype=pl.Datetime("us"))
    elif column.dtype in (pl.String, pl.Categorical, pl.Enum):
        values, targets = trimmed(column.cast(pl.String), ()), texts
    else:
        return column
    is_code = values.is_in(targets.drop_nulls().implode()).fill_null(False)
    return pl.select(pl.when(~is_code).then(column)).to_series().alias(column.name)


def _parse_numbers(texts: pl.Series, number: Number | None) -> pl.Series:
    """Read each code with a decimal point or else a comma, and also as the column spells numbers."""
    values = Number(".").convert(texts).fill_null(Number(",").convert(texts))
    return values if number is None else pl.concat([values, number.convert(texts)])


def _parse_date(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text).replace(tzinfo=None)
    except ValueError:
        return None
