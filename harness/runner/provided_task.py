"""A task provider's `Task`, as the runner needs it."""

import contextlib
import dataclasses
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.api.errors import PLUGIN_FAILURES, HarnessError, InputError, RunError, explain
from harness.api.resources import ModelClient
from harness.api.sample import Sample
from harness.api.task import Membership, Prediction, Task
from harness.data.rows import plain_data
from harness.digest import digest
from harness.result.redact import message_without_secrets
from harness.runner.records import fields_of
from harness.runner.task import Provenance, RunnableTask, check_model, stored_overrides
from harness.runtime.client import Client
from harness.runtime.metrics import ChosenMetric, choose
from harness.runtime.resources import MetricResources
from harness.runtime.session import Session, find_entry
from harness.spec.find import ProvidedName
from harness.spec.task import SHORT_HASH


def provided_tasks(session: Session, name: ProvidedName, model: Client | None) -> list["ProvidedTask"]:
    """Ask the provider for the tasks that a name stands for."""
    provider = find_entry("providers", name.prefix, name.origin).load()

    def model_under_test(capability: str) -> ModelClient:
        if model is None:
            raise InputError("there is no model here: the task is only being validated.")
        model.require(capability)
        return model

    with _explained(name):
        given = provider(name.name, dict(name.overrides), MetricResources(session, name.origin, model_under_test))
        tasks = [given] if isinstance(given, Task) else list(given)
    if not tasks or not all(isinstance(task, Task) and getattr(task, "name", None) for task in tasks):
        raise RunError(f"{name}: the provider must return a harness.Task that has a name, or a list of them.")
    session.closers += [task.close for task in tasks]
    return [ProvidedTask(task, name, model) for task in tasks]


@contextlib.contextmanager
def _explained(name: ProvidedName) -> Iterator[None]:
    try:
        yield
    except HarnessError:
        raise
    except PLUGIN_FAILURES as error:
        raise RunError(f"{name} failed: {message_without_secrets(explain(error))}") from error


class ProvidedTask(RunnableTask):
    """Its name starts with the provider's prefix, so that it is never taken for a task file of the same name."""

    def __init__(self, task: Task, name: ProvidedName, model: Client | None) -> None:
        self._task, self._name, self._model = task, name, model
        self.name, self.source = f"{name.prefix}:{task.name}", str(name)
        self.version, self.kind, self.score = task.version, task.kind, task.score
        if self.kind not in ("generate", "choice", "likelihood"):
            raise RunError(f"{self.name}: its kind must be generate, choice or likelihood, not {self.kind!r}.")
        if model:
            model.require("generate" if self.kind == "generate" else "loglikelihood")

    def chosen_metrics(self) -> Sequence[ChosenMetric]:
        return choose(self._task.metrics, self._name.origin.folder)

    def place(self, *keys: str) -> str:
        return ": ".join((self.name, *keys))

    def spec(self) -> Mapping[str, Any]:
        with _explained(self._name):
            own = plain_data(dict(self._task.spec()))
        return {**own, "name": self.name} | ({"score": self.score} if self.score else {})

    def load(self) -> Sequence[Sample]:
        with _explained(self._name):
            samples = list(self._task.load())
            ids = Counter(sample.id for sample in samples)
        if not samples:
            raise InputError(f"{self.name} has no samples.")
        if len(ids) < len(samples) or not all(isinstance(each, str) for each in ids):
            raise RunError(
                f"{self.name}: each sample needs a text of its own as its id, unlike {max(ids, key=ids.__getitem__)!r}."
            )
        return samples

    def render(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        with _explained(self._name):
            rendered = [dataclasses.replace(each, row=plain_data(each.row)) for each in self._task.render(samples)]
        if [each.id for each in rendered] != [each.id for each in samples]:
            raise RunError(f"{self.name} must render each sample that it is given, in their order.")
        if self._model and self.kind != "generate":
            check_model(self._model, "loglikelihood", self.name)
        if self._model and any(each.tools for each in rendered):
            check_model(self._model, "tools", self.name)
        return rendered

    def provenance(self, samples: Sequence[Sample]) -> Provenance:
        # The row is signed too, since the task's `predict` may read any of it.
        hashes = list(map(digest, samples))
        lines = [
            {"data": digest(sample.row)[:SHORT_HASH], "prompt": whole[:SHORT_HASH]}
            for sample, whole in zip(samples, hashes, strict=True)
        ]
        generated = {"outputs", "programs", "turns", "transcripts", "tool_calls"}
        answers = generated if self.kind == "generate" else {"likelihoods"}
        settings = {key: value for key, value in self.spec().items() if key != "score"}
        return Provenance(
            digest([self.kind, settings, hashes]),
            lines,
            fields_of(samples) | answers,
            record={"provider": self._name.prefix, "overrides": stored_overrides(self._name.overrides)},
        )

    def predict(self, samples: Sequence[Sample], model: ModelClient) -> Sequence[Prediction]:
        with _explained(self._name):
            predictions = list(map(self._completed, self._task.predict(samples, model)))
        self.score = self._task.score
        return predictions

    def memberships(self) -> Sequence[Membership]:
        with _explained(self._name):
            own = self._task.memberships()
        return [dataclasses.replace(each, suite=f"{self._name.prefix}:{each.suite}") for each in own]

    def _completed(self, prediction: Prediction) -> Prediction:
        """Fill in what follows from the rest, and refuse a sample that has neither an answer nor an error."""
        sample = prediction.sample
        if not (prediction.error or sample.outputs or sample.likelihoods):
            raise RunError(f"{self.name} gave neither an answer nor an error for the sample {sample.id!r}.")
        flags = tuple(sorted({*prediction.flags, "failed"})) if prediction.error else prediction.flags
        return dataclasses.replace(prediction, raw=prediction.raw or sample.outputs, flags=flags)
