"""Builds a model's summary."""

from functools import partial

import numpy as np

from .. import options
from .._engine import LOG, LOGIT, LOSSES, Floats, Solution, least_settled
from ..data.schema import Piece
from ..data.variable import level_text
from ..estimators.base import Model
from ..estimators.fitted import Fit
from ..text import listed, output_names
from .covariance import FIXED_DISPERSION, SEPARATION, Covariance, obstacle
from .report import Summaries, Summary
from .sandwich import LEVERAGE_POWERS, estimate_sandwich
from .statistics import fit_statistics, inference_statistics
from .training_rows import TrainingRows

# A Pearson dispersion below this widens the errors by under 10 %.
MIN_OVERDISPERSION = 1.2


def _notes(model: Model, fit: Fit, solution: Solution) -> list[str]:
    notes = []
    if fit.schema.classes is not None and len(fit.schema.classes) == 2:
        other, modelled = fit.schema.get_described_classes()
        notes.append(f"The model is of the class {modelled!r}, against {other!r}.")
        if fit.schema.describes_first_class:
            notes.append(
                f"coef_ and any offset have the opposite sign: they are of {other!r}, which sorts last."
            )
    if baselines := fit.schema.encoder.baselines():
        levels = listed([f"{name} = {level_text(level)}" for name, level in baselines.items()])
        notes.append(f"Baselines: {levels}.")
    if solution.aliased:
        terms = model.terms_
        notes.append(
            f"Aliased with other terms, and set to 0: {listed([terms[at] for at in solution.aliased])}. "
            "The rows do not determine these, and the other estimates are those of the model without them."
        )
    elif solution.aliased is None and not fit.penalised and solution.rows < len(model.terms_) + fit.intercept:
        notes.append("There are more coefficients than rows, so these are one of many equally good answers.")
    if dropped := fit.counts["dropped"]:
        gaps = listed([f"{name} {count:,}" for name, count in model.missing_.items()])
        notes.append(f"{dropped:,} of {fit.counts['read']:,} rows were dropped for missing values ({gaps}).")
    if model.imputed_:
        filled = listed([f"{name} {count:,}" for name, count in model.imputed_.items()])
        notes.append(f"Missing values were filled, and count as observed: {filled}.")
    if fit.schema.held_out is not None:
        notes.append(f"{fit.schema.held_out[0]:.0%} of the rows were held out for validation.")
    if fit.schema.class_weights is not None:
        notes.append("Class weights multiply the rows' weights.")
    lost_levels = model.dropped_levels_.items()
    if lost := [f"{name} = {level_text(level)}" for name, levels in lost_levels for level in levels]:
        notes.append(f"No rows were left of {listed(lost)}, which will count as unseen.")
    if fit.penalised:
        columns = "standardised columns" if fit.standardized else "the columns as given"
        notes.append(f"Penalty: alpha = {fit.alpha:.6g}, l1_ratio = {fit.l1_ratio:g}, on {columns}.")
    if not fit.intercept and fit.loss == "squared":
        notes.append("There is no intercept, so R² is uncentred: it compares the model with predicting 0.")
    return notes


def _intercept_first(values: Floats, intercept: bool) -> Floats:
    return np.concatenate([values[..., -1:], values[..., :-1]], -1) if intercept else values[..., :-1].copy()


def estimates_only(
    model: Model, solution: Solution, names: list[str], estimates: Floats, reason: str, level: float
) -> Summary:
    fit = model._fitted()
    terms = ["Intercept"] * fit.intercept + model.terms_
    title = (
        f"{type(model).__name__}: {names[0] if len(names) == 1 else (fit.schema.target_names or ['y'])[0]}"
    )
    if len(names) > 1 and fit.schema.classes is not None:
        terms = [f"{label}: {term}" for label in fit.schema.classes.tolist() for term in terms]
    notes = _notes(model, fit, solution)
    summary = Summary(
        title,
        terms,
        _intercept_first(fit.schema.orient(estimates), fit.intercept).ravel(),
        np.full(len(terms), np.nan),
        partial(fit_statistics, fit, solution),
        notes,
        reason,
        level,
    )
    summary.ratio_name = {LOGIT: "odds ratio", LOG: "rate ratio"}.get(LOSSES[fit.loss].link)
    if solution.aliased:
        is_aliased = np.zeros(estimates.shape)
        is_aliased[..., solution.aliased] = 1
        summary._aliased_indices = np.flatnonzero(_intercept_first(is_aliased, fit.intercept)).tolist()
    if solution.separating and not fit.penalised:
        is_infinite = np.zeros(estimates.shape)
        is_infinite[..., solution.separating] = 1
        summary._infinite_indices = np.flatnonzero(_intercept_first(is_infinite, fit.intercept)).tolist()
    if reason:
        notes.append(f"There are no standard errors or p-values, because {reason}.")
    return summary


def _describe_classical_errors(covariance: Covariance) -> list[str]:
    """Notes on why the classical errors are too small, if they are."""
    if covariance.fit.needs_sandwich:
        return [
            "The model file predates sandwich errors for class weights, so these errors are classical and "
            "too small. Pass the training rows, summary(X, y), or fit again."
        ]
    if covariance.fit.loss != "poisson":
        return []
    # Under the Poisson model, the dispersion has mean 1 and variance about 2 / df.
    dispersion = covariance.pearson_dispersion
    if not dispersion > max(MIN_OVERDISPERSION, 1 + 3 * np.sqrt(2 / covariance.df_resid)):
        return []
    return [
        f"The counts are overdispersed (Pearson dispersion {dispersion:.3g}), so these standard errors are "
        f'about {np.sqrt(dispersion):.2g} times too small. Use summary(X, y, cov="hc3").'
    ]


def _add_inference(summary: Summary, covariance: Covariance, rows: TrainingRows | None, cov: str) -> None:
    fit = covariance.fit
    summary.reason, summary.test = None, "z" if fit.loss in FIXED_DISPERSION else "t"
    sandwich, wald = estimate_sandwich(covariance, rows, cov), None
    if sandwich is None:
        # A large model's information has just come from these rows, which were checked then.
        if rows is not None and fit.solutions[covariance.target].information is not None:
            covariance.sandwich_sums(rows.source, rows.threads)
        summary._df = covariance.df_resid
        errors = covariance.standard_errors(np.asarray(covariance.dispersion))
        summary.std_error = _intercept_first(errors, fit.intercept)
        summary.notes += _describe_classical_errors(covariance)
    else:
        summary._df = sandwich.df
        errors = covariance.standard_errors(sandwich.middle, sandwich.find_degenerate_terms())
        summary.std_error = _intercept_first(errors, fit.intercept)
        summary.notes.append(sandwich.description)
        if len(
            degenerate := np.flatnonzero(np.isnan(summary.std_error) & ~(summary.aliased | summary.infinite))
        ):
            names = listed([summary.terms[index] for index in degenerate])
            summary.notes.append(f"There is no standard error for {names}, because {sandwich.cause}.")
        if fit.loss == "squared" and len(covariance.columns) and np.isnan(wald := sandwich.compute_wald()):
            summary.notes.append(
                "There is no F statistic, because the slopes' robust covariance is singular."
            )
    if summary._infinite_indices:
        summary.std_error[summary.infinite] = np.nan
        summary.notes.append(
            f"Separation: {covariance.solution.separated_rows:,.0f} rows are predicted perfectly. "
            "The finite estimates, their errors and the observations are those of the other rows."
        )
    summary._find_stats = partial(inference_statistics, covariance, wald, summary._df)
    summary.notes += ["Weights are counts of identical rows."] if covariance.frequency else []


def summarise(
    model: Model, piece: Piece | None, cov: str, has_groups: bool, weights: str, level: float
) -> Summary | Summaries:
    fit = model._fitted()
    cov = options.choice(
        "cov", cov.lower() if isinstance(cov, str) else cov, ("classic", *LEVERAGE_POWERS, "cluster")
    )
    frequency = options.choice("weights", weights, ("precision", "frequency")) == "frequency"
    level = options.number("level", level, 0, 1, strict=True)
    if has_groups != (cov == "cluster"):
        raise ValueError('cov="cluster" and groups= go together: give both, or neither.')
    names = output_names(model)
    if fit.schema.classes is not None and len(names) > 1:
        worst = least_settled(fit.solutions)
        return estimates_only(model, worst, names, model._lines(), obstacle(fit, worst) or "", level)

    reasons = [obstacle(fit, solution) for solution in fit.solutions]
    if fit.solutions[0].stop == "separation" and fit.solutions[0].information is None and piece is None:
        reasons = [reasons[0] or f"{SEPARATION}. For the other terms' errors, pass the rows: summary(X, y)"]
    rows = TrainingRows(model, piece) if piece is not None and None in reasons else None
    solutions = fit.solutions if rows is None else rows.described()
    summaries = Summaries()
    for target, (solution, reason) in enumerate(zip(solutions, reasons, strict=True)):
        if reason is None and solution.information is None:
            raise ValueError(
                "This model is too large to keep what a summary needs. Pass the training rows: summary(X, y)."
            )
        covariance = None if reason else Covariance(fit, target, solution, frequency)
        if covariance is not None and covariance.df_resid <= 0:
            covariance, reason = None, "there are no residual degrees of freedom"
        summaries.append(
            estimates_only(
                model, solution, names[target : target + 1], solution.parameters, reason or "", level
            )
        )
        if covariance is not None:
            _add_inference(summaries[-1], covariance, rows, cov)
    return summaries[0] if len(summaries) == 1 else summaries
