"""A combination of levels is predicted exactly when the training rows determine it."""

import itertools
import pickle

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import gradfit as gf

GRID = pd.DataFrame(itertools.product("pqrs", "uvw", "klm"), columns=["a", "b", "c"])
FORMULAS = [
    "a + b", "a * b", "a:b", "x:a:b", "a + b + c", "a * b + c", "a * b + b * c", "a:b + b:c + a:c",
    "0 + a + b + c", "x * a + x * b + c", "a * b * c", "x:a + b:c",
]  # fmt: skip


def simulate(cells, seed=0, repeats=8):
    random = np.random.default_rng(seed)
    table = pd.concat([cells] * repeats, ignore_index=True)
    return table.assign(x=random.normal(size=len(table)), y=random.gamma(3, size=len(table)))


def find_estimable(formula, train, new):
    """By the rank of a dense design with an indicator for every cell of every term."""
    both = pd.concat([train, new], ignore_index=True)
    blocks = [] if formula.startswith("0") else [np.ones((len(both), 1))]
    for term in gf.formula.parse(formula, list(both.columns)).terms:
        names = [factor[1] for factor in term if factor[1] != "x"]
        indicators = pd.get_dummies(both[names].sum(axis=1)).to_numpy(float)
        blocks.append(indicators * (both[["x"]].to_numpy() if len(names) < len(term) else 1))
    seen, rows = np.split(np.hstack(blocks), [len(train)])
    return abs(rows - rows @ np.linalg.pinv(seen, rtol=1e-10) @ seen).max(axis=1) < 1e-8


@pytest.fixture
def trial():
    """The cell (ctl, hi) is empty."""
    cells = pd.DataFrame({"arm": ["ctl", "drug", "drug"], "dose": ["lo", "lo", "hi"]})
    return simulate(cells)


NEW = pd.DataFrame({"arm": ["drug", "ctl"], "dose": ["hi", "hi"], "x": 0.5, "y": [1.0, 2.0]})


@pytest.mark.parametrize("formula", FORMULAS)
def test_prediction_follows_the_rank_of_the_design(formula):
    undetermined_count = 0
    for seed in range(12):
        train = simulate(GRID.sample(3 + 2 * seed // 2 ** (seed % 2), random_state=seed), seed)
        new = GRID.assign(x=0.7)
        actual = gf.LinearRegression(formula="y ~ " + formula, unseen="nan").fit(train).predict(new)
        assert_array_equal(~np.isnan(actual), find_estimable(formula, train, new))
        undetermined_count += np.isnan(actual).sum()
    assert undetermined_count > 0


@pytest.mark.parametrize("formula", FORMULAS)
def test_an_average_depends_on_neither_term_order_nor_baseline(formula):
    new = pd.DataFrame(itertools.product([*"pqrs", "new"], [*"uvw", "new"], "klm"), columns=["a", "b", "c"])
    for seed in range(6):
        train = simulate(GRID.sample(4 + 4 * seed, random_state=seed), seed)
        reordered = train.astype({name: pd.CategoricalDtype(sorted(set(GRID[name]))[::-1]) for name in GRID})
        reverse = " + ".join(sorted(formula.split(" + ")[::-1], key=lambda term: term != "0"))
        first, second = (
            gf.LinearRegression(formula="y ~ " + text, unseen="average")
            .fit(table)
            .predict_interval(new.assign(x=0.7))
            for text, table in ((formula, train), (reverse, reordered))
        )
        assert np.isfinite(first).all()
        assert_allclose(first, second, atol=1e-8)


def test_an_average_is_over_the_observed_cells_and_keeps_the_other_terms(trial):
    weight = np.arange(len(trial)) % 5
    model = gf.LinearRegression(formula="y ~ arm * dose + x", unseen="average").fit(trial, None, weight)
    expected = np.average(model.predict(trial.assign(x=0.5)), weights=weight)
    assert model.predict(NEW)[1] == pytest.approx(expected)


def test_intervals_of_known_levels_do_not_depend_on_unseen(trial):
    model = gf.LinearRegression(formula="y ~ arm * dose + x").fit(trial)
    expected = model.predict_interval(trial)
    assert_allclose(model.set_params(unseen="average").predict_interval(trial), expected)


@pytest.mark.parametrize(
    "estimator", [gf.LinearRegression, gf.GammaRegressor, gf.HuberRegressor, gf.LogisticRegression]
)
def test_every_method_follows_unseen_also_after_saving(estimator, trial, tmp_path):
    trial, new = (
        each.assign(y=np.arange(len(each)) % 2 + 1 if estimator.labelled else each.y) for each in (trial, NEW)
    )
    fitted = estimator(formula="y ~ arm * dose").fit(trial)
    fitted.save(tmp_path / "model.json")
    for model in gf.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted)):
        with pytest.raises(ValueError, match=r"Row 1 .* arm = 'ctl', dose = 'hi'"):
            model.predict(new)
        with pytest.raises(ValueError, match="combination"):
            model.predict_interval(new, kind="mean")
        assert model.evaluate(new).rows["unseen"] == 1
        assert model.score(pd.concat([trial, new[1:]])) == model.score(trial)
        model.set_params(unseen="nan")
        assert pd.isna(model.predict(new)).tolist() == [False, True]
        assert np.isnan(model.predict_interval(new, kind="mean")).tolist() == [[False] * 2, [True] * 2]


@pytest.mark.parametrize(
    "model",
    [
        gf.QuantileRegressor(),
        gf.LinearRegression(bounds={"x": (0, None)}),
        gf.LinearRegression(solver="lbfgs"),
        gf.Ridge(penalty_factor=[0, 0, 0, 0, 1, 0, 0, 0, 0]),
    ],
    ids=repr,
)
def test_other_routes_without_a_penalty_on_the_cells(model, trial):
    model.set_params(formula="y ~ arm * dose + x", unseen="nan").fit(trial)
    assert np.isnan(model.predict(NEW)).tolist() == [False, True]


def test_a_penalty_determines_every_cell(trial):
    assert np.isfinite(gf.Ridge(formula="y ~ arm * dose").fit(trial).predict(NEW)).all()


def test_cross_validation_skips_cells_that_a_fold_leaves_undetermined(trial):
    table = pd.concat([trial, NEW[1:]], ignore_index=True)
    model = gf.Ridge("cv", formula="y ~ x + arm:dose")
    assert model.fit(table).cv_results_.skipped == 0
    assert model.set_params(penalty_factor=[1, 0, 0, 0, 0]).fit(table).cv_results_.skipped == 1


def test_rows_without_weight_or_with_missing_values_determine_nothing(trial):
    table = pd.concat([trial, NEW[1:]], ignore_index=True)
    is_kept = table.index < len(trial)
    model = gf.LinearRegression(formula="y ~ arm * dose + x", unseen="nan", missing="drop")
    assert not np.isnan(model.fit(table).predict(NEW)[1])
    assert np.isnan(model.fit(table, None, 1.0 * is_kept).predict(NEW)[1])
    assert np.isnan(model.fit(table.assign(x=table.x.where(is_kept))).predict(NEW)[1])


def test_constant_and_collinear_numbers_still_predict(trial):
    table = trial.assign(twice=2 * trial.x, same=1.0, by_arm=1.0 * (trial.arm == "ctl"))
    model = gf.LinearRegression(formula="y ~ arm + dose + x + twice + same + by_arm").fit(table)
    assert len(model.aliased_) == 3
    assert np.isfinite(model.predict(NEW.assign(twice=9.0, same=3.0, by_arm=7.0))).all()


def test_scanned_files_and_dask_merge_their_cells(trial, tmp_path):
    table = trial.sort_values(["arm", "dose"], ignore_index=True)
    for index in range(3):
        table[8 * index : 8 * index + 8].to_parquet(tmp_path / f"{index}.parquet", index=False)
    model = gf.LinearRegression(formula="y ~ arm * dose", unseen="nan")
    expected = model.fit(table).predict(NEW)
    for rows in gf.scan(tmp_path), dask.dataframe.from_pandas(table, npartitions=3):
        assert_allclose(model.fit(rows).predict(NEW), expected)
    assert_allclose(model.predict(dask.dataframe.from_pandas(NEW, npartitions=2)).compute(), expected)


@pytest.mark.parametrize("formula", ["C(a) + C(b)", "C(a) + C(b) + C(c)"])
def test_long_chains_of_levels(formula):
    """Level i of `a` meets levels i and i + 1 of `b`, except for one break in the middle."""
    a = np.repeat(np.arange(300), 4)
    table = {"a": a, "b": a + np.tile([0, 0, 1, 1], 300) + (a >= 150), "c": np.tile([0, 1], 600)}
    model = gf.LinearRegression(formula=formula, unseen="nan").fit(table, np.sin(a))
    assert np.isfinite(model.predict(table)).all()
    assert_array_equal(np.isnan(model.predict({"a": 0, "b": np.arange(302), "c": 1})), np.arange(302) > 150)


def test_a_full_rank_fit_takes_no_extra_pass(trial, monkeypatch):
    monkeypatch.setattr("gradfit.data.estimability._count_cells", None)
    assert np.isfinite(gf.LinearRegression(formula="y ~ arm + dose").fit(trial).predict(NEW)).all()


def test_a_plot_leaves_out_the_undetermined_cell(trial):
    table = pd.concat([trial, trial[trial.arm == "ctl"]] * 2)
    model = gf.LinearRegression(formula="y ~ arm * dose + x").fit(table)
    for name, expected in ("x", 0), ("dose", 1):
        curve = gf.plot.fit(model, table, x=name, ax=Figure().add_subplot()).lines[-1]
        assert np.isnan(curve.get_ydata()).sum() == expected
    assert model.unseen == "raise"
