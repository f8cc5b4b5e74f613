"""What the plots share: axes, colours, literal labels and clouds of points."""

from importlib.util import find_spec
from typing import Any

import numpy as np
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes

from .._engine import Array
from ..text import printable

BLUE, ORANGE, GREY = "#2a6fb0", "#d9590b", "#777777"
MOST_POINTS = 5000


def axes_or_new(ax: Axes | None, **subplot: Any) -> Axes:
    if ax is not None:
        return ax
    if find_spec("matplotlib") is None:
        raise ModuleNotFoundError('Plots need Matplotlib: pip install "gradfit[plot]"', name="matplotlib")
    new: Axes = pyplot.figure(layout="constrained").add_subplot(**subplot)
    return new


def literal(value: Any, most: int = 48) -> str:
    """Users' text as a label: short, on one line, and never read as mathematics."""
    text = printable(value)
    if len(text) > most:
        # Terms that share a long name differ at their ends.
        text = f"{text[: most // 2]}…{text[1 - most // 2 :]}"
    return text.replace("$", r"\$")


def sampled(count: int, most: int = MOST_POINTS) -> Array:
    """The positions of up to `most` rows; the same ones each time."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def scatter(ax: Axes, x: Array, y: Array, rows: Array, label: str = "rows") -> None:
    """Draws the given rows, smaller and fainter the more they are."""
    crowd = np.sqrt(max(len(rows), 100) / 100)
    ax.plot(
        x[rows],
        y[rows],
        "o",
        color=BLUE,
        markersize=max(2.5, 5 / crowd**0.5),
        markeredgewidth=0,
        alpha=max(0.25, 0.8 / crowd**0.6),
        rasterized=len(rows) > 500,
        label=label if len(rows) == len(x) else f"{len(rows):,} of {len(x):,} {label}",
    )
