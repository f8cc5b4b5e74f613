"""What a fit found: its coefficients, their path under a penalty, and its mistakes by class."""

from dataclasses import replace
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from ..data.variable import level_text
from ..estimators.base import Model
from ..evaluation import Scores
from ..inference.report import Summary
from ..paths import Path
from .canvas import BLUE, GREY, axes_or_new, literal

MOST_NAMED_CURVES = 10
MOST_CURVES = 200
MOST_COUNTED_CLASSES = 15
MOST_NAMED_CLASSES = 40


def coefficients(source: Model | Summary, *, most: int = 30, ax: Axes | None = None) -> Axes:
    """Estimates and intervals, without the intercept and aliased terms.

    Of many terms, the `most` clearest or largest.
    """
    summary = source.summary() if isinstance(source, Model) else source
    if not isinstance(summary, Summary):
        raise TypeError("Pass a model of one target, or one summary, such as model.summary()[0].")
    terms = np.flatnonzero(
        [term.rpartition(": ")[2] != "Intercept" for term in summary.terms] & ~summary.aliased
    )
    has_intervals = summary.reason is None
    ax = axes_or_new(ax)
    if len(terms) > most:
        ax.set_title(
            f"the {most} {'clearest' if has_intervals else 'largest'} of {len(terms):,} terms",
            fontsize="medium",
        )
        size = np.nan_to_num(abs(summary.statistic if has_intervals else summary.estimate))
        terms = np.sort(terms[np.argsort(-size[terms], kind="stable")[:most]])
    places = np.arange(len(terms))
    ax.axvline(0, color=GREY, linewidth=1)
    if has_intervals:
        ax.hlines(places, *summary.conf_int[terms].T, color=BLUE)
    ax.plot(summary.estimate[terms], places, "o", color=BLUE, markersize=4)
    labels = [literal(summary.terms[at], 36) for at in terms]
    ax.set_yticks(places, labels, fontsize="small" if len(terms) <= 20 else "x-small")
    ax.set_ylim(max(len(terms), 1) - 0.4, -0.6)
    ax.set_xlabel(f"estimate and {100 * summary.level:g}% interval" if has_intervals else "estimate")
    return ax


def path(
    source: Model | Path, X: Any = None, y: Any = None, *, alpha: float | None = None, ax: Axes | None = None
) -> Axes:
    """The coefficients by penalty, from `model.path(...)` or a model and rows. `alpha` is marked."""
    if isinstance(source, Model):
        if X is None:
            raise TypeError("A model keeps no rows. Call plot.path(model, X, y), or pass model.path(X, y).")
        alpha = getattr(source, "alpha_", None) if alpha is None else alpha
        model, source = source, source.path(X, y)
        if hasattr(model, "_fit"):
            source = replace(source, coefs=model._fitted().schema.orient(source.coefs))
    curves = source.coefs.reshape(len(source.alphas), -1)
    order = np.argsort(-abs(curves).max(axis=0), kind="stable")
    named, others = order[:MOST_NAMED_CURVES], order[MOST_NAMED_CURVES:MOST_CURVES]
    ax = axes_or_new(ax)
    ax.plot(source.alphas, curves[:, others], color="#cccccc", linewidth=0.8)
    lines = ax.plot(source.alphas, curves[:, named])
    labels = [literal(source.terms[at % len(source.terms)], 28) for at in named]
    if alpha:
        lines.append(ax.axvline(alpha, color=GREY, linestyle="--"))
        labels.append(f"alpha = {alpha:.3g}")
    ax.set(xscale="log", xlabel="alpha", ylabel="coefficient")
    ax.legend(lines, labels, fontsize="x-small", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def confusion(source: Model | Scores, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Counts of true against predicted labels, from `model.evaluate(...)` or a classifier and rows."""
    if isinstance(source, Model) and X is None:
        raise TypeError(
            "A model keeps no rows. Call plot.confusion(model, X, y), or pass model.evaluate(X, y)."
        )
    scores = source.evaluate(X, y) if isinstance(source, Model) else source
    if scores.classes is None:
        raise ValueError("A confusion matrix needs a classifier. For amounts, use plot.residuals.")
    counts = np.asarray(scores["confusion_matrix"])
    ax = axes_or_new(ax)
    ax.imshow(counts, cmap="Blues", vmin=0, interpolation="nearest")
    if len(counts) <= MOST_NAMED_CLASSES:
        labels = [literal(level_text(label), 20) for label in scores.classes]
        ax.set_xticks(range(len(labels)), labels, rotation=90 if len("".join(labels)) > 30 else 0)
        ax.set_yticks(range(len(labels)), labels)
    if len(counts) <= MOST_COUNTED_CLASSES:
        size = "medium" if len(counts) <= 5 else "x-small"
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            text = f"{count:,.0f}" if count >= 100 else f"{count:.3g}"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    ax.set(xlabel="predicted", ylabel="true")
    return ax
