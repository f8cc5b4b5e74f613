"""What the machine can do, and so the least time that a case could take."""

import os
from dataclasses import dataclass

import numpy as np

from benchmarks.cases import SGD_PASSES, Case
from benchmarks.measure import timed


@dataclass(frozen=True)
class Hardware:
    cores: int
    bytes_per_second: float
    flops_per_second: float

    def __str__(self) -> str:
        rates = f"{self.bytes_per_second / 1e9:.0f} GB/s and {self.flops_per_second / 1e9:.0f} GFLOP/s"
        return f"{self.cores} cores, on which NumPy reaches {rates}"

    def limit(self, case: Case) -> float:
        """Reading X once from memory, or doing the arithmetic that no method avoids, if that is longer."""
        dataset = case.dataset
        entries = dataset.rows * (dataset.entries_per_row or dataset.columns)
        entry_bytes = {"float32": 4, "sparse": 12}.get(case.interface, 8)
        gram, gradient = min(dataset.entries_per_row or dataset.columns, dataset.rows), 4 * dataset.outputs
        flops_per_entry = {
            "predict": 2,
            "least squares": gram,
            "ridge": gram,
            "summary": gram,
            "sgd": SGD_PASSES * gradient,
            "descent": case.steps * gradient if case.loss == "logistic" else min(gram, case.steps * gradient),
        }.get(case.task, gradient)
        return entries * max(entry_bytes / self.bytes_per_second, flops_per_entry / self.flops_per_second)


def measure_hardware() -> Hardware:
    tall, side = np.ones((8, 8_000_000)), 1500
    square = np.ones((side, side))
    reads = (lambda: tall.ravel() @ tall.ravel(), lambda: tall[:4].ravel() @ tall[4:].ravel())
    reading = min(timed(read)[0] for read in reads * 5)
    multiplying = min(timed(lambda: square @ square)[0] for _ in range(8))
    return Hardware(os.process_cpu_count() or 1, tall.nbytes / reading, 2 * side**3 / multiplying)
