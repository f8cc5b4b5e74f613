"""Models of labels."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .. import options
from .._engine import IDENTITY, Array, Floats
from .base import Model


def best_class(scores: Floats) -> Array:
    return np.asarray((scores > 0).view(np.int8) if scores.ndim == 1 else scores.argmax(axis=1))


def _labels(classes: Array, scores: Floats) -> Array:
    labels = classes.take(best_class(scores))
    if scores.size and np.isnan(scores.min()):
        labels = labels.astype(object)
        labels[np.isnan(scores if scores.ndim == 1 else scores[:, 0])] = None
    return labels


def _both_probabilities(scores: Floats) -> Floats:
    """Each from its own side, so that a tiny probability is never 1 minus a rounded one."""
    both = np.empty((len(scores), 2))
    np.negative(scores, out=both[:, 1])
    both[:, 0] = scores
    np.exp(np.minimum(both, 700, out=both), out=both)
    both += 1
    return np.reciprocal(both, out=both)


@dataclass(kw_only=True, eq=False, repr=False)
class Classifier(Model):
    labelled: ClassVar[bool] = True
    alpha_per_weight: ClassVar[bool] = True
    class_weight: dict[Any, float] | str | None = None

    @property
    def classes_(self) -> Array:
        classes = self._fitted().schema.classes
        assert classes is not None
        return classes

    def decision_function(self, X: Any, offset: Any = None) -> Any:
        """The linear predictor: of the second class where there are two, and otherwise of each."""
        return self._predict(X, offset, IDENTITY)

    def predict(self, X: Any, offset: Any = None) -> Any:
        """The likeliest label for each row, or None for a row that is skipped."""
        return self._predict(X, offset, IDENTITY, partial(_labels, self.classes_))


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticRegression(Classifier):
    """Logistic loss for two classes and softmax for more: sum(loss) + alpha * penalty; alpha is 1 / C."""

    alpha: float | str = 0.0

    def _loss(self, classes: int) -> tuple[str, float]:
        return "softmax" if classes > 2 else "logistic", 0.0

    def predict_proba(self, X: Any, offset: Any = None) -> Any:
        """A column for each of `classes_`."""
        return (
            self._predict(X, offset)
            if len(self.classes_) > 2
            else self._predict(X, offset, IDENTITY, _both_probabilities)
        )

    def predict_log_proba(self, X: Any, offset: Any = None) -> Any:
        return np.log(self.predict_proba(X, offset))


@dataclass(kw_only=True, eq=False, repr=False)
class LinearSVC(Classifier):
    """The squared hinge loss, each class against the rest: C * sum(loss) + penalty. C may be "cv"."""

    C: float | str = 1.0

    def _loss(self, classes: int) -> tuple[str, float]:
        return "squared_hinge", 0.0

    def _alpha(self) -> float | None:
        return (
            None
            if isinstance(self.C, str) and self.C == "cv"
            else 1 / options.number('C, unless "cv",', self.C, strict=True)
        )

    @property
    def C_(self) -> float:
        return 1 / self.alpha_
