"""Fits from files."""

import numpy as np
import polars as pl
import pytest
from batched_cases import FRAME, PARTS, assert_same_as_in_memory, every_case
from numpy.testing import assert_allclose

import gradfit as gf
from gradfit.data.scan import Scan

TABLE = pl.from_pandas(FRAME)


def written(folder, parts, suffix="parquet"):
    for at, part in enumerate(parts):
        getattr(pl.DataFrame(part), f"write_{suffix}")(folder / f"part-{at}.{suffix}")
    return gf.scan(folder / f"*.{suffix}")


@pytest.fixture(scope="module", params=["parquet", "csv"])
def files(request, tmp_path_factory):
    parts = list(TABLE.iter_slices(len(TABLE) // PARTS))
    return written(tmp_path_factory.mktemp("parts"), [*parts[:2], TABLE[:0], *parts[2:]], request.param)


@pytest.fixture
def passes(monkeypatch):
    """The columns of each reading that went through all the files."""
    finished, frames = [], Scan.frames

    def counted(self, columns):
        yield from frames(self, columns)
        finished.append(columns)

    monkeypatch.setattr(Scan, "frames", counted)
    return finished


@every_case
def test_files_give_the_fit_in_memory(files, model, options):
    assert_same_as_in_memory(model, options, files)


@pytest.mark.parametrize(
    "model",
    [
        gf.LogisticRegression(formula="shop ~ x + amount"),
        gf.LogisticRegression(formula="label ~ x + shop", solver="lbfgs", alpha=2),
        gf.LogisticRegression(formula="label ~ x + shift + amount", alpha=9, l1_ratio=1),
        gf.LinearSVC(formula="shop ~ x + amount"),
        gf.TweedieRegressor(formula="count ~ x + shop"),
        gf.LinearRegression(formula="amount ~ x + shift + shop", positive=True),
        gf.LinearRegression(formula="amount ~ x + I(2 * x) + shop - 1"),
    ],
    ids=repr,
)
def test_other_smooth_losses_and_solvers(tmp_path, model):
    expected = model.fit(FRAME).coef_
    assert_allclose(model.fit(written(tmp_path, TABLE.iter_slices(1500))).coef_, expected, atol=2e-6)


def test_several_targets_and_a_path(tmp_path):
    table = TABLE.select("x", "shift", "amount", "count")
    files, targets = written(tmp_path, table.iter_slices(1500)), ["amount", "count"]
    assert_allclose(gf.Ridge().fit(files, targets).coef_, gf.Ridge().fit(table, targets).coef_, rtol=1e-7)
    assert_allclose(
        gf.Lasso().path(files, "count", 5).coefs, gf.Lasso().path(table, "count", 5).coefs, atol=1e-6
    )


@pytest.mark.parametrize(
    ("model", "count"),
    [
        (gf.LinearRegression(formula="amount ~ x + shift"), 1),
        (gf.Ridge(formula="amount ~ x + shift"), 1),
        (gf.Lasso(0.01, formula="amount ~ x + shift"), 1),
        (gf.LinearRegression(formula="amount ~ poly(x, 2) + bs(shift) + shop"), 2),
    ],
    ids=repr,
)
def test_passes_of_least_squares(tmp_path, passes, model, count):
    # Small problems are always refined, which takes more passes.
    model.fit(written(tmp_path, [TABLE.select("x", "shift", "shop", "amount", "count")] * 60))
    assert len(passes) == count
    assert "count" not in passes[0]


def test_newton_takes_a_pass_for_each_iteration(tmp_path, passes):
    model = gf.LogisticRegression(formula="label ~ x + shift").fit(written(tmp_path, TABLE.iter_slices(1500)))
    # One finds the classes, one surveys the columns, and one is for the summary.
    assert len(passes) <= model.n_iter_ + 3


@pytest.mark.parametrize("alpha", [0, 1e11])
def test_the_area_under_the_curve_of_many_rows(tmp_path, alpha):
    random = np.random.default_rng(0)
    x = np.maximum(random.normal(size=120_000), -0.5)
    table = pl.DataFrame({"x": x, "y": x + random.logistic(size=len(x)) > 0})
    model = gf.LogisticRegression(alpha=alpha).fit(table, "y")
    found = model.evaluate(written(tmp_path, table.iter_slices(30_000)))["roc_auc"]
    assert found == pytest.approx(model.evaluate(table)["roc_auc"], abs=1e-5)


@pytest.mark.parametrize(
    "first", [lambda x: 0 * x, lambda x: 1e-30 * x, lambda x: 0 * x + 1e7, lambda x: x - 1e7], ids=range(4)
)
@pytest.mark.parametrize("model", [gf.LinearRegression(), gf.Lasso(1e-3), gf.PoissonRegressor()], ids=repr)
def test_a_first_part_unlike_the_rest(tmp_path, model, first):
    table = TABLE.select("x", "shift", "count")
    parts = [table[:20].with_columns(x=first(pl.col("x"))), table[20:]]
    expected = model.fit(pl.concat(parts), "count").coef_
    assert_allclose(model.fit(written(tmp_path, parts), "count").coef_, expected, rtol=1e-6)


def test_declared_levels_keep_their_order_when_they_come_late(tmp_path):
    table = TABLE.select("amount", pl.col("shop").cast(pl.Enum(["o", "a", "n", "m"])))
    model = gf.LinearRegression().fit(written(tmp_path, table.iter_slices(1500)), "amount")
    assert model.terms_ == ["shop[a]", "shop[n]", "shop[m]"]


@pytest.mark.parametrize(
    "model",
    [
        gf.HuberRegressor(),
        gf.QuantileRegressor(),
        gf.Lasso("cv"),
        gf.LinearRegression(solver="sgd"),
        gf.LinearRegression(validation_fraction=0.1),
    ],
    ids=repr,
)
def test_what_cannot_be_streamed_is_refused_before_reading(tmp_path, model):
    files = written(tmp_path, [TABLE])
    (tmp_path / "part-0.parquet").unlink()
    with pytest.raises(ValueError, match="in memory"):
        model.fit(files, "amount")


GOOD = {"x": [1.0, 2, 3, 5], "g": ["a", "b", "a", "b"], "y": [1.0, 3, 2, 7]}


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"x": [1.0], "y": [1.0]}, "no column 'g'"),
        (GOOD | {"x": [1.0, 2, None, 4]}, "'x'.*row 2"),
        (GOOD | {"y": [1.0, 2, 3, -1]}, "y is -1 at row 3"),
        (GOOD | {"x": ["p", "q", "r", "s"]}, "'x' must hold numbers"),
        (GOOD | {"g": [1, 2, 1, 2]}, "'g' holds numbers here"),
    ],
)
def test_a_mismatched_part_is_named(tmp_path, suffix, part, message):
    with pytest.raises((ValueError, TypeError), match=rf"part-1\.{suffix}.*{message}"):
        gf.PoissonRegressor().fit(written(tmp_path, [GOOD, part], suffix), "y")


def test_a_broken_part_is_named(tmp_path):
    written(tmp_path, [GOOD, GOOD])
    broken = tmp_path / "part-1.parquet"
    broken.write_bytes(broken.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"part-1\.parquet"):
        gf.LinearRegression().fit(gf.scan(tmp_path), "y")
    with pytest.raises(FileNotFoundError, match="No file matches"):
        gf.scan(tmp_path / "*.csv")


def test_row_numbers_are_the_files_own(tmp_path):
    files = written(tmp_path, [GOOD, GOOD | {"x": [1.0, None, 3, np.inf]}])
    with pytest.raises(ValueError, match=r"part-1.*infinity at row 3"):
        gf.Ridge(missing="drop").fit(type(files)(files.files, lambda first, count: np.arange(count) > 0), "y")


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + g"])
def test_files_without_a_usable_row(tmp_path, formula):
    files = written(tmp_path, [GOOD | {"y": [None, None, 1.0, 1.0], "x": [1.0, 1.0, None, None]}])
    with pytest.raises(ValueError, match="No rows are left"):
        gf.LinearRegression(formula=formula, missing="drop").fit(files)
