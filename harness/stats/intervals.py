"""95% intervals for a score that is a function of its samples' rows."""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

VERSION = 2
"""The version of the interval methods. A result stores it, and `verify` checks it by the methods that made it."""
FEWEST_RESAMPLED = 5
"""With fewer samples than this, resampling them gives an interval that covers far less than its 95%."""
_CONSERVATIVE_T_QUANTILES = {1: 25.452, 2: 6.205, 3: 4.177}
"""The 98.75% points of Student's t, for so few samples. The 97.5% points cover too little if scores are skewed."""
RESAMPLES = 1000
SEED = 0
_Z = NormalDist().inv_cdf(0.975)
CHUNK_CELLS = 2**21
Array = NDArray[np.float64]


def wilson(share: float, count: float) -> tuple[float, float]:
    """Return Wilson's (1927) interval for a proportion, which keeps a width at 0 and at 1."""
    spread = _Z * _Z / count
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * share * (1 - share) + spread * spread / 4) / (1 + spread)
    return (0.0 if share == 0 else centre - half), (1.0 if share == 1 else centre + half)


def effective_count(successes: Array, sizes: Array) -> float:
    """Return how many independent samples a proportion over clusters is worth, after Korn and Graubard (1998).

    It is at least what the clusters would be worth if the samples within each always agreed.
    """
    total, clusters = float(sizes.sum()), len(sizes)
    share, fewest = successes.sum() / total, total**2 / float(sizes @ sizes)
    if clusters == 1 or share in (0, 1):
        return fewest
    variance = clusters / (clusters - 1) * np.sum((successes - share * sizes) ** 2) / total**2
    count = min(total, share * (1 - share) / variance) if variance else total
    return max(fewest, float(count) * min(1, (t_quantile(int(total) - 1) / t_quantile(clusters - 1)) ** 2))


def jackknife_interval(value: float, left_out: Array) -> tuple[float, float]:
    """Return Student's interval, from the score with each sample left out in turn."""
    count = len(left_out)
    half = (_CONSERVATIVE_T_QUANTILES.get(count - 1) or t_quantile(count - 1)) * math.sqrt((count - 1) * left_out.var())
    return value - half, value + half


def resample_indices(count: int) -> Iterator[NDArray[np.int64]]:
    """Yield the bootstrap's draws, a few resamples at a time, so that memory does not grow with their number."""
    # NumPy freezes the stream of `RandomState` for good, which it does not promise of `Generator`.
    random = np.random.RandomState(SEED)
    step = max(1, CHUNK_CELLS // count)
    for start in range(0, RESAMPLES, step):
        yield random.randint(count, size=(min(step, RESAMPLES - start), count), dtype=np.int64)


def resample_totals(rows: Array) -> Array:
    """Return the column sums of each resample of the rows."""
    count = len(rows)
    return np.concatenate(
        [
            np.array([np.bincount(draw, minlength=count) for draw in draws], dtype=np.float64) @ rows
            for draws in resample_indices(count)
        ]
    )


def percentile_interval(value: float, replicates: Array, count: int) -> tuple[float, float]:
    """Return Hesterberg's (2015) expanded percentile interval, widened to hold the value.

    Plain percentiles cover too little.
    """
    tail = NormalDist().cdf(-math.sqrt(count / (count - 1)) * t_quantile(count - 1))
    ordered = np.sort(replicates)
    rank = max(0, round(tail * (len(ordered) + 1)) - 1)
    return min(float(ordered[rank]), value), max(float(ordered[-1 - rank]), value)


def t_quantile(freedom: int) -> float:
    """Return the 97.5% point of Student's t, by its Cornish-Fisher series. Importing SciPy would cost a second."""
    z = _Z
    terms = [
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
    ]
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def weighted_mean(estimates: Sequence[Sequence[float] | Array], weights: Sequence[float]) -> tuple[float, float, float]:
    """Return the weighted mean of independent (value, low, high) estimates, with its interval.

    Each side's distances add in squares (Zou and Donner's MOVER, 2008), so lopsided intervals stay lopsided.
    """
    shares = np.array(weights) / sum(weights)
    value, low, high = np.array(estimates).T
    mean = float(shares @ value)
    return mean, mean - math.hypot(*shares * (value - low)), mean + math.hypot(*shares * (high - value))
