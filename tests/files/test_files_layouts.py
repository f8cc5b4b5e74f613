"""Aligned columns, row names, rows of units, JSON Lines and several tables in one file."""

import gzip
import io
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest

from gradfit.files import open_table

NUMBERS = {"depth": [1.5, 20, -3], "flow": [100, 2.25, 3]}
LAYOUTS = {
    "right aligned": "depth   flow\n  1.5    100\n   20   2.25\n   -3      3\n",
    "left aligned": "depth  flow  \n1.5    100   \n20     2.25  \n-3     3     \n",
    "single spaces": "depth flow\n1.5 100\n20 2.25\n-3 3",
    "comments": '# Site 7, "north; bank\n#\n# a b\ndepth flow\n1.5 100\n# gap, 2 h\n20 2.25\n-3 3\n',
    "header in a comment": "# Gauge data for the river\n#depth flow\n#m m3/s\n1.5 100\n20 2.25\n-3 3\n",
    "title, rule": "The 2024 weir data\n\ndepth  flow\n-----  ----\n1.5    100\n20     2.25\n-3     3\n",
    "aligned units": "depth  flow\n(m)    (l/s)\n1.5    100\n20     2.25\n-3     3\nSource: a water board\n",
    "aligned decimal commas": "depth  flow\n1,5    100\n20     2,25\n-3     3\n",
    "write.table": '"depth" "flow"\n"site a" 1.5 100\n"b" 20 2.25\n"c" -3 3\n',
    "row names, commas": '"depth","flow"\n"1",1.5,100\n"2",20,2.25\n"7",-3,3\n',
    "row names, tabs": "depth\tflow\na\t1.5\t100\nb\t20\t2.25\nc\t-3\t3\n",
    "row names, semicolons": "Title\ndepth;flow\n1;1,5;100\n2;20;2,25\n3;-3;3\n",
    "printed by pandas": pd.DataFrame(NUMBERS).to_string(),
    "printed row names": pd.DataFrame(NUMBERS, index=["Mazda RX4 Wag", "Fiat 128", "Valiant"]).to_string(),
    "three rows of units": "depth,flow\nm,m^3/s\nAvg,Smp\n[m],(mg/100g)\n1.5,100\n20,2.25\n-3,3\n",
    "descriptions": "depth,flow\nDepth below the surface,Mean flow\nm,l/s\n1.5,100\n20,2.25\n-3,3\n",
    "units repeated": "depth,flow\nm,1/s\n1.5,100\ndepth,flow\nm,1/s\n20,2.25\n-3,3\n",
    "comments with separators": "# a; b; c\n# one, two, three\ndepth,flow\n1.5,100\n# x, y\n20,2.25\n-3,3\n",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_gives_the_same_table(table, text):
    assert table(text).read().to_dict(as_series=False) == NUMBERS


def test_numpy_output_in_many_blocks(table, small_blocks):
    values = np.random.default_rng(0).normal(size=(100, 2))
    np.savetxt(content := io.BytesIO(), values, header="x y")
    np.testing.assert_array_equal(table(content.getvalue()).read(["x", "y"]), values)


@pytest.mark.parametrize("justify", ["left", "right"])
def test_aligned_cells_may_be_blank_or_hold_spaces(table, justify):
    rows = [
        ("city", "floor area", "price"),
        ("Salt Lake City", "125.5", "3"),
        ("Oslo", "", "40"),
        ("New York", "", "5"),
        ("Bern", "70", ""),
        ("Rome", "8", "6"),
    ]
    pad = str.ljust if justify == "left" else str.rjust
    frame = table("\n".join("  ".join(map(pad, row, (14, 10, 5), strict=True)) for row in rows)).read()
    assert frame.columns == list(rows[0])
    assert frame.rows() == [(city, *(float(n) if n else None for n in rest)) for city, *rest in rows[1:]]


def test_aligned_rows_of_missing_values(table):
    frame = table("x y g\n1 NA a\n2 3 b\nNA NA c\n4 5 d\n").read()
    assert frame.rows() == [(1, None, "a"), (2, 3, "b"), (None, None, "c"), (4, 5, "d")]


def test_aligned_tables_can_be_chosen(table):
    assert table("x  y\n1  2\n2  4\n\nA later run\nx  y\n3  9\n5  1\n", table=2).read().row(0) == (3, 9)


def test_units_beside_a_label(table):
    assert table("site,x,y\nid,kg,m\na,1,2\n# 2,3,4\n").read().rows() == [("a", 1, 2), ("# 2", 3, 4)]


def test_a_short_row_of_unaligned_cells_is_an_error(table):
    with pytest.raises(ValueError, match="line 3 has 2 of 3 cells"):
        table("a b c\n1 22 333\n4 5\n666 77 8\n9 9 9\n")


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("body mass\n5 kg\n6 kg\n", [(5,), (6,)]),
        ("amount\n1 234\n2 345\n", [(1234,), (2345,)]),
        ("home town\nNew York\nSan Jose\n", [("New York",), ("San Jose",)]),
        ("the road,x\nRoute 66,5\nRoute 7,6\n", [("Route 66", 5), ("Route 7", 6)]),
    ],
)
def test_spaces_inside_cells_separate_nothing(table, text, rows):
    assert table(text).read().rows() == rows


def test_unquoted_decimal_commas_are_not_row_names(table):
    with pytest.raises(ValueError, match="beyond the header"):
        table("x,y\n1,2,5\n2,4,75\n")


def test_row_names_are_among_the_cells(table):
    file = table('"x","y"\n"a",1,2\n"b",3,4\n')
    [(_, cells)] = file.batches_with_cells()
    assert (file.header, cells.row(1)) == (["", "x", "y"], ("b", "3", "4"))


def test_a_first_row_with_a_label_is_not_units(table):
    with pytest.raises(ValueError, match="'unknown' is not a number"):
        table("name,x\nBob,unknown\nAnn,2\nEve,3\n").read()


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_json_lines_keep_types_and_late_keys(table, small_blocks, compress):
    records = [{"x": index / 7, "ok": index < 3, "day": "2024-02-01", "id": "007"} for index in range(40)]
    records += [{"late": 1.234, "x": float("nan"), "id": "NaN!"}, {"late": "2,5", "x": -200.0, "tags": [1]}]
    content = "\n\n".join(map(json.dumps, records)).encode()
    frame = table(compress(content), missing="-200").read()
    assert frame.columns == ["x", "ok", "day", "id", "late", "tags"]
    assert frame.row(2) == (2 / 7, True, date(2024, 2, 1), "007", None, None)
    assert frame["x", "id", "late"].rows()[-2:] == [(None, "NaN!", 1.234), (None, None, 2.5)]


@pytest.mark.parametrize(
    ("line", "message"),
    [('{"x": 3', "line 4 is not valid JSON"), ("[3]", "line 4 is not a JSON"), ('{"x": "a"}', "line 4, col")],
)
def test_a_bad_json_line_is_named(table, line, message):
    with pytest.raises(ValueError, match=message):
        table(f'{{"x": 1}}\n\n{{"x": 2}}\n{line}\n').read()


MONTHLY = "Monthly\nx,y\n" + "1,2\n" * 250


@pytest.mark.usefixtures("small_blocks")
class TestSeveralTables:
    @pytest.mark.parametrize("first", [MONTHLY, "x,y\n1,2\n3,4\n"], ids=["long", "short"])
    def test_tables_with_one_header_are_pooled_with_a_warning(self, table, first):
        text = first + "\nYearly\nx,y\n5,6\n"
        with pytest.warns(UserWarning, match="2 tables.*--table N.*2: 'Yearly' at line"):
            pooled = table(text).read()
        assert table(text, table=1).read().equals(pooled[:-1])
        assert table(text, table=2).read().rows() == [(5, 6)]

    @pytest.mark.parametrize("first", [MONTHLY, "x,y\n1,2\n3,4\n"], ids=["long", "short"])
    @pytest.mark.parametrize(
        ("second", "names"),
        [
            ("\nYearly\ny,x\n5,6\n", ["y", "x"]),
            ("\nrain,wind\n5,6\n", ["rain", "wind"]),
            ("Towns\ntown,2010,2011\nOslo,5,6\nBern,7,8\n", ["town", "2010", "2011"]),
        ],
    )
    def test_a_table_with_other_columns_needs_a_choice(self, table, first, second, names):
        with pytest.raises(ValueError, match=r"(?s)other columns.*--table N"):
            table(first + second).read()
        assert table(first + second, table=1).read().columns == ["x", "y"]
        assert table(first + second, table=2).read().columns == names

    def test_a_middle_table_loses_its_own_total(self, table):
        text = "g,x\na,1\nb,2\n\nSecond\ng,x\nc,3\nd,4\nTotal,99\n\nThird\ng,z\ne,5\n"
        assert table(text, table=2).read().rows() == [("c", 3), ("d", 4)]
        with pytest.raises(ValueError, match="no table 4; the file has 3"):
            table(text, table=4)

    @pytest.mark.filterwarnings("error")
    def test_group_labels_and_empty_rows_start_no_table(self, table):
        text = "x,g,h\n1,a,b\n\nNorth\n2,a,b\n\nNA,c,d\n3,a,b\n"
        assert table(text).read()["x"].to_list() == [1, 2, None, 3]


def test_names_match_in_another_letter_case(table):
    file = table("Größe,ID,id\n007,1,2\n", text="GRÖSSE")
    assert file.read(["größe", "id"]).to_dicts() == [{"größe": "007", "id": 2}]
    with pytest.raises(ValueError, match="'ID' and 'id' match"):
        file.read(["Id"])


def test_a_partition_key_matches_in_another_letter_case(tmp_path):
    pd.DataFrame({"X": [1.0, 2.0], "Site": ["a", "b"]}).to_parquet(tmp_path, partition_cols=["Site"])
    assert open_table(tmp_path).read(["site", "x"]).rows() == [("a", 1), ("b", 2)]
