"""Rows with their targets, wherever they are, as a source of sums for the core."""

import copy
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._engine import Array, Floats
from .arrays import NO_WEIGHT, Overflow
from .batched import Batched, as_batched
from .classes import sorted_classes, weights_of_classes
from .matrix_encoder import MatrixEncoder
from .schema import Batch, Piece, Schema
from .tally import Tally
lazy from .. import formula
lazy from ..split import held_out_mask
lazy from .order_statistics import quantiles

# Narrow files take longer to read than to sum, and a waiting team of threads would slow the reader.
MOST_COLUMNS_SUMMED_ALONE = 100


def _read_then[T](schema: Schema, unseen: str | None, compute: Callable[[Batch], T], piece: Piece) -> T:
    return compute(schema.read(piece, unseen=unseen))


def get_cluster_indices(clusters: dict[Any, int] | None, batch: Batch) -> Array | None:
    if clusters is None or batch.groups is None:
        return None
    indices = [clusters.get(level, 0) for level in batch.groups.levels.tolist()]
    return np.array(indices, dtype=np.intp).take(batch.groups.codes)


def _batch_rows(
    schema: Schema, loss: str, shape: float, clusters: dict[Any, int] | None, batch: Batch
) -> _core.Source:
    groups = get_cluster_indices(clusters, batch)
    return _core.rows(
        schema.encoder.encode(batch.X, batch.selection), *schema.responses_for(batch, loss, shape), groups
    )


def _batch_sums(
    schema: Schema, rows: Callable[[Batch], _core.Source], request: _core.Request, threads: int, batch: Batch
) -> tuple[Floats, Counter[Any]]:
    if batch.selection.used == 0:
        return np.empty(0), batch.selection.counts
    sums = _core.sums(rows(batch), request, threads)
    # A wild trial step overflows too, so only a value in the rows themselves is an error.
    if not np.isfinite(sums).all() and not isinstance(error := schema.non_finite_error(batch), Overflow):
        raise error
    return sums, batch.selection.counts


def _merge_sums(
    request: _core.Request, a: tuple[Floats, Counter[Any]], b: tuple[Floats, Counter[Any]]
) -> tuple[Floats, Counter[Any]]:
    return request.merge(a[0], b[0]), a[1] + b[1]


def _on_basis_argument(
    encoder: Any, basis: formula.Expression, compute: Callable[[Floats], Array], batch: Batch
) -> Array:
    return compute(encoder.basis_argument(basis, batch.X, batch.selection, batch.weight))


def columns_read(schema: Schema, piece: Piece, targets: bool = True) -> list[str]:
    if isinstance(schema.encoder, MatrixEncoder) or schema.encoder.array_width:
        return []
    named = [piece.y] if not isinstance(piece.y, list) else piece.y
    names = [*named, piece.weight, piece.offset, piece.groups, schema.weight_column, schema.offset_column]
    first = 0 if piece.y is None else 1  # y stands for the first column of a response
    responses = [name for each in schema.responses if targets for name in formula.columns_of(each)[first:]]
    return [*schema.encoder.columns, *responses, *(name for name in names if isinstance(name, str))]


class Dataset:
    def __init__(
        self, schema: Schema, piece: Piece, unseen: str | None = None, batched: Batched | None = None
    ) -> None:
        self.schema = schema
        self.unseen = unseen
        self.batched = batched or as_batched(piece)
        self.batch = schema.read(piece, unseen=unseen) if self.batched is None else None
        self.counts: Counter[Any] = Counter() if self.batch is None else self.batch.selection.counts
        # The number of targets, unless the classes decide it.
        if self.batch is not None:
            self.target_shape: tuple[int, ...] = () if schema.labelled else self.batch.y.shape[1:]
        elif len(schema.responses) > 1:
            self.target_shape = (len(schema.responses),)
        else:
            self.target_shape = tuple(getattr(piece.y, "shape", ())[1:]) if schema.several_targets else ()
        if self.batched is not None and (columns := columns_read(schema, piece)):
            self.batched.narrow(columns)

    @property
    def target_count(self) -> int:
        return (*self.target_shape, 1)[0]

    def separate_fits(self, loss: str) -> int:
        """One for each target, or for each class where it is fitted against the rest."""
        classes = self.schema.classes
        if classes is not None and len(classes) > 2 and loss != "softmax":
            return len(classes)
        return self.target_count

    def reduce[T](
        self,
        compute: Callable[[Batch], T],
        merge: Callable[[T, T], T],
        enough: Callable[[T], bool] | None = None,
    ) -> T:
        if self.batched is not None:
            return self.batched.reduce(partial(_read_then, self.schema, self.unseen, compute), merge, enough)
        assert self.batch is not None
        return compute(self.batch)

    def learn(self, class_weight: Any, classes: Any = None) -> None:
        """Finds the levels, the classes, the means that fill gaps and the transforms' state."""
        schema, encoder = self.schema, self.schema.encoder
        if self.batch is not None and self.batch.selection.used == 0:
            raise self._empty_error()
        if not schema.labelled and not encoder.needs_tally(schema.missing):
            return
        tally = self._tally()
        if schema.labelled:
            self._learn_classes(tally, class_weight, classes)
        if encoder.needs_tally(schema.missing):
            self._tally()

    def _tally(self) -> Tally:
        """One pass, from which the encoder learns what it can."""
        remote = self.batched is not None and self.batched.remote
        tally = self.reduce(partial(self.schema.observe, remote), Tally.merged)
        if tally.rows == 0:
            raise self._empty_error()
        if tally.weight == 0:
            raise ValueError(NO_WEIGHT)
        encoder = self.schema.encoder
        encoder.learn(tally)
        if not isinstance(encoder, MatrixEncoder):
            for basis, samples in tally.samples.items():
                encoder.set_state(basis, self._state_of(basis, samples))
        return tally

    def _state_of(self, basis: formula.Expression, samples: list[Any]) -> dict[str, list[float]]:
        if samples:
            return formula.state_from_samples(basis, samples)

        def summing(compute: Callable[[Floats], Array]) -> Array:
            return self.reduce(partial(_on_basis_argument, self.schema.encoder, basis, compute), np.add)

        return formula.state_from_quantiles(basis, partial(quantiles, summing))

    def _learn_classes(self, tally: Tally, class_weight: Any, classes: Any) -> None:
        totals = tally.levels[None].weights if classes is None else Counter(np.asarray(classes).tolist())
        dtype = None if self.batch is None else self.batch.y.levels.dtype
        self.schema.classes = sorted_classes(list(totals), None if dtype == np.dtype(object) else dtype)
        self.schema.class_weights = weights_of_classes(class_weight, totals)
        declared = [label for label in tally.levels[None].declared or () if label in totals]
        self.schema.describes_first_class = len(totals) == 2 and declared == sorted(totals, reverse=True)

    def _empty_error(self) -> ValueError:
        gaps = [f"{key[1]!r} ({count})" for key, count in self.counts.most_common() if key[0] == "missing"]
        cause = "X has no rows." if self.batch is not None else "Each has a missing value, or there are none."
        if gaps:
            cause = (
                f"Every row has a missing value; the columns with most are {', '.join(gaps[:3])}. "
                "Leave those out."
            )
        return ValueError(f"No rows are left to fit. {cause}")

    def hold_out(self, fraction: float, seed: int) -> Dataset:
        """Takes the weight from a random share of the rows, and returns the same rows with only that weight.

        The schema keeps the choice, so that a summary can make it again.
        """
        batch = self.batch
        if batch is None:
            raise ValueError("A fit with validation_fraction needs its rows in memory.")
        weight = np.ones(batch.selection.used) if batch.weight is None else batch.weight
        present = np.flatnonzero(weight)
        count = math.ceil(fraction * len(present))
        if count >= len(present):
            raise ValueError(
                f"validation_fraction={fraction} leaves none of the {len(present)} rows to train on."
            )
        strata = self.schema.class_numbers(batch)[present] if self.schema.labelled else None
        held = np.zeros(len(weight), dtype=bool)
        held[present] = held_out_mask(len(present), count, np.random.default_rng(seed), strata)
        self.schema.held_out = (fraction, seed)
        others = copy.copy(self)
        self.batch, others.batch = replace(batch, weight=weight * ~held), replace(batch, weight=weight * held)
        return others

    def source(
        self, loss: str, shape: float, threads: int, clusters: dict[Any, int] | None = None
    ) -> _core.Source:
        if self.batch is not None:
            return _batch_rows(self.schema, loss, shape, clusters, self.batch)
        assert self.batched is not None
        rows = partial(_batch_rows, self.schema, loss, shape, clusters)
        if self.batched.slow_to_read and self.schema.encoder.width < MOST_COLUMNS_SUMMED_ALONE:
            threads = 1

        def answer(request: _core.Request) -> Floats:
            enough = (lambda total: request.is_complete(total[0])) if request.may_end_early else None
            sums, counts = self.reduce(
                partial(_batch_sums, self.schema, rows, request, threads),
                partial(_merge_sums, request),
                enough,
            )
            if enough is None or len(sums) == 0:
                self.counts = counts
            if len(sums) == 0:
                raise ValueError(NO_WEIGHT) if counts["read"] > counts["dropped"] else self._empty_error()
            return np.asarray(sums)

        width = self.schema.encoder.width
        return _core.python_source(answer, width, self.separate_fits(loss), self.batched.slow_to_read)

    def non_finite_error(self) -> ValueError:
        if self.batch is not None:
            return self.schema.non_finite_error(self.batch)
        return Overflow()
