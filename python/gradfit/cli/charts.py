"""Which plots a report shows, and what it says about each."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import plot
from .._engine import LOSSES
from ..data.table import Table
from ..estimators.base import Model
from ..functions import gradient_descent
from ..plot.rows import ModelRows
from .fitting import Outcome
from .results import summaries_of

MOST_ROWS = 20_000
MOST_PATH_COEFFICIENTS = 1000
PATH_STEPS = 30
# Steps on a standardised column that are short enough to follow by eye.
TEACHING_RATES = {"squared": 0.25, "logistic": 1.0}


class Chart(NamedTuple):
    title: str
    caption: str
    draw: Callable[..., Any]
    """Takes `ax=`."""
    projection: str | None = None


def charts_of(outcome: Outcome) -> dict[str, list[Chart]]:
    """By section."""
    sample = outcome.source.sample(MOST_ROWS, outcome.model.rows_["read"])
    return {
        "What the model found": list(_findings(outcome, sample)),
        "How a model learns": list(_learning(outcome.model, sample)),
    }


def _findings(outcome: Outcome, sample: Table) -> Iterator[Chart]:
    model, fit = outcome.model, outcome.model._fitted()
    if model.terms_:
        caption = "The prediction along one column, with any others held at typical values."
        yield Chart("Fit", caption, partial(plot.fit, model, sample))
    if model.labelled:
        caption = (
            f"The {'training' if outcome.test is None else 'test'} rows. The diagonal counts right answers."
        )
        yield Chart("Confusion matrix", caption, partial(plot.confusion, outcome.test or outcome.train))
    if not model.labelled or fit.loss == "logistic":
        caption = "What the model misses. A bend in the local mean suggests a missing term."
        yield Chart("Residuals", caption, partial(plot.residuals, model, sample))
    if model.terms_:
        caption = "Each is per unit of its own column, so sizes compare only where units do."
        yield Chart("Coefficients", caption, partial(plot.coefficients, summaries_of(model)[0]))
    if fit.penalised and not LOSSES[fit.loss].fits_scale and 0 < model.coef_.size <= MOST_PATH_COEFFICIENTS:
        caption = "A stronger penalty shrinks the coefficients. The dashed line is this model's."
        yield Chart("Penalty path", caption, partial(_draw_path, model, sample))


def _draw_path(model: Model, sample: Table, ax: Any) -> None:
    schema = model._fitted().schema
    path = model.path(sample, None, PATH_STEPS, schema.weight_column, schema.offset_column)
    # Where alpha weighs against a sum over rows, fewer rows need less of it.
    share = sample.rows / model.rows_["read"] if model.alpha_per_weight else 1.0
    plot.path(
        type(path)(path.alphas / share, schema.orient(path.coefs), path.intercepts, path.terms),
        alpha=model.alpha_,
        ax=ax,
    )


def _learning(model: Model, sample: Table) -> Iterator[Chart]:
    iterated = len(model.history_) > 2
    if iterated:
        caption = "This model's cost after each step of its solver."
        yield Chart("Cost by iteration", caption, partial(plot.history, model))
    loss = model._fitted().loss
    if not model.terms_ or loss not in TEACHING_RATES:
        return
    rows = ModelRows(model, sample, None)
    name = rows.column()
    x, y = rows.values(name)[rows.shown], rows.observed[rows.shown]
    if rows.variables[name].levels is not None or not np.std(x) > 0:
        return
    x = (x - x.mean()) / x.std()
    descent = gradient_descent(x, y, loss=loss, learning_rate=TEACHING_RATES[loss], tol=0, max_iter=30)
    surface = partial(plot.cost_surface, x, y, descent, loss=loss)
    caption = f"An illustration with one column, {name}, standardised: each slope and intercept has a cost."
    yield Chart("Cost surface", caption, surface, "3d")
    yield Chart(
        "Descent", "The same surface from above. From zero, each step goes straight downhill.", surface
    )
    if not iterated:
        caption = "The cost along that descent. The model above was solved directly."
        yield Chart("Cost by iteration", caption, partial(plot.history, descent))
