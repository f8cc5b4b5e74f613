"""The work of `gradfit fit`: a trial on part of the rows, and the model on all of them."""

import unicodedata
import warnings
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import formula
from ..estimators.base import Model
from ..evaluation import Scores
from ..files import ReadOptions, TableFile, open_table
from ..files.indexed import get_index_columns
from ..formula.names import ColumnMatcher
from .holdout import chosen_rows
from .messages import activity, in_command_terms, note
from .models import MODELS, Recipe, choose_model
from .saved import text_levels
from .sources import Source, note_durations, note_skipped, open_source


@dataclass(frozen=True)
class Outcome:
    name: str
    """The model's name for --model."""
    model: Model
    """Fitted on all the rows."""
    source: Source
    train: Scores
    test: Scores | None


def _match_columns(recipe: Recipe, file: TableFile) -> Recipe:
    """Spell --weights and --offset as the file does."""
    names, matcher = (recipe.weights, recipe.offset), ColumnMatcher(file._list_readable_columns())
    weights, offset = (None if name is None else matcher.match(name) for name in names)
    return replace(recipe, weights=weights, offset=offset)


def _exclude_row_names(recipe: Recipe, file: TableFile) -> None:
    """R and pandas write row names under a blank name. A "." must not make a predictor of them."""
    if len(file.header) != len(file.columns) or file.header[0].strip() or not "".join(file.header).strip():
        return
    name = file.columns[0]
    if name not in f"{recipe.formula} {recipe.weights} {recipe.offset}".casefold():
        if (("column", name),) in formula.parse(recipe.formula, file.columns).terms:
            note(f"The first column has no name, so '.' leaves it out; write {name} to use it.")
        file.columns = file.columns[1:]


def _parse(recipe: Recipe, file: TableFile) -> tuple[formula.Expression, list[str]]:
    """The target, and the columns to read."""
    extras = [name for name in (recipe.weights, recipe.offset) if name is not None]
    names = file._list_readable_columns()
    parsed = formula.parse(recipe.formula, names, [*extras, *get_index_columns(file)])
    if parsed.response is None:
        raise ValueError('The formula needs a target before a ~, as in "price ~ area + town".')
    factors = {parsed.response, *(factor for term in parsed.terms for factor in term)}
    file._declare_categories([formula.columns_of(factor)[0] for factor in factors if factor[0] == "C"])
    used = {name for factor in factors for name in formula.columns_of(factor)}.union(extras)
    return parsed.response, [name for name in names if name in used]


def _fitted(recipe: Recipe, name: str, source: Source, rows: dict[str, Any]) -> Model:
    model = recipe.estimator(name).set_params(verbose=source.progress.iteration)
    model.fit(**rows, offset=recipe.offset).set_params(verbose=False)
    schema = model._fitted().schema
    # Text files have only floats, but the class is 1, not 1.0.
    if schema.classes is not None and schema.classes.dtype.kind == "f" and abs(schema.classes).max() < 2**53:
        schema.classes = schema.classes.astype(np.int64)
    return model


def _trial(recipe: Recipe, name: str, source: Source, share: float, total: dict[str, int]) -> list[Scores]:
    """The training and the test scores of a model that never saw the test rows."""
    held_out = partial(chosen_rows, share, recipe.seed)
    rows = source.without(held_out, recipe.weights)
    model = _fitted(recipe, name, source, rows)
    model._fitted().schema.weight_column = recipe.weights
    train, test = model.evaluate(**rows), source.score(model, held_out)
    # Rows left out by a zero weight are still counted, so the training counts are found by difference.
    read, dropped = (total[key] - test.rows[key] for key in ("read", "dropped"))
    train.rows = {"read": read, "used": read - dropped, "dropped": dropped, "unseen": 0}
    return [train, test]


def fit_file(
    path: Path, reading: ReadOptions, recipe: Recipe, test_size: float, stream: bool | None
) -> Outcome:
    file = open_table(path, reading)
    recipe = _match_columns(recipe, file)
    _exclude_row_names(recipe, file)
    response, columns = _parse(recipe, file)
    with activity("Reading") as progress:
        source = open_source(file, columns, stream, progress)
        note_durations(source, [*formula.columns_of(response), recipe.weights, recipe.offset])
        name = recipe.model
        if name == "auto":
            name, reason = choose_model(response, source.batches())
            note(f"Fitting a {name} model, as {reason}; --model chooses another.")
        elif response[0] == "column" and not MODELS[name].labelled:
            _check_amounts(source, response[1], name)
        progress.begin("Fitting")
        model = _fitted(recipe, name, source, {"X": source.rows(), "sample_weight": recipe.weights})
        train, test = None, None
        if test_size > 0:
            progress.begin("Testing")
            try:
                # The trial would only repeat the warnings of a fit that stopped short.
                with warnings.catch_warnings(action=None if model.converged_ else "ignore"):
                    train, test = _trial(recipe, name, source, test_size, model.rows_)
            except ValueError as error:
                cause = "too few rows are left to score." if "left to score" in str(error) else str(error)
                note(f"There is no test, as the split failed: {in_command_terms(cause)}")
        train = train or source.score(model)
    note_skipped(file)
    _warn_of_lookalikes(model)
    return Outcome(name, model, source, train, test)


def _warn_of_lookalikes(model: Model) -> None:
    """Labels such as "Judo", "judo" and "judo." are more often a slip than three categories."""
    for name, labels in text_levels(model._fitted().schema, targets=True).items():
        spellings: dict[str, str] = {}
        for label in labels:
            plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")
            if (other := spellings.setdefault(plain, label)) != label:
                note(f"Warning: {name!r} has both {other!r} and {label!r}, which count as two categories.")
                break


def _check_amounts(source: Source, target: str, name: str) -> None:
    column = next(source.batches())[target]
    if column.dtype.to_python() is str:
        raise ValueError(
            f"--model {name} predicts numbers, but {target!r} holds text. Use --model logistic for labels."
        )
