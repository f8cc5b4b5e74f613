"""Applying a saved model to a new file."""

from dataclasses import replace
from pathlib import Path

from ..data.dataset import columns_read
from ..data.schema import Piece, Schema
from ..data.table_encoder import TableEncoder
from ..estimators.base import Model
from ..evaluation import Scores
from ..files import ReadOptions, TableFile, open_table
from ..files.formats import MISSING_TEXT
from ..formula import columns_of
from ..formula.names import ColumnMatcher
from .messages import activity
from .sources import note_skipped, open_source


def text_levels(schema: Schema, *, targets: bool) -> dict[str, list[str]]:
    """The levels of each column that the model reads as text."""
    assert isinstance(schema.encoder, TableEncoder)
    levels = {name: each.levels for name, each in schema.encoder.variables.items() if each.levels}
    if targets and schema.classes is not None:
        levels[columns_of(schema.responses[0])[0]] = schema.classes.tolist()
    return {name: values for name, values in levels.items() if isinstance(values[0], str)}


def open_for(model: Model, path: Path, reading: ReadOptions, *, targets: bool) -> tuple[TableFile, list[str]]:
    """Opens a file so that its columns have the types that they had in training, and lists those to read.

    From here on the model skips rows with gaps or unseen levels, unless it has its own way to fill them.
    """
    schema = model._fitted().schema
    if not isinstance(schema.encoder, TableEncoder):
        raise ValueError("This model was fitted on an array, so it has no column names to find in a file.")
    if targets and not schema.responses:
        raise ValueError("This model does not know its target's column. Fit it with a formula such as y ~ x.")
    schema.missing = "drop" if schema.missing == "raise" else schema.missing
    model.unseen = "nan" if model.unseen == "raise" else model.unseen
    variables = schema.encoder.variables
    text = text_levels(schema, targets=targets)
    number = [name for name, each in variables.items() if each.kind in ("number", None) and name not in text]
    real = MISSING_TEXT.intersection(level for levels in text.values() for level in levels)
    file = open_table(
        path,
        replace(
            reading,
            text=(*reading.text, *text),
            number=(*reading.number, *number),
            not_missing=(*reading.not_missing, *real),
        ),
    )
    if schema.weight_column and not ColumnMatcher(file._list_readable_columns()).find_candidates(
        schema.weight_column
    ):
        schema.weight_column = None
    return file, columns_read(schema, Piece(None), targets) or file.columns[:1]


def evaluate_file(model: Model, path: Path, reading: ReadOptions, stream: bool | None) -> Scores:
    file, columns = open_for(model, path, reading, targets=True)
    with activity("Scoring") as progress:
        scores = open_source(file, columns, stream, progress).score(model)
    note_skipped(file)
    return scores
