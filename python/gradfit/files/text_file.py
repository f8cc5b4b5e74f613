"""Decode a text file, gzipped or not, and split it into blocks of whole rows."""

import codecs
import gzip
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

lazy import chardet

from ..errors import warn
from .errors import ReadError
from .limits import MAX_IMPLIED_CELLS, MAX_ROW_CHARS, check_expansion
from .signatures import check_signature

FIRST_BLOCK_CHARS = 1 << 20  # Types are inferred from this much.
BLOCK_CHARS = 8 << 20
LAST_BLOCK_CHARS = 1 << 13  # At least this much, so that a totals row and its footnotes stay together.
# Decompressing this much is quick, and finds a decompression bomb before any of it is parsed.
PROBED_GZIP_BYTES = 512 << 10
# With other single-byte code pages among these, a few accents or a £ in Windows-1252 are often misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp932", "cp949", "gb18030", "big5"),
)
_WORD = re.compile(rb"[@-~\x80-\xff]+")  # The second byte of a CJK character may be from @ to ~.


class TextChunk(NamedTuple):
    text: str
    first_line: int
    line_count: int
    is_last: bool

    def check_width(self, width: int) -> None:
        """Refuse many short rows under a wide header. A stored cell takes at least one character."""
        if self.line_count * width - len(self.text) > MAX_IMPLIED_CELLS:
            raise ReadError(
                f"lines {self.first_line:,} to {self.first_line + self.line_count - 1:,} lack most of the "
                f"table's {width:,} columns; the limit is {MAX_IMPLIED_CELLS:,} absent cells in a block"
            )

    def encode(self) -> bytes:
        try:
            return self.text.encode()
        except UnicodeEncodeError as error:
            line = self.first_line + self.text.count("\n", 0, error.start)
            raise ReadError(
                f"line {line} is not in the encoding of the lines above; give --encoding, such as cp1252"
            ) from None


class TextFile:
    """`head` is the first megabyte's text, and `head_fraction` is its share of the file."""

    def __init__(self, path: Path, encoding: str | None, *, gzipped: bool) -> None:
        self.path = path
        self._gzipped = gzipped
        with path.open("rb") as file:
            binary = gzip.GzipFile(fileobj=file) if gzipped else file
            head = binary.read(FIRST_BLOCK_CHARS)
            check_signature(head)
            while gzipped and file.tell() < PROBED_GZIP_BYTES and binary.read(FIRST_BLOCK_CHARS):
                check_expansion(file.tell(), binary.tell())
            self.head_fraction = max(len(head), 1) / max(binary.tell(), 1) * file.tell() / path.stat().st_size
        self._encoding = encoding or _detect_encoding(head)
        self.head = (
            io.TextIOWrapper(io.BytesIO(head), self._encoding, "replace").read().removeprefix("\ufeff")
        )
        self.is_head_complete = len(head) < FIRST_BLOCK_CHARS
        if len(re.findall(r"[\x00-\x08]", self.head[:1000])) > len(self.head[:1000]) / 20:
            raise _build_binary_error()
        codec_name = codecs.lookup(self._encoding).name
        self.marks_encoding = head.startswith(codecs.BOM_UTF8) or codec_name not in ("utf-8", "ascii")
        if encoding is None and not codec_name.startswith("utf"):
            warn(
                f"{path} is not Unicode, so the encoding {codec_name} is assumed. "
                "If names or labels look wrong, give --encoding.",
                UserWarning,
            )

    def read_chunks(
        self,
        find_row_end: Callable[[str, int], int],
        chunk_chars: int,
        first_line: int = 1,
        stop_line: int | None = None,
    ) -> Iterator[TextChunk]:
        """Yield the lines from `first_line` to before `stop_line`, always in the same chunks.

        `find_row_end(text, limit)` returns the end of the last row that ends before `limit`, or 0.
        """
        with self._open() as (file, check_progress):
            for _ in range(first_line - 1):
                while (skipped := file.readline(BLOCK_CHARS)) and not skipped.endswith("\n"):
                    pass
            line, text = first_line, file.read(FIRST_BLOCK_CHARS)
            while True:
                if stop_line is not None and line + text.count("\n") >= stop_line:
                    remainder = text.split("\n", stop_line - line)[-1]
                    text = text[: len(text) - len(remainder)]
                    break
                if not (next_char := file.read(1)):
                    break
                if end := find_row_end(text, max(0, len(text) - LAST_BLOCK_CHARS)):
                    line_count = text.count("\n", 0, end)
                    yield TextChunk(text[:end], line, line_count, False)
                    line += line_count
                elif len(text) > MAX_ROW_CHARS + LAST_BLOCK_CHARS:
                    raise _build_long_row_error(text, line)
                text = "".join((text[end:], next_char, file.read(min(chunk_chars, BLOCK_CHARS))))
                check_progress()
            yield TextChunk(text, line, text.count("\n"), True)

    @contextmanager
    def _open(self) -> Iterator[tuple[io.TextIOWrapper, Callable[[], None]]]:
        """Yield the text, and a check of how far the bytes read so far have expanded."""
        with self.path.open("rb") as raw:
            binary = gzip.GzipFile(fileobj=raw) if self._gzipped else raw
            # Undecodable bytes are let through, for the chunk to report with their line.
            with io.TextIOWrapper(binary, self._encoding, "surrogateescape") as file:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                yield file, lambda: check_expansion(raw.tell(), binary.tell())


def find_line_end(text: str, limit: int) -> int:
    return text.rfind("\n", 0, limit) + 1


def _detect_encoding(head: bytes) -> str:
    # chardet models prose, and a table's digits mislead it, so its sample is the words that are not ASCII.
    if b"\0" in head:
        sample = head
    elif head.isascii():
        return "utf-8"
    else:
        sample = b" ".join(word for word in dict.fromkeys(_WORD.findall(head)) if not word.isascii())
    encoding = chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise _build_binary_error()
    return encoding


def _build_binary_error() -> ReadError:
    return ReadError("this is not Parquet, xlsx or text in a known encoding; if it is text, give --encoding")


def _build_long_row_error(text: str, line: int) -> ReadError:
    limit = f"the limit of {MAX_ROW_CHARS:,} characters for a row"
    if "\n" in text[:MAX_ROW_CHARS]:
        return ReadError(f'line {line} opens a quote (") that is not closed within {limit}')
    return ReadError(f"line {line} is longer than {limit}")
