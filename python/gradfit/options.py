"""Checks the settings that the array functions and the estimators share."""

import math
import os
from numbers import Integral, Real
from typing import Any

import numpy as np

from . import _core
from ._engine import LOSSES, Floats, Settings, Solution
from .data.arrays import as_numbers
from .errors import ConvergenceWarning, DivergenceError, warn

SOLVERS = ("auto", "direct", "gd", "sgd", "adam", "cg", "lbfgs", "newton", "cd")
MOST_THREADS = 1024


def number(name: str, value: Any, low: float = 0.0, high: float = math.inf, *, strict: bool = False) -> float:
    """A finite number within limits, which `strict` excludes."""
    if type(value) is float or (isinstance(value, Real) and not isinstance(value, bool)):
        found = float(value)
        if (low < found < high) if strict else (low <= found <= high and found != math.inf):
            return found
    span = f"above {low:g}" if strict else f"of at least {low:g}"
    if high < math.inf:
        span = f"{'strictly ' if strict else ''}between {low:g} and {high:g}"
    raise ValueError(f"{name} must be a finite number {span}, not {value!r}.")


def whole(name: str, value: Any, low: int = 0) -> int:
    if (type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))) and low <= int(
        value
    ) < 2**63:
        return int(value)
    raise ValueError(f"{name} must be a whole number of at least {low}, not {value!r}.")


def choice[T](name: str, value: T, allowed: tuple[Any, ...]) -> T:
    if isinstance(value, (str, bool, np.bool_)) and value in allowed:
        return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")


def thread_count(n_jobs: Any) -> int:
    """0 leaves the choice to the core. Negative numbers count back from all the cores, as in joblib."""
    if n_jobs is None or n_jobs == -1:
        return 0
    if whole("n_jobs", n_jobs, -MOST_THREADS) == 0 or n_jobs > MOST_THREADS:
        raise ValueError(
            f"n_jobs must be None, -1, or a number of threads up to {MOST_THREADS}, not {n_jobs}."
        )
    return int(n_jobs if n_jobs > 0 else max(1, _core.configuration()["threads"] + 1 + n_jobs))


def seed_of(random_state: Any) -> int:
    if type(random_state) is int and 0 <= random_state < 2**63:
        return random_state
    if random_state is None:
        return int.from_bytes(os.urandom(7))
    if isinstance(random_state, (np.random.Generator, np.random.RandomState)):
        return int.from_bytes(random_state.bytes(7))
    return whole("random_state", random_state)


def rate_of(learning_rate: Any) -> float:
    """0 stands for "auto"."""
    if isinstance(learning_rate, str) and learning_rate == "auto":
        return 0.0
    return number('learning_rate, unless "auto",', learning_rate, strict=True)


def parameter_lines(coef: Any, intercept: Any, columns: int) -> Floats:
    """A line for each output: its coefficients and then its intercept."""
    coef, intercept = np.atleast_2d(as_numbers(coef, "coef")), as_numbers(intercept, "intercept").ravel()
    if coef.ndim != 2 or coef.shape[1] != columns or len(coef) == 0:
        raise ValueError(
            f"X has {columns} columns, but coef has {coef.shape[-1]} values for each output. "
            "Give one per column."
        )
    if len(intercept) not in (1, len(coef)):
        raise ValueError(f"coef has {len(coef)} outputs, but intercept has {len(intercept)} values.")
    lines = np.empty((len(coef), columns + 1))
    lines[:, :-1], lines[:, -1] = coef, intercept
    if not np.isfinite(lines).all():
        raise ValueError("coef and intercept must be finite, but they hold NaN or infinity.")
    return lines


def start_of(init: Any, columns: int, lines: int) -> tuple[bool, Floats | None]:
    """Whether the start is random, and the one given."""
    if isinstance(init, str) and init in ("zeros", "random"):
        return init == "random", None
    if not isinstance(init, (tuple, list)) or len(init) != 2:
        raise ValueError(f'init must be "zeros", "random" or a pair (coef, intercept), not {init!r}.')
    start = parameter_lines(init[0], init[1], columns)
    if len(start) != lines:
        raise ValueError(f"init has coefficients for {len(start)} outputs, but the model has {lines}.")
    return False, start


def divergence(settings: Settings, error: _core.Diverged) -> DivergenceError:
    return DivergenceError(
        f"The cost had grown by step {error}: learning_rate={settings.learning_rate:g} is too large "
        'for these columns. Use a smaller one, or learning_rate="auto".'
    )


def warn_if_short(settings: Settings, solution: Solution) -> None:
    if solution.stop not in ("max_iter", "no_progress") or settings.tolerance == 0:
        return
    if solution.stop == "max_iter":
        cause = f"it reached max_iter={solution.steps}. Raise max_iter"
    else:
        cause = f"it made no more progress after {solution.steps} iterations"
        cause += (
            ""
            if LOSSES[settings.loss].kinked
            else ", which collinear columns or a sentinel such as -1e20 can cause"
        )
        cause += ". Raise tol"
    if settings.learning_rate:
        cause += ', or use learning_rate="auto"'
    elif settings.solver != "auto":
        cause += ', or use solver="auto"'
    warn(f"The fit stopped short of the optimum: {cause}.", ConvergenceWarning)
