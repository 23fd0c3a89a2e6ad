"""`gate`: whether a model has become worse on any of several tasks."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from harness.analysis.compare import Comparison, compare
from harness.analysis.sides import Given, Run, paired, side
from harness.api.errors import InputError, suggest
from harness.api.metric import Metric
from harness.scoring.paired import Difference
from harness.stats.losses import Loss, holm_adjusted, standard_error
from harness.stats.paired import LEVEL

_log = logging.getLogger(__name__)
Verdict = Literal["worse", "better", "tolerated", "cannot tell", "absent", "not comparable"]
_FAILING = ("worse", "absent", "not comparable")
_MOST_MISSING = 0.05


@dataclass(frozen=True)
class TaskChange:
    """How one task's score has changed. Where there is no test, or it could never fail, ``reason`` says why."""

    task: str
    setting: str
    verdict: Verdict
    score: str | None = None
    difference: Difference | None = None
    p_value: float | None = None
    margin_p_value: float | None = None
    """The p-values of a change, and of one beyond the margin, after Holm's correction over the tasks."""
    gained: int | None = None
    lost: int | None = None
    detectable: float | None = None
    """The smallest loss that would fail the gate four times in five."""
    reason: str | None = None

    @property
    def fails(self) -> bool:
        return self.verdict in _FAILING


@dataclass(frozen=True)
class Gate:
    """The changes in several tasks. It has ``passed`` if each compares, and none is significantly worse."""

    passed: bool
    margin: float
    tasks: Sequence[TaskChange]


def gate(
    first: Given,
    second: Given,
    *,
    margin: float = 0,
    score: str | None = None,
    shared_samples: bool = False,
    custom_metrics: Iterable[type[Metric]] = (),
) -> Gate:
    """Test whether ``first`` is worse than ``second`` on any task, by more than ``margin``.

    Each is a result, a suite, a model's folder or a list of results. ``margin`` is a share of a score's range, or of
    the second's value if it has none. A task is judged by ``score`` if it has one of that name, and otherwise by
    its suite's score or its main one. The other arguments are those of ``compare``.
    """
    if not (math.isfinite(margin) and 0 <= margin < 1):
        raise InputError(f"the margin is a share from 0 to 1, such as 0.02 for two points in a hundred; not {margin}.")
    pairs, custom = list(paired(side(first), side(second))), list(custom_metrics)
    known = {name for pair in pairs for run in pair if run for name in run.result.scores}
    if not pairs:
        raise InputError("there are no results to compare.")
    if all(ours and theirs and ours.result.path == theirs.result.path for ours, theirs in pairs):
        _log.warning("both sides stand for the very same runs, so nothing can differ.")
    if score and score not in known:
        raise InputError(f"no result has the score {score!r}. {suggest(score, known)}")
    return gate_of([_compared(ours, theirs, score, shared_samples, custom) for ours, theirs in pairs], margin)


def gate_of(outcomes: Sequence[Comparison | TaskChange], margin: float) -> Gate:
    judged = iter(_judged([outcome for outcome in outcomes if isinstance(outcome, Comparison)], margin))
    tasks = [next(judged) if isinstance(outcome, Comparison) else outcome for outcome in outcomes]
    return Gate(not any(task.fails for task in tasks), margin, tasks)


def _compared(
    ours: Run | None, theirs: Run | None, score: str | None, shared_samples: bool, custom: Sequence[type[Metric]]
) -> Comparison | TaskChange:
    """Return the comparison, or the verdict on a task that has none."""
    run = theirs or ours
    assert run
    untested = TaskChange(run.result.task.name, run.setting, "not comparable")
    if not (ours and theirs):
        return replace(untested, verdict="absent", reason=f"the {'second' if ours else 'first'} has no run of it")
    has_score = any(score in each.result.scores for each in (ours, theirs))
    name = score if has_score else theirs.score or ours.score or theirs.result.main_score
    try:
        comparison = compare(
            ours.result, theirs.result, score=name, top=0, shared_samples=shared_samples, custom_metrics=custom
        )
    except InputError as error:
        return replace(untested, score=name, reason=str(error).rstrip("."))
    new, old = (each.result.scores[comparison.samples_by] for each in (ours, theirs))
    # Samples that failed are left out of the test, so a model that fails on the hard ones would pass it.
    lacked = min(new.missing, old.n - comparison.scores[comparison.samples_by].n)
    if lacked > _MOST_MISSING * (new.n + new.missing):
        reason = f"the first is missing {lacked} samples that the second has"
        return replace(untested, score=name, reason=reason)
    return comparison


def _loss(comparison: Comparison, margin: float) -> Loss:
    change = comparison.scores[comparison.samples_by]
    bounds = comparison.second.scores[comparison.samples_by].bounds
    width = bounds[1] - bounds[0] if bounds else 0
    return Loss(
        -change.difference if change.higher_is_better else change.difference,
        margin * (width or abs(change.second)),
        standard_error(change.difference, change.low, change.high),
        change.p_value,
        comparison.gained + comparison.lost or change.n,
        width / change.n,
    )


def _judged(comparisons: Sequence[Comparison], margin: float) -> list[TaskChange]:
    losses = [_loss(comparison, margin) for comparison in comparisons]
    p_values = holm_adjusted([replace(loss, margin=0).p_value for loss in losses])
    margin_p_values = holm_adjusted([loss.p_value for loss in losses])
    tasks = []
    for comparison, loss, p_value, margin_p_value in zip(comparisons, losses, p_values, margin_p_values, strict=True):
        verdict: Verdict = "cannot tell"
        if p_value < LEVEL:
            verdict = "better" if loss.size < 0 else "worse" if margin_p_value < LEVEL else "tolerated"
        can_fail = 2.0 ** (1 - comparison.scores[comparison.samples_by].n) * len(losses) < LEVEL or p_value < LEVEL
        tasks.append(
            TaskChange(
                comparison.second.task.name,
                Run(comparison.second).setting,
                verdict,
                comparison.samples_by,
                comparison.scores[comparison.samples_by],
                p_value,
                margin_p_value,
                comparison.gained,
                comparison.lost,
                loss.detectable(len(losses)) if can_fail else None,
                None if can_fail else "it has too few samples for any loss to be significant",
            )
        )
    return tasks
