"""What is timed: a task, on a data set, through an interface."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from benchmarks.datasets import Array, Dataset, Interface, Sample, present

type Task = Literal[
    "gradient", "descent", "predict", "summary", "least squares", "ridge", "lasso", "path", "sgd",
    "logistic", "l1 logistic", "softmax", "poisson", "gamma", "tweedie", "quantile", "huber", "svc",
]  # fmt: skip

SGD_PASSES = 5


@dataclass(frozen=True)
class Case:
    group: str
    work: str
    task: Task
    dataset: Dataset
    target: float
    interface: Interface = "row order"
    alpha: float = 0.0
    steps: int = 0
    numpy_is_peer: bool = True
    note: str = ""

    def __str__(self) -> str:
        return f"{self.group}: {self.work}, {self.dataset}"

    def with_dataset(self, **changes: Any) -> Case:
        return replace(self, dataset=replace(self.dataset, **changes))

    @property
    def loss(self) -> str:
        """The loss of a "gradient" or "descent" task."""
        return "logistic" if self.dataset.response == "binary" else "squared"

    @property
    def learning_rate(self) -> float:
        """Just under one over the largest eigenvalue of the scaled columns' covariance."""
        return 1 / (1 + self.dataset.columns / 2)

    @property
    def has_one_answer(self) -> bool:
        """Whether results are compared number by number, and not by the objective that they reach."""
        return self.task in ("gradient", "descent", "predict", "summary", "huber")

    @property
    def allowed_gap(self) -> float:
        rounds_to_float32 = self.has_one_answer and self.interface == "float32"
        return 1e-3 if self.task == "sgd" or rounds_to_float32 else 1e-6


class Problem:
    """A case's inputs, ready to use, so that preparing them is never timed."""

    def __init__(self, case: Case, sample: Sample) -> None:
        self.case, self.X, self.y = case, present(sample, case.interface), sample.y
        self.table = self.X.assign(y=self.y) if case.interface == "formula" else None

    @cached_property
    def coef(self) -> Array:
        """The point at which a cost and its gradient are taken."""
        columns = self.case.dataset.columns
        return np.random.default_rng(self.case.dataset.seed).standard_normal(columns) / np.sqrt(columns)

    @cached_property
    def alphas(self) -> Array:
        largest = np.abs((self.y - self.y.mean()) @ self.X).max() / len(self.y)
        return np.geomspace(largest, largest / 100, 100)

    @cached_property
    def training(self) -> Problem:
        """What a model is fitted to before its predictions are timed."""
        dataset = self.case.dataset
        case = self.case.with_dataset(rows=1000 + (20 if dataset.entries_per_row else 3) * dataset.columns)
        return Problem(case, case.dataset.generate(part=1))
