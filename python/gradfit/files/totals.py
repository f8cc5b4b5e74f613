"""Find totals and subtotals: rows whose label says so, and whose values are the sums of other rows."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
lazy import polars as pl

from .._engine import Array
from .errors import ReadError
from .layout import Layout

_SUM = (
    r"(?:grand|sub|sous)?[ -]?(?:totals?|totaal|totale|totaux)|sum|summa|suma|(?:gesamt|zwischen)?summe"
    r"|(?:ins)?gesamt|(?:gesamt)?ergebnis|итого|всего|[合小総總总][計计]|[합소총]계"
)
_MEAN = r"average|avg|mean|mittelwert|moyenne"
_LABEL_START = rf"(?i)^\s*(?:(?:{_SUM}|{_MEAN}|overall)(?:$|[ :(,*-])|all\s*$)"
_LABEL_END = rf"(?i)[ :(_-](?:{_SUM}|{_MEAN})[:*)]?\s*$"
_BARE_LABEL = re.compile(rf"(?:{_SUM}|{_MEAN}):?", re.IGNORECASE)
_MEAN_LABEL = re.compile(rf"\b(?:{_MEAN})\b", re.IGNORECASE)
_CERTAIN_LABEL = re.compile(r"(?:(?:\w+[ -]){0,2}|sub)totals?:?", re.IGNORECASE)

MAX_LABEL_COLUMNS = 10
MAX_LABEL_CHARS = 80
MAX_COMPARED_COLUMNS = 30
MAX_SEGMENTS = 200_000  # Bounds the memory and time of the search.
MAX_RUN_STARTS = 500
MIN_CATEGORY_ROWS = 10
MAX_EXCESS_MISMATCHES = 50  # After this many more mismatches than matches, a label is no longer compared.
MAX_ROUNDING_ERROR = 0.01  # Relative to the total.


class RowBlock(NamedTuple):
    frame: pl.DataFrame
    lines: Sequence[int]
    stray_rows: Collection[int]
    parse_numbers: Callable[[int], pl.Series]  # By the column's position.


class Total(NamedTuple):
    label: str
    positions: range | None  # The columns that it covers, beside another table; None for the whole row.


class TotalsSearch(NamedTuple):
    totals: dict[int, list[Total]]  # By line.
    unmatched: dict[int, str]  # Labels that clearly say "total", over other values.
    categories: frozenset[str]  # Labels such as "Average" that are ordinary levels.


@dataclass
class Segments:
    """Statistics of the runs of rows between labelled and stray rows, segments by columns."""

    sums: Array
    counts: Array
    minimums: Array
    maximums: Array

    def select(self, rows: slice, columns: Array | slice) -> Segments:
        return Segments(*(values[rows][:, columns] for values in vars(self).values()))


def find_labelled_rows(frame: pl.DataFrame, layout: Layout, categories: Collection[str]) -> dict[int, str]:
    """Map each row that has a label such as "North Total", outside `categories`, to that label."""
    value_positions = set(layout.value_positions)
    positions = {group.start for group in _split_groups(layout)}
    positions |= set(range(frame.width)) - value_positions - set(layout.spacer_positions)
    labels: dict[int, str] = {}
    for position in sorted(positions)[:MAX_LABEL_COLUMNS] if value_positions else ():
        if (column := frame[:, position]).dtype == pl.String:
            rows = _find_label_cells(column, position in value_positions)
            cells = column.gather(rows).str.strip_chars()
            is_new = ~cells.is_in(list(categories)) & (cells.str.len_chars() <= MAX_LABEL_CHARS)
            labels = dict(zip(rows.filter(is_new), cells.filter(is_new), strict=True)) | labels
    return labels


def _find_label_cells(column: pl.Series, holds_values: bool) -> pl.Series:
    """Every block of every file comes here, so the patterns see as few cells as possible."""
    if holds_values:
        ends_like_total = column.str.ends_with("l") | column.str.ends_with("L")
        cells = column.filter((column >= "A") | (column < "!") | ends_like_total)
    else:
        cells = column.unique() if column.head(1000).n_unique() < 200 else column
    labels = cells.filter(cells.str.contains(_LABEL_START) | cells.str.contains(_LABEL_END))
    return column.is_in(labels.implode()).arg_true() if len(labels) else pl.Series(dtype=pl.UInt32)


def search_totals(blocks: Iterable[RowBlock], layout: Layout, categories: Collection[str]) -> TotalsSearch:
    """Compare each labelled row with the rows above it, or else below it, in each adjacent table."""
    groups = [
        (group, positions)
        for group in _split_groups(layout)
        if (positions := [each for each in layout.value_positions if each in group][:MAX_COMPARED_COLUMNS])
    ][:MAX_LABEL_COLUMNS]
    compared = np.array([position for _, positions in groups for position in positions])
    segments, labels, lines = _summarise_segments(blocks, layout, categories, compared.tolist())
    covered: dict[int, list[range]] = {index: [] for index in labels}
    has_other_values = dict.fromkeys(labels, False)
    for group, positions in groups:
        part = segments.select(slice(None), np.isin(compared, positions))
        matched = _match_in_both_directions(part, labels)
        for index in labels:
            if index in matched:
                covered[index].append(group)
            elif part.counts[index].any():
                has_other_values[index] = True
    row_counts = Counter(labels.values())
    match_counts = Counter(label for index, label in labels.items() if covered[index])
    # A few rows of an ordinary level can equal a sum by chance.
    rejected = {label for label, count in row_counts.items() if 2 * match_counts[label] < count}
    found = frozenset(label for label in rejected if row_counts[label] >= MIN_CATEGORY_ROWS)
    search = TotalsSearch({}, {}, found.union(categories))
    for index, label in labels.items():
        if covered[index] and label not in rejected:
            ranges: Sequence[range | None] = covered[index] if has_other_values[index] else [None]
            search.totals[lines[index]] = [Total(label, each) for each in ranges]
        elif label not in found and _CERTAIN_LABEL.fullmatch(label):
            search.unmatched[lines[index]] = label
    if search.totals and len(segments.sums) >= MAX_SEGMENTS:
        raise ReadError(
            f"the table has over {MAX_SEGMENTS // 2:,} subtotals, which is the limit. "
            "Remove them, or give --keep-totals to read them as data."
        )
    return search


def find_final_totals(frame: pl.DataFrame, stray_rows: Collection[int]) -> dict[int, str]:
    """Map the last rows to their labels, if these are just like "Total" and are not also levels above.

    Their values are not compared, since a table is often an excerpt of the rows that its total sums.
    """
    totals: dict[int, str] = {}
    for row in (row for row in reversed(range(frame.height)) if row not in stray_rows):
        cells = ["" if cell is None else str(cell).strip() for cell in frame.row(row)]
        label = next(filter(None, cells), "")
        position = cells.index(label)
        if not _BARE_LABEL.fullmatch(label):
            break
        equal_rows = (frame[:row, position].str.strip_chars() == label).arg_true()
        if any(each not in stray_rows for each in equal_rows):
            break
        totals[row] = label
    return totals


def _split_groups(layout: Layout) -> list[range]:
    """The positions of each of the tables that lie side by side."""
    edges = pairwise([-1, *layout.spacer_positions, len(layout.header)])
    return [range(left + 1, right) for left, right in edges if right > left + 1]


def _summarise_segments(
    blocks: Iterable[RowBlock], layout: Layout, categories: Collection[str], positions: list[int]
) -> tuple[Segments, dict[int, str], dict[int, int]]:
    """Also return the label and the line of each labelled row, by the index of its own segment."""
    parts: list[tuple[Array, ...]] = []
    labels: dict[int, str] = {}
    lines: dict[int, int] = {}
    segment_count = 0
    for block in blocks:
        found = find_labelled_rows(block.frame, layout, categories)
        labelled = sorted(found.keys() - block.stray_rows)
        values = np.column_stack([block.parse_numbers(position).to_numpy() for position in positions])
        values[np.isinf(values)] = values[list(block.stray_rows)] = np.nan
        starts = np.unique([0, *block.stray_rows, *labelled, *(row + 1 for row in labelled)])
        starts = starts[starts < len(values)][: MAX_SEGMENTS - segment_count]
        for row, index in zip(labelled, np.searchsorted(starts, labelled).tolist(), strict=True):
            if index < len(starts):
                labels[segment_count + index], lines[segment_count + index] = found[row], block.lines[row]
        parts.append(
            (
                np.add.reduceat(np.nan_to_num(values), starts),
                np.add.reduceat(~np.isnan(values), starts, dtype=np.float64),
                np.fmin.reduceat(values, starts),
                np.fmax.reduceat(values, starts),
            )
        )
        if (segment_count := segment_count + len(starts)) >= MAX_SEGMENTS:
            break
    return Segments(*map(np.concatenate, zip(*parts, strict=True))), labels, lines


def _match_in_both_directions(segments: Segments, labels: dict[int, str]) -> set[int]:
    matched = _match_totals(segments, labels, set())
    if len(matched) == len(labels):
        return matched
    last = len(segments.sums) - 1
    mirrored = _match_totals(
        segments.select(slice(None, None, -1), slice(None)),
        {last - index: label for index, label in labels.items()},
        {last - index for index in matched},
    )
    return {last - index for index in mirrored}


def _match_totals(segments: Segments, labels: dict[int, str], known: set[int]) -> set[int]:
    """Add to `known` the labelled segments that summarise a run of the segments just before them."""
    matched = set(known)
    is_data = np.ones(len(segments.sums), dtype=bool)
    # Prefix sums and counts, without the totals found so far.
    prefixes = np.zeros((len(is_data) + 1, 2, segments.sums.shape[1]))
    increments = np.stack([segments.sums, segments.counts], axis=1)
    starts: list[int] = []  # Where a run may start. A total closes the runs inside its own.
    mismatches: Counter[str] = Counter()
    for index in range(len(is_data)):
        if index in labels and index not in matched and mismatches[labels[index]] < MAX_EXCESS_MISMATCHES:
            is_mean = bool(_MEAN_LABEL.search(labels[index]))
            # The means of many runs are alike, so one of them would match by chance.
            options = [*reversed(starts[-1 if is_mean else -MAX_RUN_STARTS :]), 0]
            runs = prefixes[index] - prefixes[options]
            start = _find_run(segments, index, options, runs, is_data, is_mean)
            mismatches[labels[index]] += 1 if start is None else -1
            if start is not None:
                matched.add(index)
                while starts and starts[-1] > start:
                    starts.pop()
        is_data[index] = index not in matched
        prefixes[index + 1] = prefixes[index] + is_data[index] * increments[index]
        if is_data[index] and segments.counts[index].any():
            starts.append(index)
    return matched


def _find_run(
    segments: Segments, index: int, starts: list[int], runs: Array, is_data: Array, is_mean: bool
) -> int | None:
    """Return the first segment of the run that segment `index` summarises. `runs` holds sums and counts."""
    values, sums, counts = segments.minimums[index], runs[:, 0], runs[:, 1]
    last_digit = 10.0 ** -(np.round(values * 10.0 ** np.arange(9)[:, None], 6) % 1 != 0).sum(axis=0)
    rounding = np.minimum(last_digit * (1 if is_mean else counts + 1) / 2, MAX_ROUNDING_ERROR * abs(values))
    expected = sums / np.maximum(counts, 1) if is_mean else sums
    is_equal = (abs(expected - values) <= rounding + 1e-9 * abs(values)) & (counts > 0) & (values != 0)
    best = int(is_equal.sum(axis=1).argmax())
    if not is_equal[best].any():
        return None
    is_filled = ~np.isnan(values) & (values != 0)
    row_count = counts[best].max()
    if row_count == 1:
        return starts[best] if not is_mean and is_equal[best][is_filled].all() else None
    if not is_mean and 2 * is_equal[best].sum() > is_filled.sum():
        return starts[best]
    # A year, a price or a rate is not summed, but it stays within the range of the run.
    rows = starts[best] + np.flatnonzero(is_data[starts[best] : index])
    low, high = np.fmin.reduce(segments.minimums[rows]), np.fmax.reduce(segments.maximums[rows])
    is_consistent = is_equal[best] | ((low <= values) & (values <= high))
    if is_mean:
        is_filled &= low < high
        is_match = 2 * is_equal[best][is_filled].sum() > is_filled.sum()
    else:
        # Row numbers also begin 1, 2, 3, and a column of one value and zeros sums to that value.
        is_match = (is_equal[best] & ((values > high + 1) | (values < low))).any()
    return starts[best] if is_match and is_consistent[is_filled].all() else None
