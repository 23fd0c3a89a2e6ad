"""`run --shard`: one part of a task, stored with all that `merge` needs to repeat no work."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.api.errors import InputError
from harness.digest import digest
from harness.result.kinds import WORK, MetricModels, ShardRecord, ShardResult
from harness.runner.grade import metric_record
from harness.runner.job import Job, Loaded
from harness.runner.measure import needs_the_corpus
from harness.runner.outcome import Outcome
from harness.runner.steps import Stopwatch, build_result, grade, store
from harness.runtime.metrics import BoundMetric
from harness.spec.schema import Suite


@dataclass(frozen=True)
class ShardNumber:
    index: int
    """It counts from 1."""
    count: int

    @classmethod
    def named(cls, text: str) -> Self:
        """Read `I/N`. An I of 0 stands for N, so that job arrays may count from 0 or from 1."""
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*([1-9]\d{0,8})\s*", text)
        if not found or int(found[1]) > int(found[2]):
            raise InputError(f"a shard is written I/N, with I from 1 to N, such as 2/8; not {text!r}.")
        return cls(int(found[1]) or int(found[2]), int(found[2]))

    def places(self, name: str, size: int) -> slice:
        """Return its samples' places in a task. They are neighbours, since those often share a prefix."""
        if size < self.count:
            raise InputError(f"{name} has {size} samples, too few for {self.count} shards.")
        return slice(size * (self.index - 1) // self.count, size * self.index // self.count)


@dataclass(frozen=True)
class Shard:
    number: ShardNumber
    places: slice
    suites: Sequence[Suite]
    checks: Mapping[str, object]
    """The cache entries that the metrics used when they checked the task."""

    def run(self, job: Job, loaded: Loaded, out: Path) -> Outcome:
        """Take the steps of ``Job.run`` for this part, and store the cache entries that its metrics use."""
        assert job.model
        session, stopwatch = job.session, Stopwatch(job.session)
        predictions = job.predict(loaded.samples[self.places])
        stopwatch.note_end_of_predicting()
        whole = job.header(loaded, predictions)
        record = self._record(job, whole.task.fingerprint, len(predictions))
        task = whole.task.model_copy(update={"fingerprint": digest([whole.task.fingerprint, self.number])})
        with session.memo.cache.journalled({}) as journal:
            metrics = [each for each in job.metrics if not needs_the_corpus(each.metric, predictions)]
            lines = loaded.provenance.lines[self.places]
            grades = grade(session, task, metrics, predictions, lines, are_only_copy=not session.is_cached)
        header = dataclasses.replace(whole, task=task)
        result = build_result(header, grades, stopwatch.circumstances(metrics, job.model))
        shard = ShardResult.model_validate(dict(result) | {"kind": "shard", "shard": record})
        work = {WORK: {**self.checks, **journal}.items()}
        return store(shard, grades, out, more_files=work, warnings=job.model.model.flag_warnings)

    def _record(self, job: Job, fingerprint: str, samples: int) -> ShardRecord:
        return ShardRecord(
            index=self.number.index,
            count=self.number.count,
            samples=samples,
            fingerprint=fingerprint,
            metrics=[metric_record(each, scores=[]) for each in job.metrics],
            models={each.label: models_of(each) for each in job.metrics},
            suites=[each.model_dump(mode="json", exclude={"model"}) for each in self.suites],
        )


def models_of(bound: BoundMetric) -> MetricModels:
    """Return the models that a metric asked for in its ``check``."""
    named = bound.models.named
    return MetricModels(signatures=[each.signature for each in named], key=digest([each.key for each in named]))
