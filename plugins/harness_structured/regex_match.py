"""Whether an output matches a regular expression, which is an option or a column of the data."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import ClassVar

import regex

from harness import InputError, Measurement, Metric, Options, Sample, Score, TaskInfo
from harness_structured import patterns


class RegexOptions(Options):
    pattern: str | None = None
    column: str = "pattern"
    """The column that holds each sample's pattern, unless the option `pattern` is given."""
    search: bool = False
    """Whether a match anywhere is enough. Otherwise the whole output must match, less the spaces round it."""
    ignore_case: bool = False


class RegexMatch(Metric):
    options: RegexOptions
    flag_warnings: ClassVar[Mapping[str, str]] = {
        "pattern_timeout": f"took the pattern over {patterns.SECONDS} s, and are missing. Avoid nested repeats"
    }

    def needs(self, kind: str) -> Collection[str]:
        return ("outputs",)

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    def check(self, task: TaskInfo) -> None:
        for sample in task.samples:
            self._pattern(sample)

    def _pattern(self, sample: Sample) -> "regex.Pattern[str]":
        options, flags = self.options, regex.IGNORECASE if self.options.ignore_case else 0
        if options.pattern:
            return patterns.compiled(options.pattern, flags)
        if not isinstance(pattern := sample.row.get(options.column), str) or not pattern:
            raise InputError(
                f"sample {sample.id!r} has no pattern in the column {options.column!r}. Give the option `pattern`, or "
                "name another `column`."
            )
        try:
            return patterns.compiled(pattern, flags)
        except InputError as error:
            raise InputError(f"in sample {sample.id!r}: {error}") from None

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        for sample in batch:
            pattern = self._pattern(sample)
            match = pattern.search if self.options.search else pattern.fullmatch
            try:
                yield Measurement((bool(match(sample.output.strip(), timeout=patterns.SECONDS)), 1))
            except TimeoutError:
                yield Measurement(None, flags=["pattern_timeout"])

    @classmethod
    def conformance_sample(cls, sample: Sample, is_good: bool) -> Sample:
        return dataclasses.replace(
            sample, row={"pattern": r"\d+"}, outputs=("42",) if is_good and sample.outputs else sample.outputs
        )
