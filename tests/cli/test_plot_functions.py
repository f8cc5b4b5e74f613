import io

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import gradfit as gf


@pytest.fixture
def ax():
    """Drawn after the test, as a bad label fails only then."""
    axes = Figure(figsize=(3, 2)).add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="svg")


def line(ax, label):
    return next(each for each in ax.lines if label in each.get_label()).get_xydata()


def test_fit_draws_the_rows_the_line_and_the_band(homes, ax):
    model = gf.LinearRegression(formula="price ~ poly(area, 2)", missing="drop").fit(homes)
    assert gf.plot.fit(model, homes, ax=ax) is ax
    np.testing.assert_allclose(line(ax, "rows"), homes["area", "price"].drop_nulls())
    x, y = line(ax, "fitted").T
    np.testing.assert_allclose(y, model.predict({"area": x}))
    band, ends = ax.collections[0].get_paths()[0].vertices[:, 1], model.predict_interval({"area": x})
    assert (band.min(), band.max()) == pytest.approx((ends.min(), ends.max()))


def test_adjusted_points_lie_their_residual_from_the_line(homes, ax):
    homes = homes.drop_nulls()
    model = gf.LinearRegression(formula="price ~ visits + area + town").fit(homes)
    gf.plot.fit(model, homes, ax=ax)
    x, y = line(ax, "adjusted").T
    assert ax.get_xlabel() == "area"
    np.testing.assert_allclose(y - np.interp(x, *line(ax, "fitted").T), homes["price"] - model.predict(homes))


def test_fit_against_a_category_shows_each_level(homes, ax):
    gf.plot.fit(gf.LinearRegression(formula="price ~ town").fit(homes), homes, ax=ax)
    means = homes.group_by("town").agg(pl.mean("price")).sort("town")
    assert [each.get_text() for each in ax.get_xticklabels()] == means["town"].to_list()
    np.testing.assert_allclose(line(ax, "fitted")[:, 1], means["price"])


def test_fit_against_dates(ax):
    table = {
        "day": np.arange("2024-01-01", "2024-02-20", dtype="M8[D]"),
        "y": np.arange(50.0) + np.arange(50) % 2,
    }
    gf.plot.fit(gf.LinearRegression(formula="y ~ day").fit(table), table, ax=ax)
    assert line(ax, "fitted")[[0, -1], 0] == pytest.approx([19723, 19772])


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_fit_takes_arrays(ax, layout):
    X = np.random.default_rng(0).normal(size=(50, 3))
    y = X @ [1, 5, 2]
    gf.plot.fit(gf.Ridge(1e-9).fit(layout(X), y), layout(X), y, ax=ax)
    assert ax.get_xlabel() == "x1"
    assert np.polyfit(*line(ax, "adjusted").T, 1)[0] == pytest.approx(5)


def test_many_classes_get_a_curve_each(homes, ax):
    gf.plot.fit(gf.LogisticRegression(formula="town ~ price").fit(homes), homes, ax=ax)
    np.testing.assert_allclose(sum(each.get_ydata() for each in ax.lines), 1)


def test_residuals_sample_many_rows_but_keep_the_outliers(ax):
    random = np.random.default_rng(0)
    X = random.normal(size=(200_000, 1))
    y = X[:, 0] + random.normal(size=200_000)
    y[12345] += 100
    points = line(gf.plot.residuals(gf.LinearRegression().fit(X, y), X, y, ax=ax), "of 200,000 rows")
    assert len(points) < 6000
    assert points[:, 1].max() > 90


def test_history_shows_both_costs(homes, ax):
    model = gf.LinearRegression(formula="price ~ town", solver="gd", validation_fraction=0.2).fit(homes)
    gf.plot.history(model, ax=ax)
    np.testing.assert_array_equal(line(ax, "training")[:, 1], model.history_.cost)
    np.testing.assert_array_equal(line(ax, "validation")[:, 1], model.history_.validation_cost)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_the_surface_carries_the_descent(ax, loss):
    x = np.linspace(-1, 1, 30)
    y = 3 + 2 * x + np.sin(9 * x)
    descent = gf.gradient_descent(x, y, loss=loss, learning_rate=0.3, max_iter=20, tol=0)
    gf.plot.cost_surface(x, y, descent, loss=loss, ax=ax)
    np.testing.assert_array_equal(line(ax, "descent"), descent.history.params)
    solid = gf.plot.cost_surface(x, y, descent, loss=loss, kind="3d")
    plt.close(solid.figure)
    np.testing.assert_allclose(solid.lines[0].get_data_3d()[2], descent.history.cost)


def test_coefficients_show_intervals_and_literal_names(homes, ax):
    table = homes.drop_nulls()["area", "visits"].rename({"area": r"$\oops$"})
    model = gf.LinearRegression().fit(table, homes.drop_nulls()["price"])
    gf.plot.coefficients(model, most=1, ax=ax)
    assert [each.get_text() for each in ax.get_yticklabels()] == [r"\$\oops\$"]
    np.testing.assert_allclose(ax.collections[0].get_segments()[0][:, 0], model.summary().conf_int[1])


def test_the_path_names_its_terms_and_marks_the_choice(homes, ax):
    homes = homes.rename({"area": "_area"})
    model = gf.Lasso(3, formula="price ~ _area + visits", missing="drop").fit(homes)
    gf.plot.path(model, homes, ax=ax)
    assert [each.get_text() for each in ax.get_legend().texts] == ["_area", "visits", "alpha = 3"]
    np.testing.assert_allclose(ax.lines[0].get_ydata(), model.path(homes).coefs[:, 0])


def test_confusion_has_a_row_for_each_true_class(homes, ax):
    model = gf.LogisticRegression(formula="town ~ price").fit(homes)
    counts = gf.plot.confusion(model, homes, ax=ax).images[0].get_array()
    assert counts.sum(axis=1).tolist() == homes["town"].value_counts().sort("town")["count"].to_list()


def test_the_wrong_plot_says_what_to_use(homes, ax):
    amounts = gf.LinearRegression(formula="price ~ visits").fit(homes)
    with pytest.raises(ValueError, match=r"plot\.residuals"):
        gf.plot.confusion(amounts, homes, ax=ax)
    with pytest.raises(ValueError, match=r"plot\.confusion"):
        gf.plot.residuals(gf.LogisticRegression(formula="town ~ price").fit(homes), homes, ax=ax)
    with pytest.raises(ValueError, match="did you mean 'visits'"):
        gf.plot.fit(amounts, homes, x="visit", ax=ax)
    with pytest.raises(ValueError, match="2 columns"):
        gf.plot.cost_surface(np.eye(2), [1, 2], ax=ax)
