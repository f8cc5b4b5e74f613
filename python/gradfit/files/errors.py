"""Turn every failure into a short message that names the file."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path

lazy import polars as pl


class ReadError(ValueError):
    """A fault in a file, described without the file's name."""


def shown(cell: str) -> str:
    """Quote a user's text for a message: short, on one line, and with no control characters."""
    return repr(cell if len(cell) <= 60 else cell[:57] + "...")


def damaged(error: BaseException) -> ReadError:
    reason = str(error).strip().partition("\n")[0]
    return ReadError(f"the file is damaged, cut short or not a table ({shown(reason)}); save it again")


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    try:
        yield
    except ReadError as error:
        raise ValueError(f"{path}: {error}") from None
    except (
        EOFError,
        BadGzipFile,
        zlib.error,
        UnicodeError,
        pl.exceptions.PolarsError,
        pl.exceptions.PanicException,
    ) as error:
        raise ValueError(f"{path}: {damaged(error)}") from error
    except OSError as error:
        if error.filename:
            raise
        raise ValueError(f"{path}: {damaged(error)}") from error  # Polars reports corrupt pages so.
