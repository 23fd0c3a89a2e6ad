"""A linear layer over frozen vectors, which costs next to nothing to train."""

import numpy as np

from harness_learned.models import Array, sigmoid

_STEPS = 100


def ranker(leads: Array, ridge: float) -> Array:
    """Weights that put a better text above a worse one, by logistic regression. A row is their difference."""
    weights, velocity = np.zeros((2, leads.shape[1]), leads.dtype)
    rate = 1 / (np.linalg.eigvalsh(leads.T @ leads)[-1] / len(leads) / 4 + ridge)
    for _ in range(_STEPS):
        velocity = 0.9 * velocity + sigmoid(-leads @ weights) @ leads / len(leads) - ridge * weights
        weights = weights + rate * velocity
    found: Array = weights
    return found
