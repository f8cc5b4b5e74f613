"""Parquet files and workbooks."""

from datetime import date

import polars as pl
import pytest
import xlsxwriter

from gradfit.files import ReadOptions, open_table, parquet


def test_parquet_keeps_its_types_and_cuts_a_large_row_group(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_BYTES", 2000)
    frame = pl.DataFrame({" x ": pl.Series(range(1000), dtype=pl.Int16), "y": float("nan"), "label": "NA"})
    frame.write_parquet(path := tmp_path / "part [1].data", row_group_size=1000)
    file = open_table(path)
    assert file.columns == ["x", "y", "label"]
    assert max(batch.height for batch in file.batches(["x"])) < 100
    assert file.read(["label", "x"]).schema == {"label": pl.String, "x": pl.Int16}
    assert file.read().rows() == [(i, None, "NA") for i in range(1000)]
    assert pl.concat(cells for _, cells in file.batches_with_cells(["x"]))["y"].is_nan().all()


@pytest.mark.parametrize("group", [3, 70, 200, 700])
def test_parquet_batches_are_the_same_rows_for_any_columns(tmp_path, monkeypatch, group):
    monkeypatch.setattr(parquet, "BATCH_BYTES", 2000)
    frame = pl.DataFrame({"x": range(1501), "y": range(1501, 0, -1)})
    frame.write_parquet(path := tmp_path / "groups.parquet", row_group_size=group)
    file = open_table(path)
    assert file.read().equals(frame)
    assert list(map(len, file.batches(["y"]))) == list(map(len, file.batches()))
    assert max(map(len, file.batches())) <= 250


@pytest.mark.parametrize("group", [100, 5000])
def test_a_corrupt_page_late_in_a_parquet_file(tmp_path, monkeypatch, group):
    monkeypatch.setattr(parquet, "BATCH_BYTES", 2000)
    frame = pl.DataFrame({"x": range(20_000)})
    frame.write_parquet(path := tmp_path / "bad.parquet", row_group_size=group, statistics=False)
    content = path.read_bytes()
    middle = len(content) // 2
    path.write_bytes(content[: middle - 4000] + b"\xff" * 8000 + content[middle + 4000 :])
    with pytest.raises(ValueError, match=r"bad\.parquet: the file is damaged"):
        open_table(path).read()


def test_a_corrupt_parquet_page(tmp_path):
    pl.DataFrame({"x": range(5000)}).write_parquet(path := tmp_path / "bad.parquet")
    content = path.read_bytes()
    path.write_bytes(content[:5] + b"\xff" * 200 + content[205:])
    with pytest.raises(ValueError, match=r"bad\.parquet: the file is damaged"):
        open_table(path).read()


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 2, 1, row)
    return path


def test_a_sheet_keeps_every_digit_and_skips_a_cover_page(tmp_path):
    rows = [
        [0.1234567890123456, date(2024, 2, 1), "007"],
        [1e-12, date(2024, 2, 2), "010"],
        [1.234, None, "011"],
    ]
    path = workbook(tmp_path / "a.xlsx", cover=[["About"]], data=[["Title"], ["x", "day", "id"], *rows])
    assert open_table(path).read().rows() == list(map(tuple, rows))


def test_a_typo_names_the_row_of_the_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["x", "y"], [1, 2], [3, 4], [5, "six"]])
    with pytest.raises(ValueError, match="line 6, column 'y': 'six'"):
        open_table(path).read()


def test_two_tables_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", old=[["x"], [1], [2], [3]], new=[["x"], [4], [5], [6]])
    for options in (ReadOptions(), ReadOptions(sheet="absent")):
        with pytest.raises(ValueError, match=r"--sheet .* 'old', 'new'"):
            open_table(path, options)
    for sheet in ("new", 2):
        assert open_table(path, ReadOptions(sheet=sheet)).read()["x"].to_list() == [4, 5, 6]
