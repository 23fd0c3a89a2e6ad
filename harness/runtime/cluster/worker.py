"""The code that runs on a worker. It keeps each driver's models and metrics between chunks, and no cache on disk."""

import contextlib
import functools
import os
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from harness.api.errors import RunError
from harness.api.model import Identity
from harness.digest import digest
from harness.runtime.client import Client
from harness.runtime.cluster.relay import Sender
from harness.runtime.metrics import BoundMetric, ChosenMetric, bind
from harness.runtime.rows import measured_as_json
from harness.runtime.session import Session
from harness.runtime.workers import MetricName, ModelName
from harness.spec.selector import Origin, Selector

# A model is not safe in two threads, and SQLite insists on one.
_THREAD = ThreadPoolExecutor(1)
_STATES: dict[str, "WorkerState"] = {}
_MISMATCH_REMEDY = "Give every worker the same packages, files and kind of device."


@dataclass(frozen=True)
class Driver:
    token: str
    folder: str
    permissions: frozenset[str]
    version: str


class WorkerState:
    def __init__(self, driver: Driver) -> None:
        if (own := version("metric-harness")) != driver.version:
            raise RunError(f"a worker has metric-harness {own}, and the driver {driver.version}. {_MISMATCH_REMEDY}")
        self.session = Session(cache=False, allow=driver.permissions)
        self.metrics: dict[str, BoundMetric] = {}

    def client(self, name: ModelName) -> Client:
        return self.session.client(name.given, Origin(Origin.user("model").place, name.folder), name.defaults)

    def checked_client(self, name: ModelName, key: str) -> Client:
        """Return the client, provided that it is the model under whose key the driver will cache what it says."""
        if digest((client := self.client(name)).key) != key:
            raise RunError(f"{client.label} is not the same model on every worker. {_MISMATCH_REMEDY}")
        return client


Call = Callable[..., Any]
"""A function that is called with a ``WorkerState`` and then a chunk's arguments."""


def perform(driver: Driver, job: Call, *arguments: Any) -> Any:
    def work() -> Any:
        with contextlib.suppress(OSError):  # A cluster with no shared folders can still use the hub.
            os.chdir(driver.folder)
        if driver.token not in _STATES:
            _STATES[driver.token] = WorkerState(driver)
        return job(_STATES[driver.token], *arguments)

    return _THREAD.submit(work).result()


def perform_on(driver: Driver, job: Call, chunk: bytes, *more: Any) -> Any:
    return perform(driver, job, pickle.loads(chunk), *more)


def perform_and_relay(driver: Driver, job: Call, chunk: bytes, relay: str) -> Any:
    return perform_on(driver, job, chunk, Sender(relay))


def release(token: str) -> None:
    def clear() -> None:
        if token in _STATES:
            _STATES.pop(token).session.__exit__()

    _THREAD.submit(clear)


def identify(state: WorkerState, name: ModelName) -> Identity:
    return state.client(name).identity


def describe(state: WorkerState, model: tuple[ModelName, str]) -> Mapping[str, Any]:
    return state.checked_client(*model).describe()


@dataclass(frozen=True)
class Answering:
    name: ModelName
    key: str
    """The model's key, under which the driver will cache the answers."""
    capability: str

    def __call__(self, state: WorkerState, requests: Mapping[int, Any], sender: Sender) -> None:
        sender.send(functools.partial(state.checked_client(self.name, self.key).answers, self.capability), requests)


@dataclass(frozen=True)
class Measuring:
    token: str
    metric: MetricName

    def __call__(self, state: WorkerState, samples: Sequence[Any], task: bytes) -> dict[int, Any]:
        if self.token not in state.metrics:
            state.metrics[self.token] = self._prepared(state, *pickle.loads(task))
        return _joined(measured_as_json(state.metrics[self.token].metric, samples))

    def _prepared(self, state: WorkerState, info: Any, corpus: Any) -> BoundMetric:
        name = self.metric
        model = name.model_under_test and state.client(name.model_under_test)
        selector = Selector(name.name, name.options, Origin(Origin.user(name.name).place, name.folder))
        (bound,) = bind(state.session, [ChosenMetric(selector)], (lambda needs: model) if model else None)
        bound.metric.check(info)
        bound.metric.prepare(corpus)
        if bound.key != name.key:
            raise RunError(f"it or its model is not the same on every worker. {_MISMATCH_REMEDY}")
        return bound


@dataclass(frozen=True)
class Calling:
    function: Callable[[list[Any]], Iterable[Mapping[int, Any]]]

    def __call__(self, state: WorkerState, items: list[Any]) -> dict[int, Any]:
        return _joined(self.function(items))


def _joined(batches: Iterable[Mapping[int, Any]]) -> dict[int, Any]:
    return {index: value for batch in batches for index, value in batch.items()}
