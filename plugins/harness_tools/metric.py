"""Whether a reply's function calls are right, by the Berkeley Function Calling Leaderboard's check of Python calls.

Patil et al. (2025) call it AST evaluation: the names and arguments are compared with a reference, and nothing is run.
"""

import dataclasses
import json
import re
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import ClassVar

from harness import InputError, Measurement, Metric, Sample, Score, TaskInfo
from harness_tools.calls import ExpectedCall, expected_calls, fault_of

_CALL_MARKERS = r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function="


class ToolCalls(Metric):
    flag_warnings: ClassVar[Mapping[str, str]] = {
        "call_in_text": (
            "make no call, but have what looks like one in their text. If the model is served, start the server with "
            "its parser of tool calls for this model"
        )
    }

    def needs(self, kind: str) -> Collection[str]:
        return ("tool_calls", "references")

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    def check(self, task: TaskInfo) -> None:
        self._expected = {sample.id: _expected(sample) for sample in task.samples}

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        for sample in batch:
            calls = sample.tool_calls[0]
            flags = ["call_in_text"] if not calls and _has_a_call_in_its_text(sample) else []
            if fault := fault_of(calls, self._expected[sample.id]):
                yield Measurement(
                    (0, 1), {"wrong": fault.kind, "reason": fault.message()}, [f"wrong_{fault.kind}", *flags]
                )
            else:
                yield Measurement((1, 1), flags=flags)

    def vote_key(self, sample: Sample) -> Hashable | None:
        """Making no call is an answer too, whatever the reply says."""
        if not sample.tool_calls[0]:
            return () if sample.output.strip() else None
        return super().vote_key(sample)

    @classmethod
    def conformance_sample(cls, sample: Sample, is_good: bool) -> Sample:
        if not sample.outputs:
            return sample
        return dataclasses.replace(
            sample,
            tools=({"name": "say", "parameters": {"type": "object", "properties": {"text": {"type": "string"}}}},),
            tool_calls=(({"name": "say", "arguments": {"text": sample.output}},),),
            references=(json.dumps([{"say": {"text": [sample.references[0]]}}]),),
        )


def _expected(sample: Sample) -> list[ExpectedCall] | None:
    try:
        if len(sample.references) != 1:
            raise ValueError("there must be one reference, which lists all the calls. Write `{{ column | tojson }}`")
        return expected_calls(sample.references[0], sample.tools)
    except ValueError as error:
        raise InputError(f"in sample {sample.id!r}: {error}.") from None


def _has_a_call_in_its_text(sample: Sample) -> bool:
    names = "|".join(re.escape(tool["name"]).replace(r"\.", "[._]") for tool in sample.tools) or "(?!)"
    return bool(re.search(rf'{_CALL_MARKERS}|"name": ?"(?:{names})"|\A[\s\[]{{0,8}}(?:{names})\(', sample.output))
