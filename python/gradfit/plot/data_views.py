"""A model beside its rows."""

from contextlib import suppress
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from .._engine import IDENTITY, LOSSES, Array
from ..data.variable import level_text
from ..estimators.base import Model
from .canvas import GREY, ORANGE, axes_or_new, literal, scatter
from .rows import ModelRows

MOST_LEVELS = 40
MOST_CLASS_CURVES = 10


def fit(
    model: Model,
    X: Any,
    y: Any = None,
    *,
    x: str | int | None = None,
    level: float | None = 0.95,
    offset: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The rows and the fitted line along the column `x`, with a band where the model has intervals.

    Other columns are held at typical values. Where effects add up, the points are moved to those values
    too, so that each lies its residual away from the line.
    """
    if level is not None and not 0 < level < 1:
        raise ValueError(f"level must be between 0 and 1, or None for no band, not {level!r}.")
    rows = ModelRows(model, X, y, offset)
    name = rows.column(x)
    values, variable = rows.values(name), rows.variables[name]
    ax = axes_or_new(ax)
    if variable.levels is None:
        grid = np.linspace(np.nanmin(values), np.nanmax(values), 200)
        places, grid_places = (
            rows.as_given(name, each) if variable.kind == "date" else each for each in (values, grid)
        )
    else:
        grid = np.sort(np.argsort(variable.shares)[-MOST_LEVELS:])
        grid_places = np.arange(len(grid))
        jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
        places = np.where(np.isin(values, grid), np.searchsorted(grid, values), np.nan) + jitter
        labels = [literal(level_text(variable.levels[at]), 20) for at in grid]
        ax.set_xticks(grid_places, labels, rotation=90 if len("".join(labels)) > 50 else 0)
    arguments = rows.along(name, grid)
    curve, style = rows.predict(arguments), "-" if variable.levels is None else "D"
    if curve.ndim == 2:
        _draw_classes(ax, rows, grid_places, curve, style)
    else:
        _draw_points(ax, rows, name, values, places)
        ax.plot(grid_places, curve, style, color=ORANGE, linewidth=2, zorder=4, label="fitted")
        if level is not None:
            _draw_band(ax, rows, arguments, grid_places, level, joined=variable.levels is None)
        # A classifier's points fill the top and the bottom edge.
        height, side = "center" if model.labelled else "lower", "right" if curve[-1] >= curve[0] else "left"
        corner: Any = f"{height} {side}"
        ax.legend(fontsize="small", loc=corner)
    ax.set(xlabel=literal(name), ylabel=_response_label(rows))
    if held := rows.typical_text(without=name):
        ax.set_title(f"at {literal(held, 70)}", fontsize="medium")
    return ax


def _gives_scores(model: Model) -> bool:
    return model.labelled and LOSSES[model._fitted().loss].link == IDENTITY


def _response_label(rows: ModelRows) -> str:
    classes = rows.schema.classes
    if classes is None:
        return literal(rows.target)
    event = (
        rows.target
        if len(classes) > 2
        else f"{rows.target} = {level_text(rows.schema.get_described_classes()[1])}"
    )
    return f"{'score' if _gives_scores(rows.model) else 'probability'} of {literal(event)}"


def _draw_points(ax: Axes, rows: ModelRows, name: str, values: Array, places: Array) -> None:
    shown = rows.shown[~np.isnan(values[rows.shown])]
    heights, label = rows.observed.astype(float), "rows"
    if _gives_scores(rows.model):
        heights = 2 * heights - 1
    elif LOSSES[rows.model._fitted().loss].link == IDENTITY and len(rows.variables) > 1:
        heights[shown] += rows.predict(rows.along(name, values[shown])) - rows.fitted[shown]
        label = "rows, adjusted"
    scatter(ax, places, heights, shown, label)


def _draw_classes(ax: Axes, rows: ModelRows, places: Array, curves: Array, style: str) -> None:
    assert rows.schema.classes is not None
    likeliest = np.sort(np.argsort(np.nanmax(curves, axis=0))[-MOST_CLASS_CURVES:])
    labels = [literal(level_text(label), 24) for label in rows.schema.classes[likeliest].tolist()]
    ax.legend(ax.plot(places, curves[:, likeliest], style), labels, fontsize="small")


def _draw_band(
    ax: Axes, rows: ModelRows, arguments: dict[str, Any], places: Array, level: float, joined: bool
) -> None:
    model = rows.model
    kind, subject = ("prediction", "a new row") if model._fitted().loss == "squared" else ("mean", "the mean")
    # Penalised and quantile fits, among others, have no intervals.
    with suppress(ValueError):
        lower, upper = np.sort(rows.orient(model.predict_interval(**arguments, level=level, kind=kind))).T
        label = f"{100 * level:g}% interval for {subject}"
        if joined:
            ax.fill_between(places, lower, upper, color=ORANGE, alpha=0.15, linewidth=0, label=label)
        else:
            ax.vlines(places, lower, upper, color=ORANGE, zorder=3, label=label)


def residuals(model: Model, X: Any, y: Any = None, *, offset: Any = None, ax: Axes | None = None) -> Axes:
    """Observed minus fitted, against fitted. A bend in their local mean shows what the model misses."""
    rows = ModelRows(model, X, y, offset)
    if rows.fitted.ndim > 1 or _gives_scores(model):
        raise ValueError("Residuals need an amount or one probability. For this model, use plot.confusion.")
    fitted, errors = rows.fitted, rows.observed - rows.fitted
    ax = axes_or_new(ax)
    # A sample would miss the outliers, which are what this plot is for.
    scatter(
        ax,
        fitted,
        errors,
        np.union1d(rows.shown, np.argpartition(-abs(errors), min(19, len(errors) - 1))[:20]),
    )
    ax.axhline(0, color=GREY, linewidth=1)
    if (count := min(20, len(errors) // 50)) >= 3:
        edges = np.quantile(fitted[rows.shown], np.linspace(0, 1, count + 1)[1:-1])
        bins = np.searchsorted(edges, fitted)
        sizes = np.bincount(bins)
        means = (np.bincount(bins, each)[sizes > 0] / sizes[sizes > 0] for each in (fitted, errors))
        ax.plot(*means, color=ORANGE, linewidth=2, label="local mean")
    ax.set(xlabel=f"fitted {_response_label(rows)}", ylabel="observed - fitted")
    ax.legend(fontsize="small", loc="upper right")
    return ax
