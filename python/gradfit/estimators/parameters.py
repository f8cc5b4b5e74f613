"""The parameters that every estimator has, and their translation into the core's settings."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

from .. import options
from .._engine import LOSSES, Settings
from ..data.schema import Schema
lazy from .by_term import bounds_of, penalty_factors

# Up to this many coefficients, a fit keeps what summaries and intervals need.
MOST_COLUMNS_DESCRIBED = 256


@dataclass(kw_only=True, eq=False, repr=False)
class Parameters:
    labelled: ClassVar[bool] = False
    several_targets: ClassVar[bool] = False
    alpha_per_weight: ClassVar[bool] = False

    formula: str | None = None
    missing: str = "raise"
    unseen: str = "raise"
    fit_intercept: bool = True
    l1_ratio: float = 0.0
    cv: Any = 5
    standardize: bool | str = "auto"
    penalty_factor: Any = None
    positive: bool = False
    bounds: Any = None
    solver: str = "auto"
    tol: float | None = None
    max_iter: int | None = None
    learning_rate: float | str = "auto"
    batch_size: int | None = None
    init: Any = "zeros"
    warm_start: bool = False
    validation_fraction: float | None = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool | Callable[[int, float], None] = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        known = self.get_params()
        for name, value in parameters.items():
            if name not in known:
                raise ValueError(
                    f"Invalid parameter {name!r} for {type(self).__name__}. "
                    f"It has: {', '.join(sorted(known))}."
                )
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        values = (
            (field.name, repr(getattr(self, field.name)), repr(field.default)) for field in fields(self)
        )
        changed = ", ".join(f"{name}={value}" for name, value, usual in values if value != usual)
        return f"{type(self).__name__}({changed})"

    def _loss(self, classes: int) -> tuple[str, float]:
        """The loss's name in the core, and its shape."""
        raise NotImplementedError

    def _alpha(self) -> float | None:
        """None asks for cross-validation."""
        alpha = self.alpha  # type: ignore[attr-defined]
        return (
            None if isinstance(alpha, str) and alpha == "cv" else options.number('alpha, unless "cv",', alpha)
        )

    def _check_data_rules(self) -> None:
        options.choice("missing", self.missing, ("raise", "drop", "impute"))
        options.choice("unseen", self.unseen, ("raise", "nan", "average"))
        options.choice("fit_intercept", self.fit_intercept, (True, False))

    def _settings(
        self, schema: Schema, intercept: bool, alpha: float | None, targets: int, in_memory: bool
    ) -> Settings:
        classes = 0 if schema.classes is None else len(schema.classes)
        loss, shape = self._loss(classes)
        l1_ratio = options.number("l1_ratio", self.l1_ratio, 0, 1)
        rate = options.rate_of(self.learning_rate)
        batch_size = 0 if self.batch_size is None else options.whole("batch_size", self.batch_size, 1)
        factor = None if self.penalty_factor is None else penalty_factors(self.penalty_factor, schema)
        penalised = alpha != 0 and (factor is None or bool(factor.any()))
        lower = upper = None
        if self.bounds is not None or self.positive is not False:
            lower, upper = bounds_of(
                self.bounds, options.choice("positive", self.positive, (True, False)), schema
            )
        solver = options.choice("solver", self.solver, options.SOLVERS)
        if batch_size and solver in ("auto", "gd"):
            solver = "sgd"
        elif rate and solver == "auto":
            solver = "gd"
        if solver != "auto":
            check_solver(
                solver,
                loss,
                (penalised and l1_ratio > 0) or lower is not None,
                in_memory,
                bool(rate),
                bool(batch_size),
            )
        standardize = options.choice("standardize", self.standardize, ("auto", True, False))
        random_start, start = options.start_of(
            self.init, schema.encoder.width, classes if classes > 2 else targets
        )
        return Settings(
            loss,
            shape,
            classes if loss == "softmax" else 1,
            intercept,
            solver,
            None if self.tol is None else options.number("tol", self.tol),
            None if self.max_iter is None else options.whole("max_iter", self.max_iter),
            rate,
            batch_size,
            options.seed_of(self.random_state),
            random_start,
            start,
            penalised,
            self.alpha_per_weight,
            l1_ratio,
            alpha is None if standardize == "auto" else bool(standardize),
            factor,
            lower,
            upper,
            MOST_COLUMNS_DESCRIBED,
            alias_priority=None if penalised else schema.encoder.get_alias_priority(),
        )


def check_solver(
    solver: str, loss: str, has_corners: bool, in_memory: bool, has_rate: bool, has_batches: bool
) -> None:
    traits = LOSSES[loss]

    def obstacle(candidate: str) -> str | None:
        stochastic = candidate in ("sgd", "adam")
        if (candidate == "direct" and not (traits.quadratic or traits.kinked)) or (
            candidate in ("newton", "cd") and traits.kinked
        ):
            return f"the {loss} loss"
        if has_corners and (candidate in ("cg", "lbfgs") or (candidate == "direct" and traits.quadratic)):
            return "an L1 penalty or bounds"
        if stochastic and not in_memory:
            return "rows that are not in memory"
        if has_rate and not stochastic and candidate not in ("auto", "gd"):
            return "a learning_rate"
        return "a batch_size" if has_batches and not stochastic and candidate not in ("auto", "gd") else None

    if (reason := obstacle(solver)) is not None:
        able = ", ".join(repr(each) for each in options.SOLVERS if obstacle(each) is None)
        raise ValueError(f"solver={solver!r} cannot handle {reason}. These can: {able}.")
