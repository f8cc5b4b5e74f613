import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import gradfit as gf


@pytest.fixture
def model(gradfit, homes):
    gradfit("fit", "homes.csv", "price ~ area + town", "--save", "m.json")
    return gf.load("m.json")


def test_predictions_and_intervals_are_the_models(gradfit, homes, model):
    found = gradfit("predict", "m.json", "homes.csv", "--interval", 0.9).table()
    assert found.columns == [*homes.columns, "prediction", "lower", "upper"]
    np.testing.assert_allclose(found["prediction"], model.predict(homes))
    np.testing.assert_allclose(found["lower", "upper"], model.predict_interval(homes, 0.9))


def test_cells_names_and_dialect_come_back_as_written(gradfit, model):
    lines = [
        "id;town; area ;;prediction",
        '007; east;1.050,50;"a;b";=1+1',
        "008;south;60,0;;x",
        "009;west;N/A;;",
    ]
    Path("new.csv").write_text("\n".join(lines))
    status, out, err = gradfit("predict", "m.json", "new.csv")
    kept, added = zip(*(line.rsplit(";", 1) for line in out.splitlines()), strict=True)
    assert (status, list(kept)) == (0, lines)
    assert (added[0], *added[2:]) == ("prediction_2", "", "")
    assert "." not in added[1]
    assert float(added[1].replace(",", ".")) == pytest.approx(
        model.predict({"area": 1050.5, "town": "east"})[0]
    )
    assert "1 row with a missing value" in err
    assert "1 row with a level that training never saw" in err


def test_columns_keep_the_types_that_they_had_in_training(gradfit):
    codes = ["EU", "US", "NA", "12"] * 10
    pl.DataFrame({"code": codes, "x": np.arange(40.0), "y": np.arange(40.0) + [0, 1, 2, 3] * 10}).write_csv(
        "t.csv"
    )
    gradfit("fit", "t.csv", "y ~ x + code", "--not-missing", "NA", "--save", "m")
    Path("new.csv").write_text("code,x\n12,1\n12,NA\nNA,1\n12,2\n")
    found = gradfit("predict", "m", "new.csv").table()["prediction"]
    assert found.to_list() == pytest.approx([4, None, 3, 5])


def test_added_labels_are_never_formulas(gradfit, homes):
    labels = {"east": "=1+1", "north": "-5", "west": "@x"}
    homes.with_columns(pl.col("town").replace(labels)).write_csv("homes.csv")
    gradfit("fit", "homes.csv", "town ~ area + price", "--save", "m")
    found = gradfit("predict", "m", "homes.csv", "--probabilities").table()
    assert set(found["prediction"]) == {"'=1+1", "-5", "'@x", None}
    assert set(found["town"]) == set(labels.values())
    assert found.columns[-3:] == ["probability_-5", "probability_=1+1", "probability_@x"]
    np.testing.assert_allclose(found[:, -3:].drop_nulls().sum_horizontal(), 1)


def test_the_extension_chooses_the_format(gradfit, homes, model):
    homes.write_parquet("homes.parquet")
    for name in ("out.tsv", "out.csv.gz", "out.parquet"):
        assert gradfit("predict", "m.json", "homes.parquet", "-o", name)[:2] == (0, "")
    expected = pl.read_parquet("out.parquet")
    assert expected.drop("prediction").equals(homes)
    assert pl.read_csv("out.tsv", separator="\t").equals(expected)
    assert pl.read_csv(gzip.decompress(Path("out.csv.gz").read_bytes())).equals(expected)


def test_a_windows_file_comes_back_marked_as_utf_8(gradfit, model):
    Path("new.csv").write_text("café,town,area\né,east,50\n", encoding="cp1252")
    gradfit("predict", "m.json", "new.csv", "-o", "out.csv")
    assert Path("out.csv").read_text(encoding="utf-8").startswith("\ufeffcafé,")


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_late_fault_leaves_the_old_output_whole(gradfit, model, name):
    Path("new.csv").write_text("town,area\n" + "east,50\n" * 400_000 + "east,5o\n")
    Path(name).write_text("old")
    before = set(Path().iterdir())
    status, _, err = gradfit("predict", "m.json", "new.csv", "-o", name)
    assert (status, Path(name).read_text(), set(Path().iterdir())) == (1, "old", before)
    assert "line 400002" in err


def test_a_strict_model_from_python_skips_and_counts_rows(gradfit, homes):
    gf.LogisticRegression(formula="sold ~ area + town").fit(homes.drop_nulls()).save("m")
    Path("new.csv").write_text("sold,area,town\n1,190,east\n0,45,west\n1,,east\n1,90,south\n2,90,east\n")
    found = gradfit("evaluate", "m", "new.csv", "--json").json()
    assert found["rows"] == {"read": 5, "used": 2, "dropped": 1, "unseen": 2}
    assert found["confusion_matrix"] == [[1, 0], [0, 1]]


def test_several_targets_get_a_column_each(gradfit, homes):
    gf.LinearRegression().fit(homes.drop_nulls()["area", "price", "visits"], ["price", "visits"]).save("m")
    assert gradfit("predict", "m", "homes.csv").table().columns[-2:] == [
        "prediction_price",
        "prediction_visits",
    ]
    assert "visits: area" in gradfit("summary", "m", "--json").json()["coefficients"]
