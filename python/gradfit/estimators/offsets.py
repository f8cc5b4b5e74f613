"""Recognises an exposure that was given as the offset of a log link without its logarithm."""

import numpy as np

from .._engine import Floats
from ..data.dataset import Dataset
from ..data.schema import Batch
from ..errors import warn

# Offsets this far apart make one mean 5e21 times another, which no exposure does.
LARGEST_OFFSET_RANGE = 50.0
# Below this range, the data cannot tell an exposure from its logarithm.
LEAST_SUSPECT_RANGE = 3.0
REMEDY = "The offset is added on the log scale, so pass log(exposure) rather than the exposure itself."


def _find_extremes(batch: Batch) -> Floats:
    """The least offset, negated, and the greatest."""
    assert batch.offset is not None
    offset = batch.offset if batch.weight is None else batch.offset[batch.weight > 0]
    return np.array([-offset.min(initial=np.inf), offset.max(initial=-np.inf)])


def check_offset_scale(data: Dataset) -> bool:
    """Refuses an impossible range of positive offsets. Returns whether they could be exposures."""
    extremes: Floats = data.reduce(_find_extremes, np.maximum)
    least, greatest = 0.0 - extremes[0], extremes[1]
    if least >= 0 and greatest - least > LARGEST_OFFSET_RANGE:
        raise ValueError(
            f"The offset runs from {least:g} to {greatest:g}, which multiplies the mean by up to "
            f"exp({greatest - least:g}). {REMEDY}"
        )
    return bool(least > 0 and greatest - least > LEAST_SUSPECT_RANGE)


def _sum_exposure_terms(batch: Batch) -> Floats:
    """The weighted sums of y log(y / offset), of y and of the offset."""
    assert batch.offset is not None
    weight = np.ones(len(batch.offset)) if batch.weight is None else batch.weight
    counted = (weight > 0) & (batch.y > 0)
    y, totals = batch.y[counted], (weight * batch.y)[counted]
    return np.array(
        [np.sum(totals * np.log(y / batch.offset[counted])), totals.sum(), np.sum(weight * batch.offset)]
    )


def warn_if_exposure(data: Dataset, half_deviance: float) -> None:
    """Warns if a constant rate per unit of the offset fits far better than the whole Poisson model did."""
    sums: Floats = data.reduce(_sum_exposure_terms, np.add)
    log_rates, total, exposure = sums
    if half_deviance > 2 * (log_rates - total * np.log(total / exposure)) + 50:
        warn(f"The counts grow in proportion to the offset, not to exp(offset). {REMEDY}", UserWarning)
