"""Computes held-out figures for a card."""

from collections.abc import Sequence

import numpy as np


def auc(good: Sequence[float], bad: Sequence[float]) -> float | None:
    """Return the probability that a good example scores above a bad one. A tie counts half."""
    if not (good and bad):
        return None
    ordered = np.sort(bad)
    below = np.searchsorted(ordered, good, "left") + np.searchsorted(ordered, good, "right")
    return float(below.mean() / (2 * len(bad)))


def pearson(first: Sequence[float], second: Sequence[float]) -> float | None:
    return float(np.corrcoef(first, second)[0, 1]) if min(len(set(first)), len(set(second))) > 1 else None
