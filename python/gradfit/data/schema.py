"""What a model knows of its input, and how it reads a piece of rows by that knowledge."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._engine import LOSSES, Array, Floats
from . import arrays
from .classes import class_numbers
from .columns import Codes, Numbers
from .matrix_encoder import MatrixEncoder
from .selection import Selection
from .table import Table, array_table, as_table
from .tally import Tally
from .targets import own_names, read_groups, read_targets, read_vector
lazy from .. import formula
lazy from .plain_encoder import PlainEncoder
lazy from .roles import assign_roles, is_boolean
lazy from .table_encoder import TableEncoder


class Piece(NamedTuple):
    """Rows as the user gave them: all of them, or one batch."""

    X: Any
    y: Any = None
    weight: Any = None
    offset: Any = None
    groups: Any = None
    numbering: arrays.Numbering = int


@dataclass(slots=True, eq=False)
class Batch:
    """The rows of a piece that are used."""

    X: Any
    selection: Selection
    y: Any = None  # numbers, or Codes for labels
    weight: Floats | None = None
    offset: Floats | None = None
    groups: Codes | None = None


@dataclass(eq=False)
class Schema:
    encoder: MatrixEncoder | TableEncoder
    model: str
    missing: str = "raise"
    labelled: bool = False
    several_targets: bool = False  # are allowed
    # Expressions in the table's columns, where the targets were named rather than passed.
    responses: list[Any] = field(default_factory=list)
    target_names: list[str] = field(default_factory=list)
    weight_column: str | None = None
    offset_column: str | None = None
    has_offset: bool = False
    classes: Array | None = None
    class_weights: Floats | None = None

    # The share of the rows that training held out for validation, and the seed that chose them.
    held_out: tuple[float, int] | None = None
    # Whether the response's dtype orders its two classes in reverse, so that reports describe classes[0].
    describes_first_class: bool = False

    @property
    def target_name(self) -> str:
        return ", ".join(self.target_names) or "y"

    def orient(self, values: Floats) -> Floats:
        """Converts coefficients or scores of classes[1] to those of the class that reports describe."""
        return 0.0 - values if self.describes_first_class else values

    def get_described_classes(self) -> list[Any]:
        """Of two classes, the one that reports describe is last."""
        assert self.classes is not None
        return list(self.classes.tolist()[:: -1 if self.describes_first_class else 1])

    def read(self, piece: Piece, *, unseen: str | None = None, targets: bool = True) -> Batch:
        """Applies the rules for gaps and, unless `unseen` is None as in training, for new levels."""
        arrays.check_aligned(
            piece.X, y=piece.y, sample_weight=piece.weight, offset=piece.offset, groups=piece.groups
        )
        X = self.encoder.read(piece.X, self.model)
        if isinstance(X, Table):
            rows, X.numbering = X.rows, piece.numbering
        else:
            rows = X.shape[0]
        selection = Selection(rows, self.missing, piece.numbering)
        y = None
        if targets:
            one_for = None if self.several_targets else self.model
            y = read_targets(X, piece.y, rows, self.responses, self.labelled, one_for)
            selection.drop_gaps(self.target_name, y.gaps())
        weight = read_vector(X, piece.weight, self.weight_column if targets else None, "sample_weight", rows)
        if weight is not None:
            selection.drop_gaps(self.weight_column or "sample_weight", Numbers(weight).gaps())
        offset = read_vector(X, piece.offset, self.offset_column, "offset", rows)
        if offset is not None:
            selection.drop_gaps(self.offset_column or "offset", Numbers(offset).gaps())
        elif self.has_offset:
            column = f", or include the column {self.offset_column!r}" if self.offset_column else ""
            raise ValueError(
                f"This model was fitted with an offset, so it needs one here too. Pass offset={column}."
            )
        self.encoder.select(X, selection, unseen)
        batch = Batch(X, selection, weight=selection.take(weight), offset=selection.take(offset))
        if y is not None:
            batch.y = selection.take(y.values) if isinstance(y, Numbers) else selection.take_column(y)
        if weight is not None or offset is not None:
            arrays.check_weights(batch.weight, selection.numbering)
            arrays.check_finite("offset", batch.offset, selection.numbering)
        if piece.groups is not None:
            batch.groups = selection.take_column(read_groups(X, piece.groups, rows))
            if (gaps := batch.groups.gaps()) is not None:
                raise ValueError(
                    f"groups is missing at row {selection.numbering(np.argmax(gaps))}. "
                    "Every row that the model used needs a cluster."
                )
        return batch

    def observe(self, remote: bool, batch: Batch) -> Tally:
        used = batch.selection.used
        tally = Tally(remote, used, used if batch.weight is None else float(batch.weight.sum()))
        self.encoder.observe(batch.X, batch.selection, batch.weight, tally)
        if self.labelled:
            tally.add_levels(None, batch.y, batch.weight)
        return tally

    def class_numbers(self, batch: Batch) -> Array:
        assert self.classes is not None
        return class_numbers(self.classes, batch.y, batch.weight)

    def responses_for(
        self, batch: Batch, loss: str, shape: float
    ) -> tuple[Floats, Floats | None, Floats | None]:
        """The targets (a line for each), weights and offsets as the core wants them."""
        y, weight, offset = batch.y, batch.weight, batch.offset
        if self.classes is not None:
            numbers = self.class_numbers(batch)
            if self.class_weights is not None:
                weight = self.class_weights.take(numbers) * (1.0 if weight is None else weight)
            if len(self.classes) > 2 and offset is not None:
                raise ValueError(
                    "An offset needs a single linear predictor, "
                    "so it cannot be used with more than two classes."
                )
            if len(self.classes) > 2 and loss != "softmax":
                _core.require_memory(9.0 * len(numbers) * len(self.classes))
                numbers = numbers == np.arange(len(self.classes))[:, None]
            return numbers.astype(np.float64), weight, offset
        if LOSSES[loss].degree > 0:
            return (y.T if offset is None else y.T - offset), weight, None
        if weight is not None and not weight.all():
            y = np.where(weight > 0, y, 1.0)
        arrays.check_domain(y, self.target_name, loss, shape, batch.selection.numbering)
        return y, weight, offset

    def non_finite_error(self, batch: Batch) -> ValueError:
        try:
            self.encoder.check_finite(batch.X, batch.selection)
        except ValueError as error:
            return error
        targets = {self.target_name: batch.y} if isinstance(batch.y, np.ndarray) else {}
        return arrays.non_finite_error(batch.selection.numbering, **targets)


def plan_schema(piece: Piece, model: Any, penalised: bool) -> tuple[Schema, bool, Piece]:
    """From the names and types in a first piece.

    Also returns whether there is an intercept, and the piece as read.
    """
    arrays.check_aligned(piece.X, y=piece.y, sample_weight=piece.weight, offset=piece.offset)
    table, array_width = as_table(piece.X), None
    intercept = bool(model.fit_intercept)
    schema = Schema(
        MatrixEncoder(0), type(model).__name__, model.missing, model.labelled, model.several_targets
    )
    schema.has_offset = piece.offset is not None
    schema.target_names = own_names(piece.y)
    if table is None:
        X = arrays.as_matrix(piece.X)
        if model.formula is None:
            schema.encoder = MatrixEncoder(X.shape[1])
            return schema, intercept, piece._replace(X=X)
        if arrays.is_sparse(X):
            raise TypeError("A formula cannot be used on a sparse matrix. Pass a table or a dense array.")
        table, array_width = array_table(X), X.shape[1]
    if isinstance(piece.weight, str):
        schema.weight_column = table.require(piece.weight)
    if isinstance(piece.offset, str):
        schema.offset_column = table.require(piece.offset)
    others = [name for name in (schema.weight_column, schema.offset_column) if name is not None]
    roles = assign_roles(table, model.formula, piece.y, others)
    intercept = intercept and roles.intercept
    if not (roles.columns or roles.terms or intercept):
        raise ValueError("The formula has neither a term nor an intercept, so there is nothing to fit.")
    schema.responses = roles.responses
    schema.target_names = [formula.label(each) for each in roles.responses] or schema.target_names
    has_formula = model.formula is not None
    is_plain = roles.columns and model.missing != "impute" and PlainEncoder.suits(table, roles.columns)
    if is_plain and has_formula and not intercept:
        is_plain = not any(is_boolean(table.column(name)) for name in roles.columns)
    if is_plain:
        schema.encoder = PlainEncoder(roles.columns)
    else:
        terms = roles.terms or [(("column", name),) for name in roles.columns]
        schema.encoder = TableEncoder.plan(table, terms, intercept, penalised, has_formula)
    schema.encoder.array_width = array_width
    return schema, intercept, piece._replace(X=table)
