"""How a fit found its minimum."""

from typing import Any, Literal

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.ticker import MaxNLocator

from .. import options
from .._engine import Array, Floats
from ..data import arrays
from ..estimators.base import Model
from ..functions import DEFAULT_SHAPES, Descent, cost, gradient_descent
from ..history import History
from .canvas import ORANGE, axes_or_new, literal, sampled

GRID_SIZE = 41
MOST_SURFACE_ROWS = 20_000
MOST_STEPS_SHOWN = 300


def _history_of(source: Model | Descent | History) -> History:
    if isinstance(source, Model):
        return source.history_
    if not isinstance(source, (Descent, History)):
        raise TypeError(f"Pass a fitted model or a result of gradient_descent, not {type(source).__name__}.")
    return source.history if isinstance(source, Descent) else source


def history(source: Model | Descent | History, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """The cost by iteration, with any validation cost. `label` tells fits on the same axes apart."""
    record = _history_of(source)
    ax = axes_or_new(ax)
    marker = "." if len(record) <= 60 else ""
    (line,) = ax.plot(record.cost, marker=marker, label="training" if label is None else literal(label))
    if record.validation_cost is not None:
        name = "validation" if label is None else f"{literal(label)}, validation"
        ax.plot(record.validation_cost, "--", color=ORANGE if label is None else line.get_color(), label=name)
    if 0 < 30 * record.cost.min() < record.cost.max():
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(xlabel="iteration", ylabel="cost")
    if label is not None or record.validation_cost is not None:
        ax.legend(fontsize="small", loc="upper right")
    return ax


def _steps_of(descent: Model | Descent | History) -> Floats:
    """Rows of (slope, intercept). A long path keeps its first steps, which are the large ones."""
    steps = _history_of(descent).params
    if steps is None or steps.shape[1] != 2:
        raise ValueError("The descent must be of one column and one target, to have a path on this surface.")
    if len(steps) <= MOST_STEPS_SHOWN:
        return steps
    return steps[np.unique(np.geomspace(1, len(steps), MOST_STEPS_SHOWN).round().astype(int) - 1)]


def _grid_around(best: Floats, steps: Floats, x: Array) -> list[Floats]:
    """Slopes and intercepts that hold the path, in ranges that move the prediction about equally."""
    units = np.array([np.sqrt(np.mean(x**2)) or 1.0, 1.0])
    reach = 1.15 * (abs(steps - best) * units).max() or 1.0
    return [
        np.linspace(centre - half, centre + half, GRID_SIZE)
        for centre, half in zip(best, reach / units, strict=True)
    ]


def cost_surface(
    X: Any,
    y: Any,
    descent: Model | Descent | History | None = None,
    *,
    loss: str | None = None,
    shape: float | None = None,
    kind: Literal["contour", "3d"] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The cost over the slope and the intercept of one column, with the path that `descent` took.

    `loss` is a model's own, or else "squared". `kind` follows the axes, and is "contour" for new ones.
    """
    X = arrays.as_matrix(X, one_column=True)
    if X.shape[1] != 1:
        raise ValueError(f"A surface has one slope, but X has {X.shape[1]} columns. Pass one of them.")
    rows = sampled(X.shape[0], MOST_SURFACE_ROWS)
    y = np.asarray(arrays.as_targets(y, X.shape[0])[rows], float)
    x = np.asarray(X.toarray() if arrays.is_sparse(X) else X)[rows, 0].astype(float)
    if loss is None and isinstance(descent, Model):
        fit = descent._fitted()
        loss, shape = fit.loss, fit.shape if fit.loss in DEFAULT_SHAPES else None
    loss = loss or "squared"
    axes_in_depth = ax is not None and ax.name == "3d"
    in_depth = axes_in_depth if kind is None else options.choice("kind", kind, ("contour", "3d")) == "3d"
    if ax is not None and in_depth != axes_in_depth:
        raise ValueError('kind="3d" and axes with projection="3d" go together.')

    def cost_at(slope: float, intercept: float) -> float:
        return cost(x, y, [slope], intercept, loss=loss, shape=shape)

    optimum = gradient_descent(x, y, loss=loss, shape=shape, tol=0, max_iter=200)
    best = np.append(optimum.coef, optimum.intercept)
    steps = np.zeros((1, 2)) if descent is None else _steps_of(descent)
    slopes, intercepts = np.meshgrid(*_grid_around(best, steps, x))
    heights = np.vectorize(cost_at)
    costs = heights(slopes, intercepts)
    canvas: Any = axes_or_new(ax, projection="3d" if in_depth else None)
    if in_depth:
        # Matplotlib's own depth order would hide the path behind the surface.
        canvas.computed_zorder = False
        canvas.plot_surface(
            slopes,
            intercepts,
            costs,
            rcount=20,
            ccount=20,
            cmap="Blues_r",
            vmax=1.4 * costs.max(),
            alpha=0.8,
            linewidth=0,
        )
        canvas.set_zlabel(f"cost ({loss})")
        canvas.locator_params(nbins=4)
        canvas.set_box_aspect(None, zoom=0.88)
    else:
        # Levels crowd near the bottom, where the path spends most of its steps.
        levels = costs.min() + (np.ptp(costs) or 1.0) * np.linspace(0, 1, 15) ** 2.5
        filled = canvas.contourf(slopes, intercepts, costs, levels, colors=_shades(len(levels) - 1))
        canvas.figure.colorbar(filled, ax=canvas, label=f"cost ({loss})", format="%.3g")
    canvas.set(xlabel="slope", ylabel="intercept")
    if descent is not None:
        trail = np.column_stack([steps, heights(*steps.T)]).T if in_depth else steps.T
        canvas.plot(*trail, ".-", color=ORANGE, zorder=3, label="descent")
        canvas.plot(*trail[:, :1], "o", color="white", markeredgecolor="black", zorder=4, label="start")
        canvas.plot(
            *trail[:, -1:], "*", color="gold", markeredgecolor="black", markersize=13, zorder=4, label="end"
        )
        canvas.legend(fontsize="small", loc="upper right")
    drawn: Axes = canvas
    return drawn


def _shades(count: int) -> Floats:
    """From blue at the minimum to near white."""
    return np.linspace((0.13, 0.38, 0.64), (0.95, 0.97, 1.0), count)
