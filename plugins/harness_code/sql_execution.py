"""Execution accuracy: a query is right if it gives the reference query's rows on the sample's database.

Yu et al. (2018), Spider, arXiv:1809.08887; Zhong et al. (2020), arXiv:2010.02840. docs/sql.md lists the differences.
"""

import contextlib
import functools
import hashlib
import json
import logging
import os
import re
import sqlite3
import tempfile
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field, PositiveInt

from harness import InputError, Measurement, Sample, Score, TaskInfo
from harness_code import tables
from harness_code.grader import digest
from harness_code.jail.messages import ERROR, PASSED, QUERY, TIMEOUT, WRONG_ANSWER, Job, Outcome, Ran, Settings, Step
from harness_code.sandboxed import SandboxedMetric, SandboxOptions, verdict_of
from harness_code.toolchain import Toolchain

_log = logging.getLogger("harness.code")
_CHANGEABLE = re.compile(
    r"""(?i)['"]now['"]|\bcurrent_(?:date|time)|\brandom|\b(?:date|time|datetime|unixepoch)\(\s*\)"""
)
_THIS_RUN = os.urandom(8).hex()
"""It enters the key of a query that depends on the time or on chance, so that no later process reuses the rows."""
_SHOWN_ROWS, _SHOWN_CHARACTERS = 3, 300


class SqlOptions(SandboxOptions):
    timeout: float = Field(default=30.0, gt=0)
    """One query may take this many seconds."""
    max_rows: PositiveInt = 100_000
    """A reference query may give this many rows. The model's is stopped once it has more than the reference."""
    keep_distinct: bool = True
    """If this is false, `DISTINCT` is deleted from both queries, as Spider's grader does by default."""


@dataclass(frozen=True)
class _Query:
    """A reference query, whose outcome holds its rows."""

    path: str
    database_hash: str
    text: str
    max_rows: int

    def key(self, toolchain: Toolchain | None) -> object:
        this_run = [_THIS_RUN] if _CHANGEABLE.search(self.text) else []
        return [sqlite3.sqlite_version, self.database_hash, self.text, self.max_rows, *this_run]

    def step(self, settings: Settings) -> Step:
        arguments = (self.path, self.text, self.max_rows + 1)
        return Step(QUERY, arguments, settings.timeout_seconds, settings.memory_bytes, files={}, readable=(self.path,))

    def job(self, settings: Settings, toolchain: Toolchain | None) -> Job:
        ran = yield self.step(settings)
        if ran.outcome.verdict == TIMEOUT:
            return ran.outcome._replace(message=f"{ran.outcome.message}, which is the option `timeout`")
        if ran.outcome.verdict != PASSED:
            return ran.outcome
        if len(_rows(ran.stdout.decode())) > self.max_rows:
            return Outcome(ERROR, f"it gives more than {self.max_rows:,} rows, which is the option `max_rows`")
        return Outcome(PASSED, details={"rows": ran.stdout.decode()})


@dataclass(frozen=True)
class _Answer:
    """A model's query, with the rows of each reference as JSON, and whether their order counts."""

    query: _Query
    references: Sequence[tuple[str, bool]] = field(repr=False)

    def key(self, toolchain: Toolchain | None) -> object:
        return [self.query.key(toolchain), self.references]

    def job(self, settings: Settings, toolchain: Toolchain | None) -> Job:
        expected = [(_rows(text), is_ordered) for text, is_ordered in self.references]
        ran: Ran = yield replace(self.query, max_rows=max(len(rows) for rows, _ in expected)).step(settings)
        if ran.outcome.verdict != PASSED:
            return ran.outcome
        actual = _rows(ran.stdout.decode())
        differences = [tables.difference(actual, rows, is_ordered=is_ordered) for rows, is_ordered in expected]
        if not all(differences):
            return Outcome(PASSED)
        return Outcome(
            WRONG_ANSWER, differences[0] or "", details={"expected": _shown(expected[0][0]), "actual": _shown(actual)}
        )


def _rows(text: str) -> list[tuple[Hashable, ...]]:
    return [
        tuple(bytes.fromhex(cell[0]) if isinstance(cell, list) else cell for cell in row) for row in json.loads(text)
    ]


def _shown(rows: tables.Table) -> str:
    return repr(rows[:_SHOWN_ROWS])[:_SHOWN_CHARACTERS] + (" …" if len(rows) > _SHOWN_ROWS else "")


class SqlExecution(SandboxedMetric):
    options: SqlOptions
    flag_warnings: ClassVar[Mapping[str, str]] = {
        "bad_reference": "have a reference query that fails, which is the data's fault. They are missing, not wrong"
    }
    _databases = ""

    def needs(self, kind: str) -> Collection[str]:
        return ("outputs", "references", "database")

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    def check(self, task: TaskInfo) -> None:
        self._databases = digest(sorted({sample.file_hashes[0] for sample in task.samples}))[:16]
        queries = [(sample, self._query(sample, text)) for sample in task.samples for text in sample.references]
        outcomes = self._open().grade_here([query for _, query in queries])
        self.close()  # Or its servers would idle while the model runs.
        faults = [(sample, e) for (sample, _), e in zip(queries, outcomes, strict=True) if e.verdict != PASSED]
        if faults:
            sample, outcome = faults[0]
            first = f"That of sample {sample.id!r}, on {sample.database}: {outcome.message}."
            if len(faults) == len(queries):
                raise InputError(f"no reference query runs, which is the data's fault. {first}")
            _log.warning(
                "%d of %d reference queries fail, which is the data's fault. %s", len(faults), len(queries), first
            )

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        queries = [[self._query(sample, text) for text in sample.references] for sample in batch]
        outcomes = iter(self._open().grade([query for own in queries for query in own]))
        references = [[(query, next(outcomes)) for query in own] for own in queries]
        answers = [self._answer(*pair) for pair in zip(batch, references, strict=True)]
        verdicts = iter(self._open().grade([answer for answer in answers if answer]))
        for answer, own in zip(answers, references, strict=True):
            if answer:
                outcome = next(verdicts)
                self._counts[outcome.verdict] += 1
                yield Measurement(
                    (outcome.verdict == PASSED, 1), verdict_of(outcome), [outcome.flag] if outcome.flag else []
                )
            else:
                yield Measurement(None, {"error": f"the reference query fails: {own[0][1].message}"}, ["bad_reference"])

    def _query(self, sample: Sample, text: str) -> _Query:
        assert sample.database
        text = text if self.options.keep_distinct else tables.without_distinct(text)
        return _Query(str(self._file(sample.database, sample)), sample.file_hashes[0], text, self.options.max_rows)

    def _answer(self, sample: Sample, references: Sequence[tuple[_Query, Outcome]]) -> _Answer | None:
        sound = [(e.details["rows"], tables.is_ordered(query.text)) for query, e in references if e.details]
        return (
            _Answer(self._query(sample, sample.programs[0] if sample.programs else sample.output), sound)
            if sound
            else None
        )

    def signature(self, score: str) -> Mapping[str, object]:
        return {**super().signature(score), "databases": self._databases, "containment": self._support.level}

    def describe(self) -> Mapping[str, Any]:
        return {**super().describe(), "sqlite": sqlite3.sqlite_version}

    @classmethod
    def conformance_sample(cls, sample: Sample, is_good: bool) -> Sample:
        if not sample.outputs:
            return sample
        path = Path(_example_folder().name, "example.sqlite")
        given = {"references": ("SELECT 1",), "database": str(path), "programs": ()}
        hashes = (hashlib.sha256(path.read_bytes()).hexdigest(),)
        return replace(sample, **given, file_hashes=hashes, outputs=("SELECT 2 - 1",) if is_good else sample.outputs)  # type: ignore[arg-type]


@functools.cache
def _example_folder() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    with contextlib.closing(sqlite3.connect(Path(folder.name, "example.sqlite"))) as database:
        database.execute("CREATE TABLE example (number)")
    return folder
