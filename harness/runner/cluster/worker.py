"""What runs on a worker. It keeps each driver's models and metrics between chunks, and no cache on disk."""

import contextlib
import os
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.api.errors import RunError
from harness.api.model import Identity
from harness.digest import digest
from harness.runner.client import Client, ModelName
from harness.runner.measure import measured_rows
from harness.runner.metrics import Bound, Chosen, bind
from harness.runner.session import Session
from harness.spec.selector import Origin, Selector

# A model is not safe in two threads, and SQLite insists on one.
_THREAD = ThreadPoolExecutor(1)
_DESKS: dict[str, "Desk"] = {}
_UNLIKE = "Give every worker the same packages, files and kind of device."


@dataclass(frozen=True)
class Driver:
    token: str
    folder: str
    permissions: frozenset[str]
    version: str


class Desk:
    def __init__(self, driver: Driver) -> None:
        if (own := version("metric-harness")) != driver.version:
            raise RunError(f"a worker has metric-harness {own}, and the driver {driver.version}. {_UNLIKE}")
        self.session = Session(cache=False, allow=driver.permissions)
        self.metrics: dict[str, Bound] = {}

    def client(self, name: ModelName) -> Client:
        return self.session.client(name.given, Origin(Origin.user("model").place, name.folder), name.defaults)

    def checked_client(self, name: ModelName, key: str) -> Client:
        """Return the client, provided that it is the model under whose key the driver will cache what it says."""
        if digest((client := self.client(name)).key) != key:
            raise RunError(f"{client.label} is not the same model on every worker. {_UNLIKE}")
        return client


Job = Callable[..., Any]
"""Is given a ``Desk``, then a chunk's arguments."""


def perform(driver: Driver, job: Job, *arguments: Any) -> Any:
    def work() -> Any:
        with contextlib.suppress(OSError):  # A cluster with no shared folders can still use the hub.
            os.chdir(driver.folder)
        if driver.token not in _DESKS:
            _DESKS[driver.token] = Desk(driver)
        return job(_DESKS[driver.token], *arguments)

    return _THREAD.submit(work).result()


def perform_on(driver: Driver, job: Job, chunk: bytes, *more: Any) -> Any:
    return perform(driver, job, pickle.loads(chunk), *more)


def release(token: str) -> None:
    def clear() -> None:
        if token in _DESKS:
            _DESKS.pop(token).session.__exit__()

    _THREAD.submit(clear)


def identify(desk: Desk, name: ModelName) -> Identity:
    return desk.client(name).identity


def describe(desk: Desk, model: tuple[ModelName, str]) -> Mapping[str, Any]:
    return desk.checked_client(*model).describe()


@dataclass(frozen=True)
class Answering:
    name: ModelName
    key: str
    """Under which the driver will cache the answers."""
    capability: str

    def __call__(self, desk: Desk, requests: Sequence[Any]) -> dict[int, Any]:
        return _joined(desk.checked_client(self.name, self.key).answers(self.capability, requests))


@dataclass(frozen=True)
class Measuring:
    token: str
    name: str
    options: Mapping[str, Any]
    folder: Path | None
    subject: ModelName | None
    key: str

    def __call__(self, desk: Desk, samples: Sequence[Any], task: bytes) -> dict[int, Any]:
        if self.token not in desk.metrics:
            desk.metrics[self.token] = self._prepared(desk, *pickle.loads(task))
        return _joined(measured_rows(desk.metrics[self.token].metric, samples))

    def _prepared(self, desk: Desk, info: Any, corpus: Any) -> Bound:
        subject = self.subject and desk.client(self.subject)
        selector = Selector(self.name, self.options, Origin(Origin.user(self.name).place, self.folder))
        (bound,) = bind(desk.session, [Chosen(selector)], (lambda needs: subject) if subject else None)
        bound.metric.check(info)
        bound.metric.prepare(corpus)
        if bound.key != self.key:
            raise RunError(f"it or its model is not the same on every worker. {_UNLIKE}")
        return bound


@dataclass(frozen=True)
class Calling:
    function: Callable[[list[Any]], Iterable[Mapping[int, Any]]]

    def __call__(self, desk: Desk, items: list[Any]) -> dict[int, Any]:
        return _joined(self.function(items))


def _joined(batches: Iterable[Mapping[int, Any]]) -> dict[int, Any]:
    return {index: value for batch in batches for index, value in batch.items()}
