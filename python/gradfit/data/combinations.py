"""Combinations of levels that the training rows do not determine, as prediction needs them.

A row is estimable when it is orthogonal to the null space of the training design. Random vectors from that
space, the probes, test this in memory proportional to the coefficients. data/estimability.py computes them.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from .._engine import Array, Floats
from .selection import Selection
from .table import Table
from .variable import Variable, level_text

PROBE_COUNT = 2
# Probes have entries of order 1, and sum to far less than this on every training row.
PROBE_TOLERANCE = 1e-7


def get_level_indices(variable: Variable, table: Table, selection: Selection) -> Array:
    """Each kept row's index into `variable.levels`. An unseen level has the index len(levels)."""
    column = table.codes(variable.name)
    return np.asarray(variable.renumbering(column).take(selection.take(column.codes)))


@dataclass(eq=False)
class CellTable:
    """The observed cells of one term's categories."""

    categories: list[Variable]
    cells: Array  # a row of level indices for each cell
    shares: Floats  # of the training weight
    probes: Floats  # PROBE_COUNT values for each cell

    @cached_property
    def _dense_probes(self) -> Floats:
        """NaN for an empty cell. The last index of each axis holds the average, for an unseen level."""
        dense = np.full((*(len(each.shares) + 1 for each in self.categories), PROBE_COUNT), np.nan)
        dense[*self.cells.T] = self.probes
        for axis, category in enumerate(self.categories):
            observed, view = np.flatnonzero(category.shares), np.moveaxis(dense, axis, 0)
            view[-1] = np.einsum("i,i...->...", np.take(category.shares, observed), view[observed])
        return dense

    def get_probes(self, indices: dict[str, Array]) -> Floats:
        return np.asarray(self._dense_probes[*(indices[each.name] for each in self.categories)])


@dataclass(eq=False)
class CombinationGroup:
    """Terms with the same numeric factors, whose sum the training rows determine only for some levels."""

    terms: list[int]
    tables: list[CellTable]  # for the terms that no other term of the group contains

    @cached_property
    def categories(self) -> dict[str, Variable]:
        return {each.name: each for table in self.tables for each in table.categories}

    def find_undetermined(self, table: Table, selection: Selection) -> Array:
        """A mask over the kept rows."""
        indices = {name: get_level_indices(each, table, selection) for name, each in self.categories.items()}
        total = reduce(np.add, (each.get_probes(indices) for each in self.tables))
        return ~np.asarray((abs(total) <= PROBE_TOLERANCE).all(axis=1))

    def get_cell_shares(self, names: list[str]) -> tuple[Array, Floats]:
        """The training rows' level indices in the categories `names`, a row for each, and their shares."""
        for table in self.tables:
            own = [each.name for each in table.categories]
            if set(names) <= set(own):
                return table.cells.T[[own.index(name) for name in names]], table.shares
        raise ValueError(f"no cell table has the categories {names}")

    def build_error(self, table: Table, selection: Selection, kept_row: int) -> ValueError:
        levels = (
            (name, (each.levels or [])[get_level_indices(each, table, selection)[kept_row]])
            for name, each in self.categories.items()
        )
        combination = ", ".join(
            f"{name} = {repr(level) if isinstance(level, str) else level_text(level)}"
            for name, level in levels
        )
        return ValueError(
            f"Row {selection.numbering(kept_row)} has the unseen combination of levels {combination}, whose "
            "prediction the training rows do not determine. "
            'To predict such rows anyway, use unseen="nan" or unseen="average", or add a penalty.'
        )
