"""How gradfit's memory and time grow on tall dense data."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks import track
from benchmarks.cases import Case
from benchmarks.contestants import GRADFIT
from benchmarks.report import duration, megabytes, verdict
from benchmarks.worker import Worker

GROWTH = 10


@contextmanager
def fresh_worker(case: Case) -> Iterator[Worker]:
    """A process that has run a large fit would reuse its freed pages, and hide the next one's needs."""
    with Worker() as worker:
        worker.call(track.load, case, case.dataset.generate())
        worker.call(track.rehearse, GRADFIT)
        yield worker


def allowed_bytes(case: Case) -> float:
    """A tenth of X, and four float64 values for each row and output."""
    dataset, entry_bytes = case.dataset, 4 if case.interface == "float32" else 8
    return dataset.rows * (dataset.columns * entry_bytes / 10 + 4 * 8 * dataset.outputs)


def memory_and_growth(case: Case, budget: float) -> list[dict[str, str]]:
    with fresh_worker(case) as worker:
        extra = worker.call(track.extra_peak_bytes, GRADFIT)
        seconds = worker.call(track.median_seconds, GRADFIT, 0, budget)
    with fresh_worker(case.with_dataset(rows=case.dataset.rows // GROWTH)) as worker:
        worker.call(track.attempt, GRADFIT, 0)
        shorter = worker.call(track.median_seconds, GRADFIT, 0, budget)
    row = {
        "work": case.work,
        "shape": str(case.dataset),
        "extra peak memory": megabytes(extra),
        "allowed": verdict(megabytes(allowed_bytes(case)), extra <= allowed_bytes(case)),
        "time": duration(seconds),
        "a tenth of the rows": duration(shorter),
        "growth": f"{seconds / shorter:.1f}x",
    }
    return [row]
