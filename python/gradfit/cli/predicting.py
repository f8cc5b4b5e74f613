"""The work of `gradfit predict`, batch by batch, so that a file of any size takes little memory."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from .._engine import IDENTITY
from ..data.schema import Piece
from ..data.table import as_table
from ..data.variable import level_text
from ..estimators.base import Model
from ..estimators.classifiers import LogisticRegression, best_class
from ..files import ReadOptions
from ..text import output_names
from .messages import activity, counted, note
from .outputs import unused_name
from .saved import open_for
from .sources import note_skipped
from .writing import Extended, write_table


def _predictions(model: Model, piece: Piece, counts: Counter[Any]) -> dict[str, Any]:
    schema = model._fitted().schema
    batch = schema.read(piece, unseen=model.unseen, targets=False)
    counts.update(batch.selection.counts)
    if schema.classes is not None:
        labels = [level_text(label) for label in schema.classes.tolist()]
        best = batch.selection.spread(best_class(model._predictor(IDENTITY)(batch)))
        choices = pl.Series(labels if schema.classes.dtype.kind == "f" else schema.classes.tolist())
        return {"prediction": choices.gather(pl.Series(best.astype(float), nan_to_null=True).cast(pl.UInt32))}
    values = batch.selection.spread(model._predictor()(batch))
    if values.ndim == 1:
        return {"prediction": values}
    return {f"prediction_{name}": each for name, each in zip(output_names(model), values.T, strict=True)}


def _added_columns(
    model: Model, piece: Piece, interval: float | None, probabilities: bool, counts: Counter[Any]
) -> dict[str, Any]:
    columns = _predictions(model, piece, counts)
    if interval is not None:
        schema = model._fitted().schema
        if model._fitted().loss == "squared":
            ends = model.predict_interval(piece.X, interval, sample_weight=schema.weight_column)
        else:
            ends = model.predict_interval(piece.X, interval, "mean")
        if schema.describes_first_class:  # The library's interval is for classes_[1].
            ends = 1 - ends[:, ::-1]
        columns["lower"], columns["upper"] = ends.T
    if probabilities:
        assert isinstance(model, LogisticRegression)
        names = (f"probability_{level_text(label)}" for label in model.classes_.tolist())
        columns |= zip(names, model.predict_proba(piece.X).T, strict=True)
    return columns


def predict_file(
    model: Model,
    path: Path,
    reading: ReadOptions,
    output: Path | None,
    interval: float | None,
    probabilities: bool,
) -> None:
    if probabilities and not isinstance(model, LogisticRegression):
        raise ValueError(f"--probabilities needs a logistic model, but this is a {type(model).__name__}.")
    file, columns = open_for(model, path, reading, targets=False)
    counts: Counter[Any] = Counter()

    def batches() -> Iterator[Extended]:
        for typed, cells in file.batches_with_cells(columns):
            piece = Piece(as_table(typed), numbering=partial(add, counts["read"]))
            taken, added = set(file.columns), []
            for name, values in _added_columns(model, piece, interval, probabilities, counts).items():
                column = pl.Series(values, nan_to_null=True) if isinstance(values, np.ndarray) else values
                added.append(column.alias(unused_name(name, taken)))
                taken.add(added[-1].name)
            if output is not None:
                progress.rows(counts["read"], file.estimated_rows)
            yield Extended(cells, added)

    with activity("Predicting") as progress:
        write_table(batches(), file, output)
    note_skipped(file)
    _note_outcome(model, counts, output, interval)


def _note_outcome(model: Model, counts: Counter[Any], output: Path | None, interval: float | None) -> None:
    fit = model._fitted()
    for key, cause in (("dropped", "a missing value"), ("unseen", "a level that training never saw")):
        if counts[key]:
            note(f"No prediction for {counted(counts[key])} with {cause}.")
    if fit.schema.responses and fit.schema.responses[0][0] not in ("column", "C"):
        note(f"The predictions are of {fit.schema.target_names[0]}, on that scale.")
    if interval is not None and fit.loss != "squared":
        subject = "mean"
        if model.labelled:
            subject = f"probability of {level_text(fit.schema.get_described_classes()[-1])!r}"
        note(f"The interval is for the {subject}, not for a single row.")
    if output is not None:
        note(f"Wrote {counted(counts['read'])} to {output}.")
