"""Tables that other libraries get wrong."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal
from table_kinds import every_library, players

import gradfit as gf
from support import SHARED, needs_shared

ONE = {"age": 24, "weight": 90.0, "sport": "judo"}


def fitted(make=dict, **parameters):
    return gf.LinearRegression(**parameters).fit(make(players()), "height")


@needs_shared
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv, lambda path: pl.read_csv(path).to_arrow()])
def test_athletes_agree_with_statsmodels(read):
    formula, path = "height ~ age + weight + sport", SHARED / "athletes.csv"
    model = gf.LinearRegression(formula=formula, missing="drop").fit(read(path))
    expected = smf.ols(formula, pd.read_csv(path).dropna()).fit().params
    expected.index = expected.index.str.replace("[T.", "[")
    assert_allclose([model.intercept_, *model.coef_], expected[["Intercept", *model.terms_]], rtol=1e-10)
    assert model.rows_ == {"read": 11538, "used": 10858, "dropped": 680}
    assert model.missing_ == {"height": 330, "weight": 659}
    assert model.dropped_levels_ == {"sport": ["boxing"]}
    with pytest.raises(ValueError, match=r"'boxing'.*training rows were dropped"):
        model.predict(ONE | {"sport": "boxing"})
    assert np.isnan(model.set_params(unseen="nan").predict(ONE | {"sport": "boxing"}))


@needs_shared
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv])
def test_credit_fits_as_it_is(read):
    frame = pd.read_csv(SHARED / "credit.csv")
    model = gf.LogisticRegression(missing="impute").fit(read(SHARED / "credit.csv"), "Status")
    assert model.imputed_ == {name: count for name, count in frame.isna().sum().items() if count}
    X = frame.drop(columns="Status")
    X = X.fillna({name: X[name].mode()[0] if X[name].dtype == "str" else X[name].mean() for name in X})
    X = pd.get_dummies(X, drop_first=True, dtype=float)
    expected = sm.Logit(frame.Status == "good", sm.add_constant(X)).fit(disp=0, tol=1e-12).predict()
    assert_allclose(model.predict_proba(frame)[:, 1], expected, rtol=1e-7)


@every_library
def test_columns_are_matched_by_name(make):
    model, data = fitted(make), players(seed=1)
    shuffled = {"extra": ["?"] * 120} | dict(reversed(data.items()))
    assert_array_equal(model.predict(make(shuffled)), fitted().predict(data))
    with pytest.raises(ValueError, match=r"no column 'weight'; did you mean 'wieght'"):
        model.predict(make({"age": [1], "wieght": [2.0], "sport": ["judo"]}))


SPORTS = ["judo", "rowing", "golf", "judo"]


@pytest.mark.parametrize(
    ("make", "sport"),
    [
        (pd.DataFrame, pd.Categorical(SPORTS, categories=["unused", "rowing", "judo", "golf"])),
        (pd.DataFrame, pd.Series(SPORTS, dtype=object)),
        (pd.DataFrame, pd.Series(SPORTS, dtype=pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string())))),
        (pl.DataFrame, pl.Series(SPORTS, dtype=pl.Enum(["rowing", "unused", "golf", "judo"]))),
        (pl.DataFrame, pl.Series(SPORTS, dtype=pl.Categorical)),
        (
            pa.table,
            pa.chunked_array([pa.array(part).dictionary_encode() for part in (SPORTS[:2], SPORTS[2:])]),
        ),
        (pa.table, pa.array(SPORTS, pa.string_view())),
        (dict, np.array(SPORTS)),
    ],
)
def test_categories_are_matched_by_value(make, sport):
    numbers = {"age": [20] * 4, "weight": [70.0] * 4}
    expected = fitted().predict(numbers | {"sport": SPORTS})
    assert_array_equal(fitted().predict(make(numbers | {"sport": sport})), expected)


@pytest.mark.parametrize(
    ("make", "convert", "baseline"),
    [
        (pd.DataFrame, lambda v: pd.Categorical(v, categories=["none", "rowing", "judo", "golf"]), "rowing"),
        (pl.DataFrame, lambda v: pl.Series(v, dtype=pl.Enum(["judo", "golf", "rowing"])), "judo"),
        (pl.DataFrame, lambda v: pl.Series(v, dtype=pl.Categorical), "golf"),
        (pa.table, lambda v: pa.array(v).dictionary_encode(), "golf"),
        (pa.table, lambda v: pa.array(pd.Categorical(v, ["judo", "golf", "rowing"], ordered=True)), "judo"),
    ],
)
def test_the_baseline_is_first_in_the_declared_order_or_else_sorted(make, convert, baseline):
    data = players()
    model = gf.LinearRegression().fit(make(data | {"sport": convert(data["sport"])}), "height")
    assert f"Baselines: sport = {baseline}." in model.summary().notes
    assert model.dropped_levels_ == {}
    assert_allclose(model.predict(data), fitted().predict(data))


@every_library
def test_an_unseen_level_is_handled_as_asked(make):
    new = make(
        {"age": [24] * 3, "weight": [90.0] * 3, "sport": ["golf", "Judo", "rowing"], "height": [180] * 3}
    )
    with pytest.raises(ValueError, match=r"'sport'.*'Judo' at row 1.*nearest level is 'judo'"):
        fitted().predict(new)
    skipping, averaging = fitted(unseen="nan").predict(new), fitted(unseen="average").predict(new)
    assert np.isnan(skipping).tolist() == [False, True, False]
    assert_allclose(averaging[::2], skipping[::2])
    assert averaging[1] == pytest.approx(fitted().predict(ONE | {"sport": players()["sport"]}).mean())
    assert fitted().evaluate(new).rows == {"read": 3, "used": 2, "dropped": 0, "unseen": 1}


def test_the_average_effect_counts_filled_rows_and_weights():
    data = players()
    data["sport"][:40] = [None] * 40
    weight = np.arange(120.0)
    model = gf.LinearRegression(formula="height ~ weight * sport", missing="impute", unseen="average")
    model.fit(data, sample_weight=weight)
    expected = np.average(model.predict(ONE | {"sport": data["sport"]}), weights=weight)
    assert model.predict(ONE | {"sport": "new"}) == pytest.approx(expected)


def test_an_unseen_level_in_a_dropped_row_is_no_error():
    new = {"age": [None, 20], "weight": [1.0, 70.0], "sport": ["new", "judo"]}
    assert np.isnan(fitted(missing="drop").predict(new)).tolist() == [True, False]


def test_a_level_without_weight_is_unseen():
    data = players()
    model = gf.LinearRegression().fit(data, "height", [sport != "golf" for sport in data["sport"]])
    assert model.terms_ == ["age", "weight", "sport[rowing]"]
    assert model.dropped_levels_ == {"sport": ["golf"]}


VALUES = [1, None, 3, 4, 6, 7]


@pytest.mark.parametrize(
    "x",
    [
        VALUES,
        [1, np.nan, 3, 4, 6, 7],
        [1, pd.NA, 3, 4, 6, 7],
        np.array(VALUES, dtype=object),
        np.ma.masked_equal([1, 99, 3, 4, 6, 7], 99),
        *(pd.Series(VALUES, dtype=dtype) for dtype in ("Int64", "Float32", "int8[pyarrow]", "object")),
        pl.Series(VALUES),
        pl.Series(VALUES).cast(pl.Decimal(9, 2)),
        pl.Series([1, np.nan, 3, 4, 6, 7], dtype=pl.Float32),
        pa.chunked_array([VALUES[:3], VALUES[3:]]),
        pa.array(VALUES),
    ],
)
def test_every_kind_of_gap_is_missing(x):
    data = {"x": x, "y": [2, 50, 6, 8, 12, 14]}
    with pytest.raises(ValueError, match=r"'x'.*row 1.*missing=\"drop\""):
        gf.LinearRegression().fit(data, "y")
    model = gf.LinearRegression(missing="drop").fit(data, "y")
    assert_allclose(model.predict(data), [2, np.nan, 6, 8, 12, 14])
    model = gf.LinearRegression(missing="impute").fit(data, "y")
    assert model.imputed_ == {"x": 1}
    assert model.predict({"x": None}) == pytest.approx(model.predict({"x": 4.2}))
    assert gf.LinearRegression(missing="drop").fit({"y": data["y"]}, x).coef_ == pytest.approx(0.5)


@every_library
@pytest.mark.parametrize("column", ["age", "weight", "sport", "height"])
def test_gaps_in_any_column(make, column):
    data = players()
    data[column][7] = None
    with pytest.raises(ValueError, match=rf"'{column}'.*row 7"):
        gf.LinearRegression().fit(make(data), "height")
    expected = gf.LinearRegression().fit(pd.DataFrame(data).dropna(), "height")
    assert_allclose(gf.LinearRegression(missing="drop").fit(make(data), "height").coef_, expected.coef_)


@pytest.mark.parametrize(
    "formula", ["weight:sport", "sport + weight:sport", "hinge(weight, 70)", "bs(weight)"]
)
@pytest.mark.parametrize("alpha", [0, 1e6])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_no_term_hides_a_value_that_is_not_finite(formula, alpha, value):
    model = fitted(formula=formula, alpha=alpha, l1_ratio=1)
    with pytest.raises(ValueError, match=r"'weight'.*row 1"):
        model.predict({"weight": [70, value], "sport": "golf"})


def test_a_dropped_row_has_no_label():
    model = gf.LogisticRegression(missing="drop", formula="sport ~ age").fit(players())
    assert [label is None for label in model.predict({"age": [None, 20]})] == [True, False]


@pytest.mark.parametrize("plain", [False, True])
def test_indexes_in_different_orders_are_refused(plain):
    frame = pd.DataFrame(players())
    X, shuffled = frame[["age", "weight"]], frame.sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="different orders"):
        gf.LinearRegression().fit(X.to_numpy() if plain else X, frame.height, shuffled.weight)
    with pytest.raises(ValueError, match="different orders"):
        gf.LinearRegression().fit(X, frame.height).score(X, shuffled.height)


@pytest.mark.parametrize(
    "model",
    [
        gf.LinearRegression(),
        gf.Ridge(),
        gf.Lasso(1e-6),
        gf.ElasticNet(1e-5),
        gf.PoissonRegressor(),
        gf.GammaRegressor(),
        gf.TweedieRegressor(),
        gf.HuberRegressor(),
        gf.QuantileRegressor(),
        gf.LogisticRegression(alpha=1),
        gf.LinearSVC(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_fifty_thousand_levels(model):
    random = np.random.default_rng(0)
    shop, x = np.arange(250_000) % 50_000, random.normal(size=250_000)
    signal = 0.3 * x + 0.3 * random.normal(size=50_000)[shop]
    y = signal + 0.1 * random.normal(size=len(x))
    y = y > 0 if model.labelled else np.exp(y)
    data = {"x": x, "shop": pd.Categorical(shop)}
    model.fit(data, y)
    assert model.converged_
    assert model.coef_.size >= 50_000
    assert model.score(data, y) > 0.7


def test_many_levels_need_no_dummy_columns():
    data = pl.DataFrame({"shop": np.arange(150_000) % 50_000}).cast(pl.String)
    tracemalloc.start()
    model = gf.LinearRegression().fit(data, np.arange(150_000) % 50_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * (150_000 + 50_000)
    assert model.predict({"shop": "4321"}) == pytest.approx(4321)


@needs_shared
def test_an_identifier_column_is_refused():
    foods = pd.read_csv(SHARED / "foods.csv")
    with pytest.raises(ValueError, match=r"'ShortDescrip' looks like an identifier.*C\(ShortDescrip\)"):
        gf.LinearRegression().fit(foods, "Energy_kcal")


def test_an_identifier_can_be_kept():
    data = {"id": list("abcdeff"), "y": [1, 2, 3, 4, 5, 6, 8]}
    with pytest.raises(ValueError, match="'id' looks like an identifier"):
        gf.LinearRegression().fit(data, "y")
    for model, table in [
        (gf.LinearRegression(formula="y ~ C(id)"), data),
        (gf.LinearRegression(), pd.DataFrame(data).astype({"id": "category"})),
        (gf.Ridge(1e-9), data),
    ]:
        assert model.fit(table, "y").predict({"id": "f"}) == pytest.approx(7)


@pytest.mark.parametrize("written", ["yield", "yrs.service", "`Slowness in traffic (%)`"])
def test_awkward_names_work_in_formulas(written):
    name, x = written.strip("`"), np.arange(1.0, 9)
    model = gf.LinearRegression(formula=f"y ~ {written} + log({written})")
    model.fit({name: x, "y": 1 + 2 * x + 3 * np.log(x)})
    assert model.equation() == f"y = 1 + 2 * {name} + 3 * log({name})"


@every_library
def test_the_second_label_is_modelled(make):
    data = {"x": [0, 1, 2, 3, 4, 5], "bought": ["Yes", "No", "No", "Yes", "Yes", "Yes"]}
    model = gf.LogisticRegression().fit(make(data), "bought")
    assert model.classes_.tolist() == ["No", "Yes"]
    assert model.coef_[0, 0] > 0
    assert "The model is of the class 'Yes', against 'No'." in str(model.summary())


@pytest.mark.parametrize("basis", ["poly(weight, 3)", "bs(weight, df=5)", "poly(log(weight), 2):sport"])
def test_one_row_uses_the_training_basis(basis):
    model, data = fitted(formula=basis), players()
    row = {name: values[5] for name, values in data.items()}
    assert model.predict(row)[0] == pytest.approx(model.predict(data)[5], rel=1e-14)


DATES = [datetime.date(2020, 1, 1) + datetime.timedelta(days) for days in (0, 3, 10, 400)]


@pytest.mark.parametrize(
    "table",
    [
        {"day": DATES},
        {"day": np.array(DATES, "M8[D]")},
        pd.DataFrame({"day": DATES}),
        pd.DataFrame({"day": pd.to_datetime(DATES).as_unit("ns")}),
        pd.DataFrame({"day": pd.to_datetime(DATES, utc=True).tz_convert("Asia/Tokyo")}),
        pd.DataFrame({"day": pd.Series(DATES, dtype="date32[pyarrow]")}),
        pl.DataFrame({"day": DATES}),
        pa.table({"day": DATES}),
    ],
)
def test_a_date_is_a_number_of_days(table):
    model = gf.LinearRegression().fit(table, [0, 6, 20, 800])
    assert model.terms_ == ["day (days since 1970-01-01)"]
    assert model.coef_ == pytest.approx(2)
    assert_allclose(model.predict({"day": ["2020-01-02", "2020-01-02T12:00"]}), [2, 3])
    with pytest.raises(TypeError, match="'day' must hold dates"):
        model.predict({"day": 18263})
    with pytest.raises(TypeError, match="'soon' at row 1"):
        model.predict({"day": ["2020-01-02", "soon"]})
