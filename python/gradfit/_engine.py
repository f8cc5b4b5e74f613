"""What passes between Python and the core. The fields are in the order of cpp/bindings/fit.cpp."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core

type Array = NDArray[Any]
type Floats = NDArray[np.float64]

IDENTITY, LOGIT, LOG, SOFTMAX = range(4)
# Places in the header of an answer; see cpp/sums/request.hpp.
WEIGHT_SUM, ROW_COUNT, LOG_WEIGHT_SUM, LOSS_SUM, LEVERAGE_SUM = range(5)


class LossTraits(NamedTuple):
    link: int
    degree: int  # above 0 where the loss depends on the residual alone
    quadratic: bool
    kinked: bool
    fits_scale: bool


LOSSES = {name: LossTraits(*traits) for name, traits in _core.LOSSES.items()}


class Settings(NamedTuple):
    loss: str
    shape: float
    outputs: int
    intercept: bool
    solver: str = "auto"
    tolerance: float | None = None
    max_steps: int | None = None
    learning_rate: float = 0.0
    batch_size: int = 0
    seed: int = 0
    random_start: bool = False
    start: Floats | None = None
    penalised: bool = False
    alpha_per_weight: bool = False
    l1_ratio: float = 0.0
    standardize: bool = False
    penalty_factor: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    most_columns_described: int = -1
    separating_direction: Floats | None = None
    alias_priority: list[int] | None = None
    fixed_threshold: bool = False
    validation: _core.Source | None = None
    progress: Callable[[int, float], None] | None = None


class Solution(NamedTuple):
    """One target's fit. Its losses are those of the target times `target_scale`."""

    parameters: Floats
    stop: str
    steps: int
    cost: Floats
    validation_cost: Floats | None = None
    visited: Floats | None = None
    aliased: list[int] | None = None
    # After separation, the terms that the other rows do not determine. The intercept follows the last.
    separating: list[int] | None = None
    robust_scale: float = 0.0
    target_scale: float = 1.0
    mean_loss: float = np.nan
    null_loss: float = np.nan
    weight: float = np.nan
    rows: float = np.nan
    log_weight: float = np.nan
    # The packed factor, the Pearson sum and the likelihood's constant; see inference/covariance.py.
    information: tuple[Floats, float, float] | None = None
    # The certificate of separation, laid out like `parameters`: separated rows have a margin above 1.
    separating_direction: Floats | None = None
    separated_rows: float = 0.0
    separated_weight: float = 0.0


def least_settled(solutions: list[Solution]) -> Solution:
    """The first that did not converge, if there is one."""
    return next((each for each in solutions if each.stop != "converged"), solutions[0])


def split_parameters(solutions: list[Solution], outputs: int) -> tuple[Floats, Floats]:
    """The coefficients and the intercepts, a row for each target or class."""
    if len(solutions) == 1:
        lines = solutions[0].parameters.reshape(outputs, -1)
    else:
        lines = np.array([solution.parameters for solution in solutions])
    return lines[:, :-1].copy(), lines[:, -1].copy()
