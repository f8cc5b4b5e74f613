"""Files of many batches, with the batches made tiny."""

import gzip
from datetime import date

import polars as pl
import pytest

from gradfit.files import open_table

ROWS = 300


@pytest.fixture
def table(tmp_path, small_blocks):
    def write_and_open(early, late=(), separator=",", encoding="utf-8", compress=bytes):
        rows = [f"{i}{separator}{cell}" for i, cell in enumerate([*[early] * ROWS, *late])]
        path = tmp_path / "long.csv"
        path.write_bytes(compress("\n".join([f"i{separator}x", *rows, ""]).encode(encoding)))
        return open_table(path)

    return write_and_open


@pytest.mark.parametrize(
    ("early", "late", "separator", "expected"),
    [
        ("1", "2.5", ",", 2.5),
        ("1", "2,5", ";", 2.5),
        ("1", '"2,5"', ",", 2.5),
        ("1.5", '"1,234"', ",", 1234),
        ("1,5", "1.234", ";", 1234),
        ("1,5", "2,25", ";", 2.25),
        ("1.5", "NA", ",", None),
        ("1.5", "nan", ",", None),
        ("1.5", " 2 ", ",", 2),
        ("", "word", ",", "word"),
        ("", "2", ",", 2),
        ("word", "2", ",", "2"),
        ("01/02/2024", "01/13/2024", ",", date(2024, 1, 13)),
        ('"a\nb,""c""\n"', '"d\ne"', ",", "d\ne"),
        ('5" nail', '"d\ne"', ",", "d\ne"),
    ],
)
def test_a_late_change_is_read_the_same_with_and_without_cells(table, early, late, separator, expected):
    file = table(early, [late], separator)
    batches = list(file.batches())
    assert len(batches) > 2
    assert all(batch.schema == batches[0].schema for batch in batches)
    assert pl.concat(batches)["i"].to_list() == list(range(ROWS + 1))
    assert batches[-1]["x"][-1] == expected
    for batch, (typed, cells) in zip(batches, file.batches_with_cells(), strict=True):
        assert batch.equals(typed)
        assert cells["i"].cast(pl.Float64).equals(batch["i"])


@pytest.mark.parametrize(
    ("early", "late", "separator", "message"),
    [
        ("1", "word", ",", "'word' is not a number"),
        ("1", "1.234", ";", "--decimal"),
        ("1.5", "2,5", ";", "'2,5' is not a number"),
        ("1", "2,5", ",", "beyond the header"),
        ("a", '"open', ",", "opens a quote"),
        ("a", "é", ",", "--encoding"),
    ],
)
def test_a_late_fault_names_its_line(table, early, late, separator, message):
    with pytest.raises(ValueError, match=f"(?s)line {ROWS + 2}\\b.*{message}"):
        table(early, [late], separator, encoding="cp1252").read()


def test_a_row_of_missing_values_is_not_an_empty_row(table):
    assert table("1.5", ["2\nNA,NA"]).read().row(-1) == (None, None)


def test_extra_cells_are_noticed_beside_columns_not_asked_for(table):
    with pytest.raises(ValueError, match="beyond the header"):
        table("1", ["2,5"]).read(["i"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("word", ["東京都", "東京都a", "東京都ab"])
def test_characters_across_boundaries_of_a_gzip_file(table, encoding, word):
    assert table(word, encoding=encoding, compress=gzip.compress).read()["x"].to_list() == [word] * ROWS


def test_batches_and_stray_rows_do_not_depend_on_the_columns(table):
    file = table("1", ["2\n\n,\nSecond part,\ni,x\n301,3\nTotal,305"])
    heights = [batch.height for batch in file.batches(["x"])]
    assert heights == [batch.height for batch in file.batches(["i"])]
    assert sum(heights) == ROWS + 2
    assert file.skipped == {305: "Second part", 306: "i", 308: "Total"}
