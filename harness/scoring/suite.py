"""A suite's average."""

from collections.abc import Sequence

import numpy as np

from harness.result.schema import Result
from harness.result.suite import SuiteAverage, SuiteMember
from harness.scoring.summarize import finite
from harness.stats.intervals import weighted_mean


def suite_average(method: str, members: Sequence[SuiteMember], results: Sequence[Result]) -> SuiteAverage:
    """Return the value and interval that the members' scores and weights give."""
    if method == "none":
        return SuiteAverage(value=None, low=None, high=None)
    weighted = [(member, result.scores.get(member.score)) for member, result in zip(members, results, strict=True)]
    weighted = [(member, score) for member, score in weighted if member.weight]
    # NaN stands for a missing end, and carries through to the average's. The first methods gave no average then.
    needs_intervals = any(each.intervals_version == 1 and each.scores for result in results for each in result.metrics)
    spans = [
        np.array((score.value, score.low, score.high), dtype=float)
        for _, score in weighted
        if score and score.value is not None and not (needs_intervals and None in (score.low, score.high))
    ]
    # A provider may know a score's bounds for only some of its tasks.
    is_one_score = all(each.task.provider for each in results) and len({member.score for member, _ in weighted}) == 1
    scales = {(e.higher_is_better, is_one_score or e.bounds or member.score) for member, e in weighted if e}
    if not weighted or len(spans) < len(weighted):
        reason = "no task has a weight, or one with a weight lacks its score or interval"
    elif len(scales) > 1:
        reason = "the scores differ in scale or direction; give the odd ones `weight: 0`"
    else:
        value, low, high = map(finite, weighted_mean(spans, [member.weight for member, _ in weighted]))
        return SuiteAverage(value=value, low=low, high=high)
    return SuiteAverage(value=None, low=None, high=None, reason=reason)
