"""pass@k is the probability that at least one of k draws passes a sample's tests.

With c of n draws passing, its unbiased estimate is 1 - C(n - c, k) / C(n, k). Chen et al. (2021), Evaluating
Large Language Models Trained on Code, arXiv:2107.03374. docs/sandbox.md lists where verdicts differ from theirs.
"""

import itertools
import math
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar

from pydantic import Field, PositiveInt, field_validator

from harness import InputError, Measurement, Sample, Score, TaskInfo
from harness_code import idle_tests
from harness_code.grader import Graded, digest
from harness_code.jail.messages import COMPILE_ERROR, MISSING_MODULE, PASSED, Outcome, Program
from harness_code.jobs import WithInputs, WithTests
from harness_code.sandboxed import SandboxedMetric, SandboxOptions, verdict_of
from harness_code.toolchain import Toolchain

_CONTEST_MODULES = ("bisect", "datetime", "decimal", "fractions", "json", "random", "statistics")
"""A program with `io_tests` starts once for each test, so its server imports these for it."""


class PassAtKOptions(SandboxOptions):
    k: list[PositiveInt] = Field(default=[1], min_length=1)

    exact_output: bool = False
    """In `io_tests`, compare lines only as text, so that `11` is not `0011`."""

    @field_validator("k")
    @classmethod
    def _each_once(cls, values: list[int]) -> list[int]:
        return sorted(set(values))


class PassAtK(SandboxedMetric):
    version = 2
    all_draws = True
    options: PassAtKOptions
    flag_warnings: ClassVar[Mapping[str, str]] = {MISSING_MODULE: "use a library that is not installed, and so fail"}

    def needs(self, kind: str) -> Collection[str]:
        return ("programs",)

    def scores(self) -> Sequence[Score]:
        return [Score(f"pass@{k}", bounds=(0, 1)) for k in self.options.k]

    def check(self, task: TaskInfo) -> None:
        if (k := max(self.options.k)) > task.draws:
            raise InputError(
                f"pass@{k} needs at least {k} outputs for each sample, but a sample has only {task.draws}. "
                "Lower `k`, or supply more outputs (`generation.samples`)."
            )
        if any(sample.tests is None and not sample.io_tests for sample in task.samples):
            raise InputError(f"{self.name} needs the key `tests` in the task, or `io_tests`.")
        self._adapt_to(task.samples)
        with_tests = [sample for sample in task.samples if not sample.io_tests]
        if self._toolchain:
            idle_tests.refuse_in_other_language(with_tests, self._toolchain.language, self._open().grade_here)
        else:
            idle_tests.refuse(with_tests, self._open().grade_stubs)
        self.close()  # Or its servers would idle while the model runs.

    def _adapt_to(self, samples: Sequence[Sample]) -> None:
        """Find the toolchain for the samples' language."""
        if self._grader or not samples:
            return
        language, *others = {sample.language for sample in samples}
        if others:
            raise InputError("all of a task's programs must be in one language.")
        if language in ("sql", "json"):
            raise InputError(f"{self.name} runs no {language}. Use `sql_execution` or `json_schema`.")
        if language and any(sample.io_tests and sample.entry_point for sample in samples):
            raise InputError("`io_tests` can call an `entry_point` only in Python. Delete it, to use standard input.")
        if language:
            self._toolchain = Toolchain(language, self.resources.language(language))
        elif any(sample.io_tests for sample in samples):
            self._preloaded = _CONTEST_MODULES

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        self._adapt_to(batch)
        outcomes = self._open().grade([program for sample in batch for program in self._programs(sample)])
        self._counts.update(outcome.verdict for outcome in outcomes)
        remaining = iter(outcomes)
        return [self._measurement(list(itertools.islice(remaining, len(sample.programs)))) for sample in batch]

    def _programs(self, sample: Sample) -> Sequence[Graded]:
        if sample.io_tests:
            tests = [{"file": str(self._file(e["file"], sample))} if "file" in e else e for e in sample.io_tests]
            tests_hash = digest([sample.io_tests, sample.file_hashes])
            is_exact = self.options.exact_output
            return [WithInputs(source, tests, tests_hash, sample.entry_point, is_exact) for source in sample.programs]
        if self._toolchain:
            return [WithTests(source, sample.tests or "") for source in sample.programs]
        return [Program(source, sample.tests or "", sample.entry_point) for source in sample.programs]

    def signature(self, score: str) -> Mapping[str, object]:
        python, toolchain = f"{sys.version_info.major}.{sys.version_info.minor}", self._toolchain
        return {
            "timeout": self.options.timeout,
            "memory": self.options.memory,
            **({toolchain.name: toolchain.major_version} if toolchain else {"python": python}),
            **({"exact_output": True} if self.options.exact_output else {}),
            "containment": self._support.level,
        }

    def describe(self) -> Mapping[str, Any]:
        facts = dict(super().describe())
        if self._toolchain:
            facts["verdicts"].setdefault(COMPILE_ERROR, 0)
            facts["toolchain"] = self._toolchain.version
        return facts

    def _measurement(self, draws: Sequence[Outcome]) -> Measurement:
        passed = sum(draw.verdict == PASSED for draw in draws)
        is_enough = len(draws) >= max(self.options.k)
        row = [*(_estimate(len(draws), passed, k) for k in self.options.k), 1] if is_enough else None
        return Measurement(row, {"verdicts": list(map(verdict_of, draws))}, sorted({e.flag for e in draws if e.flag}))


def _estimate(draws: int, passed: int, k: int) -> float:
    """Return the unbiased estimate of pass@k. It is in integers until the one division, so it is exact at any size."""
    choices = math.comb(draws, k)
    return (choices - math.comb(draws - passed, k)) / choices
