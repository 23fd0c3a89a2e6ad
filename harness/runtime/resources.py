"""The harness's side of the public `Resources`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pydantic import ValidationError

from harness.api.errors import InputError, RunError
from harness.api.language import Language
from harness.api.metric import TaskInfo
from harness.api.options import ModelRef
from harness.api.resources import Key, ModelClient
from harness.api.sample import Sample
from harness.data.fetch import named_folder
from harness.digest import digest
from harness.runtime.client import Client
from harness.runtime.memo import Memo, names_in
from harness.runtime.workers import Workers
from harness.spec.datasets import locate
from harness.spec.languages import language_named
from harness.spec.schema import File
from harness.spec.selector import Origin

ModelUnderTest = Callable[[str], ModelClient]
"""A function that returns the model under test, given the capability that is needed of it."""


class SharedState(Protocol):
    """The parts of a session that resources need."""

    memo: Memo
    permissions: Collection[str]
    workers: Workers | None
    is_live: bool

    def client(self, given: ModelRef, origin: Origin, defaults: Mapping[str, Any] | None = None) -> Client: ...


class OtherSystems(Protocol):
    """Other systems' outputs for one task's samples."""

    def outputs(
        self, ref: ModelRef, samples: Sequence[Sample], origin: Origin, client: Callable[[ModelRef], Client]
    ) -> list[str | None]: ...


@dataclass
class ModelsUsed:
    """The models that one metric has asked for. Its cached rows and its signature depend on them."""

    named: list[Client] = field(default_factory=list)
    """The models that the metric's options name."""
    every: list[Any] = field(default_factory=list)
    """The named models, and the model under test if the metric asked for it."""
    has_baseline: bool = False
    _is_frozen: bool = False

    def add(self, client: Any, *, is_named: bool) -> None:
        if not any(client is known for known in self.every):
            if self._is_frozen:
                raise RunError("its rows are cached under its models, so it must ask for each of them in `check`")
            self.every.append(client)
        if is_named and client not in self.named:
            self.named.append(client)

    def frozen_keys(self) -> list[object]:
        """Return the models' cache keys. No other model can be added after this."""
        self._is_frozen = True
        return [client.key for client in self.every]

    @property
    def can_be_on_workers(self) -> bool:
        return not self.has_baseline and all(client.workers for client in self.every)


def no_model_under_test(capability: str) -> ModelClient:
    raise InputError("there is no model under test here. Name one with the option `model=ADAPTER:NAME`.")


class MetricResources:
    """The ``Resources`` of one metric, adapter or recipe. Models that it names are trusted no more than it is."""

    def __init__(
        self,
        shared: SharedState,
        origin: Origin,
        model_under_test: ModelUnderTest | None = None,
        inherited: Mapping[str, Path] | None = None,
    ) -> None:
        """``inherited`` gives the task's folder for each file that the task names, if the user named the metric."""
        self._inherited = inherited or {}
        self.shared = shared
        self._origin = origin
        self._model_under_test = model_under_test or no_model_under_test
        self.baselines: OtherSystems | None = None
        self.models = ModelsUsed()
        self.task: TaskInfo | None = None

    def enter_task(self, task: TaskInfo, baselines: OtherSystems | None) -> None:
        """Note the task, which is known only after the metric has been made and its options checked."""
        self.task, self.baselines = task, baselines

    @property
    def is_from_file(self) -> bool:
        return self._origin.folder is not None

    @property
    def is_live(self) -> bool:
        return self.shared.is_live

    def model(self, ref: ModelRef | None, *, needs: str, defaults: Mapping[str, Any] | None = None) -> ModelClient:
        client = self._model_under_test(needs) if ref is None else self._named(ref, needs, defaults)
        self.models.add(client, is_named=ref is not None)
        return client

    def _named(self, ref: ModelRef, needs: str, defaults: Mapping[str, Any] | None) -> Client:
        origin = Origin(lambda *keys: self._origin.place("model", *keys), self._origin.folder)
        client = self.shared.client(ref, origin, defaults)
        client.require(needs)
        return client

    def cached(
        self, name: str, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Mapping[int, Any]]]
    ) -> list[Any]:
        return self.shared.memo.compute(
            names_in(["plugin", name], keys), keys, compute, label=name, keep=lambda value: value is not None
        )

    def spread(
        self, compute: Callable[[list[Key]], Iterable[Mapping[int, Any]]], items: list[Key]
    ) -> Iterable[Mapping[int, Any]]:
        return self.shared.workers.calls(compute, items) if self.shared.workers else compute(items)

    def remembered(self, key: object, value: Any) -> Any:
        cache, name = self.shared.memo.cache, digest(["remembered", key])
        if value is not None:
            cache.put({name: value})
        return cache.get([name]).get(name)

    def outputs(self, ref: ModelRef, samples: Sequence[Sample]) -> list[str | None]:
        if self.baselines is None:
            raise RunError("another system's outputs can be had only from `check` onwards")
        self.models.has_baseline = True
        return self.baselines.outputs(ref, samples, self._origin, lambda name: self.shared.client(name, self._origin))

    def data_file(self, file: str | Mapping[str, str]) -> Path:
        try:
            spec = File.model_validate({"path": file} if isinstance(file, str) else file)
        except ValidationError as error:
            raise InputError(error.errors()[0]["msg"]) from None
        folder = self._inherited.get(digest(file), self._origin.folder)
        return locate(spec, [folder, Path()] if folder else [Path()])

    def data_folder(self, name: str) -> Path:
        return named_folder(name)

    def file_digest(self, path: Path) -> str:
        return self.shared.memo.file_digest(path)

    def language(self, name: str) -> Language:
        return language_named(name)

    def allows(self, permission: str) -> bool:
        return permission in self.shared.permissions
