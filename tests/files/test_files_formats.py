"""The quick way to a column's format agrees with the thorough one."""

import polars as pl
from hypothesis import example, given
from hypothesis import strategies as st

from gradfit.files import ReadOptions
from gradfit.files.format_finding import find_format, obvious_formats

CELLS = st.none() | st.from_regex(r"-?[0-9]{1,5}([.,][0-9]{1,4})?(e[0-9])?|[0-9]{14,18}|NA", fullmatch=True)
OPTIONS = [ReadOptions(), ReadOptions(decimal="."), ReadOptions(text=("a",), not_missing=("NA",))]


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3), st.sampled_from(OPTIONS))
@example([("1.234", "007"), ("0.123", "12")], ReadOptions())
def test_obvious_formats_are_those_found_one_by_one(rows, options):
    frame = pl.DataFrame(rows, dict.fromkeys("ab", pl.String), orient="row")
    for name, form in obvious_formats(frame, options).items():
        assert form == find_format(frame[name], options, lambda mark: None)


def test_only_columns_that_leave_no_doubt_are_obvious():
    frame = pl.DataFrame({"whole": ["1", None], "point": ["1.234", "2.5"], "either": ["1.234", "2"]})
    formats = obvious_formats(frame, ReadOptions())
    assert {name: form.decimal for name, form in formats.items()} == {"whole": None, "point": "."}
