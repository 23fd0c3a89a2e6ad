"""IFEval (Zhou et al., 2023): the share of prompts, and of instructions, that the replies follow.

A strict verdict is on the reply as it is. A loose one also tries it without its first line, its last line or both, and
each of those without asterisks. A blank reply follows nothing.
"""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import field_validator

from harness import InputError, Measurement, Metric, Options, Resources, Sample, Score, TaskInfo
from harness_instructions.checks import Instruction
from harness_instructions.language import Punkt, fetch_punkt, find_punkt
from harness_instructions.parsing import ARGUMENTS_COLUMN, KINDS_COLUMN, instruction, instructions_of

_SCORES = ("prompt_strict", "prompt_loose", "instruction_strict", "instruction_loose")


class IfEvalOptions(Options):
    instructions: list[str | dict[str, Any]] = []  # noqa: RUF012 - pydantic copies a default.
    """These apply to every sample, besides those in its row."""

    @field_validator("instructions")
    @classmethod
    def _normalized(cls, given: list[str | dict[str, Any]]) -> list[dict[str, Any]]:
        if re.search(r"\{\{ *\w[^{}]*\}\}", str(given)):
            raise ValueError(
                f"these are no templates. Give each row's own in `{KINDS_COLUMN}` and `{ARGUMENTS_COLUMN}`"
            )
        return [_described(instruction(each)) for each in given]


class IfEval(Metric):
    """A row holds the numerator of each score, the number of instructions, and 1."""

    options: IfEvalOptions
    libraries = ("nltk", "langdetect")
    _punkt: Punkt | None = None

    def needs(self, kind: str) -> Collection[str]:
        return ("outputs",)

    def scores(self) -> Sequence[Score]:
        return [Score(f"{self.name}.{name}", bounds=(0, 1)) for name in _SCORES]

    def check(self, task: TaskInfo) -> None:
        instructions = [each for sample in task.samples for each in self._instructions(sample)]
        if any(each.needs_punkt for each in instructions):
            self._punkt = Punkt(find_punkt(self.resources))

    @functools.cached_property
    def _shared(self) -> list[Instruction]:
        return list(map(instruction, self.options.instructions))

    def _instructions(self, sample: Sample) -> list[Instruction]:
        try:
            found = self._shared + instructions_of(sample.row)
        except ValueError as error:
            raise InputError(f"in sample {sample.id!r}: {error}.") from None
        if not found:
            raise InputError(
                f"sample {sample.id!r} has no instruction to check. Give the data the columns `{KINDS_COLUMN}` and "
                f"`{ARGUMENTS_COLUMN}`, or give the metric the option `instructions`."
            )
        return found

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        for sample in batch:
            instructions, forms = self._instructions(sample), _loose_forms(sample.output)
            # The reply as it is comes first, so the place of the first form that passes gives both verdicts.
            places = [
                next((place for place, form in enumerate(forms) if each.is_followed(form, self._punkt)), None)
                for each in instructions
            ]
            strict, loose = [place == 0 for place in places], [place is not None for place in places]
            failed = [
                _described(each) | {"passes_loosely": is_loose}
                for each, is_strict, is_loose in zip(instructions, strict, loose, strict=True)
                if not is_strict
            ]
            row = (all(strict), all(loose), sum(strict), sum(loose), len(instructions), 1)
            yield Measurement(row, {"failed": failed, "strict": strict, "loose": loose})

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        *followed, instructions, prompts = totals
        wholes = (prompts, prompts, instructions, instructions)
        return {
            f"{self.name}.{name}": part / whole for name, part, whole in zip(_SCORES, followed, wholes, strict=True)
        }

    def signature(self, score: str) -> Mapping[str, object]:
        if not self.options.instructions:
            return {}
        return {"instructions": hashlib.sha256(self.options.model_dump_json().encode()).hexdigest()[:12]}

    @classmethod
    def prefetch_files(cls, options: Mapping[str, Any], resources: Resources) -> Sequence[Path]:
        return [fetch_punkt(resources)]

    @classmethod
    def conformance_sample(cls, sample: Sample, is_good: bool) -> Sample:
        kinds = ["length_constraints:number_words", "language:response_language"]
        arguments = [{"relation": "at least", "num_words": 10}, {"language": "en"}]
        return dataclasses.replace(sample, row={KINDS_COLUMN: kinds, ARGUMENTS_COLUMN: arguments})


def _described(given: Instruction) -> dict[str, Any]:
    return {"id": given.kind, **given.model_dump()}


def _loose_forms(reply: str) -> list[str]:
    """Return the reply and its distinct looser forms that are not blank. A blank reply has none at all."""
    lines = reply.split("\n")
    trimmed = [reply, *("\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1]))]
    forms = dict.fromkeys([*trimmed, *(each.replace("*", "") for each in trimmed)])
    return [form for form in forms if form.strip()]
