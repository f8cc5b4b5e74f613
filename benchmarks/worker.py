"""A child process that runs functions on request, so that no two libraries share threads or memory."""

import os
import pickle
import select
import signal
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

ROOT = Path(__file__).parent.parent
SETTINGS_THAT_SLOW_NUMPY = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


class WorkerError(Exception):
    """The function raised or ran out of time, or its process died."""


def fair_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in SETTINGS_THAT_SLOW_NUMPY}


def run_python(*arguments: str) -> str:
    """The output of a fresh interpreter."""
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=fair_environment()
    )
    if done.returncode:
        raise WorkerError(done.stderr.strip().rpartition("\n")[2] or f"status {done.returncode}")
    return done.stdout


def is_installed(library: str) -> bool:
    return find_spec(library) is not None


class Worker:
    def __init__(self, python: str = sys.executable) -> None:
        command = [python, "-c", "from benchmarks.worker import serve; serve()"]
        self._process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT, env=fair_environment()
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._process:
            pass

    def call[T](self, function: Callable[..., T], *arguments: Any, limit: float = 600) -> T:
        try:
            send((function, arguments, limit), self._process.stdin)
            # The child's own alarm keeps its imports and compiled code, but cannot interrupt native loops.
            if not select.select([self._process.stdout], [], [], limit + 2)[0]:
                self.stop()
                raise WorkerError(f"cut off after {limit:.2g} s")
            result = pickle.load(self._process.stdout)
        except EOFError, BrokenPipeError:
            raise WorkerError(f"its process ended with status {self._process.wait()}") from None
        if isinstance(result, WorkerError):
            raise result
        return result


def send(message: Any, pipe: Any) -> None:
    pickle.dump(message, pipe, protocol=5)
    pipe.flush()


def interrupt(*_: object) -> None:
    # Libraries swallow ordinary exceptions, but let this one through.
    raise KeyboardInterrupt


def serve() -> None:
    # Whatever a library prints must stay out of the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, interrupt)
    while sys.stdin.buffer.peek(1):
        function, arguments, limit = pickle.load(sys.stdin.buffer)
        try:
            try:
                signal.setitimer(signal.ITIMER_REAL, limit)
                result = function(*arguments)
            finally:
                signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            result = WorkerError(f"cut off after {limit:.2g} s")
        except Exception as error:
            result = WorkerError(f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")
        send(result, replies)
