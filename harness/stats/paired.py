"""Tests of the difference between systems that were measured on the same samples."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from harness.stats.intervals import CHUNK_CELLS, SEED, Array

SWAPS = 10_000
LEVEL = 0.05


def swap_masks(count: int, draws: int) -> Iterator[NDArray[np.uint8]]:
    """Yield, a few draws at a time, the masks that say which samples trade places between the two systems."""
    random, step = np.random.RandomState(SEED), max(1, CHUNK_CELLS // count)
    for start in range(0, draws, step):
        packed = random.randint(256, size=(min(step, draws - start), math.ceil(count / 8)), dtype=np.uint8)
        yield np.unpackbits(packed, axis=1, count=count)


def swapped_totals(first: Array, second: Array) -> tuple[Array, Array]:
    """Return each system's column sums after each draw of swaps."""
    gaps = second - first
    moved = np.concatenate([masks @ gaps for masks in swap_masks(len(gaps), SWAPS)])
    return first.sum(axis=0) + moved, second.sum(axis=0) - moved


def swap_p_value(observed: float, swapped: Array, scale: float) -> float:
    """Return the two-sided p-value of a randomization test.

    Ties count, including those that rounding at this ``scale`` hides, so a system's own copy gets p = 1.
    """
    smaller = np.abs(swapped) < abs(observed) - 1e-10 * scale
    return (int(np.sum(~smaller)) + 1) / (len(swapped) + 1)


def swap_variances(values: Array, influences: Array, count: int) -> Array:
    """Return the variance of each difference under swaps, as [system, system].

    ``influences`` holds each sample's centred effect on each system's score.
    """
    apart = influences - influences.mean(axis=0)  # What all share would drown small differences in rounding.
    products = apart @ apart.T
    own = np.diag(products)
    spread: Array = (own[:, None] + own - 2 * products).clip(min=0)
    return spread + (values[:, None] - values) ** 2 / count


def normal_p_values(values: Array, variances: Array, step: float, differing: Array) -> Array:
    """Return p-values by the swap test's normal approximation, which reaches the small ones that many pairs need.

    ``step`` is what one sample adds to a proportion; with it, this is McNemar's test with its continuity correction.
    No p-value is less than the exact test could give with so many ``differing`` samples.
    """
    gaps = (np.abs(values[:, None] - values) - max(step, 1e-9 * np.abs(values).max())).clip(min=0)
    z = np.divide(gaps, np.sqrt(variances), out=np.zeros_like(gaps), where=variances > 0)
    found: Array = np.maximum(np.vectorize(math.erfc)(z / math.sqrt(2)), 2.0 ** (1 - differing)).clip(max=1)
    return found


def holm(p_values: Array) -> Array:
    """Apply Holm's (1979) adjustment over all pairs of a symmetric table of p-values."""
    pairs = np.triu_indices(len(p_values), 1)
    order = np.argsort(p_values[pairs])
    adjusted = np.ones_like(p_values)
    stepped = np.maximum.accumulate(p_values[pairs][order] * np.arange(len(order), 0, -1)).clip(max=1)
    adjusted[pairs[0][order], pairs[1][order]] = stepped
    return np.minimum(adjusted, adjusted.T)
