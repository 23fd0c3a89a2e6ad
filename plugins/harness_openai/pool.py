"""Many requests at once, with each answer handed over as soon as it arrives."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Generic, TypeVar

import aiohttp

from harness import RunError
from harness_openai.access import Access
from harness_openai.connection import Connection, ExhaustedError, FailedError
from harness_openai.options import ServerOptions

Answer = TypeVar("Answer")
Job = Callable[[Connection], Awaitable[Answer]]
_MOST_FAILURES_IN_A_ROW = 8


class Pool(Generic[Answer]):
    """Its event loop has a thread of its own, so that it also works where one is running, as in a notebook."""

    def __init__(self, access: Access, options: ServerOptions, jobs: Sequence[Job[Answer]]) -> None:
        self._access = access
        self._options = options
        self._waiting = list(enumerate(jobs))[::-1]
        self._arrived: queue.SimpleQueue[tuple[int, Answer | FailedError] | None] = queue.SimpleQueue()
        self._failures_in_a_row = 0
        self._error: Exception | None = None

    def __iter__(self) -> Iterator[dict[int, Answer | FailedError]]:
        """Whatever stops the run, the answers that have been paid for come first."""
        loop = asyncio.new_event_loop()
        work = loop.create_task(self._work())
        work.add_done_callback(lambda _: self._arrived.put(None))
        thread = threading.Thread(target=loop.run_until_complete, args=(asyncio.wait([work]),), daemon=True)
        thread.start()
        try:
            while (first := self._arrived.get()) is not None:
                yield dict([first, *self._backlog()])
        except KeyboardInterrupt:
            yield dict(self._backlog())
            raise
        finally:
            loop.call_soon_threadsafe(work.cancel)
            thread.join()
            loop.close()
        if error := self._error or work.exception():
            raise error

    def _backlog(self) -> Iterator[tuple[int, Answer | FailedError]]:
        with contextlib.suppress(queue.Empty):
            while item := self._arrived.get_nowait():
                yield item
            self._arrived.put(None)

    async def _work(self) -> None:
        async with aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {self._access.key}"} if self._access.key else None,
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=self._options.timeout),
            trust_env=not self._access.is_local,  # For proxies.
        ) as session:
            connection = Connection(session, self._access, self._options)
            await asyncio.gather(*(self._worker(connection) for _ in range(self._options.concurrency)))

    async def _worker(self, connection: Connection) -> None:
        while self._waiting and not self._error:
            index, job = self._waiting.pop()
            try:
                self._arrived.put((index, await self._attempt(job, connection)))
            except Exception as error:
                self._error = self._error or error
                connection.stopped.set()

    async def _attempt(self, job: Job[Answer], connection: Connection) -> Answer | FailedError:
        try:
            answer = await job(connection)
        except FailedError as error:
            self._failures_in_a_row += isinstance(error, ExhaustedError)
            if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW and self._waiting:
                raise RunError(f"{self._access.url} keeps failing: {error}. Run again to go on from here.") from None
            return error
        self._failures_in_a_row = 0
        return answer
