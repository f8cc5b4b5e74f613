"""Oversized input is refused with its limit, before it is held in memory."""

import gzip
import resource
import zipfile

import openpyxl
import pytest
import xlsxwriter

from gradfit.files import ReadOptions, limits, open_table


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"", "line 1 is longer"),
        (b"a,b\n1,2\n3,", "line 3 is longer"),
        (b'a,b\n1,"\n', "line 2 opens a quote"),
    ],
)
def test_a_row_without_an_end(table, start, message):
    content = gzip.compress(start) + gzip.compress(b"x" * (1 << 20)) * 40
    with pytest.raises(ValueError, match=f"{message}.*16,000,000 characters"):
        table(content).read()


def test_a_long_quoted_cell_is_read(table):
    cell = "word, " * 50_000 + "\nend"
    assert table(f'x,note\n1,"{cell}"\n2,b\n').read()["note"].to_list() == [cell, "b"]


def test_too_many_columns(table):
    with pytest.raises(ValueError, match="200,000 columns; the limit is 100,000"):
        table(",".join(f"c{index}" for index in range(200_000)) + "\n" + ",".join("1" * 200_000))


def test_a_header_longer_than_the_first_block(table, small_blocks):
    rows = [[f"column{index}" for index in range(90)], *([f"{row}.5"] * 90 for row in range(9))]
    assert table("\n".join(map(";".join, rows))).read().shape == (9, 90)


def test_short_rows_under_a_wide_header(table):
    with pytest.raises(ValueError, match="the limit is 10,000,000 absent cells"):
        table(",".join(f"c{index}" for index in range(1000)) + "\n" + ",".join("1" * 1000) + "\n" * 50_000)


def test_a_gzip_bomb(table, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES_AT_ANY_RATIO", 1_000_000)
    with pytest.raises(ValueError, match="compression ratio of 500"):
        table(gzip.compress(b"x,y\n" + b"10000,20000\n" * 2 + b"1111111,1111111\n" * 1_000_000, 9)).read()


def write_workbook(path, **cells):
    book = openpyxl.Workbook()
    for row in [["x", "y"], [1, 2], [3, 4], [5, 6]]:
        book.active.append(row)
    other = book.create_sheet("other")
    for address, value in cells.items():
        other[address] = value
    book.save(path)
    return path


@pytest.mark.parametrize("addresses", [["XFD1048576"], ["A1048576", "XFD1"]])
def test_stray_cells_are_named_unless_their_sheet_is_not_read(tmp_path, addresses):
    path = write_workbook(tmp_path / "stray.xlsx", A1="a", **dict.fromkeys(addresses, "note"))
    with pytest.raises(ValueError, match=f"{' and '.join(addresses)}.*the limit is 10,000,000"):
        open_table(path)
    assert open_table(path, ReadOptions(sheet=1)).read().height == 3


def test_a_formatted_empty_cell_is_not_stray(tmp_path):
    book = openpyxl.load_workbook(write_workbook(path := tmp_path / "styled.xlsx"))
    book.active["XFD1048576"].number_format = "0.00"
    book.save(path)
    assert open_table(path).read().height == 3


def test_a_zip_bomb(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES_AT_ANY_RATIO", 1_000_000)
    with zipfile.ZipFile(
        write_workbook(path := tmp_path / "bomb.xlsx"), "a", zipfile.ZIP_DEFLATED
    ) as archive:
        archive.writestr("xl/sharedStrings2.xml", b" " * 20_000_000)
    with pytest.raises(ValueError, match="compression ratio of 500"):
        open_table(path)


def test_a_shared_string_counts_once_for_each_cell(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(path := tmp_path / "shared.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["x" * 30_000] * 2000)
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (100_000_000, 100_000_000))
    with pytest.raises(ValueError, match=r"takes about 0\.2 GB.*memory limit"):
        open_table(path)


def test_a_note_beyond_the_last_column_is_no_error(table, tmp_path):
    book = openpyxl.load_workbook(write_workbook(path := tmp_path / "note.xlsx"))
    book.active["Z900"] = "checked by Ann"
    book.save(path)
    for file, line in ((open_table(path), 900), (table("x,y\n1,2\n3,4\n5,6\n,,,checked by Ann\n"), 5)):
        assert file.read().rows() == [(1, 2), (3, 4), (5, 6)]
        assert file.skipped == {line: "checked by Ann"}


def test_cells_without_addresses_count_towards_the_range(tmp_path):
    last_row = b'<row r="1048576">' + b"<c/>" * 16_383 + b"<c><v>1</v></c></row></sheetData>"
    with (
        zipfile.ZipFile(write_workbook(tmp_path / "a.xlsx")) as source,
        zipfile.ZipFile(path := tmp_path / "b.xlsx", "w") as target,
    ):
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"</sheetData>", last_row))
    with pytest.raises(ValueError, match=r"row 1048576.*the limit is"):
        open_table(path)
