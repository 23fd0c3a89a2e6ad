"""Bradley-Terry ratings: P(i beats j) = 1 / (1 + 10 ** ((R_j - R_i) / 400)), centred on 1,000."""

import math

import numpy as np

from harness.stats.intervals import Array

_CENTRE, _SCALE = 1000, 400 / math.log(10)
# A ridge on the log-strengths keeps an unbeaten system finite, and moves a 3-1 record by under 0.1.
_RIDGE = 1e-4


def is_connected(wins: Array) -> bool:
    """Return whether a chain of comparisons links every two systems."""
    linked = (wins + wins.T + np.eye(len(wins))) > 0
    for _ in range(len(wins).bit_length()):
        linked = linked @ linked
    return bool(linked.all())


def ratings(wins: Array) -> Array:
    """Fit the maximum-likelihood ratings by Newton's method. ``wins[i, j]`` counts a tie as half a win."""
    games, strengths = wins + wins.T, np.zeros(len(wins))
    for _ in range(200):
        chances = 1 / (1 + np.exp(strengths - strengths[:, None]))
        slope = (wins - games * chances).sum(axis=1) - _RIDGE * strengths
        weights = games * chances * (1 - chances)
        step = np.linalg.solve(np.diag(weights.sum(axis=1) + _RIDGE) - weights, slope)
        strengths += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    centred: Array = _CENTRE + _SCALE * (strengths - strengths.mean())
    return centred
