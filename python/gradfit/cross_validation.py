"""The choice of a penalty by the error on held-out rows."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from . import _core, options
from ._engine import LOSS_SUM, LOSSES, WEIGHT_SUM, Array, Floats
from .data.matrix_encoder import MatrixEncoder
from .data.schema import Batch
from .estimators import training
from .paths import alpha_grid
from .split import fold_numbers
lazy from .data.estimability import find_combination_groups

# Past these, a Gram matrix for each fold costs more than it saves.
MOST_SHARED_FOLDS = 32
MOST_SHARED_COLUMNS = 900


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """The error curve: the held-out mean loss for each alpha that was tried."""

    alphas: Floats
    mean: Floats
    std_error: Floats
    skipped: int = 0
    """Held-out rows with a level, or a combination of levels, that their training folds did not determine."""

    @property
    def alpha(self) -> float:
        return float(self.alphas[np.argmin(self.mean)])


def _splits(cv: Any, batch: Batch, weight: Floats, labelled: bool, seed: int) -> list[tuple[Array, Array]]:
    """For each fold, how often each row is in its training part, and in its test part."""
    if isinstance(cv, Integral):
        present = np.flatnonzero(weight)
        if options.whole("cv", cv, 2) > len(present):
            raise ValueError(
                f"cv={cv} asks for more folds than there are rows ({len(present)}). Use fewer folds."
            )
        folds = np.zeros(len(weight), dtype=np.int32)
        folds[present] = fold_numbers(
            len(present), int(cv), np.random.default_rng(seed), batch.y.codes[present] if labelled else None
        )
        return [(folds != fold, folds == fold) for fold in range(int(cv))]
    selection = batch.selection
    if hasattr(cv, "split") and not isinstance(cv, str):
        y = selection.spread(batch.y.codes if labelled else batch.y)
        cv = cv.split(np.zeros((selection.rows, 1)), np.nan_to_num(y))
    elif not isinstance(cv, Iterable) or isinstance(cv, str):
        raise ValueError(
            f"cv must be a number of folds, a splitter, or a list of (train, test) indices, not {cv!r}."
        )

    def counts(rows: Any) -> Array:
        try:
            times = np.bincount(np.arange(selection.rows)[np.asarray(rows)], minlength=selection.rows)
        except IndexError as error:
            raise ValueError(f"A split in cv does not fit the {selection.rows} rows: {error}") from None
        return np.asarray(selection.take(times.astype(bool) if times.max() <= 1 else times))

    splits = [(counts(train), counts(test)) for train, test in cv]
    if not splits:
        raise ValueError("cv gave no splits. A generator can be used only once; pass a list.")
    return splits


def _unseen_rows(task: training.Task, train_weight: Floats) -> Array:
    batch = task.data.batch
    assert batch is not None
    unseen = np.zeros(len(train_weight), dtype=bool)
    for name, variable in getattr(task.data.schema.encoder, "variables", {}).items():
        if variable.levels is not None and not variable.is_boolean:
            codes = batch.selection.take(batch.X.codes(name).codes).astype(np.intp) + 1
            unseen |= (np.bincount(codes, train_weight) == 0)[codes] & (codes > 0)
    factor = task.settings.penalty_factor
    if factor is not None and train_weight.any() and not isinstance(task.data.schema.encoder, MatrixEncoder):
        fold = copy.copy(task.data)
        fold.batch = replace(batch, weight=train_weight)
        for group in find_combination_groups(fold, factor, is_subset=True):
            unseen |= group.find_undetermined(batch.X, batch.selection)
    return unseen


def _loss_from_rows(task: training.Task, rows: _core.Source, lines: Floats) -> float:
    request = _core.gradient_request(task.settings.loss, task.settings.shape, lines)
    sums = _core.sums(rows, request, task.threads)
    return float(sums[LOSS_SUM] / sums[WEIGHT_SUM])


def _loss_from_gram(frame: Floats, gram: Floats, centred: bool, lines: Floats) -> float:
    shift, scale = frame[_core.HEADER_SIZE :].reshape(4, -1)[:2]
    columns = np.hstack([lines[:, :-1], -np.eye(len(lines))])
    residual = np.column_stack([columns / scale, lines[:, -1] + columns @ shift * centred])
    sums = gram[_core.HEADER_SIZE :].reshape(len(shift) + 1, -1)
    return float(np.einsum("ki,ij,kj->", residual, sums, residual) / 2 / gram[WEIGHT_SUM])


def cross_validate(task: training.Task, cv: Any) -> CrossValidation:
    data, settings, threads = task
    batch, width = data.batch, data.schema.encoder.width
    assert batch is not None
    quadratic = LOSSES[settings.loss].quadratic
    design = data.schema.encoder.encode(batch.X, batch.selection)
    targets, given_weight, offset = data.schema.responses_for(batch, settings.loss, settings.shape)
    targets = np.ascontiguousarray(targets)
    weight = np.ones(batch.selection.used) if given_weight is None else given_weight

    def rows_with(weights: Floats | None, groups: Array | None = None) -> _core.Source:
        return _core.rows(design, targets, weights, offset, groups)

    splits = _splits(cv, batch, weight, data.schema.labelled, settings.seed)
    whole = rows_with(given_weight)
    training_rows, held_out, skipped = [], [], 0
    for train, test in splits:
        unseen = _unseen_rows(task, train_weight := weight * train)
        skipped += int(np.count_nonzero(unseen * test * weight))
        held_out.append(test * ~unseen)
        if not train_weight.any():
            raise ValueError("A fold has no training rows. Use fewer folds, or other splits.")
        training_rows.append(rows_with(train_weight))

    scorers: list[Callable[[Floats], float]]
    is_partition = all((train + test.astype(int) == 1).all() for train, test in splits) and np.all(
        sum(test for _, test in splits) == 1
    )
    if (
        quadratic
        and is_partition
        and not skipped
        and len(splits) <= MOST_SHARED_FOLDS
        and width <= min(MOST_SHARED_COLUMNS, len(weight) / 2)
    ):
        folds = sum(fold * test for fold, (_, test) in enumerate(splits))
        frame, grams = _core.gram_by_group(
            rows_with(given_weight, np.asarray(folds)), settings.intercept, len(splits), threads
        )
        _core.remember_gram(whole, frame, np.sum(grams, axis=0))
        for fold, rows in enumerate(training_rows):
            _core.remember_gram(rows, frame, np.sum(grams[:fold] + grams[fold + 1 :], axis=0))
        scorers = [partial(_loss_from_gram, frame, gram, settings.intercept) for gram in grams]
    else:
        scorers = [partial(_loss_from_rows, task, rows_with(weight * test)) for test in held_out]

    # The error curve needs a few digits, not all of them.
    rough = settings._replace(
        solver="auto",
        learning_rate=0.0,
        batch_size=0,
        max_steps=None,
        start=None,
        tolerance=1e-7 if quadratic else 1e-3,
    )
    sizes = np.array([weight @ test for test in held_out])
    folds_used = [
        (_core.Fitter(rows, rough, threads), score)
        for rows, score, size in zip(training_rows, scorers, sizes, strict=True)
        if size > 0
    ]
    if not folds_used:
        raise ValueError("No held-out row can be scored: each has a level that its training folds lack.")
    sizes = sizes[sizes > 0]
    grid = alpha_grid(
        _core.Fitter(whole, rough, threads),
        task,
        100 if quadratic else 30,
        1e-2 if len(weight) < width else 1e-4,
    )
    errors, means = [], []
    alphas = grid.tolist()
    for alpha in alphas:
        lines = (
            np.concatenate([each[0] for each in fitter.solve(alpha)]).reshape(-1, width + 1)
            for fitter, _ in folds_used
        )
        errors.append([score(line) for (_, score), line in zip(folds_used, lines, strict=True)])
        means.append(float(np.average(errors[-1], weights=sizes)))
        # Small alphas are the slowest to fit, and are skipped once the error has clearly turned upwards.
        best = int(np.argmin(means))
        if len(means) - best >= len(grid) // 10 and means[-1] > 1.05 * means[best] and means[-1] > means[-2]:
            break
        # A clean signal may want less shrinkage than the grid reaches.
        if (
            len(grid) <= len(means) < 3 * len(grid)
            and means[-1] < 0.99 * means[-2]
            and means[-1] > 1e-12 * means[0]
        ):
            alphas.append(alpha * grid[1] / grid[0])
    spread = np.std(errors, axis=1) / np.sqrt(max(1, len(sizes) - 1))
    return CrossValidation(np.array(alphas[: len(means)]), np.array(means), spread, skipped)
