"""R's B-spline basis: knots at quantiles, and the first function left out."""

import numpy as np
from numpy.typing import NDArray


def fit(values: NDArray[np.float64], df: int, degree: int) -> dict[str, list[float]]:
    return {"knots": np.quantile(values, knot_shares(df, degree)).tolist()}


def knot_shares(df: int, degree: int) -> NDArray[np.float64]:
    return np.linspace(0, 1, state_lengths(df, degree)["knots"])


def state_lengths(df: int, degree: int) -> dict[str, int]:
    return {"knots": df - degree + 2}


def is_valid(state: dict[str, list[float]]) -> bool:
    knots = state["knots"]
    return knots == sorted(knots) and 0 < float(knots[-1]) - float(knots[0]) < np.inf


def fill(out: NDArray[np.float64], state: dict[str, list[float]], values: NDArray[np.float64]) -> None:
    rows, df = out.shape
    degree = df + 2 - len(state["knots"])
    knots = np.pad(np.array(state["knots"], dtype=np.float64), degree, mode="edge")
    # A value outside the knots uses the outermost piece, which continues its polynomial as R does.
    pieces = np.flatnonzero(np.diff(knots))
    piece = pieces[np.searchsorted(knots[pieces[1:]], values, side="right")]
    to_left = [values - knots[piece - offset] for offset in range(degree)]
    right_knots = [knots[piece + 1 + offset] for offset in range(degree)]

    # The Cox-de Boor recurrence, on the degree + 1 functions that are not zero on each row's piece.
    functions = [np.ones(rows)]
    for order in range(1, degree + 1):
        carried = np.zeros(rows)
        for index in range(order):
            offset = order - 1 - index
            share = functions[index] / (right_knots[index] - knots[piece - offset])
            functions[index] = carried + (right_knots[index] - values) * share
            carried = to_left[offset] * share
        functions.append(carried)

    basis = np.zeros((df + 1, rows))
    first_cell = (piece - degree) * rows + np.arange(rows)
    for index, function in enumerate(functions):
        basis.ravel()[first_cell + index * rows] = function
    out[:] = basis[1:].T
    out[~np.isfinite(values)] = np.nan
