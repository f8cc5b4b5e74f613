"""The sums behind the metrics, in forms that merge across batches."""

from typing import NamedTuple

import numpy as np

from ._engine import Array, Floats

MOST_RANKS = 16_384


def _root_mean_square(values: Floats, weight: Floats | None) -> Floats:
    """Of each column, without squaring anything huge or tiny."""
    size = np.maximum(values.max(axis=0), -values.min(axis=0))
    size[size == 0] = 1
    return np.asarray(size * np.sqrt(np.average(np.square(values / size), axis=0, weights=weight)))


class ErrorSums(NamedTuple):
    """Means for each target."""

    weight: float
    absolute: Floats
    error: Floats  # root mean square
    mean: Floats
    spread: Floats

    @classmethod
    def of(cls, truth: Floats, guess: Floats, weight: Floats | None) -> ErrorSums:
        truth = truth.reshape(len(truth), -1)
        residual = truth - guess.reshape(truth.shape)
        first = truth[0 if weight is None else np.argmax(weight)]
        mean = first + np.average(truth - first, axis=0, weights=weight)
        return cls(
            len(truth) if weight is None else float(weight.sum()),
            np.average(np.abs(residual), axis=0, weights=weight),
            _root_mean_square(residual, weight),
            mean,
            _root_mean_square(truth - mean, weight),
        )

    def merged(self, other: ErrorSums) -> ErrorSums:
        weight = self.weight + other.weight
        own, theirs = self.weight / weight, other.weight / weight
        gap = other.mean - self.mean

        def pooled(a: Floats, b: Floats) -> Floats:
            return np.asarray(np.hypot(np.sqrt(own) * a, np.sqrt(theirs) * b))

        return ErrorSums(
            weight,
            own * self.absolute + theirs * other.absolute,
            pooled(self.error, other.error),
            self.mean + theirs * gap,
            np.hypot(pooled(self.spread, other.spread), np.sqrt(own * theirs) * gap),
        )

    def mae(self) -> float:
        return float(self.absolute.mean())

    def rmse(self) -> float:
        return float(self.error.mean())

    def r2(self) -> float:
        varies = self.spread > 0
        return float(
            np.where(varies, 1 - (self.error / np.where(varies, self.spread, 1)) ** 2, self.error == 0).mean()
        )


def count_confusion(truth: Array, guess: Array, classes: int, weight: Floats | None) -> Array:
    return np.bincount(truth.astype(np.intp) * classes + guess, weight, classes * classes).reshape(
        classes, classes
    )


def mean_surprise(truth: Array, probability: Floats, weight: Floats | None) -> float:
    given = (
        np.where(truth == 1, probability, 1 - probability)
        if probability.ndim == 1
        else probability[np.arange(len(truth)), truth]
    )
    return float(np.average(-np.log(np.maximum(given, np.finfo(float).eps)), weights=weight))


def ranked_weights(positive: Array, score: Floats, weight: Floats | None) -> Floats:
    """Three lines: the distinct scores in order, and the negative and the positive rows' weight at each."""
    distinct, rank = np.unique(score, return_inverse=True)
    return np.vstack([distinct, np.bincount(2 * rank + positive, weight, 2 * len(distinct)).reshape(-1, 2).T])


def coarsened(ranked: Floats) -> Floats:
    """Pools neighbouring scores, in runs of equal weight, so that any number of rows gives a small result."""
    if ranked.shape[1] <= MOST_RANKS:
        return ranked
    passed = np.cumsum(ranked[1] + ranked[2])
    starts = np.unique(np.searchsorted(passed, np.arange(MOST_RANKS) / MOST_RANKS * passed[-1]))
    ends = np.append(starts[1:], len(passed)) - 1
    # The weighted middle keeps a score that many rows share, so that it still ties across batches.
    middles = np.searchsorted(passed, (np.append(0, passed[ends[:-1]]) + passed[ends]) / 2)
    return np.vstack([ranked[0, middles], np.add.reduceat(ranked[1:], starts, axis=1)])


def merge_ranked(a: Floats, b: Floats) -> Floats:
    score, negative, positive = np.hstack([a, b])
    sides = np.repeat([False, True], len(score))
    return coarsened(ranked_weights(sides, np.tile(score, 2), np.concatenate([negative, positive])))


def area_of_ranked(ranked: Floats) -> float:
    _, negative, positive = ranked
    pairs = negative.sum() * positive.sum()
    return float(np.sum(positive * (np.cumsum(negative) - negative / 2)) / pairs) if pairs > 0 else np.nan


def area_under_roc(positive: Array, score: Floats, weight: Floats | None) -> float:
    return area_of_ranked(ranked_weights(positive, score, weight))
