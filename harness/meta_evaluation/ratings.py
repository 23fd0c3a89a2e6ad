"""Bradley-Terry ratings with intervals, computed from an arena's statistics."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness.api.errors import RunError
from harness.result.kinds import Match
from harness.result.schema import Estimate
from harness.stats import bradley_terry, intervals
from harness.stats.intervals import Array


def concluded(names: Sequence[str], lines: Sequence[Mapping[str, Any]], signature: str) -> dict[str, Any]:
    """Return the `scores` and `matches` of an arena's result.

    Resamples draw whole samples, because the verdicts on one sample are not independent.
    """
    outcomes, biases = (np.array([line[key] for line in lines], dtype=float) for key in ("outcomes", "position_bias"))
    points = np.nan_to_num(np.hstack([outcomes, 1 - outcomes]))
    wins = _table(points.sum(axis=0), len(names))
    if not bradley_terry.is_connected(wins):
        raise RunError(
            "the judge gave too few verdicts to link all the systems. Try `method=weighted`, a larger `max_tokens` "
            "or another judge: `harness rescore` with a `baseline` shows its replies."
        )
    values = bradley_terry.ratings(wins)
    # A made-up win and loss for each pair join the samples, so that a unanimous record still has a width.
    padded = np.vstack([points, np.repeat(np.eye(2), outcomes.shape[1], axis=1)])
    draws = np.array([bradley_terry.ratings(_table(each, len(names))) for each in intervals.resample_totals(padded)])
    pairs = list(itertools.combinations(range(len(names)), 2))
    scores = {}
    for index in np.argsort(-values.round(6), kind="stable"):
        own, value = outcomes[:, [index in pair for pair in pairs]], float(values[index])
        low, high = intervals.percentile_interval(value, draws[:, index], len(padded))
        scores[names[index]] = Estimate(
            value=value,
            low=low,
            high=high,
            n=int(np.isfinite(own).sum()),
            missing=int(np.isnan(own).sum()),
            higher_is_better=True,
            signature=signature,
            interval="bootstrap",
        )
    matches = [_match(names[a], names[b], outcomes[:, n], biases[:, n]) for n, (a, b) in enumerate(pairs)]
    return {"scores": scores, "matches": matches}


def _table(points: Array, size: int) -> Array:
    """Return the matrix of wins. ``points`` holds each pair's points for its first system, and then for its second."""
    wins, (rows, columns) = np.zeros((size, size)), np.triu_indices(size, 1)
    wins[rows, columns], wins[columns, rows] = np.split(points, 2)
    return wins


def _match(first: str, second: str, outcomes: Array, biases: Array) -> Match:
    counts = {"wins": outcomes > 0.5, "ties": outcomes == 0.5, "losses": outcomes < 0.5, "missing": np.isnan(outcomes)}
    known = biases[np.isfinite(biases)]
    bias = float(known.mean()) if len(known) else None
    return Match(
        first=first, second=second, position_bias=bias, **{key: int(each.sum()) for key, each in counts.items()}
    )
