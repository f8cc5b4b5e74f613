"""Least squares on plain arrays with default settings."""

from collections import Counter
from dataclasses import fields
from functools import cache
from operator import is_not
from typing import Any, NamedTuple

import numpy as np

from .. import _core, options
from .._engine import Settings, Solution
from ..data.matrix_encoder import MatrixEncoder
from ..data.schema import Schema
from .fitted import Fit
from .parameters import Parameters


def train_on_plain_arrays(model: Parameters, X: Any, y: Any) -> Fit | None:
    """The commonest call, without the machinery for tables, which would take longer than a small fit itself.

    None leaves the call to `train`, which also explains anything wrong with the numbers.
    """
    if not (
        model.several_targets and type(X) is type(y) is np.ndarray and X.dtype.kind == y.dtype.kind == "f"
    ):
        return None
    if X.ndim != 2 or y.shape != X.shape[:1] or not X.size:
        return None
    estimator: type = type(model)
    usual = _usual_settings(estimator)
    values = vars(model)
    if (
        any(map(is_not, map(values.get, usual.names), usual.values, strict=True))
        or (alpha := model._alpha()) is None
    ):
        return None
    settings = usual.penalised if alpha else usual.free
    try:
        solutions = [Solution._make(_core.fit(_core.rows(X, y, None, None, None), settings, alpha, 0)[0])]
    except _core.NonFinite:
        return None
    schema = Schema(MatrixEncoder(X.shape[1]), type(model).__name__, several_targets=True)
    counts: Counter[Any] = Counter()
    counts["read"] = len(y)
    fit = Fit(
        schema, "squared", 0.0, True, solutions, counts, alpha, settings.l1_ratio, False, settings.penalised
    )
    if solutions[0].stop != "converged":
        options.warn_if_short(settings, solutions[0])
    return fit


class UsualSettings(NamedTuple):
    """An estimator's default parameters other than alpha, and what they come to."""

    names: tuple[str, ...]
    values: tuple[Any, ...]
    free: Settings
    penalised: Settings


@cache
def _usual_settings(estimator: type[Parameters]) -> UsualSettings:
    defaults = {field.name: field.default for field in fields(estimator) if field.name != "alpha"}
    model = estimator.__new__(estimator)
    vars(model).update(defaults)
    schema = Schema(MatrixEncoder(1), estimator.__name__)
    free, penalised = (model._settings(schema, True, alpha, 1, True) for alpha in (0.0, 1.0))
    return UsualSettings(tuple(defaults), tuple(defaults.values()), free, penalised)
