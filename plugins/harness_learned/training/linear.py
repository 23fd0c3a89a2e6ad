"""Fits a linear layer over frozen vectors, which costs next to nothing."""

import numpy as np

from harness_learned.models import Array, sigmoid

_STEPS = 100


def ranker(differences: Array, ridge: float) -> Array:
    """Return weights that put a better text above a worse one, by logistic regression.

    Each row of ``differences`` is the better text's vector minus the worse one's.
    """
    weights, velocity = np.zeros((2, differences.shape[1]), differences.dtype)
    learning_rate = 1 / (np.linalg.eigvalsh(differences.T @ differences)[-1] / len(differences) / 4 + ridge)
    for _ in range(_STEPS):
        velocity = 0.9 * velocity + sigmoid(-differences @ weights) @ differences / len(differences) - ridge * weights
        weights = weights + learning_rate * velocity
    fitted: Array = weights
    return fitted
