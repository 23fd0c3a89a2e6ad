"""A run's per-sample data for one score, in the form that paired tests between many systems need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness.api.metric import Metric, Score
from harness.scoring.summarize import Row, column, is_additive, resampled, values_of
from harness.stats.intervals import Array


@dataclass(frozen=True)
class Evidence:
    samples: int
    """A hash of the samples' ids. Two systems pair up if theirs are equal."""
    marks: NDArray[np.int64]
    """A hash of each sample's row."""
    influence: Array
    """The influence values, whose squares add up to the score's variance."""

    @classmethod
    def of(cls, metric: Metric, score: Score, ids: Sequence[str], rows: Sequence[Row]) -> "Evidence":
        marks = np.array([hash(tuple(row)) for row in rows], dtype=np.int64)
        # NaN carries through to the variances, so that no system is said to beat another.
        influence = _influence(metric, score.name, rows) if score.has_interval else np.full(len(rows), math.nan)
        return cls(hash(tuple(ids)), marks, influence)


def _influence(metric: Metric, score: str, rows: Sequence[Row]) -> Array:
    if not is_additive(metric):
        replicates = column(resampled(metric, rows), score)
        is_defined = np.isfinite(replicates)
        centre = replicates[is_defined].mean() if is_defined.any() else 0
        return np.where(is_defined, replicates - centre, 0) / math.sqrt(max(1, is_defined.sum()))
    table = np.array(rows, dtype=float)
    totals, steps = table.sum(axis=0), np.abs(table).sum(axis=0) * 1e-6
    # The delta method: the score's slope along each column of the totals.
    up, down = (
        column([values_of(metric, [moved]) for moved in (totals + sign * np.diag(steps)).tolist()], score)
        for sign in (1, -1)
    )
    slopes = np.divide(up - down, 2 * steps, out=np.zeros_like(steps), where=np.isfinite(up - down) & (steps > 0))
    effects: Array = (table - table.mean(axis=0)) @ slopes
    return effects
