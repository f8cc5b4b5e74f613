"""Judges one random fit against the oracles.

As a program, `python verdicts.py FIRST_SEED COUNT` counts the verdicts; tests/ must be on PYTHONPATH.
"""

import signal
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from optimum_oracles import (
    Objective,
    count_separated_margins,
    find_separating_direction,
    minimise_pinball,
    minimise_smooth,
)
from random_problems import draw_problem

RELATIVE_GAP = 1e-7
PASSING = ("optimal", "separated", "completely separated")
LARGE_EVERY = 1000
FIT_TIMEOUT = 20  # seconds of processor time


def is_large(seed):
    return seed % LARGE_EVERY == LARGE_EVERY - 1


def find_least_cost(problem, objective, lines):
    """None if the linear program found no solution."""
    if problem.loss == "quantile":
        better = minimise_pinball(objective, lines)
        return None if better is None else objective.compute_cost(better)
    max_iter = 15 if lines.size < 100 else 2 if lines.size < 1000 else 1
    candidates = [minimise_smooth(objective, lines, max_iter)]
    clean = ~problem.sentinel_rows[problem.shares > 0]
    if not clean.all() and not objective.is_residual_loss:
        # Newton's method takes dozens of steps to leave a sentinel behind, so it also starts without one.
        candidates.append(minimise_smooth(objective.select_rows(clean), lines, max_iter))
    return min(
        objective.compute_cost(each) + objective.estimate_cost_rounding(each) / 1000 for each in candidates
    )


def compute_spread(y):
    return np.median(abs(y - np.median(y))) or y.std()


def compute_cost_floor(objective):
    """For nearly perfect fits: the cost of predictions that are good to 7 digits, or 12 of the largest."""
    if not objective.is_residual_loss:
        return 1e-10
    error = 1e-7 * compute_spread(objective.y) + 1e-12 * np.sqrt(np.mean(objective.y**2))
    underflow = 1e-300  # all that is left where y is 0 in every row
    return underflow + (error if objective.loss == "quantile" else error**2)


def has_consistent_scale(objective, lines, scale):
    """Whether half of the weight lies within 0.6745 * scale of the fit, and half outside."""
    residual = abs(objective.y - objective.compute_predictor(lines))
    median = 0.6744897501960817 * scale
    spread = compute_spread(objective.y)
    slack = 1e-6 * median + 1e-7 * spread + 1e-14 * (abs(objective.design) @ abs(lines[0]) + abs(objective.y))
    inside, outside = (
        objective.shares @ (residual <= median + slack),
        objective.shares @ (residual >= median - slack),
    )
    return min(inside, outside) >= 0.5 - 1e-9


def judge_separation(objective, model):
    """Returns a verdict, or None where gradfit and the linear program agree that there is no separation."""
    outputs, solution = len(np.atleast_2d(model.coef_)), model._fit.solutions[0]
    certificate = solution.separating_direction
    if certificate is None or not count_separated_margins(objective, certificate.reshape(outputs, -1)):
        direction = find_separating_direction(objective, outputs)
        is_separated = direction is not None and count_separated_margins(objective, direction) > 0
        if model.stop_reason_ != "separation" and certificate is None:
            return "missed separation" if is_separated else "no oracle" if direction is None else None
        if not is_separated:
            return "no oracle" if direction is None else "false separation"
    return "completely separated" if solution.separated_rows == len(objective.y) else "separated"


def judge_model(problem, model):
    """Returns a verdict and the costs behind it."""
    lines = np.column_stack([np.atleast_2d(model.coef_), np.ravel(model.intercept_)])
    shape = {"quantile": problem.quantile, "tweedie": 1.5}.get(problem.loss, 0)
    if problem.loss == "huber":
        shape = model.epsilon * model.scale_
    objective = Objective.from_problem(problem, shape)
    if ((lines < objective.lower) | (lines > objective.upper)).any():
        return "outside the bounds", ""
    verdict = "optimal"
    if problem.strength == 0 and problem.loss in ("logistic", "softmax", "poisson", "tweedie"):
        verdict = judge_separation(objective, model) or verdict
        if verdict not in ("optimal", "separated", "no oracle"):
            return verdict, ""
    cost = objective.compute_cost(lines)
    # Where Huber's scale is 0, any fit through half of the weight is a solution.
    least = cost if problem.loss == "huber" and shape == 0 else find_least_cost(problem, objective, lines)
    if least is None:
        return "no oracle", ""
    tolerated = RELATIVE_GAP * cost + compute_cost_floor(objective)
    rounding = objective.estimate_cost_rounding(lines)
    consistent = problem.loss != "huber" or has_consistent_scale(objective, lines, model.scale_)
    details = f"cost={cost:.10g} oracle={least:.10g} rounding={rounding:.1g}"
    if model.stop_reason_ in ("converged", "separation"):
        is_optimal = consistent and cost - least <= tolerated + rounding and cost < np.inf
        return (verdict if is_optimal else "false claim"), details
    # A warning is right if a better point exists, or if float64 cannot evaluate the cost to the tolerance.
    if rounding > tolerated:
        return "warned, beyond float64", details
    return ("false warning" if consistent and cost - least <= tolerated else "warned, not optimal"), details


def judge_fit(seed, timeout=0):
    """Returns a verdict, and a description of the problem and the fit. `timeout` needs a SIGPROF handler."""
    problem = draw_problem(seed, is_large(seed))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        signal.setitimer(signal.ITIMER_PROF, timeout)
        model = problem.fit()
        signal.setitimer(signal.ITIMER_PROF, 0)
    assert model.converged_ == (not caught), [str(each.message) for each in caught]
    verdict, details = judge_model(problem, model)
    return verdict, f"{problem} stop={model.stop_reason_} n_iter={model.n_iter_} {details}"


def raise_timeout(*_):
    raise TimeoutError


def judge_or_report_error(seed):
    signal.signal(signal.SIGPROF, raise_timeout)
    try:
        return judge_fit(seed, FIT_TIMEOUT)
    except Exception as error:
        signal.setitimer(signal.ITIMER_PROF, 0)
        verdict = "timeout" if isinstance(error, TimeoutError) else "error"
        return verdict, f"{draw_problem(seed, is_large(seed))} {error!r}"


if __name__ == "__main__":
    first_seed, count = map(int, sys.argv[1:])
    counts = Counter()
    with ProcessPoolExecutor() as pool:
        for verdict, details in pool.map(judge_or_report_error, range(first_seed, first_seed + count)):
            counts[verdict] += 1
            if verdict not in PASSING:
                print(f"{verdict}: {details}", flush=True)
    print(dict(counts))
