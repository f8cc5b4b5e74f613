"""Settings that users give term by term, as a value for each coefficient."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import options
from .._engine import Floats
from ..data.arrays import as_numbers
from ..data.schema import Schema
lazy from ..formula import unknown_column


def _positions(key: Any, labels: list[str], name: str) -> list[int]:
    """A term's name or index; the name of a category or a curve stands for all its terms."""
    if not isinstance(key, str):
        if not -len(labels) <= options.whole(f"A column index in {name}", key, -(2**62)) < len(labels):
            raise ValueError(f"{name} has the index {key}, but the model has only {len(labels)} columns.")
        return [key]
    found = [at for at, label in enumerate(labels) if label == key]
    found = found or [at for at, label in enumerate(labels) if label.startswith((f"{key}[", f"{key} (days"))]
    if not found:
        raise ValueError(f"In {name}: {unknown_column(key, labels)}")
    return found


def penalty_factors(given: Any, schema: Schema) -> Floats:
    width = schema.encoder.width
    if isinstance(given, Mapping):
        factor, labels = np.ones(width), schema.encoder.labels()
        for key, value in given.items():
            factor[_positions(key, labels, "penalty_factor")] = options.number(
                f"penalty_factor[{key!r}]", value
            )
        return factor
    factor = as_numbers(given, "penalty_factor").astype(np.float64)
    if factor.shape != (width,) or not ((factor >= 0) & (factor < np.inf)).all():
        raise ValueError(
            f"penalty_factor must be {width} finite numbers of at least 0, one for each term, "
            "or a dict by name."
        )
    return factor


def bounds_of(given: Any, positive: bool, schema: Schema) -> tuple[Floats | None, Floats | None]:
    labels = schema.encoder.labels()
    lower, upper = np.full(len(labels), -np.inf), np.full(len(labels), np.inf)
    if given is not None and not isinstance(given, Mapping):
        raise ValueError(
            f'bounds must be a dict such as {{"price": (None, 0)}}, by column name or index, not {given!r}.'
        )
    for key, pair in (given or {}).items():
        if not isinstance(pair, (tuple, list, np.ndarray)) or len(pair) != 2:
            raise ValueError(
                f"bounds[{key!r}] must be a pair (lower, upper), with None for no limit, not {pair!r}."
            )
        where = _positions(key, labels, "bounds")
        lower[where] = -np.inf if pair[0] is None else pair[0]
        upper[where] = np.inf if pair[1] is None else pair[1]
    if positive:
        lower = np.maximum(lower, 0)
    if (crossed := ~(lower <= upper) | (lower == np.inf) | (upper == -np.inf)).any():
        at = int(np.argmax(crossed))
        raise ValueError(
            f"The bounds on {labels[at]} cross: the lower bound {lower[at]:g} "
            f"must not exceed the upper bound {upper[at]:g}."
        )
    return (lower, upper) if np.isfinite(lower).any() or np.isfinite(upper).any() else (None, None)
