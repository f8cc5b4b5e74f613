"""gradfit's warnings and exceptions."""

import os
import sys
import warnings


class ConvergenceWarning(UserWarning):
    """A fit stopped before it reached the optimum."""


class SeparationWarning(UserWarning):
    """Some columns split the outcomes perfectly, so no finite coefficients are best."""


class DivergenceError(ValueError):
    """A learning rate made the cost grow."""


class NotFittedError(ValueError, AttributeError):
    """A model was used before it was fitted."""


def warn(message: str, category: type[Warning]) -> None:
    """Warns at the line that called gradfit."""
    warnings.warn(message, category, skip_file_prefixes=(os.path.dirname(__file__),))


def scikit_learn_class[T](name: str, fallback: type[T]) -> type[T]:
    """scikit-learn's exception of that name if the program uses scikit-learn, so that its tools know it."""
    found: type[T] = getattr(sys.modules.get("sklearn.exceptions"), name, fallback)
    return found
