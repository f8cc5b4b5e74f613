"""JSON Lines, one object on each line, as a grid."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

lazy import polars as pl

from .errors import ReadError
from .formats import Number
from .limits import check_column_count
from .table import BATCH_BYTES
from .text_file import BLOCK_CHARS, TextChunk, TextFile, find_line_end

# Python and pandas write these constants, which JSON lacks. The first alternative passes over strings.
_CONSTANT = re.compile(rb'"(?:[^"\\]++|\\.)*+"|NaN|-?Infinity')
_CONSTANT_VALUES = {b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}


def is_json_lines(head: str) -> bool:
    return bool(re.match(r'\s*\{\s*"(?:[^"\\]|\\.)*+"\s*:', head))


@dataclass(frozen=True)
class JsonBlock:
    chunk: TextChunk
    keys: list[str]

    @property
    def is_last(self) -> bool:
        return self.chunk.is_last

    @cached_property
    def _data(self) -> bytes:
        self.chunk.check_width(len(self.keys))
        data = self.chunk.encode()
        if b"NaN" in data or b"Infinity" in data:
            return _CONSTANT.sub(lambda match: _CONSTANT_VALUES.get(match[0], match[0]), data)
        return data

    def _parse(self, names: list[str], dtype: type[pl.DataType]) -> pl.DataFrame:
        frame = pl.read_ndjson(self._data, schema=dict.fromkeys(self.keys, dtype), ignore_errors=True)
        return pl.DataFrame(dict(zip(names, frame, strict=True)))

    def read(self, names: list[str], numbers: Mapping[str, Number]) -> pl.DataFrame:
        return self._parse(names, pl.String)

    def read_stored_numbers(self, names: list[str]) -> pl.DataFrame:
        return self._parse(names, pl.Float64)

    @cached_property
    def lines(self) -> Sequence[int]:
        return [line for line, _ in _iterate_lines(self.chunk)]


class JsonLinesGrid:
    separator = ","
    implies_decimal_point = True
    may_split_numbers = False
    marks_encoding = False

    def __init__(self, file: TextFile) -> None:
        self._file = file
        keys: dict[str, object] = {}
        self.estimated_rows = 0
        # Any record may add a key. Polars' own inference fails on a key whose type varies, and names no line.
        for chunk in file.read_chunks(find_line_end, BLOCK_CHARS):
            for line, text in _iterate_lines(chunk):
                keys.update(_parse_record(text, line))
                check_column_count(len(keys))
                self.estimated_rows += 1
        self._keys = list(keys)
        self.keys: list[str] | None = self._keys
        self.estimated_bytes = 16 * self.estimated_rows * len(keys)

    def iterate_rows(self, first_line: int) -> Iterator[tuple[int, list[str]]]:
        return iter(())  # Rows serve to find titles and headers, which records lack.

    def iterate_blocks(self, first_line: int, stop_line: int | None, row_length: int) -> Iterator[JsonBlock]:
        head = self._file.head
        chunk_chars = 1 + BATCH_BYTES * len(head) // (16 * (1 + head.count("\n")) * len(self._keys))
        for chunk in self._file.read_chunks(find_line_end, chunk_chars, first_line, stop_line):
            if not chunk.text.isspace():
                yield JsonBlock(chunk, self._keys)


def _iterate_lines(chunk: TextChunk) -> Iterator[tuple[int, str]]:
    lines = enumerate(chunk.text.split("\n"), chunk.first_line)
    return ((line, text) for line, text in lines if text.strip())


def _parse_record(text: str, line: int) -> dict[str, object]:
    try:
        record = json.loads(text)
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else "it is too large to parse"
        raise ReadError(
            f"line {line} is not valid JSON ({reason}); JSON Lines has one object a line"
        ) from None
    if not isinstance(record, dict):
        raise ReadError(f"line {line} is not a JSON object; JSON Lines has one object a line")
    return record
