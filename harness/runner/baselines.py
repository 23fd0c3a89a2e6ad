"""Another system's outputs for a task's samples, for a metric that compares with them."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.api.options import ModelRef
from harness.api.requests import Generation, Prompt
from harness.api.sample import Sample
from harness.result.read import load_result
from harness.result.schema import OUTPUTS_ADAPTER, RESULT
from harness.runner.predict import generation_request, read_answer
from harness.runner.records import from_record
from harness.runtime.client import Client
from harness.spec.schema import Extract, GenerationSettings
from harness.spec.selector import Origin
from harness.spec.task import code_context

PAIR = "pair"
Outputs = Mapping[str, str | None]


class Baselines:
    def __init__(
        self,
        samples: Sequence[Sample],
        spec: Mapping[str, Any] | None = None,
        corpus: Sequence[Sample] = (),
        paired: Outputs | None = None,
    ) -> None:
        """``corpus`` includes the samples past a limit. ``paired`` is each sample's other output in a set of pairs."""
        self._samples = samples
        self._spec = spec
        self._corpus = corpus or samples
        self._paired = paired

    def outputs(
        self, ref: ModelRef, samples: Sequence[Sample], origin: Origin, client: Callable[[ModelRef], Client]
    ) -> list[str | None]:
        path = (origin.folder or Path()) / Path(ref).expanduser() if isinstance(ref, str) else None
        if ref == PAIR and self._paired is not None:
            found = self._paired
        elif path and (path.is_dir() or path.name == RESULT):
            found = self._stored(path)
        else:
            is_file = isinstance(ref, str) and (":" not in ref or (path is not None and path.exists()))
            found = self._answered(client(f'{OUTPUTS_ADAPTER}:"{ref}"' if is_file else ref), samples)
        return [found[sample.id] for sample in samples]

    def _stored(self, path: Path) -> Outputs:
        others = {record["id"]: from_record(record).sample for record in load_result(path).samples()}
        for sample in self._samples:
            other = others.get(sample.id)
            if (
                other is None
                or (other.source, other.references) != (sample.source, sample.references)
                or (other.prompt != sample.prompt and other.row != sample.row)
            ):
                raise InputError(f"{path} is not a run on the same samples: {sample.id!r} is absent or differs.")
        return {key: next(iter(other.outputs), None) for key, other in others.items()}

    def _answered(self, client: Client, samples: Sequence[Sample]) -> Outputs:
        if client.has("stored_outputs"):
            run = {sample.id: sample for sample in self._samples}
            stored = client.stored_outputs([run.get(each.id, each) for each in self._corpus], list(run), ())
            by_id = {sample_id: own[0] for sample_id, own in zip(run, stored, strict=True)}
            draws = [by_id[sample.id] for sample in samples]
        else:
            draws = self._generated(client, samples)
        return {
            sample.id: self._answer(draw, sample, client.reader.is_chat)
            for sample, draw in zip(samples, draws, strict=True)
        }

    def _generated(self, client: Client, samples: Sequence[Sample]) -> list[Generation]:
        client.require("generate")
        if not all(each.prompt or each.source for each in self._samples):
            raise InputError(f"{client.label} has nothing to answer. Give the prompts with --sources.")
        settings = GenerationSettings.model_validate((self._spec or {}).get("generation", {}))
        return client.generate([generation_request(each, _prompt(each), settings) for each in samples])

    def _answer(self, draw: Generation, sample: Sample, is_chat: bool) -> str | None:
        """Treated as the outputs that it is compared with were."""
        if draw.error or self._spec is None:
            return None if draw.error else draw.text
        # What stands before the sample's own output in its program stands before this one too.
        before = sample.programs[0].rpartition(sample.output)[0] if sample.programs and sample.output else ""
        context = dataclasses.replace(code_context(sample, before), is_chat=is_chat)
        method = self._spec.get("extract")
        return (
            read_answer(draw, Extract.model_validate(method) if method else None, context, len(sample.choices))[1] or ""
        )


def _prompt(sample: Sample) -> Prompt:
    """Return what a baseline answers. In a conversation that is all before the last reply."""
    if sample.transcripts:
        return Prompt.from_messages(sample.transcripts[0][:-1], sample.tools)
    return Prompt(sample.prompt or sample.source or "", tools=Prompt.from_messages((), sample.tools).tools)
