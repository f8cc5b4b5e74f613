"""What every estimator does."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
lazy from sklearn import utils as sklearn_utils

from .. import _core, options
from .._engine import LOSSES, Array, Floats, split_parameters
from ..data.matrix_encoder import MatrixEncoder
from ..data.schema import Piece
from ..data.streams import collect_stream
from ..errors import NotFittedError, scikit_learn_class
from ..history import History, history_of
from . import prediction, training
from .fitted import Fit
from .parameters import Parameters
from .routing import MetadataRequester
from .shortcut import train_on_plain_arrays
lazy from .. import evaluation, paths, storage
lazy from ..inference import diagnostics, intervals, summary
lazy from ..text import equation
lazy from .online import train_on_batch


class Model(Parameters, MetadataRequester):
    """Minimises the weighted mean loss plus a penalty, over a linear predictor. See docs/reference.md."""

    coef_: Floats
    intercept_: Any
    n_features_in_: int
    n_iter_: int
    converged_: bool
    stop_reason_: str
    _fit: Fit

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> Self:
        """With a table, `y`, `sample_weight` and `offset` may be column names, which are remembered."""
        if sample_weight is None and offset is None and (plain := train_on_plain_arrays(self, X, y)):
            self._adopt(plain, False)
            return self
        warm = self._lines() if self.warm_start and hasattr(self, "_fit") else None
        fit, search, target_shape = training.train(self, Piece(X, y, sample_weight, offset), warm)
        self._adopt(fit, bool(target_shape))
        if search is not None:
            self.cv_results_ = search
        return self

    @property
    def partial_fit(self) -> Callable[..., Self]:
        """partial_fit(X, y=None, classes=None, sample_weight=None, offset=None): one pass over a batch."""
        if not isinstance(self.solver, str) or self.solver not in ("sgd", "adam"):
            raise AttributeError(f'partial_fit needs solver="sgd" or solver="adam", not {self.solver!r}.')
        return self._partial_fit

    def _partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None, offset: Any = None
    ) -> Self:
        if classes is not None and not self.labelled:
            raise TypeError(
                f"{type(self).__name__}.partial_fit got classes, its third argument, which only a "
                "classifier takes. Pass weights by keyword: partial_fit(X, y, sample_weight=weights)."
            )
        fit, target_shape = train_on_batch(
            self, Piece(X, y, sample_weight, offset), getattr(self, "_fit", None), classes
        )
        self._adopt(fit, bool(target_shape))
        return self

    def _list_metadata(self, method: str) -> list[str]:
        return [name for name in super()._list_metadata(method) if self.labelled or name != "classes"]

    def _adopt(self, fit: Fit, several_targets: bool) -> None:
        """Nothing changes until a fit has succeeded, so a failure leaves the last model whole."""
        solutions, encoder, classes = fit.solutions, fit.schema.encoder, fit.schema.classes
        if classes is not None or several_targets:
            self.coef_, self.intercept_ = split_parameters(
                solutions, len(solutions[0].parameters) // (encoder.width + 1)
            )
        else:
            self.coef_, self.intercept_ = (
                solutions[0].parameters[:-1].copy(),
                solutions[0].parameters.item(-1),
            )
        self.n_features_in_ = encoder.width if isinstance(encoder, MatrixEncoder) else len(encoder.columns)
        self.n_iter_, self.stop_reason_ = 0, "converged"
        for solution in solutions:
            self.n_iter_ = max(self.n_iter_, solution.steps)
            if solution.stop != "converged":
                self.stop_reason_ = solution.stop
        self.converged_ = self.stop_reason_ == "converged"
        self._fit = fit
        vars(self).pop("cv_results_", None)

    def _lines(self) -> Floats:
        """For each output, the coefficients and then the intercept."""
        return options.parameter_lines(self.coef_, self.intercept_, self.coef_.shape[-1])

    def _fitted(self) -> Fit:
        try:
            return self._fit
        except AttributeError:
            error = scikit_learn_class("NotFittedError", NotFittedError)
            raise error(f"This {type(self).__name__} is not fitted yet. Call fit first.") from None

    @property
    def terms_(self) -> list[str]:
        """The name of each coefficient."""
        return self._fitted().schema.encoder.labels()

    @property
    def feature_names_in_(self) -> Array:
        encoder = self._fitted().schema.encoder
        if isinstance(encoder, MatrixEncoder):
            raise AttributeError("This model was fitted on an array, whose columns have no names.")
        return np.array(encoder.columns, dtype=object)

    @property
    def aliased_(self) -> list[Any] | None:
        """The terms that repeat earlier ones and were given 0: names for a table, indices for an array."""
        fit = self._fitted()
        columns = fit.solutions[0].aliased
        if not columns or isinstance(fit.schema.encoder, MatrixEncoder):
            return None if columns is None else list(columns)
        terms = self.terms_
        return [terms[column] for column in columns]

    @property
    def history_(self) -> History:
        return history_of(self._fitted().solutions)

    @property
    def alpha_(self) -> float:
        return self._fitted().alpha

    @property
    def standardized_(self) -> bool:
        """Whether the penalty applied to the coefficients of standardised columns."""
        return self._fitted().standardized

    @property
    def rows_(self) -> dict[str, int]:
        """How many training rows were read, used and dropped."""
        counts = self._fitted().counts
        dropped = counts["dropped"] + counts["unseen"]
        return {"read": counts["read"], "used": counts["read"] - dropped, "dropped": dropped}

    def _counts_by_column(self, reason: str) -> dict[str, int]:
        return {key[1]: count for key, count in self._fitted().counts.items() if key[0] == reason and count}

    @property
    def missing_(self) -> dict[str, int]:
        """By column, the gaps for which training rows were dropped."""
        return self._counts_by_column("missing")

    @property
    def imputed_(self) -> dict[str, int]:
        """By column, the gaps that were filled in training."""
        return self._counts_by_column("filled")

    @property
    def dropped_levels_(self) -> dict[str, list[Any]]:
        """By column, the levels that lost all their rows, and so count as unseen."""
        return self._fitted().schema.encoder.lost_levels()

    def _predictor(self, link: int | None = None) -> partial[Floats]:
        """A function from a batch to its means or, with the identity link, its linear predictor."""
        fit = self._fitted()
        coef = self.coef_[0] if self.labelled and len(self.coef_) == 1 else self.coef_
        link = LOSSES[fit.loss].link if link is None else link
        return partial(
            prediction.predict_batch,
            fit.schema,
            coef,
            self.intercept_,
            link,
            self.unseen == "average",
            options.thread_count(self.n_jobs),
        )

    def _predict(
        self, X: Any, offset: Any, link: int | None = None, finish: Callable[[Floats], Any] | None = None
    ) -> Any:
        fit = self._fitted()
        coef = self.coef_[0] if self.labelled and len(self.coef_) == 1 else self.coef_
        # Plain arrays go straight to the core. Anything wrong with them is explained by the general route.
        if (
            type(X) is np.ndarray
            and offset is None
            and type(fit.schema.encoder) is MatrixEncoder
            and not fit.schema.has_offset
            and X.ndim == 2
            and X.shape[1] == self.n_features_in_
            and X.dtype.kind == "f"
        ):
            threads = 0 if self.n_jobs is None else options.thread_count(self.n_jobs)
            link = LOSSES[fit.loss].link if link is None else link
            try:
                values = _core.predict(X, coef, self.intercept_, None, link, threads)
                return values if finish is None else finish(values)
            except _core.NonFinite:
                pass
        may_skip = self.missing == "drop" or self.unseen == "nan"
        piece, predictor = Piece(X, offset=offset), self._predictor(link)
        return prediction.for_each_row(
            fit.schema, piece, self.unseen, predictor, coef.shape[:-1], finish, may_skip
        )

    def evaluate(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None
    ) -> evaluation.Scores:
        """Scores on some rows. Those with an unseen level, or dropped for a gap, are skipped and counted."""
        return evaluation.evaluate(self, Piece(X, y, sample_weight, offset))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None) -> float:
        """Accuracy for classes, the share of deviance explained for a log link, and otherwise R²."""
        return evaluation.score(self, Piece(X, y, sample_weight, offset))

    def equation(self, digits: int = 6) -> str:
        """The fitted formula as text, a line for each output."""
        return equation(self, digits)

    def path(
        self, X: Any, y: Any = None, alphas: Any = None, sample_weight: Any = None, offset: Any = None
    ) -> paths.Path:
        """The coefficients for a descending sequence of alphas. The estimator itself is left as it was."""
        return paths.path(self, Piece(X, y, sample_weight, offset), alphas)

    def summary(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        cov: str = "classic",
        groups: Any = None,
        weights: str = "precision",
        level: float = 0.95,
    ) -> Any:
        """Estimates with standard errors, tests and intervals; a list of such summaries for several targets.

        Robust errors, and models with over 256 coefficients, need the training rows again.
        """
        piece = None if X is None else Piece(X, y, sample_weight, offset, groups)
        return summary.summarise(self, piece, cov, groups is not None, weights, level)

    def diagnostics(
        self, X: Any, y: Any = None, sample_weight: Any = None, offset: Any = None
    ) -> diagnostics.Diagnostics:
        """The training rows' residuals, leverage and Cook's distance, and the terms' variance inflation."""
        return diagnostics.diagnose(self, Piece(X, y, sample_weight, offset))

    def predict_interval(
        self,
        X: Any,
        level: float = 0.95,
        kind: str = "prediction",
        sample_weight: Any = None,
        offset: Any = None,
    ) -> Any:
        """A (lower, upper) row for each row of X: for a new observation, or with kind="mean" for the mean."""
        piece = Piece(collect_stream(X), None, sample_weight, offset)  # X is opened more than once
        return intervals.predict_interval(self, piece, level, kind)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model as JSON, for `gradfit.load`. The file holds no training rows."""
        storage.save(self, path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def __sklearn_tags__(self) -> Any:
        targets = sklearn_utils.TargetTags(required=True, multi_output=self.several_targets)
        tags = sklearn_utils.Tags("classifier" if self.labelled else "regressor", targets)
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "raise"
        if self.labelled:
            tags.classifier_tags = sklearn_utils.ClassifierTags()
        else:
            tags.regressor_tags = sklearn_utils.RegressorTags()
            targets.positive_only = _core.loss_domain(*self._loss(0))[0] == 0
        return tags
