"""Every loss, with penalties, bounds and weights, on hard random data, against independent oracles."""

from dataclasses import replace

import numpy as np
import pytest
from random_problems import draw_problem
from verdicts import PASSING, is_large, judge_fit, judge_model

from support import ESTIMATORS


def has_small_design(seed):
    X = draw_problem(seed).X
    return len(X) < 1400 and X.shape[1] < 50


@pytest.mark.parametrize("loss", ESTIMATORS)
def test_small_problems(loss):
    seeds = range(list(ESTIMATORS).index(loss), 1350, len(ESTIMATORS))
    results = [judge_fit(seed) for seed in seeds if has_small_design(seed) and not is_large(seed)]
    # The linear programs fail on a few designs with sentinels, which says nothing about the fit.
    judged = [result for result in results if result[0] != "no oracle"]
    assert len(judged) > max(100, 0.97 * len(results))
    assert [result for result in judged if result[0] not in PASSING] == []


@pytest.mark.parametrize("seed", [seed for seed in range(540) if not has_small_design(seed)])
def test_shapes_beside_a_threshold(seed):
    verdict, description = judge_fit(seed)
    assert verdict in PASSING, description


@pytest.mark.parametrize("seed", range(len(ESTIMATORS)))
def test_the_oracles_reject_a_point_near_the_optimum(seed):
    problem = draw_problem(seed)
    columns = problem.X.shape[1]
    problem = replace(
        problem,
        strength=0.01,
        lower=np.full(columns, -np.inf),
        upper=np.full(columns, np.inf),
        intercept=True,
    )
    model = problem.fit()
    assert judge_model(problem, model)[0] == "optimal"
    model.intercept_ = model.intercept_ + 0.3 * np.arange(1, np.size(model.intercept_) + 1) * (
        1 + problem.y.std()
    )
    assert judge_model(problem, model)[0] == "false claim"


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(1528, id="hinge row on its kink with a sentinel"),
        pytest.param(1694, id="softmax with a row of sentinels across rare levels"),
        pytest.param(2140, id="hinge rows on their kinks with two sentinels"),
        pytest.param(2988, id="least norm with an outlier of 1e12"),
        pytest.param(6302, id="softmax with a row of sentinels in columns of unlike units"),
        pytest.param(9227, id="softmax lasso with two rows of sentinels"),
    ],
)
def test_rare_faults(seed):
    verdict, description = judge_fit(seed)
    assert verdict == "optimal", description


def test_wide_counts_with_zeros_are_separated():
    verdict, description = judge_fit(10209)
    assert verdict == "separated", description
