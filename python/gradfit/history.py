"""How a fit went, step by step."""

from dataclasses import dataclass

import numpy as np

from ._engine import Floats, Solution


@dataclass(frozen=True, eq=False)
class History:
    """Entry 0 is the initial point, and entry i the state after i iterations."""

    cost: Floats
    """The training cost, penalty included."""
    validation_cost: Floats | None = None
    params: Floats | None = None
    """For one output and up to 16 columns: a row of the coefficients and then the intercept."""

    def __len__(self) -> int:
        return len(self.cost)


def history_of(solutions: list[Solution]) -> History:
    """Several targets' costs add up; one that finished early keeps its last."""
    first = solutions[0]
    if len(solutions) == 1:
        visited = None if first.visited is None else first.visited.reshape(len(first.cost), -1)
        return History(first.cost, first.validation_cost, visited)

    def total(curves: list[Floats]) -> Floats:
        length = max(map(len, curves))
        summed: Floats = np.sum([np.pad(curve, (0, length - len(curve)), "edge") for curve in curves], axis=0)
        return summed

    held_out = [each.validation_cost for each in solutions if each.validation_cost is not None]
    return History(total([each.cost for each in solutions]), total(held_out) if held_out else None)
