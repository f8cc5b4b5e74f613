"""From an estimator's parameters and rows to a finished fit."""

import sys
import time
from typing import Any, NamedTuple

import numpy as np

from .. import _core, options
from .._engine import LOG, LOSSES, Floats, Settings, Solution, split_parameters
from ..data.batched import as_batched
from ..data.dataset import Dataset
from ..data.matrix_encoder import MatrixEncoder
from ..data.schema import Piece, plan_schema
from ..errors import SeparationWarning, warn
from .fitted import Fit
from .parameters import Parameters
lazy from ..cross_validation import cross_validate
lazy from ..data.estimability import find_combination_groups
lazy from ..inference.sandwich import compute_stored_meat
lazy from .offsets import check_offset_scale, warn_if_exposure
lazy from .separation import describe_separation, is_completely_separated

# The ridge's strength after complete separation, as a share of the null model's mean loss.
SEPARATION_RIDGE = 1e-4


class Task(NamedTuple):
    data: Dataset
    settings: Settings
    threads: int


def prepare(model: Parameters, piece: Piece, alpha: float | None, classes: Any = None) -> Task:
    model._check_data_rules()
    batched = as_batched(piece)
    if batched is not None:
        traits = LOSSES[model._loss(0)[0]]
        if traits.kinked or traits.fits_scale:
            raise ValueError(
                f"{type(model).__name__} needs medians, which are not sums over batches, "
                "so it needs its rows in memory."
            )
        if (
            alpha is None
            or model.validation_fraction is not None
            or model.solver in ("sgd", "adam")
            or model.batch_size
        ):
            raise ValueError(
                'alpha="cv", validation_fraction and the mini-batch solvers "sgd" and "adam" '
                "need their rows in memory."
            )
    schema, intercept, read = plan_schema(piece if batched is None else batched.head(), model, alpha != 0)
    data = Dataset(schema, read if batched is None else piece, None, batched)
    data.learn(getattr(model, "class_weight", None), classes)
    settings = model._settings(schema, intercept, alpha, data.target_count, batched is None)
    return Task(data, settings, options.thread_count(model.n_jobs))


class Progress:
    """Prints the cost to standard error, at most five times a second."""

    def __init__(self) -> None:
        self._last_time = 0.0

    def __call__(self, step: int, cost: float) -> None:
        if step < 5 or time.monotonic() - self._last_time > 0.2:
            self._last_time = time.monotonic()
            print(f"iteration {step:>6}  cost {cost:.10g}", file=sys.stderr)


def explain(error: Exception, task: Task) -> Exception:
    """The core says only that something went wrong; this says where."""
    return (
        options.divergence(task.settings, error)
        if isinstance(error, _core.Diverged)
        else task.data.non_finite_error()
    )


def _check_not_all_zero(task: Task) -> None:
    batch = task.data.batch
    if batch is not None and task.settings.loss in ("poisson", "tweedie"):
        used = batch.y if batch.weight is None else batch.y[batch.weight > 0]
        if len(used) and not used.any():
            raise ValueError(
                "y is 0 in every row, and a log link can only approach 0. The target needs a positive value."
            )


def report_stops(fit: Fit, task: Task) -> None:
    for solution in fit.solutions:
        if solution.stop == "separation" or solution.separating_direction is not None:
            warn(describe_separation(fit, task.data), SeparationWarning)
        options.warn_if_short(task.settings, solution)


def _refit_with_weak_ridge(source: _core.Source, task: Task, separated: Solution) -> Fit:
    """Under complete separation the data determines no coefficient, and a ridge picks a usable model."""
    # In proportion to the weights, so that neither their unit nor repeating every row changes the model.
    alpha = float(f"{SEPARATION_RIDGE * separated.null_loss * separated.weight:.12g}")
    settings = task.settings._replace(penalised=True, l1_ratio=0.0, standardize=True, penalty_factor=None)
    ridge = Solution._make(_core.fit(source, settings, alpha, task.threads)[0])
    # A sentinel's standard deviation makes the penalty erase its column, which loses the separation.
    if ridge.mean_loss > 0.5 * ridge.null_loss:
        return new_fit(task, [separated], 0.0)
    ridge = ridge._replace(stop="separation", separating=separated.separating, separated_rows=separated.rows)
    return new_fit(task._replace(settings=settings), [ridge], alpha)


def _describe_if_bounds_are_idle(fit: Fit, source: _core.Source, task: Task) -> None:
    """Bounds that no coefficient touches change nothing, so inference holds."""
    settings = task.settings
    coef, _ = split_parameters(fit.solutions, settings.outputs)
    fit.active_bounds = bool(((coef == settings.lower) | (coef == settings.upper)).any())
    if (
        fit.active_bounds
        or fit.penalised
        or coef.shape[1] > settings.most_columns_described
        or LOSSES[fit.loss].kinked
    ):
        return
    if all(each.stop in ("converged", "separation") for each in fit.solutions):
        free = settings._replace(
            lower=None, upper=None, solver="auto", learning_rate=0.0, validation=None, progress=None
        )
        free = free._replace(start=np.concatenate([each.parameters for each in fit.solutions]))
        refits = map(Solution._make, _core.fit(source, free, 0.0, task.threads))
        fit.solutions = [
            refit._replace(steps=own.steps, cost=own.cost, visited=own.visited, parameters=own.parameters)
            if not refit.aliased and (refit.stop, refit.separated_rows) == (own.stop, own.separated_rows)
            else own
            for own, refit in zip(fit.solutions, refits, strict=True)
        ]


def _record_undetermined_combinations(fit: Fit, task: Task) -> None:
    """Does nothing where a penalty or the fit's check for aliasing has shown that there are none."""
    encoder, settings = fit.schema.encoder, task.settings
    if isinstance(encoder, MatrixEncoder) or (fit.penalised and settings.penalty_factor is None):
        return
    if fit.penalised or settings.lower is not None or fit.solutions[0].aliased != []:
        factor = settings.penalty_factor if fit.penalised else None
        encoder.combination_groups = find_combination_groups(
            task.data, factor, fit.schema.held_out is not None
        )


def train(model: Parameters, piece: Piece, warm: Floats | None) -> tuple[Fit, Any, tuple[int, ...]]:
    """Returns the fit, the cross-validation if there was one, and the shape of one row's targets."""
    alpha = model._alpha()
    task = prepare(model, piece, alpha)
    data, settings, threads = task
    _check_not_all_zero(task)
    offset_is_suspect = (
        data.schema.has_offset and LOSSES[settings.loss].link == LOG and check_offset_scale(data)
    )
    if warm is not None:
        if warm.shape[1] != data.schema.encoder.width + 1:
            raise ValueError(
                f"warm_start has {warm.shape[1] - 1} coefficients from the last fit, "
                f"but X now gives {data.schema.encoder.width}."
            )
        settings = settings._replace(start=warm)
    if model.verbose:
        settings = settings._replace(progress=model.verbose if callable(model.verbose) else Progress())
    search = None
    try:
        if alpha is None:
            search = cross_validate(task, model.cv)
            alpha = search.alpha
        if model.validation_fraction is not None:
            fraction = options.number("validation_fraction", model.validation_fraction, 0, 1, strict=True)
            held_out = data.hold_out(fraction, settings.seed)
            settings = settings._replace(validation=held_out.source(settings.loss, settings.shape, threads))
        source = data.source(settings.loss, settings.shape, threads)
        solutions = list(map(Solution._make, _core.fit(source, settings, alpha, threads)))
    except (_core.NonFinite, _core.Diverged) as error:
        raise explain(error, task) from None
    fit = new_fit(task, solutions, alpha)
    if solutions[0].stop == "separation" and is_completely_separated(solutions[0]) and not fit.penalised:
        fit = _refit_with_weak_ridge(source, task._replace(settings=settings), solutions[0])
    if offset_is_suspect and fit.loss == "poisson":
        warn_if_exposure(data, solutions[0].mean_loss * solutions[0].weight)
    if settings.lower is not None:
        _describe_if_bounds_are_idle(fit, source, task)
    if fit.needs_sandwich:
        fit.meat = compute_stored_meat(fit, source, threads)
    _record_undetermined_combinations(fit, task)
    report_stops(fit, task)
    return fit, search, data.target_shape


def new_fit(task: Task, solutions: list[Solution], alpha: float) -> Fit:
    data, settings, _ = task
    return Fit(
        data.schema,
        settings.loss,
        settings.shape,
        settings.intercept,
        solutions,
        data.counts,
        alpha,
        settings.l1_ratio,
        settings.standardize,
        settings.penalised,
    )
