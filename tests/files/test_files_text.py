"""Delimited text as people save it: the clean file's result, or a message that names the cause."""

import gzip
from datetime import date, datetime

import polars as pl
import pytest

from gradfit.files import ReadOptions, open_table

CLEAN = "city,size,price\nKöln,1,1234.5\nNîmes,2,-20.25\nOslo,3,\nBern,4,7\n"
EXPECTED = {
    "city": ["Köln", "Nîmes", "Oslo", "Bern"],
    "size": [1, 2, 3, 4],
    "price": [1234.5, -20.25, None, 7],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "separator hint": "sep=;\n" + GERMAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "separate accents": CLEAN.replace("ö", "o\N{COMBINING DIAERESIS}"),
    "spaces": CLEAN.replace(",", " , "),
    "spaces before quotes": CLEAN.replace(",1234.5", ', "1,234.5"'),
    "title": "Prices, by city\n\n" + CLEAN,
    "export details": "Exported:,2024-01-05\nRows:,4\n" + CLEAN,
    "group names": ",Flat,Flat\n" + CLEAN,
    "units": CLEAN.replace("price\n", "price\n,m2,($)\n"),
    "dashes for no units": CLEAN.replace("price\n", "price\n,-,-\n"),
    "repeated header": CLEAN.replace("Oslo", ",,\n\ncity,size,price\nOslo"),
    "short row": CLEAN.replace("3,\n", "3\n"),
    "trailing separators": CLEAN.replace("\n", ",\n") + ",,,\n",
    "totals and footnote": CLEAN + "Total,10,1221.25\n\nSource: a survey\n",
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_every_way_of_saving_gives_the_clean_result(table, content):
    assert table(content).read().to_dict(as_series=False) == EXPECTED


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["-.31", "1e3", "+2", "\N{MINUS SIGN}4", "inf"], [-0.31, 1000, 2, -4, float("inf")]),
        (["1,234", "12,345,678", "1,23,456"], [1234, 12345678, 123456]),
        (["1.234,5", "2,25"], [1234.5, 2.25]),
        (["1 234,5", "1\N{NO-BREAK SPACE}000"], [1234.5, 1000]),
        (["1'234.50", "2"], [1234.5, 2]),
        (["$1,200 ", "-$5", "($7.50)", "3", "$-"], [1200, -5, -7.5, 3, 0]),
        (["5,50 €", "1.000,00 €"], [5.5, 1000]),
        (["R$ 5", "R$ 6"], [5, 6]),
        (["10%", "2.5 %", "0"], [10, 2.5, 0]),
        (["5 kg", "6.5 kg"], [5, 6.5]),
        (["5.5-", "6"], [-5.5, 6]),
        (["01", "12"], [1, 12]),
        (["1", "N/A", "#N/A", "NA", "null", "-", "***", "NaN", "None", " "], [1] + [None] * 9),
        (["007", "120"], ["007", "120"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["None", "mild", "NA", "-", ""], ["None", "mild", None, "-", None]),
        (["EU", "NA"], ["EU", "NA"]),
        (["2024-02-01", "NA"], [date(2024, 2, 1), None]),
        (["01/02/2024", "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        (["1/2/24", "1/13/24"], [date(2024, 1, 2), date(2024, 1, 13)]),
        (["01.02.2024"], [date(2024, 2, 1)]),
        (["5-Jan-24"], [date(2024, 1, 5)]),
        (["2024-02-01T10:00:00+01:00", "2024-02-02"], [datetime(2024, 2, 1, 9), datetime(2024, 2, 2)]),
    ],
)
def test_column_formats(column, cells, expected):
    assert column(cells) == expected


@pytest.mark.parametrize(
    ("cells", "odd"),
    [
        (["1.5", "2.5", "3..5"], "3..5"),
        (["1.5", "2.5", "3,5"], "3,5"),
        (["1", "2", "3 2"], "3 2"),
        (["1", "2", "3 million"], "3 million"),
        (["$1", "$2", "€3"], "€3"),
        (["1%", "2%", "0.3"], "0.3"),
        (["1 kg", "2 kg", "3 lb"], "3 lb"),
        (["2024-01-01", "2024-01-02", "2024-02-31"], "2024-02-31"),
    ],
)
def test_a_typo_is_an_error_that_shows_the_cell(column, cells, odd):
    with pytest.raises(ValueError, match=f"line 4, column 'x': '{odd}'"):
        column(cells)


def test_a_typo_matters_only_in_a_requested_column_and_its_line_is_exact(table):
    file = table('Title\n\nnote,x,y\n"two\nlines",1,1\n\nb,2,2\nc,oops,3\n')
    assert file.read(["y"])["y"].to_list() == [1, 2, 3]
    with pytest.raises(ValueError, match="line 8, column 'x': 'oops'"):
        file.read(["x"])


@pytest.mark.parametrize(
    ("cells", "flag", "options", "expected"),
    [
        (["1.234"], "--decimal ,", {"decimal": ","}, [1234]),
        (["1,234"], "--decimal ,", {"decimal": ","}, [1.234]),
        (["01/02/2024"], "--date-order", {"date_order": "mdy"}, [date(2024, 1, 2)]),
        (["1", "2", "3+"], "--text 'x'", {"text": ["x"]}, ["1", "2", "3+"]),
        (["1", "2", "varies"], "--missing 'varies'", {"missing": ["varies"]}, [1, 2, None]),
    ],
)
def test_the_flag_in_a_message_settles_it(column, cells, flag, options, expected):
    with pytest.raises(ValueError, match=flag):
        column(cells, ";")
    assert column(cells, ";", **options) == expected


def test_options_overrule_the_defaults(column):
    assert column(["007", "010"], number=["x"]) == [7, 10]
    assert column(["1", "-999"], missing=["-999"]) == [1, None]
    assert column(["NA", "yes"], not_missing=["NA"]) == ["NA", "yes"]


def test_other_columns_settle_a_decimal_mark(table):
    file = table("a;b\n1.234;2,5\n")
    assert file.read().row(0) == (1234, 2.5)
    assert (file.separator, file.decimal) == (";", ",")


@pytest.mark.parametrize("text", ["1,2\n3,4\n", "Ann,1990\nBob,1985\n", "a,1.5,NA\nb,2,3\n"])
def test_a_missing_header_is_not_guessed(table, text):
    with pytest.raises(ValueError, match="--header-row 0"):
        table(text)
    assert table(text, header_row=0).read(["column_2"]).height == 2


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",x,x, y \n0,1,2,3\n", ["column_1", "x_1", "x_2", "y"]),
        ("Census\nstate,2010,2011\nOhio,5,6\nUtah,7,8\n", ["state", "2010", "2011"]),
        ("x\n1\n2\n", ["x"]),
        ("*,^a$\n1,2\n", ["column_1", "a$"]),
        ("a,b\nred,big\n", ["a", "b"]),
    ],
)
def test_names(table, text, names):
    assert table(text).read().columns == names


def test_totals_are_reported_and_a_category_named_total_stays(table):
    text = "group,x\na,1\nb,2\nTotal,3\n"
    assert table(text).skipped == {4: "Total"}
    assert table(text, keep_totals=True).read().height == 3
    assert table(text + "a,4\nb,5\nTotal,2\na,7\nTotal,1\n").read().height == 8


def test_quotes_inside_cells_are_text(table):
    assert table('a,x\n5" nail,1\n6" nail,2\n').read()["a"].to_list() == ['5" nail', '6" nail']


def test_cells_come_back_as_written(table):
    [(typed, cells)] = table("id;x;note\n007;1,50; NA \n;;\n8;2,0;\n").batches_with_cells(["x"])
    assert typed.schema == {"x": pl.Float64}
    assert cells.rows() == [("007", "1,50", " NA "), ("8", "2,0", None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3 has a cell, '5'"),
        ('a,b\n1,"x\n2,y\n3,"z"\n', "line 2 opens a quote"),
        ('a,b\n1,x\n2,"cut', "line 3 opens a quote"),
        (bytes(range(256)) * 4, "--encoding"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PAR1\x15" + bytes(50), "damaged"),
        (b"PK\x03\x04" + bytes(50), "damaged"),
    ],
)
def test_a_broken_file_gets_a_short_message_that_names_it(table, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        table(content).read(["a"])
    assert "data [1].csv: " in str(caught.value)
    assert str(caught.value).count("\n") <= 1


def test_an_unknown_column_gets_a_suggestion(table):
    with pytest.raises(ValueError, match="did you mean 'price'"):
        table(CLEAN).read(["pirce"])


def test_a_missing_file(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        open_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ";;"},
        {"decimal": "x"},
        {"encoding": "x"},
        {"header_row": -1},
        {"date_order": "x"},
        {"table": 0},
        {"duration_format": "x"},
    ],
)
def test_a_bad_option_names_its_flag(options):
    with pytest.raises(ValueError, match="--" + next(iter(options)).replace("_", "-")):
        ReadOptions(**options)
