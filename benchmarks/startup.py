"""The time to import gradfit, against NumPy's."""

from statistics import median

from benchmarks.report import duration, verdict
from benchmarks.worker import run_python

LIMIT = 1.5
# The package loads its modules on first use, so the time includes reaching an estimator.
OURS = "from gradfit import LinearRegression"


def import_seconds(statement: str) -> float:
    clock = "time.perf_counter()"
    return float(run_python("-c", f"import time; start = {clock}; {statement}; print({clock} - start)"))


def import_time() -> list[dict[str, str]]:
    # Alternating shares any drift between the two; the first pair fills the caches.
    pairs = [(import_seconds(OURS), import_seconds("import numpy")) for _ in range(12)][1:]
    ours, numpy = map(median, zip(*pairs, strict=True))
    return [
        {
            "import gradfit": duration(ours),
            "import numpy": duration(numpy),
            "ratio": f"{ours / numpy:.2f}x",
            "limit": verdict(f"{LIMIT}x", ours < LIMIT * numpy),
        }
    ]
