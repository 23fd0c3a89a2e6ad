"""An answered sample as a line of `samples.jsonl`, and back. The line holds all that a metric can read."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from harness.api.requests import Likelihood, Prompt
from harness.api.sample import Sample
from harness.api.task import Prediction
from harness.data.rows import plain_data
from harness.digest import changed_fields

_TEXTS = ("group", "source", "context", "tests", "entry_point", "language", "database", "text", "original_text")
_LISTS = ("programs", "choices", "answers", "tools", "io_tests", "file_hashes")
_LISTS_FOR_EACH_DRAW = ("transcripts", "tool_calls")


def to_record(prediction: Prediction) -> dict[str, Any]:
    sample, raw = prediction.sample, tuple(prediction.raw)
    record: dict[str, Any] = {
        "id": sample.id,
        "prompt": sample.prompt,
        "outputs": raw,
        "references": sample.references,
        "loglikelihoods": [plain_data(each.total) for each in sample.likelihoods],
    }
    if sample.outputs != raw:
        record["extracted"] = sample.outputs
    if sample.prompt_with_shots:
        record["prompt_with_shots"] = changed_fields(sample.prompt_with_shots)
    if sample.likelihoods:
        record["token_logprobs"] = [plain_data(each.logprobs) for each in sample.likelihoods]
        record["greedy"] = [each.greedy for each in sample.likelihoods]
    record |= {name: value for name in _TEXTS if (value := getattr(sample, name)) is not None}
    record |= {name: value for name in (*_LISTS, *_LISTS_FOR_EACH_DRAW, "row") if (value := getattr(sample, name))}
    return record | {name: value for name in ("flags", "error") if (value := getattr(prediction, name))}


def from_record(record: dict[str, Any]) -> Prediction:
    flags = tuple(record.get("flags", ()))
    likelihoods = tuple(
        Likelihood(tuple(-math.inf if each is None else each for each in logprobs), greedy, "truncated" in flags)
        for logprobs, greedy in zip(record.get("token_logprobs", ()), record.get("greedy", ()), strict=True)
    )
    fields: dict[str, Any] = {name: record.get(name) for name in _TEXTS}
    fields |= {name: tuple(record.get(name, ())) for name in (*_LISTS, "references")}
    fields |= {name: tuple(map(tuple, record.get(name, ()))) for name in _LISTS_FOR_EACH_DRAW}
    if parts := record.get("prompt_with_shots"):
        fields["prompt_with_shots"] = Prompt(**{**parts, "shots": tuple(map(tuple, parts["shots"]))})
    sample = Sample(
        id=record["id"],
        prompt=record["prompt"],
        row=record.get("row", {}),
        outputs=tuple(record.get("extracted", record["outputs"])),
        likelihoods=likelihoods,
        **fields,
    )
    return Prediction(sample, tuple(record["outputs"]), flags, record.get("error"))


def fields_of(samples: Sequence[Sample]) -> set[str]:
    names = [field.name for field in dataclasses.fields(Sample)]
    return {name for name in names if any(getattr(sample, name) not in (None, ()) for sample in samples)}
