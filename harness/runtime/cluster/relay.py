"""Carrying a model's answers from a worker to the driver as they are finished, and not when their chunk is.

A chunk must be large to batch well, and may take hours. So each batch goes through a queue on the scheduler, and the
driver posts there which answers it has. A worker that takes over a dead one's chunk leaves those out.
"""

import contextlib
import pickle
import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from harness.runtime.cluster.connect import dask_distributed

Answer = Callable[[list[Any]], Iterable[Mapping[int, Any]]]


class Receiver:
    """The driver's end. Answers are known by the indices of their requests."""

    def __init__(self, client: Any) -> None:
        dask = dask_distributed()
        self.name = f"harness-{secrets.token_hex(8)}"
        self._queue, self._posted = dask.Queue(self.name, client), dask.Variable(self.name, client)
        self._received: set[int] = set()
        self._posted.set([])

    def take(self, unfinished: Iterable[Sequence[int]]) -> dict[int, Any]:
        """Return the answers that have come since the last call. ``unfinished`` are the chunks that may run again."""
        batches = map(pickle.loads, self._queue.get(batch=True))
        new = {index: answer for batch in batches for index, answer in batch.items() if index not in self._received}
        if new:
            self._received.update(new)
            self._posted.set([index for chunk in unfinished for index in chunk if index in self._received])
        return new

    def close(self) -> None:
        with contextlib.suppress(OSError):  # The scheduler may have gone.
            self._queue.close()
            self._posted.delete()


class Sender:
    """A worker's end. It must be made in the thread of one of Dask's tasks."""

    def __init__(self, name: str) -> None:
        dask = dask_distributed()
        client = dask.get_client()
        self._received = set(dask.Variable(name, client).get(timeout=60))
        self._queue = dask.Queue(name, client)

    def send(self, answer: Answer, requests: Mapping[int, Any]) -> None:
        """Answer those of the requests that the driver lacks."""
        indices = [index for index in requests if index not in self._received]
        with contextlib.closing(self._queue):
            for batch in filter(None, answer([requests[index] for index in indices]) if indices else ()):
                self._queue.put(pickle.dumps({indices[place]: value for place, value in batch.items()}))
