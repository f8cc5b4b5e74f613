"""What a user can say about a file that the file does not say itself."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field settles one ambiguity, and matches the command-line flag of the same name.

    Attributes:
        separator: The character between cells, or "tab".
        decimal: The decimal mark, for numbers such as 1.234 that can be read both ways.
        encoding: Any text encoding that Python knows.
        header_row: The row of column names, counted from 1; 0 if there is none.
        sheet: The name of a workbook's sheet, or its position counted from 1.
        table: Which of the tables that lie one below another to read, counted from 1.
        date_order: The order of day, month and year in dates such as 01/02/2024.
        duration_format: Whether 6:30 is hours and minutes, or minutes and seconds.
        text: Columns to keep as text.
        number: Columns to read as numbers.
        missing: More values that mean "missing". Numbers and dates match by value.
        not_missing: Cell values, such as "NA", that are real.
        keep_totals: Whether totals and subtotals are data.
    """

    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None
    table: int | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    duration_format: Literal["h:mm", "m:ss"] | None = None
    text: tuple[str, ...] = ()
    number: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    keep_totals: bool = False

    def __post_init__(self) -> None:
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        for field in ("text", "number", "missing", "not_missing"):
            value = getattr(self, field)
            values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            object.__setattr__(self, field, tuple(map(str, values)))
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise ValueError(f"--separator must be one character, such as ';' or tab, not {self.separator!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise ValueError(f"--date-order must be dmy, mdy or ymd, not {self.date_order!r}")
        if self.duration_format not in (None, "h:mm", "m:ss"):
            raise ValueError(f"--duration-format must be h:mm or m:ss, not {self.duration_format!r}")
        if self.table is not None and (not isinstance(self.table, Integral) or self.table < 1):
            raise ValueError(f"--table must be a whole number from 1, not {self.table!r}")
        if self.header_row is not None and self.header_row < 0:
            raise ValueError(f"--header-row counts from 1, or is 0 for no header, not {self.header_row}")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise ValueError(f"--encoding {self.encoding!r} is unknown; try utf-8 or cp1252") from None
