"""One request, retried as OpenAI's own client would.

That client is not used because it retries an exhausted quota, and does not retry a reply that is broken or empty.
"""

import asyncio
import contextlib
import email.utils
import json
import random
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import aiohttp

from harness import RunError
from harness_openai.access import Access
from harness_openai.errors import (
    ErrorBody,
    ExhaustedError,
    NotFoundError,
    RejectedError,
    TryAgainError,
    UnreachableError,
    error_in,
)
from harness_openai.meter import Meter
from harness_openai.options import ServerOptions

Answer = TypeVar("Answer")
FIRST_WAIT, LONGEST_WAIT, LONGEST_RETRY_AFTER = 0.5, 8.0, 120.0
_RETRIED = (408, 409, 429)
_ABOUT_THE_KEY = re.compile(r"(?i)api[ _-]?key|credential|authenticat")


class Connection:
    def __init__(self, session: aiohttp.ClientSession, access: Access, options: ServerOptions, meter: Meter) -> None:
        self._session = session
        self._meter = meter
        self._access = access
        self._options = options
        self._proxy = access.proxy()
        self._has_connected = False
        self.stopped = asyncio.Event()
        """This is set when the run is ending: what is in flight may finish, and nothing is sent again."""

    async def ask(self, path: str, body: Mapping[str, Any] | None, read: Callable[[Any], Answer]) -> Answer:
        """POST ``body``, or GET if there is none. A reply that ``read`` cannot make sense of is asked for again."""
        for attempt in range(self._options.retries + 1):
            if body is not None and (seconds := self._meter.take_turn()):
                if await self._wait(seconds):
                    raise RunError("the run was stopped before this request's turn.")
                self._meter.check()
            try:
                return read(await self._send(path, body))
            except aiohttp.ClientConnectorError as error:
                if not self._has_connected or attempt == self._options.retries:
                    raise UnreachableError(f"cannot reach {self._access.url}: {error.strerror}. Is it up?") from None
                failure = TryAgainError("no connection")
            except TimeoutError:
                failure = TryAgainError(f"no reply within the `timeout` of {self._options.timeout:g} s")
            except aiohttp.ClientError as error:
                failure = TryAgainError(f"the connection broke ({type(error).__name__})")
            except (ValueError, LookupError, TypeError, AttributeError):
                failure = TryAgainError("the reply is not the JSON that the API defines")
            except TryAgainError as error:
                failure = error
            self._has_connected = True
            if attempt == self._options.retries or await self._wait(_backoff(attempt, failure.wait)):
                break
        raise ExhaustedError(f"{str(failure).rstrip('.')}, on each of {attempt + 1} tries")

    async def _wait(self, seconds: float) -> bool:
        """Wait, and return whether the run was stopped meanwhile."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.stopped.wait(), seconds)
        return self.stopped.is_set()

    async def _send(self, path: str, body: Mapping[str, Any] | None) -> Any:
        method, url = "GET" if body is None else "POST", f"{self._access.url}/{path}"
        # A redirect would carry the prompt to an address that the user never named.
        async with self._session.request(method, url, json=body, proxy=self._proxy, allow_redirects=False) as response:
            self._has_connected = True
            content = await response.read()
        if response.status == 200:
            reply = json.loads(content)
            if not (error := error_in(reply)):
                if body is not None:
                    self._meter.charge(reply)
                return reply
        else:
            error = response.status, content.decode(errors="replace")
        raise self._failure(*error, response.headers, is_listing=body is None)

    def _failure(self, status: int, text: str, headers: Mapping[str, str], *, is_listing: bool) -> Exception:
        body = ErrorBody(self._access.scrubbed(text))
        reason = f"HTTP {status}: {body.summary}"
        wait, advice = _retry_after(headers), headers.get("x-should-retry")
        stop = f"{self._access.url} answered {reason}"
        if status == 402 or "insufficient_quota" in text:
            return RunError(f"the quota is used up: {stop} Add credit, and run again: no answer is paid for twice.")
        if advice == "true" or (advice != "false" and (status in _RETRIED or (status >= 500 and status != 501))):
            if wait is not None and wait > LONGEST_RETRY_AFTER:
                return RunError(f"{stop} It asks for a wait of {wait:.0f} s. Run again then, to go on from here.")
            return TryAgainError(reason, wait)
        # Any other 403 may concern one prompt alone, which a filter has flagged.
        if (status == 401 or (status == 403 and _ABOUT_THE_KEY.search(body.message))) and not is_listing:
            return RunError(f"{stop} {self._access.key_advice}")
        if (status in (404, 405, 501) or status < 400) and not is_listing:
            return NotFoundError(f"{stop} Check the model's name, `base_url` and `chat`.")
        check = "Check the model's options and the task's `generation` settings; null in `extra` leaves a field out."
        return RejectedError(status, body, self._access.key_advice if status == 403 else check)


def _backoff(attempt: int, asked: float | None) -> float:
    usual: float = min(FIRST_WAIT * 2 ** min(attempt, 16), LONGEST_WAIT) * random.uniform(0.75, 1)
    return usual if asked is None else asked


def _retry_after(headers: Mapping[str, str]) -> float | None:
    readers: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    for read in readers:
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, read())
    return None
