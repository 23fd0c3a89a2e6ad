"""A suite's average."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness.result import caveats
from harness.result.schema import SCHEMA_VERSION, SUITE, Result
from harness.result.write import task_folder, write_summary
from harness.runner.summarize import finite
from harness.spec.schema import Suite
from harness.stats.intervals import weighted_mean


def store_average(suite: Suite, results: Sequence[Result], out: Path) -> dict[str, Any]:
    """Write `suite.json` for a suite whose every task has a result."""
    model, members = results[0].model, []
    folder = task_folder(out, model.adapter, model.title, suite.name)
    for member, result in zip(suite.tasks, results, strict=True):
        name = member.score or result.main_score or ""
        estimate = result.scores.get(name)
        weight = member.weight * (estimate.n if estimate and suite.average == "micro" else 1)
        # From the summary's own folder, so that the model's can be renamed.
        run = Path("..", os.path.relpath(result.path.parent, folder)).as_posix()
        members.append({"task": result.task.name, "score": name, "weight": weight, "result": run})
        marks = {"missing": caveats.missing(result, name), "unfinished_thinking": caveats.unfinished(result)}
        members[-1] |= {mark: count for mark, count in marks.items() if count}
    summary = {
        "schema_version": SCHEMA_VERSION,
        "kind": "suite",
        "name": suite.name,
        "version": suite.version,
        "average": suite.average,
        "tasks": members,
    }
    summary |= average(summary, results)
    path = write_summary(folder, SUITE, summary)
    return summary | {"path": str(path)}


def average(summary: Mapping[str, Any], results: Sequence[Result]) -> dict[str, Any]:
    """The value and interval that a summary's tasks and weights give."""
    if summary["average"] == "none":
        return {"value": None, "low": None, "high": None}
    scores = [
        (member["score"], result.scores.get(member["score"]), member["weight"])
        for member, result in zip(summary["tasks"], results, strict=True)
        if member["weight"]
    ]
    # NaN stands for a missing end, and carries through to the average's. The first methods gave no average then.
    needs_intervals = any(each.intervals_version == 1 and each.scores for result in results for each in result.metrics)
    spans = [
        np.array((each.value, each.low, each.high), dtype=float)
        for _, each, _ in scores
        if each and each.value is not None and not (needs_intervals and None in (each.low, each.high))
    ]
    scales = {(each.higher_is_better, each.bounds or name) for name, each, _ in scores if each}
    if not scores or len(spans) < len(scores):
        reason = "no task has a weight, or one with a weight lacks its score or interval"
    elif len(scales) > 1:
        reason = "the scores differ in scale or direction; give the odd ones `weight: 0`"
    else:
        value, low, high = map(finite, weighted_mean(spans, [weight for _, _, weight in scores]))
        return {"value": value, "low": low, "high": high}
    return {"value": None, "low": None, "high": None, "reason": reason}
