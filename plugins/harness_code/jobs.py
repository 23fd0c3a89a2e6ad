"""The grading of one program in several steps: against tests in its own language, or on inputs and outputs."""

import functools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Protocol

from harness import InputError, read_rows
from harness_code.jail.messages import (
    CALL,
    CRASH,
    ERROR,
    FILE_BYTES,
    MAIN,
    PASSED,
    WRONG_ANSWER,
    Job,
    Outcome,
    Ran,
    Settings,
    Step,
)
from harness_code.toolchain import Toolchain

ENDED_EARLY = "exited with status 0 before the tests ended"
_SHOWN_CHARACTERS = 400


class Gradable(Protocol):
    def key(self, toolchain: Toolchain | None) -> object:
        """Return JSON data that stands for all of it that can change its outcome."""

    def job(self, settings: Settings, toolchain: Toolchain | None) -> Job: ...


@dataclass(frozen=True)
class WithTests:
    """A program that is not Python, with tests in its own language."""

    source: str
    tests: str

    def key(self, toolchain: Toolchain | None) -> object:
        assert toolchain
        return toolchain.files(self.source, self.tests, "token")

    def job(self, settings: Settings, toolchain: Toolchain | None) -> Job:
        assert toolchain
        token = os.urandom(16).hex()
        step = yield from toolchain.built(toolchain.files(self.source, self.tests, token), settings)
        if isinstance(step, Outcome):
            return step
        ran = yield step
        if ran.outcome.verdict != PASSED:
            return toolchain.failure(ran)
        if token.encode() not in ran.stdout:
            return Outcome(CRASH, ENDED_EARLY, ran.outcome.flag)
        return Outcome(PASSED)


@dataclass(frozen=True)
class WithInputs:
    """A program that is run once for each input, until its first failure."""

    source: str
    tests: Sequence[Mapping[str, str]]
    """Each is ``{input, output}``, or ``{file}`` with an absolute path."""
    tests_hash: str
    entry_point: str | None = None
    is_exact: bool = False

    def key(self, toolchain: Toolchain | None) -> object:
        program = toolchain.files(self.source, None, "") if toolchain else self.source
        return [program, self.tests_hash, self.entry_point, self.is_exact]

    def job(self, settings: Settings, toolchain: Toolchain | None) -> Job:
        if toolchain:
            step = yield from toolchain.built(toolchain.files(self.source, None, ""), settings)
            if isinstance(step, Outcome):
                return step
        else:
            kind, arguments = (CALL, (self.source, self.entry_point)) if self.entry_point else (MAIN, (self.source,))
            step = Step(kind, arguments, settings.timeout_seconds, settings.memory_bytes, files={})
        for number, test in enumerate(self._each_test(), 1):
            ran = yield step._replace(stdin=test["input"].replace("\r\n", "\n").encode(errors="replace"))
            actual = ran.stdout.decode(errors="replace")
            if failure := self._failure(ran, actual, test["output"], toolchain):
                texts = {"input": test["input"], "expected": test["output"], "actual": actual}
                return failure._replace(details={"test": number} | {key: _shown(text) for key, text in texts.items()})
        return Outcome(PASSED)

    def _each_test(self) -> Iterator[Mapping[str, str]]:
        for test in self.tests:
            yield from _tests_in(test["file"], self.tests_hash) if "file" in test else [test]

    def _failure(self, ran: Ran, actual: str, expected: str, toolchain: Toolchain | None) -> Outcome | None:
        if len(ran.stdout) >= FILE_BYTES:
            return Outcome(ERROR, f"it printed {FILE_BYTES // 2**20} MiB, which is the limit")
        if ran.outcome.verdict != PASSED:
            return toolchain.failure(ran) if toolchain else ran.outcome
        if self.entry_point and not actual:
            return Outcome(CRASH, "exited with status 0 before the function returned", ran.outcome.flag)
        if self.entry_point:
            difference = _other_value(actual, expected)
        else:
            difference = other_output(actual, expected, is_exact=self.is_exact)
        return Outcome(WRONG_ANSWER, difference, ran.outcome.flag) if difference else None


@functools.lru_cache(maxsize=2)
def _tests_in(file: str, tests_hash: str) -> list[Mapping[str, str]]:
    """Read a file of tests. The hash keeps an earlier version of the file from being used."""
    rows = read_rows(Path(file), ("input", "output"))
    if not rows or not all(isinstance(row.get(key), str) for row in rows for key in ("input", "output")):
        raise InputError(f"{file} must hold one test or more, each with an `input` and an `output` that are texts.")
    return list(rows)


def other_output(actual: str, expected: str, *, is_exact: bool = False) -> str | None:
    """Say where two outputs differ. As in LiveCodeBench, lines are stripped, and a line of numbers is read exactly."""
    actual_lines, expected_lines = actual.strip().split("\n"), expected.strip().split("\n")
    if len(actual_lines) != len(expected_lines):
        return f"the output has {len(actual_lines)} lines, and not {len(expected_lines)}"
    for number, (ours, theirs) in enumerate(zip(actual_lines, expected_lines, strict=True), 1):
        if ours.strip() != theirs.strip() and (is_exact or not _are_same_numbers(ours, theirs)):
            return f"line {number} is {ours.strip()!r:.80}, and not {theirs.strip()!r:.80}"
    return None


def _are_same_numbers(first: str, second: str) -> bool:
    try:
        return list(map(Decimal, first.split())) == list(map(Decimal, second.split()))
    except ArithmeticError:
        return False


def _other_value(actual: str, expected: str) -> str | None:
    try:
        value = json.loads(expected)
    except (ValueError, RecursionError):
        raise InputError(f"with an `entry_point`, a test's output is JSON, and {expected!r:.80} is not.") from None
    try:
        is_same = json.loads(actual) == value
    except (ValueError, RecursionError):
        is_same = False
    return None if is_same else f"the result is {actual:.80}, and not {expected.strip():.80}"


def _shown(text: str) -> str:
    half = _SHOWN_CHARACTERS // 2
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:half]} … {text[-half:]}"
