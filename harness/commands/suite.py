"""Storing a suite's summary."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.result import caveats
from harness.result.schema import SCHEMA_VERSION, SUITE, Result, score_for
from harness.result.setting import setting
from harness.result.suite import SuiteMember, SuiteSummary
from harness.result.write import result_folder, write_summary
from harness.scoring.suite import suite_average
from harness.spec.schema import Member, Suite


def store_summary(suite: Suite, results: Sequence[Result], out: Path) -> dict[str, Any]:
    """Write `suite.json` for a suite whose every task has a result, and return its contents with its `path`."""
    folder = result_folder(out, results[0].model, suite.name)
    members = [_member(suite, *pair, folder) for pair in zip(suite.tasks, results, strict=True)]
    summary = SuiteSummary(
        schema_version=SCHEMA_VERSION,
        kind="suite",
        name=suite.name,
        version=suite.version,
        average=suite.average,
        tasks=members,
        **dict(suite_average(suite.average, members, results)),
    ).model_dump(exclude_defaults=True)
    return summary | {"path": str(write_summary(folder, SUITE, summary))}


def _member(suite: Suite, member: Member, result: Result, folder: Path) -> SuiteMember:
    score = (score_for(result, member.score) if member.score else result.main_score) or ""
    size = result.scores[score].n if score in result.scores and suite.average == "micro" else 1
    return SuiteMember(
        task=result.task.name,
        score=score,
        weight=member.weight * size,
        result=Path("..", os.path.relpath(result.path.parent, folder)).as_posix(),
        missing=caveats.missing(result, score),
        unfinished_thinking=caveats.unfinished(result),
        setting=setting(result) if result.task.overrides or result.task.subset else "",
    )
