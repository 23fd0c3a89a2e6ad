"""Computes entropy and its relatives (Shannon, 1948; Kullback and Leibler, 1951).

    H(P) = -sum p ln p        H(P, Q) = -sum p ln q        KL(P || Q) = H(P, Q) - H(P)

0 ln 0 is 0, and q = 0 < p gives infinity. A distribution is the last axis of an array.
"""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness import InputError

Unit = Literal["nats", "bits"]
Floats = NDArray[np.floating[Any]]
NATS_PER = {"nats": 1.0, "bits": math.log(2)}


def entropy(p: ArrayLike, *, unit: Unit = "nats") -> Any:
    """Return the entropy H(P), as a float, or as an array for several distributions."""
    return cross_entropy(p, p, unit=unit)


def cross_entropy(p: ArrayLike, q: ArrayLike, *, unit: Unit = "nats") -> Any:
    """Return H(P, Q), the cost of coding draws from ``p`` with a code made for ``q``."""
    log_p, log_q = _logarithms(p, q)
    return _in_unit(expected(np.exp(log_p), -log_q), unit)


def kl_divergence(p: ArrayLike, q: ArrayLike, *, unit: Unit = "nats") -> Any:
    """Return KL(P || Q), which is how much more a code made for ``q`` costs on draws from ``p`` than its own does."""
    log_p, log_q = _logarithms(p, q)
    return _in_unit(divergence(np.exp(log_p), log_p, log_q), unit)


def perplexity(p: ArrayLike, q: ArrayLike | None = None) -> Any:
    """Return exp H(P), or exp H(P, Q) if ``q`` is given."""
    return _in_unit(np.exp(cross_entropy(p, p if q is None else q)), "nats")


def expected(p: Floats, values: Floats) -> Floats:
    """Return the expected value under each distribution.

    A value that has no probability counts for nothing, even if it is infinite.
    """
    means: Floats = np.multiply(p, values, out=np.zeros_like(p), where=p != 0).sum(-1)
    return means


def divergence(p: Floats, log_p: Floats, log_q: Floats) -> Floats:
    """Return KL(P || Q), summed term by term.

    For two close models, the difference of two entropies would be mostly rounding.
    """
    with np.errstate(invalid="ignore"):
        return expected(p, log_p - log_q).clip(min=0)


def _logarithms(p: ArrayLike, q: ArrayLike) -> list[Floats]:
    both = [np.atleast_1d(np.asarray(values, dtype=np.float64)) for values in (p, q)]
    if both[0].shape != both[1].shape:
        raise InputError(f"the distributions must have one shape, not {both[0].shape} and {both[1].shape}.")
    if not all((values >= 0).all() and np.allclose(values.sum(-1), 1, atol=1e-4) for values in both):
        raise InputError("probabilities must be 0 or more, and sum to 1. Divide counts by their total first.")
    with np.errstate(divide="ignore"):
        return [np.log(values / values.sum(-1, keepdims=True)) for values in both]


def _in_unit(nats: Floats, unit: Unit) -> Any:
    if unit not in NATS_PER:
        raise InputError(f"the unit must be 'nats' or 'bits', not {unit!r}.")
    return nats / NATS_PER[unit] if nats.ndim else float(nats) / NATS_PER[unit]
