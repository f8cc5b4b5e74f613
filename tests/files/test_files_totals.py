"""Totals, subtotals and footnotes are left out, and rows that only resemble them are kept."""

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("g,x,y\na,1,10\nb,2,30\nSubtotal,3,40\nc,5,7\nd,6,1\nSubtotal,11,8\ne,1,1\n", [4, 7]),
        ("g,x,y\na,1,10\na Total,1,10\nb,2,30\nb,5,7\nb Total,7,37\nGrand Total,8,47\nc,1,1\n", [3, 6, 7]),
        ("x,y,g\n4,10,a\n5,30,b\n9,40,Total north\n1,1,c\n", [4]),
        ("year,x,y\n2020,4,10\n2021,5,30\nTotal,9,40\n2022,1,1\n", [4]),
        ("g,year,x,price\na,2020,4,1.5\nb,2020,5,2.5\nTotal,2020,9,2.1\nc,2021,1,1\n", [4]),
        ("g,x,y\na,33.3,1\nb,33.3,NA\nc,33.3,4\nSUM:,100.0,5\nd,1,1\n", [5]),
        ('g;x;y\na;1.200,50 €;3\nb;2,25 €;5\nZwischensumme;"1.202,75 €";8\nc;1,00 €;1\n', [4]),
        ("g,x,y\na,4,10\nb,5,30\nAverage,4.5,20\nTotal,9,40\nc,1,1\n", [4, 5]),
        ("g,x,y\nTotal,9,40\na,4,10\nb,5,30\n", [2]),
        ("g,x,y\nTotal,9,40\nm,4,10\nf,5,30\nTotal,8,3\nm,2,1\nf,6,2\n", [2, 5]),
        (
            "g,x,y\na,4,10\nb,5,30\n,,see the appendix\n,* estimated,\nNote: rounded, as usual\nc,1,1\n",
            [4, 5, 6],
        ),
    ],
)
def test_rows_that_are_not_data_are_left_out_and_named(table, text, skipped):
    file = table(text)
    assert file.read().height == text.count("\n") - 1 - len(skipped)
    assert sorted(file.skipped) == skipped


@pytest.mark.parametrize(
    ("text", "skipped"),
    [
        ("g,x,y\na,4,10\nb,5,30\nc,2,1\n,11,41\n", [5]),
        ("year,x,y\n2020,4,10\n2021,5,30\n2022,2,1\n,11,41\n,,\n", [5]),
        ('g;x;y\na;1.200,50 €;-3\nb;2,25 €;5\nc;1,00 €;1\n;"1.203,75 €";3\n', [5]),
        ("g,x\na,4\nb,5\nSubtotal,9\nc,2\n,11\n", [4, 6]),
        ("x,y\n1,2\n2,4\n3,6\n4,8\n5,10\n6,12\n21,42\n", [8]),
        ("x,y\n1,2\n2,4\n3,6\n6,12\n", []),
        ("g,x,y\na,4,10\nb,5,30\nc,2,1\nd,11,41\n", []),
        ("g,x,y\na,4,10\nb,5,30\nc,2,1\n,11,40\n", []),
        ("g,x\na,0\nb,7\nc,0\n,7\n", []),
    ],
)
def test_a_last_row_of_sums_is_a_total_without_a_label(table, text, skipped):
    file = table(text)
    assert file.read().height == text.replace(",,\n", "").count("\n") - 1 - len(skipped)
    assert sorted(file.skipped) == skipped


def test_a_total_without_a_label_sums_every_block(table, small_blocks):
    values = np.random.default_rng(0).integers(100, size=(3000, 2))
    lines = ["x,y", *(f"{x},{y}" for x, y in [*values, values.sum(axis=0)])]
    assert table("\n".join(lines) + "\n").read().to_numpy().tolist() == values.tolist()


def test_too_many_subtotals_are_refused(table, monkeypatch):
    monkeypatch.setattr("gradfit.files.totals.MAX_SEGMENTS", 6)
    with pytest.raises(ValueError, match="over 3 subtotals"):
        table("g,x,y\n" + "a,1,10\nb,2,30\nSubtotal,3,40\n" * 5).read()


def test_keep_totals_keeps_subtotals(table):
    assert table("g,x\na,4\nb,5\nSubtotal,9\nc,1\n", keep_totals=True).read().height == 4


def test_nested_subtotals_across_blocks_agree_with_pandas(table, small_blocks):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"region": np.repeat(list("abc"), 90), "town": np.repeat(range(9), 30)})
    frame = frame.assign(town="t" + frame.town.astype(str), x=random.normal(size=270).round(2), y=range(270))
    lines = ["region,town,x,y"]
    for region, towns in frame.groupby("region"):
        for town, rows in towns.groupby("town"):
            lines += rows.to_csv(header=False, index=False).splitlines()
            lines.append(f",{town} Total,{rows.x.sum():.2f},{rows.y.sum()}")
        lines.append(f"{region} Total,,{towns.x.sum():.2f},{towns.y.sum()}")
    file = table("\n".join(lines))
    for names in (["x"], ["x", "y"], ["town"]):
        assert file.read(names).to_dict(as_series=False) == frame[names].to_dict("list")
    assert len(file.skipped) == 12


def test_a_total_beside_a_longer_table_costs_that_table_no_row(table):
    file = table("g,x,,item,units\na,4,,p,1\nb,5,,q,7\nTotal,9,,r,2\n,,,s,3\n,,,Total,13\n")
    assert file.read(["x", "units"]).rows() == [(4, 1), (5, 7), (None, 2), (None, 3)]
    assert file.skipped == {4: "Total", 6: "Total"}


@pytest.mark.parametrize("level", ["Total", "Average", "All"])
@pytest.mark.parametrize("seed", range(3))
def test_an_ordinary_level_with_such_a_name_is_data(table, small_blocks, level, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"g": random.choice([level, "b"], 300), "x": random.integers(1, 6, 300)})
    assert table(frame.to_csv(index=False)).read().height == 300


def test_a_title_that_starts_with_total_is_data(table):
    assert table("id,film,score\n1,Up,8\n2,Jaws,6\n3,Total Recall,7\n4,Heat,9\n").read().height == 4


def test_a_subtotal_with_other_values_is_data_with_a_warning(table):
    with pytest.warns(UserWarning, match="line 4 is labelled 'Subtotal'"):
        assert table("g,x\na,4\nb,5\nSubtotal,70\nc,1\n").read().height == 4
