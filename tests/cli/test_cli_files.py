"""The commands on files that need more than a header and numbers."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import gradfit as gf


def test_headers_match_in_another_letter_case(gradfit, homes):
    arguments = ["--weights", "Visits", "--save", "m.json", "--json"]
    fitted = gradfit("fit", "homes.csv", "PRICE ~ Area + Town", *arguments).json()
    assert list(fitted["coefficients"]) == ["Intercept", "area", "town[north]", "town[west]"]
    homes.rename(str.upper).write_csv("upper.csv")
    predicted = gradfit("predict", "m.json", "upper.csv").table()
    assert predicted.equals(
        gradfit("predict", "m.json", "homes.csv")
        .table()
        .rename(str.upper)
        .rename({"PREDICTION": "prediction"})
    )
    scores = [gradfit("evaluate", "m.json", name, "--json").json() for name in ("homes.csv", "upper.csv")]
    assert scores[0] == scores[1]


def test_a_scan_matches_the_formula_in_another_letter_case(homes, tmp_path):
    model = gf.LinearRegression(formula="Price ~ VISITS").fit(gf.scan(tmp_path / "homes.csv"))
    np.testing.assert_allclose(model.coef_, np.polyfit(homes["visits"], homes["price"], 1)[0])


def test_a_duration_is_in_days_as_a_term_and_as_a_target(gradfit):
    Path("a.csv").write_text("time,km\n" + "06:00:00,10\n12:00:00,20\n36:00:00,60\n" * 2)
    coefficients = gradfit("fit", "a.csv", "km ~ time", "--json").json()["coefficients"]
    assert coefficients["time (days)"] == pytest.approx(40)
    result = gradfit("fit", "a.csv", "time ~ km", "--json")
    assert result.json()["coefficients"]["km"] == pytest.approx(1 / 40)
    assert "'time' is a duration, and is measured in days" in result.err


def test_clock_times_in_a_category_stay_labels(gradfit):
    Path("a.csv").write_text("slot,y\n" + "09:00,1.5\n12:30,4.5\n" * 3)
    fitted = gradfit("fit", "a.csv", "y ~ C(slot)", "--json", "--save", "m.json").json()
    assert fitted["coefficients"]["C(slot)[12:30]"] == pytest.approx(3)
    assert gradfit("predict", "m.json", "a.csv").table()["prediction"].to_list() == pytest.approx(
        [1.5, 4.5] * 3
    )


def test_clock_times_are_refused_where_training_had_numbers(gradfit):
    Path("a.csv").write_text("slept,y\n6.5,1\n7,2\n8,4\n")
    Path("b.csv").write_text("slept\n6:30\n")
    gradfit("fit", "a.csv", "y ~ slept", "--save", "m.json")
    assert "must hold numbers, but it holds durations" in gradfit("predict", "m.json", "b.csv").err


def test_the_assumed_encoding_is_named_even_when_the_fit_fails(gradfit):
    Path("a.csv").write_text("지역,가격\n서울,1\n부산,2\n", encoding="cp949")
    status, _, errors = gradfit("fit", "a.csv", "y ~ x")
    assert status == 1
    assert "encoding cp949 is assumed" in errors
    assert "'지역', '가격'" in errors


def test_row_names_are_no_predictor_and_are_written_back(gradfit):
    Path("a.txt").write_text('"x" "y"\n"a" 1 2\n"b" 2 4\n"c" 4 8\n')
    fitted = gradfit("fit", "a.txt", "y ~ .", "--json", "--save", "m.json").json()
    assert list(fitted["coefficients"]) == ["Intercept", "x"]
    assert gradfit("predict", "m.json", "a.txt").out.startswith("\tx\ty\tprediction\na\t1\t2\t")


def test_the_table_flag_chooses_a_table(gradfit):
    Path("a.csv").write_text("x,y\n1,2\n2,4\n3,6\n\nLater\nx,y\n1,3\n2,6\n3,9\n")
    for number, slope in ((1, 2), (2, 3)):
        fitted = gradfit("fit", "a.csv", "y ~ x", "--table", number, "--json").json()
        assert fitted["coefficients"]["x"] == pytest.approx(slope)
        assert gf.LinearRegression().fit(gf.scan("a.csv", table=number), "y").coef_ == pytest.approx([slope])


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
def test_a_partitioned_directory_is_one_table(gradfit, homes, stream):
    pd.read_csv("homes.csv").to_parquet("parts", partition_cols=["town"])
    arguments = ["price ~ area + town", "--json", "--save", "m.json", stream]
    expected = gradfit("fit", "homes.csv", *arguments).json()["coefficients"]
    assert gradfit("fit", "parts", *arguments).json()["coefficients"] == pytest.approx(expected)
    assert gradfit("predict", "m.json", "parts").table().shape == (400, 6)
    part = next(Path("parts").rglob("*.parquet"))
    assert "inside the input" in gradfit("predict", "m.json", "parts", "-o", part).err


@pytest.mark.parametrize("text", ["price ~ area * sold", "price ~ area:sold", "price ~ 0 + sold"])
def test_true_and_false_give_the_model_of_a_boolean_column(gradfit, homes, text):
    frame = homes.drop_nulls().with_columns(pl.col("sold") == 1)
    frame.to_pandas().to_csv("flags.csv", index=False)
    expected = gf.LinearRegression(formula=text).fit(frame)
    assert gradfit("fit", "flags.csv", text, "--save", "m.json").status == 0
    model = gf.load("m.json")
    assert model.terms_ == expected.terms_
    np.testing.assert_allclose(model.predict(frame), expected.predict(frame))
    predicted = gradfit("predict", "m.json", "flags.csv").table()["prediction"]
    np.testing.assert_allclose(predicted, expected.predict(frame))


def test_a_boolean_target(gradfit, homes):
    homes.with_columns(pl.col("sold") == 1).write_csv("flags.csv")
    expected = gradfit("fit", "homes.csv", "sold ~ area", "--json").json()
    fitted = gradfit(
        "fit", "flags.csv", "sold ~ area", "--json", "--save", "m.json", "--report", "r.html"
    ).json()
    assert fitted["coefficients"] == pytest.approx(expected["coefficients"])
    assert gradfit("predict", "m.json", "flags.csv").table()["prediction"].dtype == pl.Boolean
    assert gradfit("evaluate", "m.json", "flags.csv", "--json").json()["classes"] == [False, True]


@pytest.mark.parametrize("stream", ["--stream", "--no-stream"])
@pytest.mark.parametrize(("text", "terms"), [("y ~ .", ["x"]), ("y ~ . + column_1", ["column_1", "x"])])
def test_an_unnamed_index_is_a_predictor_only_by_name(gradfit, stream, text, terms):
    pd.DataFrame({"x": [5, 1, 4, 2, 9], "y": [1, 2, 3, 5, 8]}).to_csv("a.csv")
    assert list(gradfit("fit", "a.csv", text, stream, "--json").json()["coefficients"])[1:] == terms


def test_output_describes_the_last_level_of_an_ordered_target(gradfit, homes):
    outcome = pl.col("sold").replace_strict({0: "control", 1: "case"}).cast(pl.Enum(["control", "case"]))
    homes.drop_nulls().with_columns(outcome=outcome).write_parquet("a.parquet")
    outputs = {}
    for target in ("sold", "outcome"):
        fitted = gradfit("fit", "a.parquet", f"{target} ~ area", "--json", "--save", "m.json").json()
        predicted = gradfit("predict", "m.json", "a.parquet", "--interval", 0.9)
        outputs[target] = [*fitted["coefficients"].values(), *predicted.table()["lower", "upper"].row(0)]
    assert outputs["outcome"] == pytest.approx(outputs["sold"])
    assert "probability of 'case'" in predicted.err


def test_scans_match_a_model_in_another_letter_case(gradfit, homes):
    homes.rename(str.upper).write_csv("upper.csv")
    model = gf.LinearRegression(missing="drop").fit(gf.scan(["homes.csv", "upper.csv"]), "Price")
    assert model.terms_ == ["area", "town[north]", "town[west]", "sold", "visits"]
    np.testing.assert_allclose(model.predict(gf.scan("upper.csv")), model.predict(homes))
    model.save("m.json")
    scores = gradfit("evaluate", "m.json", "upper.csv", "--stream", "--json").json()
    assert scores["rmse"] == pytest.approx(model.evaluate(homes)["rmse"])


def test_text_levels_true_and_false_match_a_boolean_column(tmp_path):
    model = gf.LinearRegression().fit({"flag": ["TRUE", "FALSE"] * 2}, [3, 1, 3, 1])
    (tmp_path / "a.csv").write_text("flag,x\nTRUE,1\nFALSE,2\n")
    assert model.predict(gf.scan(tmp_path / "a.csv")) == pytest.approx([3, 1])
