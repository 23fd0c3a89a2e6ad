"""The last three steps of every command that makes a result: `grade`, `build_result` and `store`.

A command that makes another kind of result amends it between the last two.
"""

import datetime
import logging
import time
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.api.errors import HarnessError
from harness.api.task import Prediction
from harness.result.schema import SCHEMA_VERSION, DatasetRecord, ModelRecord, Result, TaskRecord, TimeRecord
from harness.result.write import result_folder, write_result
from harness.runner.flags import warn_of_flags
from harness.runner.grade import MetricGrades, grade_metric
from harness.runner.outcome import Outcome
from harness.runner.records import to_record
from harness.runtime import environment
from harness.runtime.client import Client
from harness.runtime.metrics import BoundMetric
from harness.runtime.session import Session
from harness.stats import intervals

_log = logging.getLogger(__name__)
Lines = Sequence[Mapping[str, Any]]


class Stopwatch:
    """Times one task, and counts its use of the cache."""

    def __init__(self, session: Session) -> None:
        self._started = datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds")
        self._start, self._memo = time.perf_counter(), session.memo
        self._predict_seconds, self._tags = 0.0, dict(session.tags)
        session.memo.counts.clear()
        session.memo.usage.start_task()

    def note_end_of_predicting(self) -> None:
        self._predict_seconds = self._seconds()

    def _seconds(self) -> float:
        return round(time.perf_counter() - self._start, 3)

    def circumstances(self, metrics: Sequence[BoundMetric], model: Client | None = None) -> dict[str, Any]:
        """Return the fields of a result that say what it cost, what it ran on and how it was tagged."""
        return {
            "cache": {"reused": 0, "computed": 0} | self._memo.counts,
            **self._memo.usage.of_task(),
            "versions": environment.versions(metrics, model),
            "tags": self._tags,
            "hardware": environment.hardware(),
            "time": TimeRecord(started=self._started, seconds=self._seconds(), predict_seconds=self._predict_seconds),
        }


@dataclass(frozen=True)
class Header:
    """What a result is of."""

    task: TaskRecord
    dataset: DatasetRecord
    model: ModelRecord
    seeds: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Grades:
    """Some predictions, with what every metric made of them."""

    predictions: Sequence[Prediction]
    lines: Lines
    """What the statistics say of each sample besides its id, group and rows."""
    metrics: Sequence[MetricGrades]
    error: HarnessError | None
    """The first metric's failure, if any failed."""

    def sample_scores(self) -> dict[str, list[float | None]]:
        """Return each score's value for each sample."""
        return {name: [own[name] for own in each.sample_scores] for each in self.metrics for name in each.scores}


def grade(
    session: Session,
    task: TaskRecord,
    metrics: Sequence[BoundMetric],
    predictions: Sequence[Prediction],
    lines: Lines,
    *,
    are_only_copy: bool = False,
) -> Grades:
    """Measure the predictions and summarize the rows.

    If every metric fails, there is nothing to store and this raises, unless the predictions are nowhere else.
    """
    clusters = [line.get("cluster") for line in lines]
    graded = [grade_metric(session, metric, predictions, task.fingerprint, clusters) for metric in metrics]
    failures = [each.failure for each in graded if each.failure]
    for failure in failures[1:]:
        _log.error("%s: %s", task.name, failure)
    if graded and all(each.record.error for each in graded) and not are_only_copy:
        raise failures[0]
    graded = [each for own in graded for each in (own, own.over_draws) if each]
    return Grades(predictions, lines, graded, next(iter(failures), None))


def build_result(header: Header, grades: Grades, circumstances: Mapping[str, Any]) -> Result:
    groups: dict[str, dict[str, Any]] = {}
    for metric in grades.metrics:
        for group, scores in metric.groups.items():
            groups.setdefault(group, {}).update(scores)
    return Result(
        schema_version=SCHEMA_VERSION,
        kind="run",
        task=header.task,
        dataset=header.dataset,
        model=header.model,
        scores={name: estimate for metric in grades.metrics for name, estimate in metric.scores.items()},
        groups=groups,
        metrics=[metric.record for metric in grades.metrics],
        counts=_counts(grades),
        seeds={**header.seeds, "bootstrap": intervals.SEED},
        **circumstances,
    )


def store(
    result: Result,
    grades: Grades,
    out: Path,
    *,
    more_files: Mapping[str, Iterable[Any]] | None = None,
    warnings: Mapping[str, str] | None = None,
) -> Outcome:
    """Warn of what was flagged, and write the result's folder. ``warnings`` are the model's, for its own flags."""
    warn_of_flags(result, grades.predictions, grades.metrics, warnings or {})
    folder = result_folder(out, result.model, result.task.name)
    stored = write_result(folder, result, _samples(grades), _statistics(grades), more_files)
    return Outcome(result.task.name, stored, grades.error)


def _counts(grades: Grades) -> dict[str, int]:
    counts = Counter({"samples": len(grades.predictions), "truncated": 0, "failed": 0})
    measured = [metric.measurements for metric in grades.metrics if metric.measurements]
    for index, prediction in enumerate(grades.predictions):
        flags, sample = set(prediction.flags), prediction.sample
        if any("truncated" in measurements[index].flags for measurements in measured):
            flags.add("truncated")
        if sample.references and not any(text.strip() for text in sample.references):
            flags.add("empty_reference")
        if not all(unicodedata.is_normalized("NFC", text) for text in (*sample.outputs, *sample.references)):
            flags.add("decomposed_text")
        counts.update(flags)
    return dict(counts)


def _samples(grades: Grades) -> Iterator[dict[str, Any]]:
    metrics = [metric for metric in grades.metrics if metric.measurements]
    for index, prediction in enumerate(grades.predictions):
        record = to_record(prediction)
        record["scores"] = {name: value for metric in metrics for name, value in metric.sample_scores[index].items()}
        measurements = {metric.record.label: metric.measurements[index] for metric in metrics}
        if details := {label: each.details for label, each in measurements.items() if each.details}:
            record["details"] = details
        if flags := {label: each.flags for label, each in measurements.items() if each.flags}:
            record["metric_flags"] = flags
        yield record


def _statistics(grades: Grades) -> Iterator[dict[str, Any]]:
    metrics = [metric for metric in grades.metrics if metric.measurements]
    for index, (prediction, line) in enumerate(zip(grades.predictions, grades.lines, strict=True)):
        group = {} if prediction.sample.group is None else {"group": prediction.sample.group}
        rows = {metric.record.label: metric.measurements[index].row for metric in metrics}
        yield {"id": prediction.sample.id, **group, **line, "rows": rows}
