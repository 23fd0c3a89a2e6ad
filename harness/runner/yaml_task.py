"""A task file as a `Task`."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from harness.api.requests import Generation, GenerationRequest, Prompt
from harness.api.resources import ModelClient
from harness.api.sample import Sample
from harness.api.task import Prediction
from harness.runner import predict
from harness.runner.task import Provenance, RunnableTask
from harness.runtime.client import Client
from harness.runtime.metrics import ChosenMetric
from harness.spec.extract import extractor_version
from harness.spec.task import RenderedTask, TaskData, TaskFile


class YamlTask(RunnableTask):
    """The file in the form that suits the model: its own, or that for chat models."""

    def __init__(self, file: TaskFile, model: Client | None) -> None:
        self._file = file.form_for_chat if model and model.is_chat(file.spec.kind) else file
        self._model = model
        spec = self._file.spec
        self.name, self.version, self.kind, self.score = spec.name, spec.version, spec.kind, spec.score
        self.source = file.source
        self._rendered: RenderedTask | None = None
        self._stored: dict[str, Sequence[Generation]] = {}
        if model and not (self.kind == "generate" and model.has("stored_outputs")):
            model.require("generate" if self.kind == "generate" else "loglikelihood")

    def chosen_metrics(self) -> Sequence[ChosenMetric]:
        return list(map(ChosenMetric, self._file.metrics))

    def place(self, *keys: str) -> str:
        return self._file.document.place(*keys)

    def spec(self) -> Mapping[str, Any]:
        return self._file.resolved()

    @functools.cached_property
    def _data(self) -> TaskData:
        return self._file.read()

    def load(self) -> Sequence[Sample]:
        return self._data.outline

    def render(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        self._rendered = self._data.render([sample.id for sample in samples])
        rendered = {item.sample.id: item.sample for item in self._rendered.items}
        if self._model and self._model.has("stored_outputs"):
            corpus = [rendered.get(sample.id, sample) for sample in self._data.outline]
            outputs = self._model.stored_outputs(corpus, list(rendered), self._file.spec.generation.stop)
            self._stored = dict(zip(rendered, outputs, strict=True))
        return list(rendered.values())

    def provenance(self, samples: Sequence[Sample]) -> Provenance:
        assert self._rendered
        spec = self._file.spec
        seeds = {"generation": spec.generation.seed} if self.kind == "generate" else {}
        return Provenance(
            self._rendered.content,
            self._rendered.lines(),
            self._file.fields,
            self._data.files,
            seeds | ({"fewshot": spec.fewshot.seed} if spec.fewshot else {}),
            min(map(len, self._stored.values()), default=spec.generation.samples),
            is_uncut=any(self._holds_a_stop(output) for outputs in self._stored.values() for output in outputs),
            record={"extractor_version": extractor_version(spec.extract)},
        )

    def _holds_a_stop(self, output: Generation) -> bool:
        request = GenerationRequest(Prompt(), stop=tuple(self._file.spec.generation.stop), thinking=output.thinking)
        return request.stop_index(output.text) is not None

    def predict(self, samples: Sequence[Sample], model: ModelClient) -> Sequence[Prediction]:
        assert self._rendered
        assert self._model
        task = self._rendered.only([sample.id for sample in samples])
        if self.kind != "generate":
            return predict.with_likelihoods(task, model)
        draws = [self._stored[sample.id] for sample in samples] if self._stored else predict.generate(task, model)
        return predict.with_outputs(task, draws, self._model.is_chat(self.kind))
