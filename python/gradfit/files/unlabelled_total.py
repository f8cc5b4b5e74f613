"""Find a last row that has no label, but holds the sums of all the rows above it."""

from collections.abc import Collection, Iterable

import numpy as np

from .layout import Layout
from .totals import RowBlock

LABEL = "a total without a label"
MAX_COMPARED_COLUMNS = 8
TAIL_ROWS = 200
# In a table of numbers alone, a short column such as 1, 2, 3, 6 can add up by chance.
MIN_ROWS_WITHOUT_BLANK = 6


def is_candidate(tail: RowBlock, layout: Layout) -> bool:
    """Whether the last row has no text, and a number that is at least the sum of those just above it."""
    cells = ["" if cell is None else str(cell).strip() for cell in tail.frame.row(-1)]
    positions = [position for position in layout.value_positions if cells[position]]
    if len(positions) < sum(map(bool, cells)):
        return False
    for position in positions[:MAX_COMPARED_COLUMNS]:
        values = np.nan_to_num(tail.parse_numbers(position).to_numpy())
        if values[-1] != 0 and abs(values[-1]) >= 0.99 * abs(values[:-1].sum()):
            return True
    return False


def is_sum_of_rows_above(
    blocks: Iterable[RowBlock], layout: Layout, line: int, skipped_lines: Collection[int]
) -> bool:
    """Whether each number on `line` is its column's sum."""
    positions = layout.value_positions[:MAX_COMPARED_COLUMNS]
    sums, magnitudes, row_count, last = np.zeros(len(positions)), np.zeros(len(positions)), 0, None
    for block in blocks:
        values = np.column_stack([block.parse_numbers(position).to_numpy() for position in positions])
        lines = np.asarray(block.lines[: len(values)])
        is_data = (lines < line) & ~np.isin(lines, list(skipped_lines))
        is_data[list(block.stray_rows)] = False
        sums += np.nansum(values[is_data], axis=0)
        magnitudes = np.fmax(magnitudes, np.fmax.reduce(abs(values[is_data]), initial=0))
        row_count += int(is_data.sum())
        if line in lines:
            last = values[lines == line][0]
    if last is None:
        return False
    is_filled = ~np.isnan(last)
    is_sum = np.isclose(last, sums, rtol=1e-9, atol=0)
    has_blank = not is_filled[0] or len(layout.value_positions) < len(layout.header)
    # Row numbers begin 0, 1, 2, 3, and a column of one value and zeros adds up to that value.
    evidence_count = int(np.sum(is_sum & (abs(sums) > magnitudes + 1)))
    if not is_sum[is_filled].all():
        return False
    return evidence_count >= 1 and row_count >= (3 if has_blank else MIN_ROWS_WITHOUT_BLANK)
