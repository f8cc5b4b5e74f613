"""The coefficients along a sequence of penalties."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from . import _core, options
from ._engine import LOSSES, Floats, Solution, least_settled, split_parameters
from .data.arrays import as_numbers
from .data.schema import Piece
from .estimators import training
from .estimators.parameters import Parameters


@dataclass(frozen=True, eq=False)
class Path:
    alphas: Floats
    coefs: Floats
    """For each alpha, what `coef_` would be; a plain row where there is one output."""
    intercepts: Floats
    terms: list[str]


def alpha_grid(fitter: _core.Fitter, task: training.Task, count: int, depth: float) -> Floats:
    if task.settings.l1_ratio > 0:
        top = fitter.largest_alpha() or 1.0
        return np.geomspace(top, top * depth, count)
    # No ridge zeroes a coefficient, so the grid runs from shrinking all of them a lot to hardly any.
    least, most = fitter.ridge_range()
    return np.geomspace(1e3 * most, max(least * depth / 10, 1e-16 * most), count)


def path(model: Parameters, piece: Piece, alphas: Any) -> Path:
    if LOSSES[model._loss(0)[0]].fits_scale:
        raise ValueError(
            "Huber's cost moves with its scale, so it has no path. Fit it for each alpha instead."
        )
    task = training.prepare(model, piece, 1.0)
    if model.standardize == "auto" and model._alpha() is None:
        task = task._replace(settings=task.settings._replace(standardize=True))
    data, settings, threads = task
    count = options.whole("alphas", alphas, 1) if isinstance(alphas, Integral) else 100
    _core.require_memory(8.0 * count * settings.outputs * data.schema.encoder.width)
    try:
        fitter = _core.Fitter(data.source(settings.loss, settings.shape, threads), settings, threads)
        if alphas is None or isinstance(alphas, Integral):
            wide = data.batch is not None and data.batch.selection.used < data.schema.encoder.width
            grid = alpha_grid(fitter, task, count, 1e-2 if wide else 1e-3)
        else:
            grid = -np.sort(-as_numbers(alphas, "alphas").astype(np.float64).ravel())
            if len(grid) == 0 or not ((grid >= 0) & (grid < np.inf)).all():
                raise ValueError(
                    "alphas must be a count, or one or more finite numbers that are not negative."
                )
        steps = [list(map(Solution._make, fitter.solve(alpha))) for alpha in grid.tolist()]
    except (_core.NonFinite, _core.Diverged) as error:
        raise training.explain(error, task) from None
    options.warn_if_short(settings, least_settled([each for step in steps for each in step]))
    coefs, intercepts = map(
        np.array, zip(*(split_parameters(step, settings.outputs) for step in steps), strict=True)
    )
    if coefs.shape[1] == 1 and not data.target_shape:
        coefs, intercepts = coefs[:, 0], intercepts[:, 0]
    return Path(grid, coefs, intercepts, data.schema.encoder.labels())
