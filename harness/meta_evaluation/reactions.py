"""The reaction of each score in a stress test to each perturbation."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harness.result.kinds import Reaction, StressResult
from harness.result.schema import Interval, Result
from harness.stats import intervals

_TIE = 1e-6
"""The relative change in a score that counts as a tie.

Batching moves a model's score by less than this, and the order of a sum can move any score a little.
"""


def concluded(
    lines: Sequence[Mapping[str, Any]], result: Result, values: Mapping[str, Sequence[float | None]]
) -> StressResult:
    """Return the result with each score's reactions. In ``lines``, each good text comes before its changed copies."""
    places: dict[tuple[str, bool], list[tuple[int, int]]] = defaultdict(list)
    good = 0
    for place, line in enumerate(lines):
        if "change" in line:
            places[line["change"], line["harmless"]].append((good, place))
        else:
            good = place
    reactions = []
    for name, score in result.scores.items():
        oriented = np.array(values[name], dtype=float) * (1 if score.higher_is_better else -1)
        for (change, is_harmless), pairs in sorted(places.items(), key=lambda item: item[0][::-1]):
            both = oriented[np.array(pairs)]
            before, after = both[np.isfinite(both).all(axis=1)].T
            found = {"noticed": _share(before - after > _TIE * abs(before)), "moved": _mean(abs(before - after))}
            reactions.append(Reaction(score=name, change=change, harmless=is_harmless, n=len(before), **found))
    return StressResult.model_validate(dict(result) | {"kind": "stress", "reactions": reactions})


def _share(is_worse: Any) -> Interval:
    if not len(is_worse):
        return Interval(value=None, low=None, high=None)
    low, high = intervals.wilson(value := float(is_worse.mean()), len(is_worse))
    return Interval(value=value, low=low, high=high)


def _mean(gaps: intervals.Array) -> Interval:
    if len(gaps) < 2:
        return Interval(value=float(gaps[0]) if len(gaps) else None, low=None, high=None)
    replicates = intervals.resample_totals(gaps[:, None])[:, 0] / len(gaps)
    low, high = intervals.percentile_interval(value := float(gaps.mean()), replicates, len(gaps))
    return Interval(value=value, low=low, high=high)
