"""Rows of numbers to scores with intervals."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness.api.errors import RunError
from harness.api.metric import Metric, Score
from harness.stats import intervals

Row = Sequence[float]
Values = Mapping[str, float]


def is_additive(metric: Metric) -> bool:
    return type(metric).summarize_rows is Metric.summarize_rows


def is_mean(metric: Metric) -> bool:
    return is_additive(metric) and type(metric).summarize is Metric.summarize


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _totals(rows: Sequence[Row]) -> Row:
    """Exact sums, so that a score depends on neither the order of the samples nor the machine."""
    return rows[0] if len(rows) == 1 else [math.fsum(column) for column in zip(*rows, strict=True)]


def values_of(metric: Metric, rows: Sequence[Row]) -> Values:
    """The scores of some rows. They are undefined for none, or for too few, as perplexity is for no tokens."""
    if not rows:
        return {}
    try:
        return metric.summarize(_totals(rows)) if is_additive(metric) else metric.summarize_rows(rows)
    except ArithmeticError:
        return {}


def values_of_each(metric: Metric, rows: Sequence[Row | None]) -> list[Values]:
    return [values_of(metric, [] if row is None else [row]) for row in rows]


def resampled(metric: Metric, rows: Sequence[Row]) -> list[Values]:
    """The scores of each bootstrap resample. Equally many rows get the same draws, which pairs two systems."""
    if is_additive(metric):
        return [values_of(metric, [each]) for each in intervals.resample_totals(np.array(rows, dtype=float)).tolist()]
    draws = (draw for some in intervals.resample_indices(len(rows)) for draw in some.tolist())
    return [values_of(metric, [rows[index] for index in draw]) for draw in draws]


def column(found: Sequence[Values], score: str) -> intervals.Array:
    """NaN stands for a score that is undefined."""
    return np.array([values.get(score, math.nan) for values in found], dtype=float)


def plain_estimate(score: Score, value: float | None, measured: int, samples: int) -> dict[str, Any]:
    """The fields of an estimate, less its interval and signature."""
    return {
        "value": finite(value),
        "n": measured,
        "missing": samples - measured,
        "higher_is_better": score.higher_is_better,
        "bounds": score.bounds if score.bounds and all(map(math.isfinite, score.bounds)) else None,
    }


class Summary:
    """The scores of one metric over one set of samples."""

    def __init__(self, metric: Metric, rows: Sequence[Row | None], each: Sequence[Values]) -> None:
        self._metric = metric
        self._rows = [row for row in rows if row is not None]
        self._each = [values for row, values in zip(rows, each, strict=True) if row is not None]
        self._missing = len(rows) - len(self._rows)
        self.values = values_of(metric, self._rows)
        declared = metric.scores()
        # With nothing measured, a score of null still says how many samples are missing.
        self.scores = [score for score in declared if score.name in self.values or not self.values]
        if not self.scores:
            raise RunError(f"it gave {list(self.values)}, but `scores` declares {[s.name for s in declared]}")

    def estimate(self, score: Score) -> dict[str, Any]:
        value = finite(self.values.get(score.name))
        if value is not None and score.bounds and not score.bounds[0] - 1e-6 <= value <= score.bounds[1] + 1e-6:
            raise RunError(f"it gave {value:g} as {score.name}, outside the bounds {score.bounds} that it declares")
        method, low, high = (None, None, None) if value is None else self._interval(score, value)
        plain = plain_estimate(score, value, len(self._rows), len(self._rows) + self._missing)
        return plain | {"low": finite(low), "high": finite(high), "interval": method}

    def _interval(self, score: Score, value: float) -> tuple[str | None, float | None, float | None]:
        count = len(self._rows)
        bottom, top = score.bounds or (0, 1)
        own = [values.get(score.name) for values in self._each]
        share = own.count(top) / count
        if set(own) <= {bottom, top} and math.isclose(bottom + share * (top - bottom), value, abs_tol=1e-9):
            low, high = (bottom + end * (top - bottom) for end in intervals.wilson(share, count))
            return "wilson", min(low, value), max(high, value)
        if count == 1:
            return ("bounds", *score.bounds) if score.bounds else (None, None, None)
        replicates = column(self._resampled, score.name)
        replicates = replicates[~np.isnan(replicates)]
        if len(replicates) < intervals.RESAMPLES / 2:
            return None, None, None
        if not is_additive(self._metric):
            # Resampling repeats samples, which shifts a score such as distinct-n; only the spread is kept.
            replicates += value - np.median(replicates)
        low, high = intervals.percentile_interval(value, replicates, count)
        bottom, top = score.bounds or (-math.inf, math.inf)
        return "bootstrap", min(max(low, bottom), value), max(min(high, top), value)

    @functools.cached_property
    def _resampled(self) -> list[Values]:
        return resampled(self._metric, self._rows)
