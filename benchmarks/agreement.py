"""The check that a time counts only with the right answer."""

import numpy as np

from benchmarks.datasets import Array
from benchmarks.worker import WorkerError


def require_agreement(ours: Array, reference: Array) -> None:
    error = np.abs(ours - reference).max() / np.abs(reference).max()
    if not error <= 1e-6:
        raise WorkerError(f"gradfit's coefficients differ from the reference by {error:.0e}")
