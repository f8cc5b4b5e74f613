"""The rows of a fit, passed again for what a model does not keep."""

from functools import partial
from typing import Any

import numpy as np

from .. import _core, options
from .._engine import LOSSES, Settings, Solution
from ..data.dataset import Dataset
from ..data.schema import Batch, Piece
from ..data.tally import LevelCounts
from ..estimators.base import Model
from ..estimators.fitted import Fit
from .covariance import NOT_THE_FITS, Covariance
lazy from ..estimators.separation import find_separated_entries


def _count_clusters(fit: Fit, batch: Batch) -> LevelCounts:
    assert batch.groups is not None
    weight = batch.weight
    if fit.solutions[0].separating_direction is not None:
        weight = ~find_separated_entries(fit, batch)[:, 0] * (1.0 if weight is None else weight)
    return LevelCounts.of(batch.groups, weight)


class TrainingRows:
    def __init__(self, model: Model, piece: Piece) -> None:
        self.fit = model._fitted()
        self.threads = options.thread_count(model.n_jobs)
        self.data = Dataset(self.fit.schema, piece)
        if self.data.batch is not None and self.data.batch.selection.used == 0:
            raise ValueError(NOT_THE_FITS)
        if self.fit.schema.held_out is not None:
            self.data.hold_out(*self.fit.schema.held_out)
        self.clusters: dict[Any, int] | None = None
        if piece.groups is not None:
            levels = self.data.reduce(partial(_count_clusters, self.fit), LevelCounts.merged).weights
            self.clusters = {level: at for at, level in enumerate(levels)}
        if self.fit.schema.classes is None and self.data.target_count != len(self.fit.solutions):
            raise ValueError(NOT_THE_FITS)
        self.source = self.data.source(self.fit.loss, self.fit.shape, self.threads, self.clusters)

    def described(self) -> list[Solution]:
        """The fit's solutions with their information, which a large model does not keep."""
        fit = self.fit
        if all(each.information is not None for each in fit.solutions):
            return fit.solutions
        shape = fit.shape * fit.solutions[0].robust_scale if fit.loss == "huber" else fit.shape
        start = np.concatenate([each.parameters for each in fit.solutions])
        settings = Settings(
            fit.loss,
            shape,
            1,
            fit.intercept,
            start=start,
            separating_direction=fit.solutions[0].separating_direction,
            alias_priority=fit.schema.encoder.get_alias_priority(),
        )
        try:
            again = list(map(Solution._make, _core.Fitter(self.source, settings, self.threads).describe()))
        except _core.NonFinite:
            raise self.data.non_finite_error() from None
        solutions = []
        for target, (own, new) in enumerate(zip(fit.solutions, again, strict=True)):
            if new.information is None:
                raise ValueError(NOT_THE_FITS)
            solutions.append(own._replace(information=new.information))
            # The target's scale comes from the first rows, which may now be others.
            loss = new.mean_loss * (own.target_scale / new.target_scale) ** LOSSES[fit.loss].degree
            Covariance(fit, target, solutions[-1]).check_same_rows(new.weight, new.rows, loss)
        return solutions
