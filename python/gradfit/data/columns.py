"""One column of a table, as numbers or as codes."""

import datetime
import sys
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any
lazy import json

import numpy as np
lazy import narwhals.stable.v2 as nw

from .._engine import Array
from .arrays import FLOAT32, FLOAT64, as_numbers, is_missing
lazy from .arrow_columns import read_arrow_column

DAY = np.timedelta64(1, "D")
MICROSECONDS_A_DAY = 86_400e6
EPOCH = np.datetime64("1970-01-01")
PERIOD_EXTENSION = "pandas.period"


@dataclass(slots=True, eq=False)
class Numbers:
    values: Array  # NaN where missing
    kind: str = "number"  # or "date" or "duration", in days
    # For integers or booleans with gaps: the values that are present, which floats could run together.
    exact: Array | None = None

    def __post_init__(self) -> None:
        if self.values.dtype.char == "e":  # arithmetic in float16 keeps 3 digits, and overflows at 65,504
            self.values = self.values.astype(np.float64)

    def __len__(self) -> int:
        return len(self.values)

    def floats(self) -> Array:
        return self.values if self.values.dtype in (FLOAT64, FLOAT32) else self.values.astype(np.float64)

    def gaps(self) -> Array | None:
        # A minimum is NaN if any value is, and allocates nothing.
        if self.values.dtype.kind != "f" or len(self.values) == 0 or not np.isnan(self.values.min()):
            return None
        return np.asarray(np.isnan(self.values))


@dataclass(slots=True, eq=False)
class Codes:
    codes: Array  # into `levels`, and -1 where missing
    levels: Array
    kind: str = "text"  # or "category" where the dtype says so, or "ordered" where it also gives the order

    def __len__(self) -> int:
        return len(self.codes)

    def gaps(self) -> Array | None:
        return self.codes < 0 if len(self.codes) and self.codes.min() < 0 else None


type Column = Numbers | Codes


def _objects(values: Any) -> Array:
    return np.fromiter(values, dtype=object, count=len(values))


def as_codes(column: Column) -> Codes:
    """Numbers become levels, without a sort where they are few or small."""
    if isinstance(column, Codes):
        return column
    values = column.values
    if column.exact is not None:
        present, spread = as_codes(Numbers(column.exact)), np.full(len(values), -1, dtype=np.int32)
        spread[~np.isnan(values)] = present.codes
        return Codes(spread, present.levels, "category")
    if column.kind == "date":
        days = as_codes(Numbers(values))
        times = EPOCH + np.rint(days.levels * MICROSECONDS_A_DAY).astype(np.int64).astype("m8[us]")
        return Codes(days.codes, _objects(np.datetime_as_string(times, unit="auto").tolist()), "category")
    if len(values) and column.gaps() is None:
        low, high = values.min(), values.max()
        upper = values == high
        if low < high and np.count_nonzero(upper) + np.count_nonzero(values == low) == len(values):
            return Codes(upper.view(np.int8), np.array([low, high]), "category")
        if float(high) - float(low) < 1e5 and abs(float(low)) < 2**52 and values.dtype.kind != "b":
            steps = (values.astype(np.int64) - int(low)).astype(np.int32)
            if values.dtype.kind != "f" or (values == np.floor(values)).all():
                occurs = np.bincount(steps) > 0
                levels = (np.flatnonzero(occurs) + int(low)).astype(values.dtype)
                return Codes((np.cumsum(occurs, dtype=np.int32) - 1)[steps], levels, "category")
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) and levels.dtype.kind == "f" and np.isnan(levels[-1]):
        codes[codes == len(levels) - 1] = -1
        levels = levels[:-1]
    return Codes(codes, levels, "category")


def _days(values: Array) -> Numbers:
    if values.dtype.kind == "M":
        return Numbers((values - EPOCH) / DAY, "date")
    return Numbers(values / DAY, "duration")


def read_periods(ordinals: Column, metadata: str | bytes, name: str) -> Column:
    """Return the start dates of pandas periods, given their Arrow extension's storage and `metadata`."""
    assert isinstance(ordinals, Numbers)
    try:
        import pandas
    except ImportError:
        raise TypeError(f"{name} holds pandas periods. Install pandas, or convert it to dates.") from None
    is_present = ~np.isnan(ordinals.values)
    present = ordinals.values if ordinals.exact is None else ordinals.exact
    periods = pandas.PeriodIndex.from_ordinals(present, freq=json.loads(metadata)["freq"])
    days = np.full(len(ordinals), np.nan)
    days[is_present] = _days(periods.to_timestamp().to_numpy()).values
    return Numbers(days, "date")


def _to_python(level: Any) -> Any:
    # A timedelta64 is a NumPy integer, and in nanoseconds its item() is a plain int.
    if isinstance(level, (np.number, np.bool_, np.str_)) and not isinstance(level, np.timedelta64):
        return level.item()
    pandas = sys.modules.get("pandas")
    return level.to_timestamp() if pandas is not None and isinstance(level, pandas.Period) else level


def make_category(codes: Array, levels: list[Any], ordered: bool) -> Codes:
    plain = [level if isinstance(level, (str, int, float)) else str(level) for level in levels]
    return Codes(codes, _objects(plain), "ordered" if ordered else "category")


def settle_type(codes: Array, levels: list[Any], name: str) -> Column:
    """Decides from its distinct values what a column of Python objects is."""
    levels = [level if type(level) in (str, float, int) else _to_python(level) for level in levels]
    if all(isinstance(level, str) for level in levels):
        return Codes(codes, _objects(levels))
    if all(isinstance(level, (datetime.timedelta, np.timedelta64)) for level in levels):
        day = datetime.timedelta(days=1)
        days = [level / (DAY if isinstance(level, np.timedelta64) else day) for level in levels]
        return Numbers(np.array([*days, np.nan])[codes], "duration")
    if all(not isinstance(level, np.timedelta64) and isinstance(level, (Real, Decimal)) for level in levels):
        exact = None
        if all(isinstance(level, int) for level in levels):
            integers = np.array(levels)
            fits_in_64_bits = integers.dtype.kind in "iub"
            exact = (integers if fits_in_64_bits else _objects(levels))[codes[codes >= 0]]
            if fits_in_64_bits and len(exact) == len(codes):
                return Numbers(exact)
        return Numbers(np.array([*levels, np.nan], dtype=np.float64)[codes], exact=exact)
    if all(isinstance(level, (datetime.date, np.datetime64)) for level in levels):
        zoned = [
            v.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(v, "tzinfo", None) else v
            for v in levels
        ]
        return _days(np.array([*zoned, "NaT"], dtype="M8[us]")[codes])
    odd = next((at for at, level in enumerate(levels) if type(level) is not type(levels[0])), 0)
    among = f" among values like {levels[0]!r}" if odd else ""
    raise TypeError(
        f"{name} holds {levels[odd]!r} at row {np.argmax(codes == odd)}{among}. "
        "A column must be all numbers, all text or all dates."
    )


def _from_objects(values: Any, name: str) -> Column:
    seen: dict[Any, int] = {}
    try:
        codes = np.fromiter((seen.setdefault(value, len(seen)) for value in values), np.int32, len(values))
    except TypeError as error:
        raise TypeError(f"{name} must hold numbers, text or dates ({error}).") from None
    present = np.array([not is_missing(level) for level in seen], dtype=bool)
    codes = np.where(present, np.cumsum(present) - 1, -1)[codes]
    return settle_type(codes, [level for level, kept in zip(seen, present, strict=True) if kept], name)


def _from_text_series(series: Any, name: str) -> Column:
    """Narwhals has no portable way to integer codes, and each library's own beats a lookup by far."""
    native = series.to_native()
    declared = series.dtype in (nw.Categorical, nw.Enum)
    if series.implementation.is_polars():
        if series.dtype == nw.Object:
            return _from_objects(native.to_list(), name)
        ordered = series.dtype == nw.Enum
        if not ordered:
            native = native.cast(str)
            native = native.cast(
                nw.get_native_namespace(series).Enum(native.drop_nulls().unique(maintain_order=True))
            )
        codes, levels = (
            native.to_physical().cast(int).fill_null(-1).to_numpy(),
            native.dtype.categories.to_list(),
        )
    elif ordered := hasattr(native, "cat"):
        codes, levels = native.cat.codes.to_numpy(), native.cat.categories.tolist()
    else:
        try:
            codes, distinct = native.factorize()
        except TypeError:
            return _from_objects(native.tolist(), name)
        levels = distinct.tolist()
    return make_category(codes, levels, ordered) if declared else settle_type(codes, levels, name)


def _from_series(series: Any, name: str) -> Column:
    dtype = series.dtype
    if dtype in (nw.Int128, nw.UInt128):  # NumPy has no such types
        narrow = series.to_native().cast(int, strict=False)
        return read_column(narrow if narrow.null_count() == series.null_count() else series.to_list(), name)
    if dtype.is_numeric() or dtype == nw.Boolean:
        values, exact = series.to_numpy(), None
        if (dtype.is_integer() or dtype == nw.Boolean) and values.dtype.kind not in "iub":
            exact = as_numbers(series.drop_nulls().to_numpy(), name)
        return Numbers(
            values if values.dtype.kind in "fiub" else series.cast(nw.Float64).to_numpy(), exact=exact
        )
    if dtype == nw.Datetime and dtype.time_zone is not None:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype in (nw.Date, nw.Datetime, nw.Duration):
        return read_column(series.to_numpy(), name)
    if dtype in (nw.String, nw.Categorical, nw.Enum, nw.Object):
        return _from_text_series(series, name)
    return _from_objects(series.to_list(), name)


def _from_library(values: Any, name: str) -> Column | None:
    """Reads a pandas, Polars or Arrow column, with the types that Narwhals does not describe."""
    pandas, polars, arrow = map(sys.modules.get, ("pandas", "polars", "pyarrow"))
    if arrow is not None and isinstance(values, (arrow.Array, arrow.ChunkedArray)):
        return read_arrow_column(values, name)
    if pandas is not None:
        if isinstance(values, (pandas.api.extensions.ExtensionArray, pandas.Index)):
            values = pandas.Series(values, copy=False)  # NumPy would lose its categories
        if isinstance(values, pandas.Series) and isinstance(values.dtype, pandas.ArrowDtype):
            return read_arrow_column(values.array.__arrow_array__(), name)
        if isinstance(values, pandas.Series) and isinstance(values.dtype, pandas.PeriodDtype):
            values = values.dt.to_timestamp()
    if (
        polars is not None
        and isinstance(values, polars.Series)
        and isinstance(dtype := values.dtype, polars.Extension)
    ):
        storage = read_column(values.ext.storage(), name)
        is_period = dtype.ext_name() == PERIOD_EXTENSION
        return read_periods(storage, dtype.ext_metadata(), name) if is_period else storage
    series = nw.from_native(values, series_only=True, pass_through=True)
    return _from_series(series, name) if isinstance(series, nw.Series) else None


def is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "fiub"


def _plain_numbers(series: Any) -> Array | None:
    """The commonest series come from their library's own objects, which is far quicker than by Narwhals."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas is not None and isinstance(series, pandas.Series):
        return series.values if is_plain(series.dtype) else None
    if polars is not None and isinstance(series, polars.Series):
        dtype = series.dtype
        if dtype.is_float() or (dtype == polars.Int64 and not series.has_nulls()):
            return np.asarray(series.to_numpy())
    return None


def read_column(values: Any, name: str) -> Column:
    """From an array, a list or any library's series."""
    if isinstance(values, (list, tuple, range)):
        return _from_objects(values, name)
    if not isinstance(values, np.ndarray):
        if (numbers := _plain_numbers(values)) is not None:
            return Numbers(numbers)
        if (column := _from_library(values, name)) is not None:
            return column
        values = np.asarray(values)
    if values.ndim != 1:
        raise ValueError(f"{name} must have one value for each row, but its shape is {values.shape}.")
    kind = values.dtype.kind
    if kind in "fiubc":
        return Numbers(as_numbers(values, name))
    if kind in "mM" and type(values) is np.ndarray:
        return _days(values)
    return _from_objects(values.astype(str).tolist() if kind == "S" else values.tolist(), name)
