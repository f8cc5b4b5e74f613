"""A workbook's cells keep their types."""

from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from gradfit.files import ReadOptions, open_table


@pytest.fixture
def read_column(tmp_path):
    def write_and_read(cells, number_format=None, epoch=None, **options):
        book = openpyxl.Workbook()
        book.epoch = epoch or book.epoch
        for row, (index, value) in enumerate([("id", "x"), *enumerate(cells)], 2):
            book.active.cell(row, 3, index)
            cell = book.active.cell(row, 4, value)
            cell.number_format = number_format or cell.number_format
            if str(value).startswith("#"):
                cell.data_type = "e"
        book.save(path := tmp_path / "cells.xlsx")
        return open_table(path, ReadOptions(**options)).read()["x"].to_list()

    return write_and_read


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        ([1.234, 2.125, "2,5"], {}, [1.234, 2.125, 2.5]),
        ([1.5, 0.25, 1e-12, "2,5"], {}, [1.5, 0.25, 1e-12, 2.5]),
        ([1.234, "1.234", "2,5"], {}, [1.234, 1234, 2.5]),
        ([1.234, "1.234", 3], {"decimal": ","}, [1.234, 1234, 3]),
        ([1.234, "1,234.5", "$3"], {}, [1.234, 1234.5, 3]),
        ([1e17, 2e17, 3], {}, [1e17, 2e17, 3]),
        ([1.5, -200, "-200,0", 1], {"missing": "-200"}, [1.5, None, None, 1]),
        ([1.5, 1, 2], {"missing": "1"}, [1.5, None, 2]),
        ([1.5, "low", "high"], {}, ["1.5", "low", "high"]),
        ([True, False, None], {}, [True, False, None]),
    ],
)
def test_a_stored_number_has_no_locale(read_column, cells, options, expected):
    assert read_column(cells, **options) == expected


def test_stored_numbers_do_not_settle_ambiguous_text(read_column):
    with pytest.raises(ValueError, match="line 5, column 'x': '1,234' can be read two ways"):
        read_column([1.5, 2.5, "1,234"])


@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904])
@pytest.mark.parametrize("days", [[0.25, 0.5], [59, 60, 61.5], [400, 3000.125], [-0.125, 2]])
def test_durations_are_not_dates(read_column, days, epoch):
    durations = [timedelta(days=each) for each in days]
    assert read_column(durations, epoch=epoch) == durations


def test_times_of_day_are_durations(read_column):
    expected = [timedelta(hours=6.5), timedelta(0), timedelta(seconds=1.25)]
    assert read_column([time(6, 30), time(0), time(0, 0, 1, 250_000)]) == expected
    assert read_column([0.25, 1.5], "h:mm") == [timedelta(hours=6), timedelta(hours=36)]


def test_dates_stay_dates(read_column):
    assert read_column([date(1900, 3, 5), date(1901, 1, 1)]) == [date(1900, 3, 5), date(1901, 1, 1)]
    assert read_column([datetime(2024, 1, 2, 6, 30)], "h:mm") == [datetime(2024, 1, 2, 6, 30)]


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#GETTING_DATA", "#DIV/0!"])
def test_error_cells_are_missing(read_column, error):
    assert read_column([1.5, error, 2]) == [1.5, None, 2]
    assert read_column(["a", error]) == ["a", None]


def test_subtotals_and_a_second_table_in_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    first = [["g", "x"], ["a", 1.25], ["b", 2.125], ["Subtotal", 3.375], ["c", 7]]
    for row in [*first, [], ["Costs"], ["item", "cost", "tax"], ["p", 1.5, 2]]:
        book.active.append(row)
    book.save(path := tmp_path / "two.xlsx")
    with pytest.raises(ValueError, match="2: 'Costs' at line 8"):
        open_table(path)
    assert open_table(path, ReadOptions(table=1)).read().rows() == [("a", 1.25), ("b", 2.125), ("c", 7)]
    assert open_table(path, ReadOptions(table=2)).read().rows() == [("p", 1.5, 2)]
