"""Exact quantiles of values that stay where they are: each pass counts them by their next few bits."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._engine import Array, Floats

DIGIT_BITS = (11, 11, 11, 11, 10, 10)
SIGN = np.uint64(1 << 63)

# Applies a function to each batch's values, and adds up the results.
type Summing = Callable[[Callable[[Floats], Array]], Array]


def _count_digits(prefixes: Array, bits: int, bits_after: int, values: Floats) -> Array:
    """For each of the sorted prefixes, how many values continue it with each digit."""
    raw = np.ascontiguousarray(values, dtype=np.float64).view(np.uint64)
    # These integers sort as the floats do.
    keys = np.where(raw & SIGN, ~raw, raw | SIGN) >> bits_after
    heads = keys >> bits
    slots = np.minimum(np.searchsorted(prefixes, heads), len(prefixes) - 1)
    cells = (slots << bits) + (keys & ((1 << bits) - 1)).astype(np.intp)
    return np.bincount(cells[prefixes[slots] == heads], minlength=len(prefixes) << bits).reshape(
        -1, 1 << bits
    )


def quantiles(summing: Summing, shares: Floats) -> Floats:
    """With linear interpolation, as NumPy's and R's default."""
    keys, bits_after = np.zeros(2 * len(shares), dtype=np.uint64), 64
    places = ranks = None
    for bits in DIGIT_BITS:
        bits_after -= bits
        prefixes, slots = np.unique(keys, return_inverse=True)
        counts = summing(partial(_count_digits, prefixes, bits, bits_after))[slots]
        if places is None or ranks is None:
            places = shares * (counts[0].sum() - 1)
            ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(np.int64)
        passed = np.cumsum(counts, axis=1) <= ranks[:, None]
        ranks -= (counts * passed).sum(axis=1)
        keys = (keys << bits) | passed.sum(axis=1).astype(np.uint64)
    assert places is not None
    below, above = np.where(keys & SIGN, keys ^ SIGN, ~keys).view(np.float64).reshape(2, -1)
    return np.asarray(below + (above - below) * (places - np.floor(places)))
