"""Measurements of time and memory in the calling process."""

import re
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

SHORTEST_SAMPLE_SECONDS = 1e-3


def timed[T](run: Callable[[], T]) -> tuple[float, T]:
    start = perf_counter()
    result = run()
    return perf_counter() - start, result


def median_seconds(run: Callable[[], Any], budget: float) -> float:
    """Quick calls are timed in batches, so that the clock's own cost does not count."""
    samples, calls, deadline = [], 1, perf_counter() + budget
    while not samples or perf_counter() < deadline:
        start = perf_counter()
        for _ in range(calls):
            run()
        samples.append((perf_counter() - start) / calls)
        calls = max(1, int(SHORTEST_SAMPLE_SECONDS / samples[-1]))
    return median(samples)


def peak_bytes() -> int:
    """Linux only. Unlike `ru_maxrss`, this can be reset and is not inherited from the parent."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def extra_peak_bytes(run: Callable[[], Any]) -> int:
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_bytes()
    run()
    return peak_bytes() - before
