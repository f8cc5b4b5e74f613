"""Split text whose cells are separated by runs of spaces, as instruments, R and NumPy print them."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median_high, median_low

from .errors import ReadError
from .grid import SAMPLE_ROWS
from .text_file import find_line_end

type Span = tuple[int, int]

_TOKEN = re.compile(r'"(?:[^"]|"")*+"(?!\S)|\S+')
_NUMBER = re.compile(r"(?<!\S)(?:[-+$]?(?:\d[\d.,]*+|\.\d++)(?:[eE][-+]?\d+)?%?|NA|NaN|nan)(?!\S)")
_RULE = re.compile(r"\s*[-=_]{2,}[-=_+\s]*")
_NOTE = re.compile(r"\s*(?:#(?!N/A)|(?:sources?|notes?):)", re.IGNORECASE)
_UNIT = re.compile(r"[(\[].*|.*[/%°].*|-+|[kcmµn]?(?:g|m|s|V|A|W|N|Pa|Hz)[23²³]?|h|min|K|C|deg\w*")
_SEPARATOR = re.compile(r"[\t;|]|(?<!\d),|,(?!\d)")


@dataclass(frozen=True)
class AlignedDialect:
    header_line: int  # 0 if there is none. The lines above it are titles.
    header: list[str]
    width: int
    spans: list[Span]  # The character range of each column, if the columns line up.
    is_positional: bool  # Cells may be blank or hold spaces, so counting tokens is not enough.

    separator = " "
    padded = True
    find_row_end = staticmethod(find_line_end)

    def split_rows(self, text: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
        for line_number, line in enumerate(text.removesuffix("\n").split("\n"), first_line):
            yield line_number, self._split_line(line, line_number)

    def _split_line(self, line: str, line_number: int) -> list[str]:
        if line_number == self.header_line:
            return self.header
        if not line.strip() or _RULE.fullmatch(line):
            return []
        if line_number < self.header_line or _NOTE.match(line):
            return [line.strip()]
        tokens = _split_tokens(line)
        if len(tokens) == self.width and not self.is_positional:
            return tokens
        if not _NUMBER.search(line):
            if " ".join(tokens) == " ".join(self.header):
                return [""] * (self.width - len(self.header)) + self.header
            if (len(tokens) != self.width or self.is_positional) and "  " not in line.strip():
                return [line.strip()]
        if self.spans and (cells := _assign_tokens(line, self.spans, is_strict=True)):
            return cells
        if 1 < len(tokens) < self.width:
            raise ReadError(
                f"line {line_number} has {len(tokens)} of {self.width} cells, and its spaces do not show "
                "which are missing; write NA for each"
            )
        return tokens


def detect_aligned_dialect(head: str, is_complete: bool) -> AlignedDialect | None:
    """Return None unless most lines are numbers and words with only spaces between them."""
    lines = head.split("\n", 5 * SAMPLE_ROWS)
    if len(lines) > 5 * SAMPLE_ROWS or not is_complete:
        lines.pop()
    content = [index for index, line in enumerate(lines) if line.strip() and not _is_decoration(line)]
    unquoted = [re.sub(r'"[^"]*"', "q", lines[index][:2000]) for index in content[-SAMPLE_ROWS:]]
    if 2 * sum(" " in line.strip() and not _SEPARATOR.search(line) for line in unquoted) <= len(unquoted):
        return None
    number_counts = [len(_NUMBER.findall(lines[index])) for index in content]
    usual_count = median_high(number_counts[len(content) // 2 :])
    if not usual_count:
        return None
    # A title may hold a number, but then the header's line of words follows it.
    start = next(
        position
        for position, count in enumerate(number_counts)
        if 2 * count >= usual_count and (all(number_counts[position:][:2]) or position >= len(content) // 2)
    )
    body = [lines[index] for index in content[start:] if _NUMBER.search(lines[index])]
    widths = [len(_split_tokens(line)) for line in body]
    width = median_low(widths or [0])
    if width < 2 or _is_one_column_with_unit(body):
        return None
    header_index = _find_header_index(lines, content[:start], content[start], width)
    header_text = "" if header_index is None else lines[header_index].replace("#", " ", 1)
    if header_index is not None and not _NOTE.match(lines[header_index]):
        header_text = lines[header_index]
    header = _split_tokens(header_text)
    if len(header) == 1 or _SEPARATOR.search(re.sub(r'"[^"]*"|\([^)]*\)', "", header_text)):
        return None
    header_line = 0 if header_index is None else header_index + 1
    spans = _find_spans(body, header_text)
    is_regular = set(widths) == {width} and len(header) in (0, width - 1, width)
    if is_regular and len(header) == width - 1 and len(spans) == width - 1 and header_text[:1] != '"':
        is_regular = "  " not in "".join(body)  # Every row may have one cell of two words.
    if is_regular or len(spans) < max(2, usual_count) or not any("  " in line for line in body):
        return AlignedDialect(header_line, header, width, spans if len(spans) == width else [], False)
    header = _assign_tokens(header_text, spans, is_strict=False) if header else []
    # A header that is one cell short is how the other dialects show row names.
    return AlignedDialect(header_line, header[header[:1] == [""] :], len(spans), spans, True)


def _is_decoration(line: str) -> bool:
    return bool(_NOTE.match(line) or _RULE.fullmatch(line))


def _split_tokens(line: str) -> list[str]:
    return list(map(_unquote, _TOKEN.findall(line))) if '"' in line else line.split()


def _unquote(token: str) -> str:
    return token[1:-1].replace('""', '"') if len(token) > 1 and token[0] == token[-1] == '"' else token


def _is_one_column_with_unit(body: list[str]) -> bool:
    endings = {line.strip().partition(" ")[2] for line in body}
    return len(endings) == 1 and (ending := endings.pop()).isascii() and ending.isalpha()


def _find_header_index(lines: list[str], above: list[int], first_row: int, width: int) -> int | None:
    """The last line above the data and its units; else the first of the last comments with `width` words."""
    for index in reversed(above):
        tokens = lines[index].split()
        if index == above[0] or 2 * sum(bool(_UNIT.fullmatch(token)) for token in tokens) <= len(tokens):
            return index
    header_index = None
    for index in reversed(range(first_row)):
        words = lines[index].lstrip("# ").split()
        if len(words) == width and not _NUMBER.search(lines[index]):
            is_better = header_index is None or any(map(_UNIT.fullmatch, lines[header_index].split()))
            header_index = index if is_better else header_index
        elif words and not _RULE.fullmatch(lines[index].lstrip("# ")):
            break
    return header_index


def _find_spans(body: list[str], header: str) -> list[Span]:
    """The character ranges that some row fills. Words one space apart under one name are one column."""
    spans: list[Span] = []
    for start, end in sorted({token.span() for line in body for token in _TOKEN.finditer(line)}):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))

    def is_text(span: Span) -> bool:
        return any((cell := line[slice(*span)].strip()) and not _NUMBER.fullmatch(cell) for line in body)

    merged = spans[:1]
    for span in spans[1:]:
        start, end = merged[-1]
        has_one_name = bool(header) and len(re.findall(r"\S+", header[start : span[1]])) <= 1
        if span[0] == end + 1 and has_one_name and is_text(span) and is_text(merged[-1]):
            merged[-1] = (start, span[1])
        else:
            merged.append(span)
    return merged


def _assign_tokens(line: str, spans: list[Span], *, is_strict: bool) -> list[str]:
    """Give each token to its nearest column. If `is_strict`, return [] where that is in doubt."""
    cells: list[list[str]] = [[] for _ in spans]
    previous_end, previous_column = -2, 0
    for token in _TOKEN.finditer(line):
        right = max(0, bisect_right(spans, (token.end(), 0)) - 1)
        overlaps = {
            column: min(token.end(), spans[column][1]) - max(token.start(), spans[column][0])
            for column in range(max(0, right - 1), min(right + 2, len(spans)))
        }
        column = max(overlaps, key=overlaps.__getitem__)
        is_adjacent = token.start() == previous_end + 1
        if overlaps[column] <= 0 and is_adjacent and not _NUMBER.fullmatch(token[0]):
            column = previous_column
        is_collision = cells[column] and (not is_adjacent or _NUMBER.fullmatch(cells[column][0]))
        if is_strict and (sum(size > 0 for size in overlaps.values()) > 1 or is_collision):
            return []
        cells[column].append(_unquote(token[0]))
        previous_end, previous_column = token.end(), column
    return [" ".join(words) for words in cells]
