"""A random choice of rows that depends on their numbers alone, so that batches of any size agree."""

import math

import numpy as np

from .._engine import Array


def chosen_rows(share: float, seed: int, first: int, count: int) -> Array:
    """A mask for `count` rows from `first`. It takes one row at random from each run of 1 / share rows."""
    first_run = max(0, math.floor(first * share) - 1)
    runs = np.arange(first_run, math.ceil((first + count) * share) + 2)
    starts = np.ceil(runs / share)
    generator = np.random.PCG64(seed)
    generator.advance(first_run)
    draws = np.random.Generator(generator).random(len(runs) - 1)
    picks = starts[:-1] + np.floor(draws * np.diff(starts)) - first
    mask = np.zeros(count, dtype=bool)
    mask[picks[(picks >= 0) & (picks < count)].astype(np.intp)] = True
    return mask
