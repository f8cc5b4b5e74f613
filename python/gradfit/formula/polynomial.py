"""R's orthogonal polynomials, by their three-term recurrence on centred and scaled values."""

import numpy as np
from numpy.typing import NDArray


def fit(
    values: NDArray[np.float64], degree: int, masses: NDArray[np.float64] | None = None
) -> dict[str, list[float]]:
    """`masses` holds the number of rows that each value stands for."""
    mass = 1.0 if masses is None else masses
    rows = len(values) if masses is None else float(masses.sum())
    # Dividing first keeps the sum finite.
    center = float((values / rows * mass).sum())
    scale = float(np.abs(values - center).max())
    scaled = (values - center) / scale
    alpha: list[float] = []
    beta = [float(np.sqrt(rows))]
    previous, current = np.zeros_like(scaled), np.full_like(scaled, 1 / beta[0]) * np.sqrt(mass)
    for _ in range(degree):
        # Pairwise sums give the same bits on any thread count, which a BLAS dot product does not.
        alpha.append(float((scaled * current**2).sum()))
        following = (scaled - alpha[-1]) * current - beta[-1] * previous
        beta.append(float(np.sqrt((following**2).sum())))
        previous, current = current, following / beta[-1]
    return {"center": [center], "scale": [scale], "alpha": alpha, "beta": beta}


def gauss_rule(state: dict[str, list[float]]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """As many points as the degree, with masses, whose moments below twice that degree are the values'."""
    inner = state["beta"][1:-1]
    nodes, vectors = np.linalg.eigh(np.diag(state["alpha"]) + np.diag(inner, 1) + np.diag(inner, -1))
    return state["center"][0] + state["scale"][0] * nodes, (state["beta"][0] * vectors[0]) ** 2


def state_lengths(degree: int) -> dict[str, int]:
    return {"center": 1, "scale": 1, "alpha": degree, "beta": degree + 1}


def is_valid(state: dict[str, list[float]]) -> bool:
    return min(state["scale"] + state["beta"]) > 0


def fill(out: NDArray[np.float64], state: dict[str, list[float]], values: NDArray[np.float64]) -> None:
    scaled = (values - state["center"][0]) / state["scale"][0]
    beta = state["beta"]
    previous, current = np.zeros_like(scaled), np.full_like(scaled, 1 / beta[0])
    for k, alpha in enumerate(state["alpha"]):
        out[:, k] = ((scaled - alpha) * current - beta[k] * previous) / beta[k + 1]
        previous, current = current, out[:, k]
