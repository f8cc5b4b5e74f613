"""Missing codes, durations, booleans, flags, encodings and unsupported formats."""

import gzip
import io
import json
from datetime import date, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from gradfit.files import ReadOptions, open_table


@pytest.mark.parametrize(
    ("cells", "code", "expected"),
    [
        (["1,5", "-200,0", "-200", "-2,0e2"], "-200", [1.5, None, None, None]),
        (["1.5", "-200", "200"], "-200.00", [1.5, None, 200]),
        (["1,5", "-99,90"], "-99.9", [1.5, None]),
        (["1.5", "-99.90"], "-99,9", [1.5, None]),
        (["1.5", "9,999.0"], 9999, [1.5, None]),
        (["5 kg", "-1 kg"], -1, [5, None]),
        (["$5.50", "($1.00)"], "-1", [5.5, None]),
        (["13/02/2024", "01/01/1900"], "1900-01-01", [date(2024, 2, 13), None]),
    ],
)
def test_missing_codes_match_by_value(column, cells, code, expected):
    assert column(cells, ";", missing=code) == expected


def test_missing_codes_match_in_late_blocks(table, small_blocks):
    values = table("i,x\n" + "1,2.5\n" * 300 + "2,-9.00\n", missing="-9").read()["x"]
    assert (values.null_count(), values[-1]) == (1, None)


def test_missing_codes_match_every_parquet_type(tmp_path):
    pl.DataFrame(
        {
            "small": pl.Series([1, -99], dtype=pl.Int8),
            "unsigned": pl.Series([157, 9999], dtype=pl.UInt16),
            "single": pl.Series([0.5, -99.9], dtype=pl.Float32),
            "decimal": [Decimal("1.5"), Decimal("-99.0")],
            "text": ["a", "refused"],
            "category": pl.Series(["a", "refused"], dtype=pl.Categorical),
            "day": [date(2024, 1, 1), date(1900, 1, 1)],
        }
    ).write_parquet(path := tmp_path / "codes.parquet")
    plain = open_table(path).read()
    masked = open_table(path, ReadOptions(missing=["-99", "9999", "-99.9", "refused", "1900-01-01"])).read()
    assert masked.schema == plain.schema
    assert masked.rows() == [plain.row(0), (None,) * 7]


@pytest.mark.parametrize(
    ("cells", "options", "seconds"),
    [
        (["00:39:16", "125:00:01", "-0:00:30", "NA"], {}, [2356, 450_001, -30, None]),
        (["1:23.45", "1:00:00,5"], {}, [83.45, 3600.5]),
        (["12:05 AM", "6:30 pm", "12:00:01 PM"], {}, [300, 66_600, 43_201]),
        (["2 days 01:00:00", "-1 day, 23:00:00"], {}, [176_400, -3600]),
        (["6:30", "1:00:00"], {"duration_format": "h:mm"}, [23_400, 3600]),
        (["59:30", "1:00:00"], {"duration_format": "m:ss"}, [3570, 3600]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_clock_notation_is_a_duration(column, cells, options, seconds):
    expected = [None if each is None else timedelta(seconds=each) for each in seconds]
    assert column(cells, **options) == expected


def test_two_fields_are_hours_and_minutes_with_a_warning(column):
    with pytest.warns(UserWarning, match="'x' are read as h:mm; --duration-format"):
        assert column(["6:30", "26:00"]) == [timedelta(hours=6.5), timedelta(hours=26)]


@pytest.mark.parametrize("row_count", [1, 200])
@pytest.mark.parametrize(("first", "last"), [("59:30", "1:02:10"), ("1:02:10", "59:30")])
def test_two_and_three_fields_together_are_ambiguous(column, small_blocks, row_count, first, last):
    with pytest.raises(ValueError, match="--duration-format m:ss"):
        column([first] * row_count + [last])


def test_ratios_are_not_durations(column):
    assert column(["1:2", "3:1", "16:9"]) == ["1:2", "3:1", "16:9"]


def test_true_and_false_are_booleans(column):
    assert column(["TRUE", "false", " True", "NA"]) == [True, False, True, None]
    assert column(["true", "false", "maybe"]) == ["true", "false", "maybe"]
    assert column(["true", "false"], text="x") == ["true", "false"]


@pytest.mark.parametrize(
    ("cells", "flagged"),
    [
        (["120", "130", "125 b"], "125 b"),
        (["120", "125 b", "130 b", "140 b"], "125 b"),
        (["125 b", "130 b", "135 e"], "125 b"),
        (["120", "12.5 ep", "130 ep"], "12.5 ep"),
        (["120", "125*", "130*"], r"125\*"),
        (["120", "125 (p)", "130 (p)"], r"125 \(p\)"),
        (["120", "125b", "130e"], "125b"),
        (["120", ":", "130", ": c"], ": c"),
    ],
)
def test_a_flagged_number_is_the_cell_in_the_error(column, cells, flagged):
    with pytest.raises(ValueError, match=f"'{flagged}' is not a number: it ends with a flag"):
        column(cells)


def test_units_and_labels_are_not_flags(column):
    assert column(["5 m", "0", "7 m"]) == [5, 0, 7]
    assert column(["1a", "1b", "2"]) == ["1a", "1b", "2"]


@pytest.mark.parametrize(
    ("encoding", "name", "labels"),
    [
        ("cp949", "지역", ["서울", "부산"]),
        ("cp932", "地域", ["東京", "大阪"]),
        ("gb18030", "地区", ["北京", "上海"]),
        ("big5", "地區", ["台北", "高雄"]),
        ("cp1252", "Größe", ["Côte", "São Paulo"]),
        ("cp1252", "price £", ["a", "b"]),
    ],
)
def test_an_assumed_encoding_is_named(table, encoding, name, labels):
    text = f"x,{name}\n" + "".join(f"{index}.25,{labels[index % 2]}\n" for index in range(300))
    with pytest.warns(UserWarning, match=f"encoding {encoding} is assumed.*--encoding"):
        assert table(text.encode(encoding)).read()[name].to_list() == labels * 150


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("encoding", "given"),
    [*((each, None) for each in ("utf-8", "utf-16", "utf-16-le", "utf-32")), ("cp1251", "cp1251")],
)
def test_unicode_or_a_given_encoding_needs_no_warning(table, encoding, given):
    content = ("size,town\n" + "1,Омск\n" * 9).encode(encoding)
    assert table(content, encoding=given).read().row(0) == (1, "Омск")


def write_stata(version):
    pd.DataFrame({"x": [1.0, 2.0]}).to_stata(content := io.BytesIO(), version=version)
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (write_stata(114), "Stata"),
        (write_stata(118), "Stata"),
        (gzip.compress(write_stata(117)), "Stata"),
        (b"$FL2@(#) IBM SPSS STATISTICS 64-bit MS Windows" + bytes(200), "SPSS"),
        (b"$FL3@(#) SPSS DATA FILE" + bytes(200), "SPSS"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "R data"),
        (pl.DataFrame({"x": [1]}).write_ipc(None).getvalue(), "Arrow IPC"),
        (json.dumps([{"x": 1}], indent=2), "JSON document"),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_an_unsupported_format_is_named(table, content, name):
    with pytest.raises(ValueError, match=f"this is an? {name}"):
        table(content)
