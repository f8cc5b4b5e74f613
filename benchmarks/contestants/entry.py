"""What a library hands in for a problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.cases import Problem


@dataclass(frozen=True)
class Entry:
    """Only `run` is timed; `read` turns its result into the answer that is judged."""

    run: Callable[[], Any]
    read: Callable[[Any], Any] = lambda result: result


def estimator_entry(problem: Problem, fit: Callable[[Problem], Any]) -> Entry:
    """The entry of any estimator that follows scikit-learn's protocol."""
    if problem.case.task == "predict":
        model = fit(problem.training)
        return Entry(lambda: model.predict(problem.X))
    if problem.case.dataset.category_levels:
        # Libraries order and name their categories' terms differently, but predict alike.
        return Entry(lambda: fit(problem), lambda model: model.predict(problem.X))
    return Entry(lambda: fit(problem), lambda model: (model.coef_, model.intercept_))
