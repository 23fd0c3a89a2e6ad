"""`run --shard`: one part of a task, stored with all that `merge` needs to repeat no work."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.api.errors import HarnessError, InputError
from harness.digest import digest
from harness.result.kinds import WORK, MetricModels, ShardRecord, ShardResult
from harness.result.schema import Result
from harness.runner.finish import Draft, finish
from harness.runner.grade import metric_record
from harness.runner.measure import needs_the_corpus
from harness.runner.metrics import Bound
from harness.runner.session import Session
from harness.spec.schema import Suite
from harness.spec.task import LoadedTask


@dataclass(frozen=True)
class ShardNumber:
    index: int
    """From 1."""
    count: int

    @classmethod
    def named(cls, text: str) -> Self:
        """0 stands for N, so that job arrays may count from 0 or from 1."""
        found = re.fullmatch(r"\s*(\d{1,9})\s*/\s*([1-9]\d{0,8})\s*", text)
        if not found or int(found[1]) > int(found[2]):
            raise InputError(f"a shard is written I/N, with I from 1 to N, such as 2/8; not {text!r}.")
        return cls(int(found[1]) or int(found[2]), int(found[2]))

    def of(self, task: LoadedTask, suites: Sequence[Suite], checks: Mapping[str, object]) -> "Shard":
        """A run of neighbours, since those often share a prefix."""
        if (size := len(task.items)) < self.count:
            raise InputError(f"{task.file.spec.name} has {size} samples, too few for {self.count} shards.")
        places = slice(size * (self.index - 1) // self.count, size * self.index // self.count)
        return Shard(self, places, suites, checks)


@dataclass(frozen=True)
class Shard:
    number: ShardNumber
    places: slice
    suites: Sequence[Suite]
    checks: Mapping[str, object]
    """The cache entries that the metrics used when they checked the task."""

    def finish(
        self, session: Session, draft: Draft, metrics: Sequence[Bound], out: Path
    ) -> tuple[Result | None, HarnessError | None]:
        record = ShardRecord(
            index=self.number.index,
            count=self.number.count,
            samples=len(draft.answered),
            fingerprint=draft.task.fingerprint,
            metrics=[metric_record(each, scores=[]) for each in metrics],
            models={each.label: models_of(each) for each in metrics},
            suites=[each.model_dump(mode="json", exclude={"model"}) for each in self.suites],
        )

        def conclude(result: Result, values: Mapping[str, object]) -> Result:
            return ShardResult.model_validate(dict(result) | {"kind": "shard", "shard": record})

        task = draft.task.model_copy(update={"fingerprint": digest([draft.task.fingerprint, self.number])})
        with session.memo.cache.journalled({}) as journal:
            journal |= self.checks
            own = dataclasses.replace(draft, task=task, conclude=conclude, more_files={WORK: journal.items})
            return finish(session, own, [e for e in metrics if not needs_the_corpus(e.metric, draft.answered)], out)


def models_of(bound: Bound) -> MetricModels:
    """Those that it asked for in its ``check``."""
    named = bound.lender.lent
    return MetricModels(signatures=[each.signature for each in named], key=digest([each.key for each in named]))
