"""Transforms that learn a basis from the training rows and keep it: poly() and bs()."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import polynomial, spline
from .expression import Expression, is_finite_number, settings_of, width
from .labels import label

type State = dict[str, list[float]]

# Values of a basis's argument, with the number of rows that each stands for unless that is 1.
type Sample = tuple[NDArray[np.float64], NDArray[np.float64] | None]

_FAMILIES = {"poly": polynomial, "bs": spline}
# The recurrences' temporaries stay in cache at this size.
_BLOCK_ROWS = 8192


def has_state(expression: Expression) -> bool:
    return expression[0] in _FAMILIES


def has_knots(expression: Expression) -> bool:
    return _FAMILIES[expression[0]] is spline


def _distinct_up_to(values: NDArray[Any], enough: int) -> int:
    # The first rows nearly always settle it, without sorting them all.
    distinct = len(np.unique(values[:_BLOCK_ROWS]))
    return min(distinct if distinct >= enough else len(np.unique(values)), enough)


def _too_few_values(expression: Expression, distinct: int) -> ValueError:
    return ValueError(
        f"{label(expression)} needs at least {width(expression) + 1} distinct values of "
        f"{label(expression[1])}, but the training rows have {distinct}; ask for a simpler curve"
    )


def _usable(expression: Expression, state: State) -> State:
    if not (_has_layout(expression, state) and _FAMILIES[expression[0]].is_valid(state)):
        raise ValueError(
            f"the values of {label(expression[1])} span too wide a range for {label(expression)}"
        )
    return state


def condense(expression: Expression, values: NDArray[np.float64]) -> Sample:
    """A few points from which poly() learns the same basis as from all of a batch's values."""
    points = width(expression) + 1
    if _distinct_up_to(values, points + 1) <= points:
        distinct, counts = np.unique(values, return_counts=True)
        return distinct, counts.astype(np.float64)
    with np.errstate(all="ignore"):
        state = polynomial.fit(values, points)
    return (
        polynomial.gauss_rule(state) if np.isfinite(state["beta"]).all() else (values, np.ones(len(values)))
    )


def fit_state(
    expression: Expression, values: NDArray[Any], masses: NDArray[np.float64] | None = None
) -> State:
    """Learn the basis from the argument's finite values.

    For poly(), `masses` holds the number of rows that each value stands for.
    """
    values = np.asarray(values, dtype=np.float64)
    used = np.isfinite(values)
    if (distinct := _distinct_up_to(values := values[used], width(expression) + 1)) <= width(expression):
        raise _too_few_values(expression, distinct)
    weighting = {} if masses is None else {"masses": masses[used]}
    with np.errstate(all="ignore"):
        return _usable(expression, _FAMILIES[expression[0]].fit(values, **_sizes(expression), **weighting))


def state_from_samples(expression: Expression, samples: list[Sample]) -> State:
    """Learn the basis from a sample of each batch."""
    masses = [each for _, each in samples if each is not None]
    values = np.concatenate([values for values, _ in samples])
    return fit_state(expression, values, masses=np.concatenate(masses) if masses else None)


def state_from_quantiles(
    expression: Expression, quantiles: Callable[[NDArray[np.float64]], NDArray[np.float64]]
) -> State:
    """Learn bs() from a function that gives the argument's quantiles."""
    knots = quantiles(spline.knot_shares(**_sizes(expression))).tolist()
    if knots[0] == knots[-1]:
        raise _too_few_values(expression, 1)
    return _usable(expression, {"knots": knots})


def expand(expression: Expression, state: State, values: NDArray[Any]) -> NDArray[np.float64]:
    """The basis at the argument's values, of shape (rows, width) in Fortran order."""
    values = np.asarray(values, dtype=np.float64)
    out = np.empty((len(values), width(expression)), order="F")
    with np.errstate(all="ignore"):
        for start in range(0, len(values), _BLOCK_ROWS):
            block = slice(start, start + _BLOCK_ROWS)
            _FAMILIES[expression[0]].fill(out[block], state, values[block])
    return out


def check_state(expression: Expression, state: object) -> None:
    """Raise ValueError unless `expand` can use this untrusted state."""
    if not has_state(expression):
        raise ValueError(f"{label(expression)} keeps no state")
    if not _has_layout(expression, state):
        raise ValueError(
            f"the state of {label(expression)} must hold lists of finite numbers "
            f"with the lengths {_state_lengths(expression)}"
        )
    if not _FAMILIES[expression[0]].is_valid(state):
        raise ValueError(f"the state of {label(expression)} has unordered knots or a scale of 0 or less")


def _sizes(expression: Expression) -> dict[str, int]:
    return {name: int(value) for name, value in settings_of(expression).items()}


def _state_lengths(expression: Expression) -> dict[str, int]:
    lengths: dict[str, int] = _FAMILIES[expression[0]].state_lengths(**_sizes(expression))
    return lengths


def _has_layout(expression: Expression, state: object) -> bool:
    return (
        isinstance(state, dict)
        and all(isinstance(entry, list) and all(map(is_finite_number, entry)) for entry in state.values())
        and {name: len(entry) for name, entry in state.items()} == _state_lengths(expression)
    )
