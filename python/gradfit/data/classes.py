"""A classifier's labels: which there are, what they weigh, and each row's number among them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._engine import Array, Floats
from .columns import Codes

MOST_CLASSES = 5000


def sorted_classes(labels: list[Any], dtype: Any = None) -> Array:
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        raise ValueError(
            "Unknown label type: y is continuous, or holds infinity. "
            "Use a regressor for amounts, or turn y into labels."
        )
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError("The labels in y mix text and numbers. Give them one type.")
    if len(labels) < 2:
        raise ValueError(
            f"y has only one class, {labels[0]!r}, among the rows used. "
            "A classifier needs at least 2 classes."
        )
    if len(labels) > MOST_CLASSES:
        raise ValueError(
            f"y has {len(labels):,} classes, past the limit of {MOST_CLASSES:,}. Use a regressor for amounts."
        )
    return np.array(sorted(labels), dtype=object if isinstance(labels[0], str) else dtype)


def weights_of_classes(class_weight: Any, totals: Mapping[Any, float]) -> Floats | None:
    """In sorted order. `totals` holds the weight of each label's rows."""
    if class_weight is None:
        return None
    labels = sorted(totals)
    if isinstance(class_weight, str) and class_weight == "balanced":
        sums = np.array([totals[label] for label in labels], dtype=np.float64)
        return sums.sum() / (len(labels) * sums)
    if not isinstance(class_weight, dict):
        raise ValueError(
            f'class_weight must be None, "balanced" or a dict of weights by label, not {class_weight!r}.'
        )
    strangers = [label for label in class_weight if label not in totals]
    if strangers and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {strangers}, but the classes are {labels}.")
    weights = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
    if not (weights > 0).all() or not np.isfinite(weights).all():
        raise ValueError(
            "Each class_weight must be positive and finite. To leave a class out, remove its rows."
        )
    return weights


def class_numbers(classes: Array, y: Codes, weight: Floats | None) -> Array:
    """Each row's position in `classes`. A row without weight may hold any label."""
    known = {label: at for at, label in enumerate(classes.tolist())}
    labels = y.levels.tolist()
    renumbering = [known.get(label, -1) for label in labels]
    if renumbering == list(range(len(labels))):
        return y.codes
    numbers = np.array(renumbering, dtype=np.int32).take(y.codes)
    unknown = numbers < 0 if weight is None else (numbers < 0) & (weight > 0)
    if unknown.any():
        raise ValueError(
            f"y holds the label {labels[y.codes[np.argmax(unknown)]]!r}, "
            f"but the model's classes are {list(known)}."
        )
    return np.maximum(numbers, 0)
