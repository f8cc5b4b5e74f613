"""Scores of predictions. Each takes the truth, then the prediction, and optional weights."""

from typing import Any

import numpy as np

from ._engine import Array, Floats
from .data import arrays
from .data.columns import as_codes, read_column
from .scores import ErrorSums, area_under_roc, count_confusion, mean_surprise

__all__ = ["accuracy", "confusion_matrix", "log_loss", "mae", "r2", "rmse", "roc_auc", "zero_one_loss"]


def _weights(y_true: Any, y_pred: Any, sample_weight: Any) -> Floats | None:
    arrays.check_aligned(None, y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    if len(y_true) != len(y_pred) or len(y_true) == 0:
        raise ValueError(
            f"y_true has {len(y_true)} rows and the prediction {len(y_pred)}. "
            "They need the same number, above 0."
        )
    return arrays.as_weights(sample_weight, len(y_true))


def _finite(values: Any, name: str) -> Floats:
    numbers = np.asarray(arrays.as_numbers(values, name), dtype=np.float64)
    arrays.check_finite(name, numbers)
    return numbers


def _errors(y_true: Any, y_pred: Any, sample_weight: Any) -> ErrorSums:
    weight = _weights(y_true, y_pred, sample_weight)
    truth, guess = _finite(y_true, "y_true"), _finite(y_pred, "y_pred")
    if truth.size != guess.size:
        raise ValueError(f"y_true has the shape {truth.shape}, but y_pred has {guess.shape}.")
    return ErrorSums.of(truth, guess, weight)


def _class_numbers(labels: Any, **columns: Any) -> tuple[list[Any], list[Array]]:
    coded = {name: as_codes(read_column(values, name)) for name, values in columns.items()}
    found = {
        level
        for each in coded.values()
        for level in each.levels[np.unique(each.codes[each.codes >= 0])].tolist()
    }
    if len({isinstance(level, str) for level in found}) > 1:
        raise ValueError("The labels mix text and numbers.")
    if amounts := [level for level in found if isinstance(level, float) and not level.is_integer()]:
        raise ValueError(
            f"Values such as {amounts[0]:g} are amounts, not labels. Pass a classifier's labels."
        )
    classes = sorted(found) if labels is None else np.asarray(labels).tolist()
    if strangers := found - set(classes):
        raise ValueError(f"The label {strangers.pop()!r} is not among labels={classes}.")
    for name, each in coded.items():
        if (gaps := each.gaps()) is not None:
            raise ValueError(
                f"{name} is missing at row {np.argmax(gaps)}. Remove such rows, or use the model's evaluate."
            )
    position = {label: at for at, label in enumerate(classes)}
    return classes, [
        np.array([position.get(level, 0) for level in each.levels.tolist()]).take(each.codes)
        for each in coded.values()
    ]


def mae(y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
    """The mean absolute error."""
    return _errors(y_true, y_pred, sample_weight).mae()


def rmse(y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
    """The root mean squared error. Several targets' values are averaged, here and in `mae` and `r2`."""
    return _errors(y_true, y_pred, sample_weight).rmse()


def r2(y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
    """The share of the variance explained. For a constant truth it is 1 if matched, and otherwise 0."""
    return _errors(y_true, y_pred, sample_weight).r2()


def confusion_matrix(y_true: Any, y_pred: Any, sample_weight: Any = None, *, labels: Any = None) -> Array:
    """A row for each true label and a column for each predicted one, in sorted order or that of `labels`."""
    weight = _weights(y_true, y_pred, sample_weight)
    classes, (truth, guess) = _class_numbers(labels, y_true=y_true, y_pred=y_pred)
    return count_confusion(truth, guess, len(classes), weight)


def accuracy(y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
    weight = _weights(y_true, y_pred, sample_weight)
    _, (truth, guess) = _class_numbers(None, y_true=y_true, y_pred=y_pred)
    return float(np.average(truth == guess, weights=weight))


def zero_one_loss(y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
    """The share of wrong labels."""
    return 1 - accuracy(y_true, y_pred, sample_weight)


def _class_scores(y_true: Any, values: Any, name: str, labels: Any) -> tuple[Array, Floats]:
    classes, (truth,) = _class_numbers(labels, y_true=y_true)
    scores = _finite(values, name)
    if len(classes) != (2 if scores.ndim == 1 else scores.shape[1]):
        raise ValueError(
            f"y_true has {len(classes)} class(es), which does not match {name} of shape {scores.shape}. "
            "Pass labels=."
        )
    return truth, scores


def log_loss(y_true: Any, probability: Any, sample_weight: Any = None, *, labels: Any = None) -> float:
    """`probability` has a column for each class in sorted order, or is that of the second of two."""
    weight = _weights(y_true, probability, sample_weight)
    truth, values = _class_scores(y_true, probability, "probability", labels)
    if values.min() < 0 or values.max() > 1:
        raise ValueError("probability must lie between 0 and 1. Pass the result of predict_proba.")
    return mean_surprise(truth, values, weight)


def roc_auc(y_true: Any, score: Any, sample_weight: Any = None, *, labels: Any = None) -> float:
    """The chance that a row of a class scores above a row of another.

    For many classes, the mean of each against the rest.
    """
    weight = _weights(y_true, score, sample_weight)
    truth, values = _class_scores(y_true, score, "score", labels)
    if values.ndim == 2 and values.shape[1] > 2:
        return float(
            np.nanmean([area_under_roc(truth == at, column, weight) for at, column in enumerate(values.T)])
        )
    return area_under_roc(truth == 1, values if values.ndim == 1 else values[:, 1], weight)
