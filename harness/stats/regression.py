"""Linear predictions of people's ratings from metrics: a ridge blend, and prediction-powered inference."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.stats import intervals
from harness.stats.intervals import Array

_PENALTY_FOR_EACH_PART = 3
"""This is the Bayesian penalty if the parts together explain a quarter of the variance, as our best metrics do."""


def fences(values: Array) -> tuple[Array, Array]:
    """Return the limits within which each column is held, so that one wild value cannot sway a linear fit.

    They lie half the range of the middle 90% beyond it, which is 3.3 standard deviations if the values are normal.
    If the middle 90% is one value, as with a flag for a rare fault, the limits are the least and greatest values.
    """
    low, high = np.percentile(values, [5, 95], axis=0)
    margin = (high - low) / 2
    return np.where(margin, low - margin, values.min(axis=0)), np.where(margin, high + margin, values.max(axis=0))


def centred(values: Array, groups: NDArray[np.int64]) -> Array:
    """Return each row less the mean of its group."""
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    sums = np.zeros((len(sizes), *values.shape[1:]))
    np.add.at(sums, members, values)
    found: Array = values - (sums.T / sizes).T[members]
    return found


def ridge(parts: Array, target: Array, weights: Array) -> Array:
    """Return the slopes of a weighted ridge regression on centred, standardised parts. Nothing is tuned."""
    penalty = _PENALTY_FOR_EACH_PART * parts.shape[1] * np.eye(parts.shape[1])
    slopes: Array = np.linalg.solve((parts.T * weights) @ parts + penalty, (parts.T * weights) @ target)
    return slopes


@dataclass(frozen=True)
class MeanRating:
    value: float
    low: float | None
    high: float | None
    variance: float


def mean_rating(scores: Array, rated: NDArray[np.int64], ratings: Array, design_effect: float = 1) -> MeanRating:
    """Estimate the mean rating from every sample's score, and the ratings of the random few at the places ``rated``.

        estimate = mean(ratings) + slope * (mean(all scores) - mean(rated scores))

    With the least-squares slope this is PPI++ (Angelopoulos, Duchi and Zrnic, 2023), whose tuned power is that slope
    times the unrated share. The power is not held between 0 and 1, since a score need not be on the ratings' scale.
    ``design_effect`` is how many times dependent samples raise the variance of the whole run's mean.
    """
    scores, count = scores.clip(*fences(scores)), len(ratings)
    own, spread = scores[rated] - scores[rated].mean(), ratings - ratings.mean()
    squares = float(own @ own) if np.ptp(scores[rated]) else 0
    slope, shift = (own @ spread / squares if squares else 0), scores.mean() - scores[rated].mean()
    freedom = count - 1 - bool(squares)
    # A few ratings can agree with a score, or with each other, by luck. Two of them might have been a step away.
    residual = max(float(np.sum((spread - slope * own) ** 2)) / freedom, 2 * _step(ratings) ** 2 / count)
    of_slope = residual * shift**2 / squares if squares else 0
    of_run = (residual + slope**2 * scores.var()) * design_effect / len(scores)
    variance = float(residual * (1 / count - 1 / len(scores)) + of_slope + of_run)
    value, quantile = float(ratings.mean() + slope * shift), intervals.t_quantile(freedom)
    levels = np.unique(ratings).tolist()
    if set(levels) <= {0, 1}:
        return _between(0, 1, value, variance, count)
    if len(levels) == 2:
        return _between(levels[0], levels[1], value, variance, count)
    if len(levels) == 1:
        return MeanRating(value, None, None, 0)
    half = quantile * math.sqrt(variance)
    return MeanRating(value, value - half, value + half, variance)


def _between(low: float, high: float, value: float, variance: float, count: int) -> MeanRating:
    """Give Wilson's interval to ratings that take two values, since Student's is too narrow if one of them is rare."""
    span = high - low
    share = min(1, max(0, (value - low) / span))
    worth = share * (1 - share) * span**2 / variance if 0 < share < 1 else count
    least, most = intervals.wilson(share, worth)
    return MeanRating(low + span * share, low + span * least, low + span * most, variance)


def _step(ratings: Array) -> float:
    """Return the least difference that the rating scale allows, or 0 if the ratings do not show one."""
    gaps = np.diff(np.unique(ratings))
    return float(gaps.min()) if len(gaps) else float(ratings[0].is_integer())


def unlikeness(some: Array, others: Array) -> float:
    """Return the p-value of Kolmogorov and Smirnov's test that two sets of values are alike. Ties make it cautious."""
    points = np.concatenate([some, others])
    first, second = (np.searchsorted(np.sort(each), points, side="right") / len(each) for each in (some, others))
    size = len(some) * len(others) / len(points)
    return min(1, 2 * math.exp(-2 * size * float(np.abs(first - second).max()) ** 2))
