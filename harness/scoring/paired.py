"""The difference between two systems' rows, with its interval and p-value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.api.metric import Metric
from harness.scoring.summarize import Row, Values, by_cluster, column, finite, is_additive, resampled, values_of
from harness.stats import intervals, paired


@dataclass(frozen=True)
class Difference:
    """``first`` minus ``second`` on the ``n`` samples that both measured, with its 95% interval."""

    first: float
    second: float
    difference: float
    low: float | None
    high: float | None
    p_value: float
    n: int
    higher_is_better: bool


def differences(
    metric: Metric, first_rows: Sequence[Row], second_rows: Sequence[Row], clusters: Sequence[int | None] = ()
) -> dict[str, Difference]:
    """Return the paired difference in each score that has a value on both sides.

    The samples of a cluster are resampled and swapped together.
    """
    if not first_rows:
        return {}
    (_, first_units), (metric, second_units) = (
        by_cluster(metric, rows, clusters) for rows in (first_rows, second_rows)
    )
    sides, count = (first_units, second_units), len(first_units)
    values = [values_of(metric, side) for side in sides]
    replicates = [resampled(metric, side) for side in sides]
    swaps = _swapped(metric, *sides)
    found = {}
    for score in metric.scores():
        first, second = (finite(each.get(score.name)) for each in values)
        if first is None or second is None:
            continue
        gap = first - second
        spread, null = (column(a, score.name) - column(b, score.name) for a, b in (replicates, swaps))
        low, high = _interval(metric, gap, spread[np.isfinite(spread)], count)
        p_value = paired.swap_p_value(gap, null, max(abs(first), abs(second)))
        found[score.name] = Difference(first, second, gap, low, high, p_value, len(first_rows), score.higher_is_better)
    return found


def _interval(metric: Metric, gap: float, spread: intervals.Array, count: int) -> tuple[float | None, float | None]:
    if count < intervals.FEWEST_RESAMPLED or len(spread) < intervals.RESAMPLES / 2:
        return None, None
    return intervals.percentile_interval(
        gap, spread if is_additive(metric) else spread + gap - np.median(spread), count
    )


def _swapped(metric: Metric, first: Sequence[Row], second: Sequence[Row]) -> list[list[Values]]:
    """Return each side's scores after each draw of swaps in the randomization test."""
    if is_additive(metric):
        sides = paired.swapped_totals(np.array(first, dtype=float), np.array(second, dtype=float))
        return [[values_of(metric, [totals]) for totals in side.tolist()] for side in sides]
    # Each draw goes through all the rows here, so there are fewer.
    pairs = list(zip(first, second, strict=True))
    found: list[list[Values]] = [[], []]
    for masks in paired.swap_masks(len(pairs), intervals.RESAMPLES):
        for mask in masks.tolist():
            for side, scores in enumerate(found):
                scores.append(values_of(metric, [pair[side ^ swap] for pair, swap in zip(pairs, mask, strict=True)]))
    return found
