"""The interface of a cluster, and the plain values from which a worker makes the driver's models and metrics."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from harness.api.metric import TaskInfo
from harness.api.model import Identity
from harness.api.options import ModelRef
from harness.api.sample import Sample

Batches = Iterator[dict[int, Any]]


@dataclass(frozen=True)
class ModelName:
    """All that a worker needs to make the same client."""

    given: ModelRef
    folder: Path | None
    """The folder of the file that named the model, which is trusted no more on a worker than here."""
    defaults: Mapping[str, Any] | None


@dataclass(frozen=True)
class MetricName:
    """All that a worker needs to make the same metric."""

    name: str
    options: Mapping[str, Any]
    folder: Path | None
    model_under_test: ModelName | None
    key: str
    """The hash of the metric and its models, which must be the same on the worker."""


class Workers(Protocol):
    """The workers of a run. A ``key`` is the hash under which the driver will cache a model's answers."""

    def identity(self, model: ModelName) -> Identity | None:
        """Return the model's identity on the workers, or None if they are on this machine and share its own."""

    def describe(self, model: ModelName, key: str) -> Mapping[str, Any]: ...

    def answers(self, model: ModelName, key: str, capability: str, requests: Sequence[Any]) -> Batches: ...

    def rows(
        self, metric: MetricName, task: TaskInfo, corpus: Sequence[Sample], batch: Sequence[Sample]
    ) -> Batches: ...

    def calls(self, function: Callable[[list[Any]], Iterable[Mapping[int, Any]]], items: Sequence[Any]) -> Batches: ...

    def close(self) -> None: ...
