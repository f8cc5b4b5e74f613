"""The record of a fit, from which predictions, summaries and model files are made."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from .._engine import Floats, Solution
from ..data.schema import Schema


@dataclass(slots=True, eq=False)
class Fit:
    schema: Schema
    loss: str
    shape: float
    intercept: bool
    solutions: list[Solution]
    counts: Counter[Any]
    alpha: float
    l1_ratio: float
    standardized: bool
    penalised: bool
    active_bounds: bool = False
    # Where `needs_sandwich`: the middle of the sandwich (HC0), so that summaries and intervals need no rows.
    meat: Floats | None = None
    # For partial_fit: the core's state for each target.
    online: list[Any] | None = None

    @property
    def needs_sandwich(self) -> bool:
        """Whether the loss is no likelihood of the rows, so that the inverse information is no covariance."""
        return self.loss == "huber" or self.schema.class_weights is not None
