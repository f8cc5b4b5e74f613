"""The flags that say how to read a file, which every command with a file takes."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

lazy from ..files import ReadOptions

READING_FLAGS: dict[str, tuple[Any, str | None, str]] = {
    "separator": (str, "CHAR", "The character between cells, or 'tab'."),
    "decimal": (str, ".|,", "The decimal mark, for numbers such as 1.234."),
    "encoding": (str, "NAME", "The text encoding, such as utf-8 or cp1252."),
    "header_row": (int, "N", "The row of column names, from 1; 0 for none."),
    "sheet": (str, "NAME|N", "A workbook's sheet, by name or position from 1."),
    "table": (int, "N", "One of several tables below one another, from 1."),
    "date_order": (str, "dmy|mdy|ymd", "The order in dates such as 01/02/2024."),
    "duration_format": (str, "h:mm|m:ss", "What a duration such as 6:30 means."),
    "text": (list[str], "COLUMN", "Read a column as categories. Repeatable."),
    "number": (list[str], "COLUMN", "Read a column as numbers. Repeatable."),
    "missing": (list[str], "VALUE", "A value that means missing, such as -999. Repeatable."),
    "not_missing": (list[str], "VALUE", "A value, such as NA, that is real. Repeatable."),
    "keep_totals": (bool, None, "Treat totals and subtotals as data."),
}


def with_reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer a flag for each field of `ReadOptions`, in place of the command's `reading` parameter."""

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        given = {name: value for name in READING_FLAGS if (value := arguments.pop(name)) is not None}
        command(**arguments, reading=ReadOptions(**given))

    parameters = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
    for name, (kind, metavar, purpose) in READING_FLAGS.items():
        flag = typer.Option(
            f"--{name.replace('_', '-')}", metavar=metavar, help=purpose, rich_help_panel="Reading the file"
        )
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, flag]
            )
        )
    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
