"""Models and scores as text and as JSON."""

import json
import math
from typing import Any

import numpy as np

from ..estimators.base import Model
from ..evaluation import Scores
from ..inference.report import Summaries, Summary
from ..inference.summary import estimates_only
from ..text import aligned, output_names
from .fitting import Outcome
from .messages import counted
from .outputs import unused_name

LONGEST_EQUATION = 200
SCORE_NAMES = {
    "mae": "mean absolute error",
    "rmse": "root mean squared error",
    "r2": "R²",
    "accuracy": "accuracy",
    "zero_one_loss": "0-1 loss",
    "log_loss": "log loss",
    "roc_auc": "ROC AUC",
}
TOO_LARGE = "the model has too many terms to keep them; in Python, summary(X) finds them from the rows"


def summaries_of(model: Model) -> Summaries:
    """One for each target."""
    try:
        found = model.summary()
    except ValueError:
        lines = model._lines()
        targets = zip(model._fitted().solutions, output_names(model), lines, strict=True)
        found = [estimates_only(model, each, [name], line, TOO_LARGE, 0.95) for each, name, line in targets]
    return Summaries([found] if isinstance(found, Summary) else found)


def short_equation(model: Model) -> str | None:
    if np.count_nonzero(model.coef_) > LONGEST_EQUATION:
        return None
    equation = model.equation()
    return equation if len(equation) <= LONGEST_EQUATION else None


def score_cells(outcome: Outcome) -> list[list[str]]:
    parts = [outcome.train] if outcome.test is None else [outcome.train, outcome.test]
    return [
        ["score", *["training", "test"][: len(parts)]],
        *(
            [name, *("" if math.isnan(part[key]) else f"{part[key]:.6g}" for part in parts)]
            for key, name in SCORE_NAMES.items()
            if key in outcome.train
        ),
        ["rows", *(f"{part.rows['used']:,}" for part in parts)],
    ]


def row_notes(outcome: Outcome) -> list[str]:
    rows = outcome.model.rows_
    notes = [f"Rows: {rows['read']:,} read, {rows['used']:,} used, {rows['dropped']:,} dropped."]
    if outcome.test is None:
        return [*notes, "No rows were held out, so the scores are for rows that the model has seen."]
    if unseen := outcome.test.rows["unseen"]:
        notes.append(f"The test skipped {counted(unseen)} with a level that the training rows lack.")
    return [*notes, f"After the test, the model was refitted on all {counted(rows['used'])}."]


def model_text(model: Model) -> str:
    return "\n\n".join(filter(None, [repr(summaries_of(model)), short_equation(model)]))


def fit_text(outcome: Outcome) -> str:
    return "\n\n".join(
        [model_text(outcome.model), aligned(score_cells(outcome)), "\n".join(row_notes(outcome))]
    )


def _plain(value: Any) -> Any:
    """JSON has no arrays of NumPy's, no NaN and no infinity."""
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _json(document: dict[str, Any]) -> str:
    return json.dumps(_plain(document), indent=2, allow_nan=False)


def _scores(scores: Scores) -> dict[str, Any]:
    return {**scores, **({} if scores.classes is None else {"classes": scores.classes}), "rows": scores.rows}


def _model(model: Model) -> dict[str, Any]:
    summaries = summaries_of(model)
    tables: dict[str, dict[str, float]] = {"coefficients": {}, "std_errors": {}, "p_values": {}}
    prefixes = [f"{name}: " for name in output_names(model)] if len(summaries) > 1 else [""]
    for prefix, each in zip(prefixes, summaries, strict=True):
        for term, *values in zip(each.terms, each.estimate, each.std_error, each.p_value, strict=True):
            name = unused_name(prefix + term, tables["coefficients"])
            for table, value in zip(tables.values(), values, strict=True):
                table[name] = value
    return {
        "estimator": type(model).__name__,
        "formula": model.formula,
        **tables,
        "statistics": summaries[0].stats if len(summaries) == 1 else [each.stats for each in summaries],
        "alpha": model.alpha_,
        "converged": model.converged_,
        "rows": model.rows_,
        "notes": summaries[0].notes,
    }


def model_json(model: Model) -> str:
    return _json(_model(model))


def scores_json(scores: Scores) -> str:
    return _json(_scores(scores))


def fit_json(outcome: Outcome) -> str:
    test = None if outcome.test is None else _scores(outcome.test)
    return _json(
        {"model": outcome.name, **_model(outcome.model), "train": _scores(outcome.train), "test": test}
    )
