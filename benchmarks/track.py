"""The contestant's side of a race: these functions run in its worker, and share the loaded problem."""

from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from benchmarks import measure
from benchmarks.cases import Case, Problem
from benchmarks.contestants import Contestant
from benchmarks.contestants.entry import Entry
from benchmarks.datasets import Sample

_loaded: list[Problem] = []


def _enter(problem: Problem, contestant: Contestant, tol: float) -> Entry:
    module = import_module(f"benchmarks.contestants.with_{contestant.library}")
    return module.enter(problem, contestant.solver, tol)


@cache
def _rehearse(case: Case, contestant: Contestant) -> None:
    """Imports and just-in-time compilation happen here, on a small problem, outside any time limit."""
    entry = _enter(Problem(case, case.dataset.generate()), contestant, contestant.tolerances[0])
    # A real failure will show again on the real problem.
    with suppress(Exception):
        entry.run()


def load(case: Case, sample: Sample) -> None:
    _loaded[:] = [Problem(case, sample)]


def unload() -> None:
    _loaded.clear()


def rehearse(contestant: Contestant) -> None:
    _rehearse(_loaded[0].case.with_dataset(rows=300, columns=5, category_levels=(), table=""), contestant)


def attempt(contestant: Contestant, tol: float) -> tuple[float, Any]:
    entry = _enter(_loaded[0], contestant, tol)
    seconds, result = measure.timed(entry.run)
    return seconds, entry.read(result)


def median_seconds(contestant: Contestant, tol: float, budget: float) -> float:
    return measure.median_seconds(_enter(_loaded[0], contestant, tol).run, budget)


def extra_peak_bytes(contestant: Contestant) -> int:
    return measure.extra_peak_bytes(_enter(_loaded[0], contestant, contestant.tolerances[0]).run)
