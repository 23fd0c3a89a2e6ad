"""Storing a suite's summary."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.api.task import Membership, Task
from harness.result import caveats
from harness.result.schema import SCHEMA_VERSION, SUITE, Result, score_for
from harness.result.setting import setting
from harness.result.suite import SuiteMember, SuiteSummary
from harness.result.write import result_folder, write_summary
from harness.runner.outcome import Outcome
from harness.scoring.suite import suite_average
from harness.spec.schema import Suite

_log = logging.getLogger(__name__)
Entry = tuple[Result, str, float]
"""A result, with the score and the weight that it has in a suite."""


def store_summary(suite: Suite, results: Sequence[Result], out: Path) -> dict[str, Any]:
    """Write `suite.json` for a suite whose every task has a result, and return its contents with its `path`."""
    entries = []
    for member, result in zip(suite.tasks, results, strict=True):
        score = (score_for(result, member.score) if member.score else result.main_score) or ""
        size = result.scores[score].n if score in result.scores and suite.average == "micro" else 1
        entries.append((result, score, member.weight * size))
    return _stored(suite.name, suite.version, suite.average, entries, out)


def store_provided_summaries(tasks: Iterable[tuple[Task, Outcome | None]], out: Path) -> list[dict[str, Any]]:
    """Do the same for each suite that some tasks say they are in."""
    suites: dict[str, list[tuple[Membership, Result | None]]] = defaultdict(list)
    for task, outcome in tasks:
        for membership in task.memberships():
            suites[membership.suite].append((membership, outcome.whole if outcome else None))
    summaries = []
    for name, members in sorted(suites.items(), key=lambda suite: len(suite[1])):  # The whole follows its parts.
        entries = [(result, own.score or result.main_score or "", own.size or 1) for own, result in members if result]
        if len(entries) < len(members):
            _log.warning("%s has no average: %d of its tasks failed.", name, len(members) - len(entries))
            continue
        first = members[0][0]
        summaries.append(
            _stored(name, 1, ("micro" if first.size else "macro") if first.score else "none", entries, out)
        )
    return summaries


def _stored(name: str, version: int, average: str, entries: Sequence[Entry], out: Path) -> dict[str, Any]:
    results = [result for result, _, _ in entries]
    folder = result_folder(out, results[0].model, name)
    members = [_member(*entry, folder) for entry in entries]
    summary = SuiteSummary(
        schema_version=SCHEMA_VERSION,
        kind="suite",
        name=name,
        version=version,
        average=average,
        tasks=members,
        **dict(suite_average(average, members, results)),
    ).model_dump(exclude_defaults=True)
    return summary | {"path": str(write_summary(folder, SUITE, summary))}


def _member(result: Result, score: str, weight: float, folder: Path) -> SuiteMember:
    return SuiteMember(
        task=result.task.name,
        score=score,
        weight=weight,
        result=Path("..", os.path.relpath(result.path.parent, folder)).as_posix(),
        missing=caveats.missing(result, score),
        unfinished_thinking=caveats.unfinished(result),
        setting=setting(result) if result.task.overrides or result.task.subset else "",
    )
