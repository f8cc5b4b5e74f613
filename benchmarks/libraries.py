"""Finds each library an interpreter, and keeps one worker for it."""

import sys
from functools import cache
from typing import Self

from benchmarks.worker import Worker, is_installed


@cache
def interpreter_with(library: str, peer_python: str | None) -> str | None:
    if is_installed(library):
        return sys.executable
    if peer_python and library != "gradfit":
        with Worker(peer_python) as worker:
            return peer_python if worker.call(is_installed, library) else None
    return None


class Libraries:
    """Workers last from case to case, which saves their imports; the idle ones sleep on a pipe."""

    def __init__(self, peer_python: str | None) -> None:
        self._peer_python = peer_python
        self._workers: dict[str, Worker] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers.values():
            worker.stop()

    def worker(self, library: str) -> Worker | None:
        """None where the library is absent."""
        if (python := interpreter_with(library, self._peer_python)) is None:
            return None
        if library not in self._workers or not self._workers[library].alive:
            self._workers[library] = Worker(python)
        return self._workers[library]
