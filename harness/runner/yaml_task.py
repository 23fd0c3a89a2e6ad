"""A task file as a `Task`."""

import functools
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from harness.api.errors import InputError
from harness.api.requests import Generation, GenerationRequest, Prompt
from harness.api.resources import ModelClient
from harness.api.sample import Sample
from harness.api.task import Prediction
from harness.data.spool import Lazy
from harness.runner import predict
from harness.runner.task import Provenance, RunnableTask, check_model, stored_overrides
from harness.runtime.client import Client, capabilities_for
from harness.runtime.metrics import ChosenMetric
from harness.spec.extract import extractor_version
from harness.spec.render import Item
from harness.spec.task import RenderedTask, TaskData, TaskFile

_log = logging.getLogger(__name__)


class YamlTask(RunnableTask):
    """The file in the form that suits the model: its own, or that for chat models."""

    def __init__(self, file: TaskFile, model: Client | None) -> None:
        # Asking whether a model chats has it identified, which can be slow, so only a task with two forms asks.
        is_chat = file.form_for_chat is not file and model and model.is_chat(file.spec.run_kind)
        self._file = file.form_for_chat if is_chat else file
        self._model = model
        spec = self._file.spec
        self.name, self.version, self.kind, self.score = spec.name, spec.version, spec.run_kind, spec.score
        self.source = file.source
        self._rendered: RenderedTask | None = None
        self._stored: dict[str, Sequence[predict.Replies]] = {}
        if model and self.kind != "generate" and not model.has("loglikelihood"):
            self._check_likelihoods(model)
        elif model and self.kind == "generate" and not model.has("stored_outputs"):
            model.require("generate")

    def _check_likelihoods(self, model: Client) -> None:
        remedy = "To list the choices and read the letter that it writes, pass --answer-by letter."
        check_model(model, "loglikelihood", self.name, remedy if self.kind == "choice" else "")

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
        if self._model and self.kind != "generate":
            self._check_likelihoods(self._model)
        elif self._model and self._model.has("stored_outputs"):
            corpus = [rendered.get(sample.id, sample) for sample in self._data.outline]
            outputs = self._model.stored_outputs(corpus, list(rendered), self._file.spec.generation.stop)
            items = zip(self._rendered.items, outputs, strict=True)
            self._stored = {item.sample.id: self._as_draws(item, own) for item, own in items}
        elif self._model:
            for capability in capabilities_for(item.prompts[0] for item in self._rendered.items):
                check_model(self._model, capability, self.name)
        self._warn_of_draws()
        return list(rendered.values())

    def _warn_of_draws(self) -> None:
        generation, stored = self._file.spec.generation, min(map(len, self._stored.values()), default=None)
        if generation.samples > 1 and stored not in (None, generation.samples):
            _log.warning("%s: the task asks for %d draws, and the file has %d.", self.name, generation.samples, stored)
        elif generation.samples > 1 and not (stored or generation.temperature or generation.group_temperatures):
            _log.warning(
                "%s: at temperature 0 all %d draws are one and the same reply, so `maj@K` and `pass@K` equal the mean. "
                "Set `generation.temperature`, such as to 0.6.",
                *(self.name, generation.samples),
            )

    def _as_draws(self, item: Item, outputs: Sequence[Generation]) -> Sequence[predict.Replies]:
        """Divide a sample's stored outputs into draws, each with one output for every turn."""
        assert self._model
        turns = len(item.later_turns) + 1
        if len(outputs) % turns and not all(each.error for each in outputs):
            raise InputError(
                f"{self._model.label}: the sample {item.sample.id!r} has {turns} turns and {len(outputs)} outputs. "
                "Give it `outputs`, a list with one for each turn."
            )
        draws: Sequence[predict.Replies] = Lazy(lambda at: outputs[at : at + turns], range(0, len(outputs), turns))
        return draws if isinstance(outputs, Lazy) else list(draws)

    def provenance(self, samples: Sequence[Sample]) -> Provenance:
        assert self._rendered
        spec = self._file.spec
        seeds = {"generation": spec.generation.seed} if self.kind == "generate" else {}
        draws = min(map(len, self._stored.values()), default=spec.generation.samples)
        stored = (output for own in self._stored.values() for replies in own for output in replies)
        return Provenance(
            self._rendered.content,
            self._rendered.lines(),
            self._file.fields,
            self._data.files,
            seeds | ({"fewshot": spec.fewshot.seed} if spec.fewshot else {}),
            draws,
            is_uncut=bool(spec.generation.stop) and any(map(self._holds_a_stop, stored)),
            record={
                "extractor_version": extractor_version(spec.extract),
                "overrides": stored_overrides(self._file.overrides),
                "extended": stored_overrides(self._file.extended),
                "draws": draws,
            },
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
