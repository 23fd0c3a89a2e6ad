"""Many requests at once, with each answer handed over as soon as it arrives."""

import asyncio
import contextlib
import queue
import re
import threading
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Container, Iterator, Sequence
from typing import Generic, TypeVar

import aiohttp

from harness import RunError
from harness_openai.access import Access
from harness_openai.connection import Connection
from harness_openai.errors import ExhaustedError, FailedError, RejectedError
from harness_openai.meter import BudgetError, Meter
from harness_openai.options import ServerOptions

Answer = TypeVar("Answer")
ServerCall = Callable[[Connection], Awaitable[Answer]]
_MOST_FAILURES_IN_A_ROW = 8
_MOST_EQUAL_REJECTIONS = 4
_LAST_TRIES = 4
_REQUEST_ID = re.compile(r"(?=[a-zA-Z_-]*\d)[\w-]{8,}")


class _CircuitBreaker:
    """This tells a server that fails every request from one that fails only some prompts."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._has_succeeded = False
        self._failures_in_a_row = 0
        self._rejections: Counter[str] = Counter()
        self.reason_to_stop: str | None = None

    def succeeded(self) -> None:
        self._has_succeeded, self._failures_in_a_row, self.reason_to_stop = True, 0, None

    def failed(self, error: FailedError) -> None:
        if isinstance(error, ExhaustedError):
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
                self.reason_to_stop = f"{self._url} keeps failing: {error}. Run again to go on from here."
        elif isinstance(error, RejectedError) and not self._has_succeeded:
            self._rejections[message := _REQUEST_ID.sub("", str(error))] += 1
            if self._rejections[message] >= _MOST_EQUAL_REJECTIONS:
                self.reason_to_stop = (
                    f"{self._url} has rejected every request so far: {error} {error.advice} "
                    "If only those prompts are at fault, run again: the others then go first."
                )


class Pool(Generic[Answer]):
    """A pool runs its calls in an event loop on its own thread, so it also works where one runs, as in a notebook.

    The calls whose indices are in ``failed_before`` go last, and their failing again does not stop the run.
    """

    def __init__(
        self,
        access: Access,
        options: ServerOptions,
        meter: Meter,
        calls: Sequence[ServerCall[Answer]],
        failed_before: Container[int] = (),
    ) -> None:
        self._access = access
        self._options = options
        self._meter = meter
        self._calls = calls
        self._untried = deque(index for index in range(len(calls)) if index not in failed_before)
        self._repeated = deque(index for index in range(len(calls)) if index in failed_before)
        self._arrived: queue.SimpleQueue[tuple[int, Answer | FailedError] | None] = queue.SimpleQueue()
        self._breaker = _CircuitBreaker(access.url)
        self._error: Exception | None = None

    def __iter__(self) -> Iterator[dict[int, Answer | FailedError]]:
        """Yield the answers as they arrive. Those that have been paid for come before any error that stops the run."""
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
            headers=self._access.headers(),
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=self._options.timeout),
        ) as session:
            connection = Connection(session, self._access, self._options, self._meter)
            while self._untried and not self._error:
                # A failure can come sooner than an answer, so the server is judged only when nothing is in flight.
                await self._run(self._untried, connection, may_pause=True)
                if self._breaker.reason_to_stop:
                    # Neighbouring prompts are often alike, so those at the far end get a try too.
                    last = deque(self._untried.pop() for _ in range(min(_LAST_TRIES, len(self._untried))))
                    await self._run(last, connection)
                if self._breaker.reason_to_stop and self._untried:
                    raise RunError(self._breaker.reason_to_stop)
            await self._run(self._repeated, connection)

    async def _run(self, waiting: deque[int], connection: Connection, *, may_pause: bool = False) -> None:
        """Run the waiting calls. With ``may_pause``, start no more of them once the server seems to fail them all."""
        is_paused = False

        async def work() -> None:
            nonlocal is_paused
            while waiting and not (is_paused or self._error):
                await self._attempt(waiting.popleft(), connection)
                is_paused |= may_pause and self._breaker.reason_to_stop is not None

        await asyncio.gather(*(work() for _ in range(self._options.concurrency)))

    async def _attempt(self, index: int, connection: Connection) -> None:
        try:
            self._meter.check()
            self._arrived.put((index, await self._calls[index](connection)))
        except FailedError as error:
            self._arrived.put((index, error))
            self._breaker.failed(error)
        except BudgetError as error:
            self._error = self._error or error  # What has started may finish, retries included.
        except Exception as error:
            self._error = self._error or error
            connection.stopped.set()
        else:
            self._breaker.succeeded()
