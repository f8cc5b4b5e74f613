"""Changes of the coefficients that move the predictions of only one row or one cluster.

The fit makes that unit's score 0 in such a direction, so a sandwich has no estimate of the variance there.
With R a random number for each unit, v is a sum of such directions exactly when R X v lies in the span of X
for every R. That is a null space of weighted Gram matrices, which are sums over batches.
"""

import operator
import zlib
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from .. import _core
from .._engine import LOSSES, Floats
from ..data.dataset import get_cluster_indices
from ..data.schema import Batch
from .covariance import Covariance, compute_curvature
lazy from .training_rows import TrainingRows

# The eigenvalues are of order 1 - leverage, and the core takes a leverage this close to 1 for 1.
NULL_TOLERANCE = 1e-11
# Scales the whitened rows down, because the core omits a row whose leverage reaches 1.
ROW_SCALE = 2.0**-100


def _compute_weighted_grams(
    covariance: Covariance, clusters: dict[Any, int] | None, draw: int, threads: int, batch: Batch
) -> Floats:
    """The information matrix in whitened coordinates, with each row multiplied by 1, R and R²."""
    fit, size = covariance.fit, covariance.size
    if batch.selection.used == 0:
        return np.zeros((3, size, size))
    design = fit.schema.encoder.encode(batch.X, batch.selection)
    y, weight, offset = fit.schema.responses_for(batch, fit.loss, fit.shape)
    parameters = covariance.solution.parameters
    mean = _core.predict(design, parameters[:-1], parameters[-1], offset, LOSSES[fit.loss].link, threads)
    information = compute_curvature(fit, mean) * (1.0 if weight is None else weight)
    is_repeated: Any = False
    if clusters is None:
        # The seed differs between batches, whose rows are different units.
        random = np.random.default_rng([draw, zlib.crc32((y + mean).tobytes())])
        multiplier = random.uniform(0, 2, len(mean))
        is_repeated = covariance.frequency and batch.weight is not None and batch.weight > 1
    else:
        multiplier = np.random.default_rng(draw).uniform(0, 2, len(clusters))
        multiplier = multiplier[get_cluster_indices(clusters, batch)]
    # With coefficients of 0, the meat of least squares is the Gram matrix weighted by y².
    centre, lines = covariance.whitening()
    zeros = np.zeros((1, len(parameters)))
    request = _core.sandwich_request("squared", 0.0, zeros, centre, lines * ROW_SCALE, 0, 1.0, 0, False, 0)
    grams = [
        _core.sums(_core.rows(design, np.sqrt(information * each), None, None, None), request, threads)
        for each in (1.0, multiplier, multiplier**2 + is_repeated)
    ]
    return np.array(grams)[:, _core.HEADER_SIZE :].reshape(3, size, size) / ROW_SCALE**2


def find_local_directions(covariance: Covariance, rows: TrainingRows) -> Floats:
    """An orthonormal basis in whitened coordinates, for the clusters of `rows` or else for single rows."""
    total, basis = np.zeros((covariance.size, covariance.size)), np.eye(covariance.size)
    for draw in count():
        compute = partial(_compute_weighted_grams, covariance, rows.clusters, draw, rows.threads)
        gram, first, second = rows.data.reduce(compute, operator.add)
        # v' total v is the squared distance of R X v from the span of X, summed over the draws.
        total += second - first @ np.linalg.pinv(gram, hermitian=True) @ first
        values, vectors = np.linalg.eigh(total)
        previous, basis = basis, vectors[:, values < NULL_TOLERANCE * np.trace(gram) / len(gram)]
        # With few units, one R leaves other null vectors, which further draws remove.
        if basis.size == 0 or (draw > 0 and basis.size >= previous.size):
            break
    return np.asarray(basis)
