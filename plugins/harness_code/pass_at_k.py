"""pass@k is the probability that at least one of k draws passes a sample's tests.

With c of n draws passing, its unbiased estimate is 1 - C(n - c, k) / C(n, k). Chen et al. (2021), Evaluating
Large Language Models Trained on Code, arXiv:2107.03374. docs/sandbox.md lists where verdicts differ from theirs.
"""

import itertools
import math
import os
import sys
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import Field, PositiveInt, field_validator

from harness import InputError, Measurement, Metric, Options, Sample, Score, TaskInfo
from harness_code import idle_tests
from harness_code.grader import Grader
from harness_code.jail import support
from harness_code.jail.messages import PASSED, VERDICTS, Outcome, Program, Settings

_PERMISSION = "uncontained-code"


class PassAtKOptions(Options):
    neutral = frozenset({"processes"})

    k: list[PositiveInt] = Field(default=[1], min_length=1)
    timeout: float = Field(default=5.0, gt=0)
    """One program with all its tests may take this many seconds."""
    memory: int = Field(default=4096, ge=128, le=2**30)
    """Each process may use this many MiB of address space."""
    processes: PositiveInt | None = None
    """This many programs are graded at once. The default is one for each usable core."""

    @field_validator("k")
    @classmethod
    def _each_once(cls, values: list[int]) -> list[int]:
        return sorted(set(values))


class PassAtK(Metric):
    version = 2
    all_draws = True
    options: PassAtKOptions
    _grader: Grader | None = None

    def needs(self, kind: str) -> Collection[str]:
        return ("programs", "tests")

    def scores(self) -> Sequence[Score]:
        return [Score(f"pass@{k}", bounds=(0, 1)) for k in self.options.k]

    def check(self, task: TaskInfo) -> None:
        if (k := max(self.options.k)) > task.draws:
            raise InputError(
                f"pass@{k} needs at least {k} outputs for each sample, but a sample has only {task.draws}. "
                "Lower `k`, or supply more outputs (`generation.samples`)."
            )
        idle_tests.refuse(task.samples, self._open().grade_stubs)

    def prepare(self, corpus: Sequence[Sample]) -> None:
        self._counts.clear()

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        programs = [
            Program(source, sample.tests or "", sample.entry_point) for sample in batch for source in sample.programs
        ]
        outcomes = self._open().grade(programs)
        self._counts.update(outcome.verdict for outcome in outcomes)
        remaining = iter(outcomes)
        return [self._measurement(list(itertools.islice(remaining, len(sample.programs)))) for sample in batch]

    def signature(self, score: str) -> Mapping[str, object]:
        return {
            "timeout": self.options.timeout,
            "memory": self.options.memory,
            "python": f"{sys.version_info.major}.{sys.version_info.minor}",
            "containment": self._support.level,
        }

    def describe(self) -> Mapping[str, Any]:
        return {"containment": self._support.level, "verdicts": {name: self._counts[name] for name in VERDICTS}}

    def close(self) -> None:
        if self._grader:
            self._grader.close()

    @cached_property
    def _support(self) -> support.Support:
        return support.detect()

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter()

    def _require_containment(self) -> None:
        if not hasattr(os, "fork"):
            raise InputError(
                f"programs cannot run on this system, even with --allow {_PERMISSION}. Use WSL 2 or a Linux container."
            )
        if not (self._support.is_complete or self.resources.allows(_PERMISSION)):
            raise InputError(
                "generated code cannot be contained here: that takes Linux 5.13 or later on x86-64 or aarch64, "
                f"with Landlock and seccomp (available: {self._support.level}). On a disposable machine, pass "
                f"--allow {_PERMISSION} to run it anyway; it may then reach your files and the network."
            )

    def _open(self) -> Grader:
        if not self._grader:
            self._require_containment()
            settings = Settings(self.options.timeout, self.options.memory * 2**20, *self._support)
            self._grader = Grader(self.resources, settings, self.options.processes)
        return self._grader

    def _measurement(self, draws: Sequence[Outcome]) -> Measurement:
        verdicts = [{"verdict": draw.verdict} | ({"message": draw.message} if draw.message else {}) for draw in draws]
        passed = sum(draw.verdict == PASSED for draw in draws)
        is_enough = len(draws) >= max(self.options.k)
        row = [*(_estimate(len(draws), passed, k) for k in self.options.k), 1] if is_enough else None
        return Measurement(row, {"verdicts": verdicts}, sorted({draw.flag for draw in draws if draw.flag}))


def _estimate(draws: int, passed: int, k: int) -> float:
    """Return the unbiased estimate of pass@k. It is in integers until the one division, so it is exact at any size."""
    choices = math.comb(draws, k)
    return (choices - math.comb(draws - passed, k)) / choices
