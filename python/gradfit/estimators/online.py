"""The work of `partial_fit`: one pass over a batch, from where the last one ended."""

from typing import Any

import numpy as np

from .. import _core, options
from .._engine import Solution
from ..data.batched import as_batched
from ..data.dataset import Dataset
from ..data.schema import Piece
from .fitted import Fit
from .parameters import Parameters
from .training import Task, explain, new_fit, prepare


def train_on_batch(
    model: Parameters, piece: Piece, earlier: Fit | None, classes: Any
) -> tuple[Fit, tuple[int, ...]]:
    """One pass for partial_fit. `earlier` is the fit that it continues."""
    alpha = model._alpha()
    if (
        alpha is None
        or as_batched(piece) is not None
        or isinstance(getattr(model, "class_weight", None), str)
    ):
        raise ValueError(
            "partial_fit takes one batch in memory, "
            'and supports neither alpha="cv" nor class_weight="balanced".'
        )
    if earlier is None:
        task = prepare(model, piece, alpha, classes)
    else:
        known = earlier.schema.classes
        if (
            classes is not None
            and known is not None
            and set(np.asarray(classes).tolist()) != set(known.tolist())
        ):
            raise ValueError(f"classes={classes!r} is not the same as on the first call, {known.tolist()}.")
        data = Dataset(earlier.schema, piece, "raise" if model.unseen == "raise" else "nan")
        settings = model._settings(earlier.schema, earlier.intercept, alpha, data.target_count, True)
        start = np.concatenate([each.parameters for each in earlier.solutions])
        task = Task(data, settings._replace(start=start), options.thread_count(model.n_jobs))
    data, settings, threads = task
    source = data.source(settings.loss, settings.shape, threads)
    targets = data.separate_fits(settings.loss)
    if earlier is not None and len(earlier.solutions) != targets:
        raise ValueError(f"y has {targets} targets, but the earlier batches had {len(earlier.solutions)}.")
    states = [None] * targets if earlier is None or earlier.online is None else earlier.online
    try:
        results = [
            _core.partial_fit(source, settings, alpha, at, state, threads) for at, state in enumerate(states)
        ]
    except (_core.NonFinite, _core.Diverged) as error:
        raise explain(error, task) from None
    costs = [np.empty(0)] * targets if earlier is None else [each.cost for each in earlier.solutions]
    solutions = [
        Solution(parameters, "partial_fit", len(before) + 1, np.append(before, cost), robust_scale=scale)
        for (parameters, cost, scale, _), before in zip(results, costs, strict=True)
    ]
    fit = new_fit(task, solutions, alpha)
    fit.online = [state for *_, state in results]
    fit.counts = data.counts + earlier.counts if earlier is not None else data.counts
    return fit, data.target_shape
