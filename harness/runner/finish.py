"""Answered samples to a stored result: the path that `run`, `score` and `rescore` share."""

import datetime
import logging
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.api.errors import HarnessError
from harness.result.schema import SCHEMA_VERSION, DatasetRecord, ModelRecord, Result, TaskRecord, TimeRecord
from harness.result.write import task_folder, write_result
from harness.runner import environment
from harness.runner.client import Client
from harness.runner.flags import warn_of_flags
from harness.runner.grade import Graded, grade
from harness.runner.metrics import Bound
from harness.runner.predict import Answered
from harness.runner.records import to_record
from harness.runner.session import Session
from harness.stats import intervals

_log = logging.getLogger(__name__)


class Clock:
    """Times one task, and counts its use of the cache."""

    def __init__(self, session: Session) -> None:
        self.started = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        self._start, self._memo = time.perf_counter(), session.memo
        session.memo.counts.clear()
        session.memo.usage.clear()

    def seconds(self) -> float:
        return round(time.perf_counter() - self._start, 3)

    def circumstances(self, metrics: Sequence[Bound], subject: Client | None, predict_seconds: float) -> dict[str, Any]:
        """The fields of a result that say what it cost and what it ran on."""
        return {
            "cache": {"reused": 0, "computed": 0} | self._memo.counts,
            "usage": self._memo.tokens_used(),
            "versions": environment.versions(metrics, subject),
            "hardware": environment.hardware(),
            "time": TimeRecord(started=self.started, seconds=self.seconds(), predict_seconds=predict_seconds),
        }


@dataclass(frozen=True)
class Draft:
    """A result before it is measured."""

    task: TaskRecord
    dataset: DatasetRecord
    model: ModelRecord
    answered: Sequence[Answered]
    lines: Sequence[Mapping[str, Any]]
    """What the statistics say of each sample besides its id, group and rows."""
    clock: Clock
    subject: Client | None = None
    seeds: dict[str, int] = field(default_factory=dict)
    earlier: Result | None = None
    """The result that is being scored again."""
    conclude: Callable[[Result, Mapping[str, Sequence[float | None]]], Result] | None = None
    """Makes another kind of result of it, given each score's value for each sample."""
    parts: Sequence[Result] = ()
    """The shards that are being merged."""
    more_files: Mapping[str, Callable[[], Iterable[Any]]] = field(default_factory=dict)
    """The lines of each, which are asked for after measuring."""


def finish(
    session: Session, draft: Draft, metrics: Sequence[Bound], out: Path, kept: Sequence[Graded] = ()
) -> tuple[Result | None, HarnessError | None]:
    """The stored result, and why it is not whole. Nothing is stored if it would hold nothing worth keeping."""
    predict_seconds = draft.clock.seconds()
    clusters = [line.get("cluster") for line in draft.lines]
    fresh = [grade(each, draft.answered, draft.task.fingerprint, session.memo, clusters) for each in metrics]
    failures = [each.failure for each in fresh if each.failure]
    for failure in failures[1:]:
        _log.error("%s: %s", draft.task.name, failure)
    if fresh and all(each.record.error for each in fresh) and (session.is_cached or not draft.subject):
        return None, failures[0]
    graded = [*kept, *fresh]
    groups: dict[str, dict[str, Any]] = {}
    for each in graded:
        for group, scores in each.groups.items():
            groups.setdefault(group, {}).update(scores)
    result = Result(
        schema_version=SCHEMA_VERSION,
        kind="run",
        task=draft.task,
        dataset=draft.dataset,
        model=draft.model,
        scores={name: estimate for each in graded for name, estimate in each.scores.items()},
        groups=groups,
        metrics=[each.record for each in graded],
        counts=_counts(draft.answered, graded),
        seeds=draft.seeds | {"bootstrap": intervals.SEED},
        **draft.clock.circumstances(metrics, draft.subject, predict_seconds),
    )
    if draft.earlier:
        versions = draft.earlier.versions | result.versions
        result = result.model_copy(update={"rescored_from": draft.earlier.path.parent.name, "versions": versions})
    if draft.parts:
        result = result.model_copy(update=_of_shards(result, draft.parts))
    if draft.conclude:
        values = {name: [own[name] for own in each.sample_scores] for each in graded for name in each.scores}
        result = draft.conclude(result, values)
    warn_of_flags(result, draft.answered, [each.measurements for each in graded])
    folder = task_folder(out, draft.model.adapter, draft.model.title, draft.task.name)
    more = {name: lines() for name, lines in draft.more_files.items()}
    stored = write_result(folder, result, _samples(draft.answered, graded), _statistics(draft, graded), more)
    return stored, failures[0] if failures else None


def _of_shards(result: Result, shards: Sequence[Result]) -> dict[str, Any]:
    """What a merged result ran on and cost is mostly its shards'."""
    usage: dict[str, Counter[str]] = defaultdict(Counter)
    for model, tokens in (item for each in shards for item in each.usage.items()):
        usage[model].update(tokens)
    time_taken = TimeRecord(
        started=min(each.time.started for each in shards),
        seconds=round(sum(each.time.seconds for each in (result, *shards)), 3),
        predict_seconds=round(sum(each.time.predict_seconds for each in shards), 3),
    )
    return {
        "versions": result.versions | shards[0].versions,
        "hardware": shards[0].hardware,
        "usage": result.usage | {model: dict(tokens) for model, tokens in usage.items()},
        "time": time_taken,
    }


def _counts(answered: Sequence[Answered], graded: Sequence[Graded]) -> dict[str, int]:
    counts = Counter({"samples": len(answered), "truncated": 0, "failed": 0})
    measured = [each.measurements for each in graded if each.measurements]
    for index, one in enumerate(answered):
        flags = set(one.flags)
        if any("truncated" in measurements[index].flags for measurements in measured):
            flags.add("truncated")
        if one.sample.references and not any(text.strip() for text in one.sample.references):
            flags.add("empty_reference")
        if not all(unicodedata.is_normalized("NFC", text) for text in (*one.sample.outputs, *one.sample.references)):
            flags.add("decomposed_text")
        counts.update(flags)
    return dict(counts)


def _samples(answered: Sequence[Answered], graded: Sequence[Graded]) -> Iterator[dict[str, Any]]:
    graded = [each for each in graded if each.measurements]
    for index, one in enumerate(answered):
        record = to_record(one)
        record["scores"] = {k: v for each in graded for k, v in each.sample_scores[index].items()}
        measurements = {each.record.label: each.measurements[index] for each in graded}
        if details := {label: each.details for label, each in measurements.items() if each.details}:
            record["details"] = details
        if flags := {label: each.flags for label, each in measurements.items() if each.flags}:
            record["metric_flags"] = flags
        yield record


def _statistics(draft: Draft, graded: Sequence[Graded]) -> Iterator[dict[str, Any]]:
    graded = [each for each in graded if each.measurements]
    for index, one in enumerate(draft.answered):
        group = {} if one.sample.group is None else {"group": one.sample.group}
        rows = {each.record.label: each.measurements[index].row for each in graded}
        yield {"id": one.sample.id, **group, **draft.lines[index], "rows": rows}
