"""One request, retried as OpenAI's own client would.

That client is not used because it retries an exhausted quota, and does not retry a reply that is broken or empty.
"""

import asyncio
import contextlib
import email.utils
import json
import random
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import aiohttp

from harness import RunError
from harness_openai.access import Access
from harness_openai.options import ServerOptions

Answer = TypeVar("Answer")
FIRST_WAIT, LONGEST_WAIT, LONGEST_ASKED_WAIT = 0.5, 8.0, 120.0
_RETRIED = (408, 409, 429)


class FailedError(Exception):
    """This request has no answer. Others may."""


class ExhaustedError(FailedError):
    """It failed on every try, in a way that is the server's fault."""


class UnreachableError(RunError):
    """Nothing listens at the address."""


class _TryAgainError(Exception):
    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class Connection:
    def __init__(self, session: aiohttp.ClientSession, access: Access, options: ServerOptions) -> None:
        self._session = session
        self._access = access
        self._options = options
        self._has_connected = False
        self.stopped = asyncio.Event()
        """Set when the run is ending: what is in flight may finish, and nothing is sent again."""

    async def ask(self, path: str, body: Mapping[str, Any] | None, read: Callable[[Any], Answer]) -> Answer:
        """POST ``body``, or GET if there is none. A reply that ``read`` cannot make sense of is asked for again."""
        for attempt in range(self._options.retries + 1):
            try:
                return read(await self._once(path, body))
            except aiohttp.ClientConnectorError as error:
                if not self._has_connected or attempt == self._options.retries:
                    raise UnreachableError(f"cannot reach {self._access.url}: {error.strerror}. Is it up?") from None
                failure = _TryAgainError("no connection")
            except TimeoutError:
                failure = _TryAgainError(f"no reply within the `timeout` of {self._options.timeout:g} s")
            except aiohttp.ClientError as error:
                failure = _TryAgainError(f"the connection broke ({type(error).__name__})")
            except (ValueError, LookupError, TypeError, AttributeError):
                failure = _TryAgainError("the reply is not the JSON that the API defines")
            except _TryAgainError as error:
                failure = error
            self._has_connected = True
            if attempt == self._options.retries or await self._wait(attempt, failure.wait):
                break
        raise ExhaustedError(f"{str(failure).rstrip('.')}, on each of {attempt + 1} tries")

    async def _wait(self, attempt: int, asked: float | None) -> bool:
        """Whether the run was stopped meanwhile."""
        backoff = min(FIRST_WAIT * 2 ** min(attempt, 16), LONGEST_WAIT) * random.uniform(0.75, 1)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.stopped.wait(), backoff if asked is None else asked)
        return self.stopped.is_set()

    async def _once(self, path: str, body: Mapping[str, Any] | None) -> Any:
        method, url = "GET" if body is None else "POST", f"{self._access.url}/{path}"
        # A redirect would carry the prompt to an address that the user never named.
        async with self._session.request(method, url, json=body, allow_redirects=False) as response:
            self._has_connected = True
            content = await response.read()
        if response.status == 200:
            return json.loads(content)
        raise self._refusal(response.status, response.headers, content, is_listing=body is None)

    def _refusal(self, status: int, headers: Mapping[str, str], content: bytes, *, is_listing: bool) -> Exception:
        text = self._access.scrubbed(content.decode(errors="replace"))
        said = f"HTTP {status}: {_message(text)}"
        wait, advice = _asked_wait(headers), headers.get("x-should-retry")
        stop = f"{self._access.url} answered {said}"
        if status == 402 or (status == 429 and "insufficient_quota" in text):
            return RunError(f"the quota is used up: {stop} Add credit, and run again: no answer is paid for twice.")
        if advice == "true" or (advice != "false" and (status in _RETRIED or (status >= 500 and status != 501))):
            if wait is not None and wait > LONGEST_ASKED_WAIT:
                return RunError(f"{stop} It asks for a wait of {wait:.0f} s. Run again then, to go on from here.")
            return _TryAgainError(said, wait)
        if status in (401, 403) and not is_listing:
            return RunError(f"{stop} {self._access.key_advice}")
        if (status in (404, 405, 501) or status < 400) and not is_listing:
            return RunError(f"{stop} Check the model's name, `base_url` and `chat`.")
        return FailedError(said)


def _message(text: str) -> str:
    with contextlib.suppress(ValueError, LookupError, TypeError):
        text = str(json.loads(text)["error"]["message"])
    return " ".join(text.split())[:300].rstrip(".") + "."


def _asked_wait(headers: Mapping[str, str]) -> float | None:
    readers: list[Callable[[], float]] = [
        lambda: float(headers["retry-after-ms"]) / 1000,
        lambda: float(headers["retry-after"]),
        lambda: email.utils.parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(),
    ]
    for read in readers:
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, read())
    return None
