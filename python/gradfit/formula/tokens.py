"""A cursor over the tokens of a formula, and errors that point at them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .expression import TOO_DEEP
from .limits import MAX_DEPTH

# \w would miss the combining marks of scripts such as Devanagari and Thai.
_LETTER = r"(?:[A-Za-z_]|[^\x00-\x7f\s])"
_TOKEN = re.compile(
    rf"""\s*+(?:
        (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
      | (?P<name>(?:{_LETTER}|\.(?={_LETTER}|\.))(?:{_LETTER}|[0-9.])*+)
      | (?P<quoted>`[^`]*+`)
      | (?P<symbol>\*\*|\S)
      | (?P<end>\Z)
    )""",
    re.VERBOSE,
)
_EXCERPT_RADIUS = 30


class Token(NamedTuple):
    kind: str  # "number", "name", "quoted", "end", or the symbol itself
    text: str
    start: int


class Tokens:
    def __init__(self, text: str) -> None:
        self.text = text
        self._depth = 0
        self._remaining = _scan(text)
        self.current = next(self._remaining)
        self.following = next(self._remaining, self.current)

    def advance(self) -> Token:
        token = self.current
        self.current, self.following = self.following, next(self._remaining, self.following)
        return token

    def accept(self, *kinds: str) -> Token | None:
        return self.advance() if self.current.kind in kinds else None

    def expect(self, kind: str, description: str) -> None:
        if not self.accept(kind):
            raise self.unexpected(description)

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self.error(TOO_DEEP)
        yield
        self._depth -= 1

    def unexpected(self, description: str) -> ValueError:
        kind, text, _ = self.current
        if kind == "`":
            return self.error("this backtick is never closed")
        found = "the end of the formula" if kind == "end" else repr(text[:_EXCERPT_RADIUS])
        hint = "; put backticks around an unusual name" if kind in ("name", "number", "'", '"') else ""
        return self.error(f"expected {description}, found {found}{hint}")

    def error(self, cause: str, token: Token | None = None) -> ValueError:
        position = (token or self.current).start
        first = max(position - _EXCERPT_RADIUS, 0)
        excerpt = "".join(
            character if character.isprintable() else " "
            for character in self.text[first : position + _EXCERPT_RADIUS]
        )
        pointer = " " * (position - first) + "^"
        return ValueError(f"bad formula at position {position + 1}: {cause}\n  {excerpt}\n  {pointer}")


def _scan(text: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        group = str(match.lastgroup)
        kind = match[group].replace("**", "^") if group == "symbol" else group
        yield Token(kind, match[group], match.start(group))
