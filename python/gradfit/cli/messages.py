"""Notes, errors and progress, all on standard error."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from ..text import printable

QUIET_SECONDS = 0.5
# Quoted text is the user's own, so the first alternative passes over it.
_LIBRARY_WORDING = re.compile(
    r"""(?<![\w=])'[^'\n]*'|\b(?P<name>solver|alpha|max_iter|learning_rate|l1_ratio|(?<=Raise )tol)"""
    r"""(?:=["']?(?P<value>[\w.+-]*\w)["']?|(?<=_iter)|(?<=_rate)|(?<=_ratio)|(?<=tol))"""
    r"|\bat row (?P<row>\d+)"
)


def in_command_terms(message: str) -> str:
    """The library names parameters and counts rows from 0; here they are flags, and rows count from 1."""

    def reworded(match: re.Match[str]) -> str:
        if match["row"]:
            return f"in data row {int(match['row']) + 1}"
        if match["name"]:
            return f"--{match['name'].replace('_', '-')} {match['value'] or ''}".rstrip()
        return match[0]

    return _LIBRARY_WORDING.sub(reworded, message)


def note(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Activity:
    """A progress bar, which appears only on a terminal and only once the work has proved long."""

    def __init__(self) -> None:
        self._shown_from = time.monotonic() + QUIET_SECONDS if sys.stderr.isatty() else float("inf")
        self._bar: Progress | None = None
        self._stage = ""

    def begin(self, stage: str) -> None:
        self._stage = stage
        self._show("", None)

    def rows(self, done: int, expected: int) -> None:
        self._show(counted(done), min(0.99, done / max(expected, 1)))

    def iteration(self, step: int, cost: float) -> None:
        self._show(f"iteration {step:,}, cost {cost:.6g}", None)

    def _show(self, detail: str, share: float | None) -> None:
        if time.monotonic() < self._shown_from:
            return
        if self._bar is None:
            columns = (TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
            self._bar = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.add_task("")
        task = self._bar.tasks[0]
        # With no total the bar pulses, and `update` cannot take a total away.
        task.total = None if share is None else 1.0
        self._bar.update(task.id, description=f"{self._stage}  {detail}", completed=share or 0)
        self._bar.start()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()


@contextmanager
def activity(stage: str) -> Iterator[Activity]:
    progress = Activity()
    try:
        progress.begin(stage)
        yield progress
    finally:
        progress.close()
