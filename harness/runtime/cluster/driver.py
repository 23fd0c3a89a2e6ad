"""Sending chunks to workers, and handing on each result as it arrives."""

import contextlib
import functools
import math
import pickle
import secrets
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.api.errors import InputError, RunError
from harness.api.metric import TaskInfo
from harness.api.model import Identity
from harness.api.sample import Sample
from harness.runtime.cluster import connect, worker
from harness.runtime.cluster.chunks import chunks, of_requests
from harness.runtime.cluster.relay import Receiver
from harness.runtime.session import permissions_of
from harness.runtime.workers import Batches, MetricName, ModelName

_MAX_WORKERS = 256
_POLL_SECONDS, _GRACE_SECONDS = 0.05, 2
_NO_SCHEDULER = "the scheduler has gone. The same command goes on from what is in the cache."


def cluster_for(workers: int | None, scheduler: str | None, allow: Collection[str]) -> "Cluster | None":
    """Return the cluster that the flags ask for. Nothing starts until there is work that the cache lacks."""
    if workers is not None and scheduler is not None:
        raise InputError("give either --workers or --scheduler. A scheduler has its own workers.")
    if workers is not None and not 1 <= workers <= _MAX_WORKERS:
        raise InputError(f"--workers must be from 1 to {_MAX_WORKERS}, not {workers}.")
    if scheduler is not None:
        connect.check_address(scheduler)
    return Cluster(workers or 0, scheduler, permissions_of(allow)) if workers or scheduler else None


class Cluster:
    def __init__(self, workers: int, scheduler: str | None, permissions: frozenset[str]) -> None:
        self._dask = connect.dask_distributed()
        self._workers, self._scheduler = workers, scheduler
        self._driver = worker.Driver(secrets.token_hex(8), str(Path.cwd()), permissions, version("metric-harness"))
        self._opened = contextlib.ExitStack()

    @functools.cached_property
    def _client(self) -> Any:
        if not self._scheduler:
            return connect.started(self._workers, self._opened)
        client = connect.joined(self._scheduler, self._opened)
        self._opened.callback(client.run, worker.release, self._driver.token, on_error="ignore")
        return client

    @property
    def _size(self) -> int:
        return self._workers or max(1, len(self._client.nthreads()))

    def close(self) -> None:
        with contextlib.suppress(OSError):  # The work is stored, whatever has become of the cluster.
            self._opened.close()

    def identity(self, model: ModelName) -> Identity | None:
        identity: Identity | None = self._once(worker.identify, model) if self._scheduler else None
        return identity

    def describe(self, model: ModelName, key: str) -> Mapping[str, Any]:
        return dict(self._once(worker.describe, (model, key)))

    def answers(self, model: ModelName, key: str, capability: str, requests: Sequence[Any]) -> Batches:
        parts = of_requests(requests, capability, self._size)
        packed = [pickle.dumps({index: requests[index] for index in part}) for part in parts]
        job = functools.partial(worker.perform_and_relay, self._driver, worker.Answering(model, key, capability))
        with contextlib.closing(Receiver(self._client)) as receiver:
            waiting = dict(zip(self._submitted(job, packed, receiver.name), parts, strict=True))
            try:
                yield from self._relayed(waiting, receiver)
            finally:
                for future in waiting:
                    future.release()

    def _relayed(self, waiting: dict[Any, list[int]], receiver: Receiver) -> Batches:
        """Yield answers until every chunk has ended. After a failure, the other chunks have a moment to finish."""
        failed, deadline = [], math.inf
        while waiting and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            ended = [future for future in waiting if future.done()]
            for future in ended:
                if future.status == "cancelled":
                    self._result(future)
                elif future.status == "error":
                    failed.append(future)
                    deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
            try:
                answers = receiver.take(waiting.values())
            except OSError as error:
                raise RunError(_NO_SCHEDULER) from error
            for future in ended:
                del waiting[future]
            if answers:
                yield answers
        for future in failed:
            self._result(future)

    def rows(self, metric: MetricName, task: TaskInfo, corpus: Sequence[Sample], batch: Sequence[Sample]) -> Batches:
        # As a task and not scattered, so that it outlives the worker that holds it.
        shared = self._submitted(bytes, [pickle.dumps((task, corpus))])[0]
        job = worker.Measuring(secrets.token_hex(8), metric)
        return self._spread(job, batch, chunks(len(batch), self._size), shared)

    def calls(self, function: Callable[[list[Any]], Iterable[Mapping[int, Any]]], items: Sequence[Any]) -> Batches:
        return self._spread(worker.Calling(function), items, chunks(len(items), self._size))

    def _once(self, job: worker.Call, argument: object) -> Any:
        return self._result(self._submitted(functools.partial(worker.perform, self._driver, job), [argument])[0])

    def _submitted(self, function: Callable[..., Any], arguments: Sequence[Any], *more: Any) -> list[Any]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return [
                self._client.submit(function, each, *more, key=f"harness-{secrets.token_hex(8)}", priority=-number)
                for number, each in enumerate(arguments)
            ]

    def _spread(self, job: worker.Call, items: Sequence[Any], parts: Sequence[Sequence[int]], *more: Any) -> Batches:
        # As bytes, which Dask does not search for futures.
        packed = [pickle.dumps([items[index] for index in part]) for part in parts]
        waiting = dict(
            zip(
                self._submitted(functools.partial(worker.perform_on, self._driver, job), packed, *more),
                parts,
                strict=True,
            )
        )
        try:
            for future in self._dask.as_completed(waiting, loop=self._client.loop):
                part = waiting.pop(future)
                yield {part[index]: value for index, value in self._result(future).items()}
        finally:
            for future in waiting:
                future.release()

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except self._dask.KilledWorker as error:
            raise RunError(
                "the same work has killed several workers, most likely by using up their memory. Use fewer "
                "workers or a smaller batch: the same command goes on from what is in the cache."
            ) from error
        except self._dask.CancelledError as error:
            raise RunError(_NO_SCHEDULER) from error
