"""Turning rows of statistics into scores with confidence intervals."""

import functools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness.api.errors import RunError
from harness.api.metric import Metric, Score
from harness.stats import intervals

Row = Sequence[float]
Values = Mapping[str, float]
_FEW = 10


def is_additive(metric: Metric) -> bool:
    return type(metric).summarize_rows is Metric.summarize_rows


def is_mean(metric: Metric) -> bool:
    return is_additive(metric) and type(metric).summarize is Metric.summarize


def finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _totals(rows: Sequence[Row]) -> Row:
    """Sum the rows exactly, so that a score depends on neither the order of the samples nor the machine."""
    return rows[0] if len(rows) == 1 else [math.fsum(column) for column in zip(*rows, strict=True)]


def values_of(metric: Metric, rows: Sequence[Row]) -> Values:
    """Return the scores of some rows.

    The result is empty if they are undefined, as they are for no rows, or as perplexity is for no tokens.
    """
    if not rows:
        return {}
    try:
        return metric.summarize(_totals(rows)) if is_additive(metric) else metric.summarize_rows(rows)
    except ArithmeticError:
        return {}


def values_of_each(metric: Metric, rows: Sequence[Row | None], version: int = intervals.VERSION) -> list[Values]:
    """Return each sample's own scores. By the first version of the methods, they were a corpus of one's."""

    def own(row: Row) -> Values:
        if version == 1 or not is_additive(metric):
            return values_of(metric, [row])
        try:
            return metric.summarize_sample(row)
        except ArithmeticError:
            return {}

    return [{} if row is None else own(row) for row in rows]


class _Pooled(Metric):
    """A stand-in for a metric that does not add up, when each of its "rows" is a whole cluster's rows."""

    def __init__(self, metric: Metric) -> None:
        super().__init__(metric.name, metric.options, metric.resources)
        self._metric = metric

    def scores(self) -> Sequence[Score]:
        return self._metric.scores()

    def summarize_rows(self, rows: Sequence[Any]) -> Values:
        return self._metric.summarize_rows([row for cluster in rows for row in cluster])


def by_cluster(metric: Metric, rows: Sequence[Row], clusters: Sequence[int | None]) -> tuple[Metric, Sequence[Any]]:
    """Return one row for each cluster of `resample_by`, with a metric that gives the same scores from those."""
    if None in clusters or not clusters:
        return metric, rows
    members = defaultdict(list)
    for row, cluster in zip(rows, clusters, strict=True):
        members[cluster].append(tuple(row))
    if is_additive(metric):
        return metric, [_totals(own) for own in members.values()]
    return _Pooled(metric), [tuple(own) for own in members.values()]


def resampled(metric: Metric, rows: Sequence[Row]) -> list[Values]:
    """Return the scores of each bootstrap resample. Equally many rows get the same draws, which pairs two systems."""
    if is_additive(metric):
        return [values_of(metric, [each]) for each in intervals.resample_totals(np.array(rows, dtype=float)).tolist()]
    draws = (draw for some in intervals.resample_indices(len(rows)) for draw in some.tolist())
    return [values_of(metric, [rows[index] for index in draw]) for draw in draws]


def column(found: Sequence[Values], score: str) -> intervals.Array:
    """Return one score's values as an array, with NaN where it is undefined."""
    return np.array([values.get(score, math.nan) for values in found], dtype=float)


def plain_estimate(score: Score, value: float | None, measured: int, samples: int) -> dict[str, Any]:
    """Return the fields of an estimate, without its interval and signature."""
    return {
        "value": finite(value),
        "n": measured,
        "missing": samples - measured,
        "higher_is_better": score.higher_is_better,
        "bounds": score.bounds if score.bounds and all(map(math.isfinite, score.bounds)) else None,
    }


class Summary:
    """The scores of one metric over one set of samples. ``version`` is that of the methods for intervals."""

    def __init__(
        self,
        metric: Metric,
        rows: Sequence[Row | None],
        clusters: Sequence[int | None] = (),
        version: int = intervals.VERSION,
        each: Sequence[Values] = (),
    ) -> None:
        """Summarize the rows. ``each`` holds the samples' own scores, if they have been computed already."""
        if each and type(metric).summarize_sample is Metric.summarize_sample:
            self._each = [values for row, values in zip(rows, each, strict=True) if row is not None]
        self._metric, self._version = metric, version
        self._rows = [row for row in rows if row is not None]
        self._clusters = [each for row, each in zip(rows, clusters, strict=False) if row is not None]
        self._unit_metric, self._units = by_cluster(metric, self._rows, self._clusters)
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
        method, low, high = self._interval(score, value) if value is not None and score.has_interval else (None,) * 3
        plain = plain_estimate(score, value, len(self._rows), len(self._rows) + self._missing)
        return plain | {"low": finite(low), "high": finite(high), "interval": method}

    def _interval(self, score: Score, value: float) -> tuple[str | None, float | None, float | None]:
        bottom, top = score.bounds or (0, 1)
        own = [values.get(score.name) for values in self._each]
        share = own.count(top) / len(own)
        if set(own) <= {bottom, top} and math.isclose(bottom + share * (top - bottom), value, abs_tol=1e-9):
            ends = self._wilson([each == top for each in own], self._missing if self._is_bounded(score) else 0)
            low, high = (bottom + end * (top - bottom) for end in ends)
            return "wilson" if self._units is self._rows else "clustered wilson", min(low, value), max(high, value)
        if len(self._units) < (2 if self._version == 1 else intervals.FEWEST_RESAMPLED):
            if score.bounds and (self._version == 1 or self._is_bounded(score)):
                return "bounds", *score.bounds
            student = self._student_interval(score, value)
            return ("student", *student) if student else (None, None, None)
        if not (spread := self._bootstrap(score, value)):
            return None, None, None
        low, high = spread
        if self._is_bounded(score):
            # A ratio of sums, such as BLEU, may weigh a missing sample more than the average one.
            is_mean = None not in own and math.isclose(math.fsum(each or 0 for each in own) / len(own), value)
            weight = self._missing * (1 if is_mean else 2)
            unknown = weight / (weight + len(own))
            if math.isclose(low, high, abs_tol=1e-9):  # So many may differ, although all that were drawn agree.
                unknown += (1 - unknown) * intervals.wilson(0, len(self._units))[1]
            low, high = low + unknown * (bottom - low), high + unknown * (top - high)
        bottom, top = score.bounds or (-math.inf, math.inf)
        return "bootstrap", min(max(low, bottom), value), max(min(high, top), value)

    def _is_bounded(self, score: Score) -> bool:
        """Return whether its interval allows for what unseen samples could do, which takes bounds."""
        return self._version > 1 and score.bounds is not None and all(map(math.isfinite, score.bounds))

    def _wilson(self, successes: Sequence[bool], missing: int) -> tuple[float, float]:
        """Return the Wilson interval.

        Its low end counts every missing sample as a failure, and its high end as a success.
        """
        count = len(successes)
        worth: float = count + missing
        if self._units is not self._rows:
            clusters = np.unique(np.array(self._clusters), return_inverse=True)[1]
            sums = (np.bincount(clusters, weights).astype(float) for weights in (successes, None))
            worth *= intervals.effective_count(*sums) / count
        worst, best = ((sum(successes) + unseen) / (count + missing) for unseen in (0, missing))
        return intervals.wilson(worst, worth)[0], intervals.wilson(best, worth)[1]

    def _bootstrap(self, score: Score, value: float) -> tuple[float, float] | None:
        count, replicates = len(self._units), column(self._resampled, score.name)
        replicates = replicates[~np.isnan(replicates)]
        if len(replicates) < intervals.RESAMPLES / 2:
            return None
        if not is_additive(self._metric):
            # Resampling repeats samples, which shifts a score such as distinct-n; only the spread is kept.
            replicates += value - np.median(replicates)
        low, high = intervals.percentile_interval(value, replicates, count)
        if self._version > 1 and count < _FEW and (student := self._student_interval(score, value)):
            # Resamples never leave the range of the samples, which for a few of them is too narrow.
            return min(low, student[0]), max(high, student[1])
        return low, high

    def _student_interval(self, score: Score, value: float) -> tuple[float, float] | None:
        """Return Student's t interval from the jackknife.

        There is none unless the samples differ, and the score is defined without each of them.
        """
        left_out = column(self._leave_one_out, score.name)
        if not (np.isfinite(left_out).all() and np.ptp(left_out) > 1e-12 * abs(value)):
            return None
        low, high = intervals.jackknife_interval(value, left_out)
        bottom, top = score.bounds or (-math.inf, math.inf)
        return min(max(low, bottom), value), max(min(high, top), value)

    @functools.cached_property
    def _each(self) -> list[Values]:
        return [values_of(self._metric, [row]) for row in self._rows]

    @functools.cached_property
    def _resampled(self) -> list[Values]:
        return resampled(self._unit_metric, self._units)

    @functools.cached_property
    def _leave_one_out(self) -> list[Values]:
        units = list(self._units)
        return [values_of(self._unit_metric, units[:index] + units[index + 1 :]) for index in range(len(units))]
