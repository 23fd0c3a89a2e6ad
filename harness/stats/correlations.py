"""Pearson's r, Spearman's rho (average ranks) and Kendall's tau-b, for many resamples at once.

Each function gives the three as its last axis, and NaN where one side is constant.
"""

import numpy as np
from numpy.typing import NDArray

from harness.stats.intervals import CHUNK_CELLS, Array

COEFFICIENTS = ("pearson", "spearman", "kendall")
Ints = NDArray[np.int64]


def _ratio(product: Array, first: Array, second: Array) -> Array:
    scale = np.sqrt(first * second)
    found: Array = np.divide(product, scale, out=np.full_like(scale, np.nan), where=scale > 0).clip(-1, 1)
    return found


def _pearson(x: Array, y: Array, weights: Array) -> Array:
    total = weights.sum(axis=-1, keepdims=True).clip(min=1)
    a, b = (each - (weights * each).sum(axis=-1, keepdims=True) / total for each in (x, y))
    return _ratio(*((weights * one * other).sum(axis=-1) for one, other in ((a, b), (a, a), (b, b))))


def by_row(x: Array, y: Array) -> Array:
    """Correlate each pair of short rows, as [row, coefficient]. An item that is NaN on either side is left out."""
    step, found = max(1, CHUNK_CELLS // x.shape[1] ** 2), []
    for start in range(0, len(x), step):
        sides = np.stack([x[start : start + step], y[start : start + step]])
        present = np.isfinite(sides).all(axis=0).astype(float)
        sides = np.nan_to_num(sides)
        a, b = np.sign(sides[..., None] - sides[..., None, :]) * present[..., None] * present[:, None]
        kendall = _ratio(*((one * other).sum(axis=(1, 2)) for one, other in ((a, b), (a, a), (b, b))))
        # The sum of an item's signs against the others is its average rank, doubled and centred.
        three = [_pearson(sides[0], sides[1], present), _pearson(a.sum(axis=2), b.sum(axis=2), present), kendall]
        found.append(np.where(np.isnan(kendall), np.nan, three).T)
    return np.concatenate(found)


def pooled(x: Array, y: Array, clusters: Ints, counts: Array) -> Array:
    """Return the correlations over all items, as [resample, coefficient].

    ``counts`` says how often each cluster is drawn, as [resample, cluster].
    """
    order = np.argsort(clusters, kind="stable")
    x, y, clusters = x[order], y[order], clusters[order]
    levels = [np.unique(each, return_inverse=True)[1] for each in (x, y)]
    concordance = _concordance(*levels, clusters=clusters, counts=counts)
    step, found = max(1, CHUNK_CELLS // len(x)), []
    for start in range(0, len(counts), step):
        weights = counts[start : start + step, clusters]
        (x_ranks, x_pairs), (y_ranks, y_pairs) = (_ranks(each, weights) for each in levels)
        kendall = _ratio(concordance[start : start + step], x_pairs, y_pairs)
        three = [_pearson(x, y, weights), _pearson(x_ranks, y_ranks, weights), kendall]
        found.append(np.where(np.isnan(kendall), np.nan, three).T)
    return np.concatenate(found)


def _ranks(levels: Ints, weights: Array) -> tuple[Array, Array]:
    """Return each item's average rank in each resample, and the number of ordered pairs that are not tied."""
    order = np.argsort(levels, kind="stable")
    sizes = np.add.reduceat(weights[:, order], np.flatnonzero(np.diff(levels[order], prepend=-1)), axis=1)
    return (sizes.cumsum(axis=1) - sizes / 2)[:, levels], sizes.sum(axis=1) ** 2 - (sizes**2).sum(axis=1)


def _concordance(x: Ints, y: Ints, *, clusters: Ints, counts: Array) -> Array:
    """Return the number of concordant ordered pairs minus the number of discordant ones, for each resample.

    Pairs are counted once for every two clusters, and then weighted.
    """
    starts = np.flatnonzero(np.diff(clusters, prepend=-1))
    weights, total = counts[:, clusters[starts]], np.zeros(len(counts))
    step, sides = max(1, CHUNK_CELLS // len(x)), [x.astype(np.int32), y.astype(np.int32)]
    for first in range(0, len(x), step):
        a, b = (np.sign(each[first : first + step, None] - each) for each in sides)
        own = clusters[first : first + step]
        own_starts = np.flatnonzero(np.diff(own, prepend=-1))
        table = np.add.reduceat(np.add.reduceat(a * b, starts, axis=1), own_starts, axis=0)
        total += (counts[:, own[own_starts]] * (weights @ table.T)).sum(axis=1)
    return total


def benjamini_hochberg(p_values: Array) -> Array:
    """Adjust p-values to bound the false discovery rate, the expected share of false ones among the discoveries."""
    order, count = np.argsort(p_values), len(p_values)
    adjusted = np.empty(count)
    adjusted[order] = np.minimum.accumulate((p_values[order] * count / np.arange(1, count + 1))[::-1])[::-1]
    return adjusted
