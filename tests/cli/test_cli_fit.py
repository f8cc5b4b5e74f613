from dataclasses import fields
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gradfit as gf
from gradfit.cli import sources
from gradfit.cli.flags import READING_FLAGS
from gradfit.cli.holdout import chosen_rows
from gradfit.cli.joining import joined
from gradfit.cli.models import MODELS
from gradfit.files import ReadOptions, text_file
from support import every_messy_file

PRICE = "price ~ area + town"


def test_the_model_uses_all_rows_and_the_scores_a_split(gradfit, homes):
    found = gradfit("fit", "homes.csv", PRICE, "--json", "--seed", 5).json()
    whole = gf.LinearRegression(formula=PRICE, missing="drop").fit(homes).summary()
    assert found["coefficients"] == pytest.approx(dict(zip(whole.terms, whole.estimate, strict=True)))
    assert found["rows"] == {"read": 400, "used": 398, "dropped": 2}
    held = chosen_rows(0.25, 5, 0, 400)
    trial = gf.LinearRegression(formula=PRICE, missing="drop").fit(homes.filter(~held))
    for part, rows in (("train", ~held), ("test", held)):
        scores = trial.evaluate(homes.filter(rows))
        assert found[part].pop("rows") == scores.rows
        assert found[part] == pytest.approx(dict(scores))


def test_results_go_to_stdout_and_notes_to_stderr(gradfit, homes):
    with open("homes.csv", "a") as file:
        file.write("Total,9000,,,\n")
    status, out, err = gradfit("fit", "homes.csv", PRICE, "--save", "m.json")
    assert status == 0
    assert all(part in out for part in ("town[north]", "price = ", "test", "refitted on all 398 rows"))
    assert all(part in err for part in ("linear model", "line 402", "Saved"))
    assert out.startswith(gradfit("summary", "m.json").out)


def test_no_test_scores_all_rows(gradfit, homes):
    found = gradfit("fit", "homes.csv", PRICE, "--json", "--test-size", 0, "--save", "m.json").json()
    assert found["test"] is None
    assert found["train"] == gradfit("evaluate", "m.json", "homes.csv", "--json").json()


@pytest.mark.parametrize(
    ("target", "model"),
    [("sold", "logistic"), ("town", "logistic"), ("visits", "linear"), ("log(price)", "linear")],
)
def test_the_target_chooses_the_model(gradfit, homes, target, model):
    assert gradfit("fit", "homes.csv", f"{target} ~ area", "--json").json()["model"] == model


@pytest.mark.parametrize("model", MODELS)
def test_every_model_fits_reports_and_predicts(gradfit, homes, model):
    target = "sold" if MODELS[model].labelled else "price"
    page = ["--report", "r.html"] if model in ("logistic", "lasso", "huber", "svm") else []
    found = gradfit(
        "fit", "homes.csv", f"{target} ~ area + town", "--model", model, "--save", "m", "--json", *page
    )
    assert found.json()["test"]["accuracy" if target == "sold" else "r2"] > 0.7
    assert gradfit("predict", "m", "homes.csv").table()["prediction"].count() == 398
    assert not page or "Not drawn" not in Path("r.html").read_text(encoding="utf-8")


def test_penalties_are_standardised(gradfit, homes):
    found = gradfit("fit", "homes.csv", "price ~ area", "--model", "lasso", "--alpha", 20, "--json").json()
    model = gf.Lasso(20, formula="price ~ area", standardize=True, missing="drop").fit(homes)
    assert found["coefficients"]["area"] == pytest.approx(model.coef_[0])


def test_whole_number_classes_have_no_decimal_point(gradfit, homes):
    homes.with_columns(homes["sold"].scatter(0, None)).write_csv("homes.csv")
    assert "P(sold = 1))" in gradfit("fit", "homes.csv", "sold ~ area", "--save", "m").out
    assert set(gradfit("predict", "m", "homes.csv").table(infer_schema=False)["prediction"]) == {
        "0",
        "1",
        None,
    }


@pytest.mark.parametrize("how", ["--stream", "--no-stream"])
@pytest.mark.parametrize("formula", [PRICE, "town ~ area"])
def test_a_level_or_class_only_in_the_test_is_skipped_and_counted(gradfit, homes, formula, how):
    row = int(np.flatnonzero(chosen_rows(0.25, 0, 0, 400))[5])
    homes.with_columns(homes["town"].scatter(row, "south")).write_csv("homes.csv")
    found = gradfit("fit", "homes.csv", formula, "--json", "--alpha", 0.01, how).json()
    assert found["test"]["rows"]["unseen"] == 1
    assert found["train"]["rows"]["used"] + found["test"]["rows"]["used"] == 397


@pytest.mark.parametrize(
    "arguments",
    [
        [PRICE],
        ["sold ~ . - visits"],
        [PRICE, "--weights", "visits"],
        ["visits ~ area", "--model", "poisson", "--offset", "sold"],
    ],
)
def test_streaming_gives_the_in_memory_answer(gradfit, homes, monkeypatch, arguments):
    pl.concat([homes] * 20).write_csv("homes.csv")
    for name in ("FIRST_BLOCK_CHARS", "BLOCK_CHARS"):
        monkeypatch.setattr(text_file, name, 1 << 15)
    monkeypatch.setattr(text_file, "LAST_BLOCK_CHARS", 1 << 10)
    loaded, streamed = (
        gradfit("fit", "homes.csv", *arguments, "--json", how).json() for how in ("--no-stream", "--stream")
    )
    assert streamed["coefficients"] == pytest.approx(loaded["coefficients"], rel=1e-6)
    score = "rmse" if "rmse" in loaded["test"] else "log_loss"
    for part in ("train", "test"):
        assert streamed[part]["rows"] == loaded[part]["rows"]
        assert streamed[part][score] == pytest.approx(loaded[part][score], rel=1e-6)


def test_only_a_file_that_is_large_for_the_memory_streams_by_itself(gradfit, homes, monkeypatch):
    assert "in batches" not in gradfit("fit", "homes.csv", PRICE).err
    monkeypatch.setattr(sources, "MEMORY_PER_TABLE_BYTE", 1e15)
    monkeypatch.delattr(sources, "Loaded")
    status, _, err = gradfit("fit", "homes.csv", PRICE, "--report", "r.html")
    assert status == 0
    assert "in batches" in err


@pytest.mark.parametrize("share", [0.01, 0.25, 0.3, 0.9, 1.0])
def test_the_split_has_its_share_and_ignores_batch_ends(share):
    whole = chosen_rows(share, 7, 0, 1000)
    assert abs(whole.sum() - 1000 * share) <= 1
    parts = [chosen_rows(share, 7, first, count) for first, count in ((0, 1), (1, 332), (333, 0), (333, 667))]
    assert (np.concatenate(parts) == whole).all()
    assert share == 1 or (whole != chosen_rows(share, 8, 0, 1000)).any()


@pytest.mark.parametrize("expected_rows", [0, 400])
def test_batches_join_whatever_size_was_expected(homes, expected_rows):
    assert joined(homes.iter_slices(30), expected_rows).equals(homes)


def test_a_tiny_perfect_fit_is_strict_json(gradfit):
    Path("t.csv").write_text("x,y\n1,2\n2,4\n3,6\n")
    assert gradfit("fit", "t.csv", "y ~ x", "--json").json()["coefficients"]["x"] == pytest.approx(2)


def test_unused_columns_are_not_read(gradfit):
    Path("t.csv").write_text("x,y,z\n1,2,1\n2,4.5,2\n3,6,oops\n4,9,4\n5,9,5\n")
    assert gradfit("fit", "t.csv", "y ~ . - z", "--json").json()["rows"]["used"] == 5
    assert "line 4, column 'z': 'oops'" in gradfit("fit", "t.csv", "y ~ .").err


def test_every_reading_option_has_a_flag(gradfit):
    assert list(READING_FLAGS) == [field.name for field in fields(ReadOptions)]
    Path("t.csv").write_text("x;y\n1;1.000\n2;2.000\n3;-999\n4;4.000\n")
    found = gradfit(
        "fit", "t.csv", "y ~ x", "--decimal", ",", "--missing", "-999", "--header-row", 1, "--json"
    )
    assert found.json()["coefficients"]["x"] == pytest.approx(1000)


def test_a_model_too_wide_for_standard_errors_still_prints(gradfit):
    pl.DataFrame(np.random.default_rng(0).normal(size=(600, 270))).write_parquet("wide.parquet")
    found = gradfit("fit", "wide.parquet", "column_0 ~ .", "--json", "--save", "m").json()
    assert len(found["coefficients"]) == 270
    assert "no standard errors" in gradfit("summary", "m").out


@every_messy_file
def test_real_messy_files(gradfit, shared_data, name, y, x, rows, slope):
    path = shared_data / "messy" / name
    found = gradfit("fit", path, f"`{y}` ~ `{x}`", "--json", "--save", "m").json()
    assert (found["rows"]["used"], found["coefficients"][x]) == (rows, pytest.approx(slope, rel=1e-9))
    assert gradfit("predict", "m", path, "-o", "out.csv").status == 0
    again = gradfit("fit", "out.csv", f"prediction ~ `{x}`", "--json").json()
    assert again["coefficients"][x] == pytest.approx(slope, rel=1e-9)
