"""The ways in which a request fails, and what a server's error body says in each of the usual layouts."""

import json
import re
from dataclasses import dataclass
from typing import Any

from harness import RunError

_LONGEST_MESSAGE = 300
# vLLM prints pydantic's errors into its message, so a location may be in JSON's quotes or in Python's.
_NAMED_FIELD = re.compile(r"""["'](?:param|field)["']: ?["'](\w+)|["']loc["']: ?[\[(]["']body["'], ?["'](\w+)""")


class FailedError(Exception):
    """This request has no answer. Others may."""


class ExhaustedError(FailedError):
    """The request failed on every try, in a way that is the server's fault."""


class RejectedError(FailedError):
    """The server will not take the request as it is, so it is not retried."""

    def __init__(self, status: int, body: "ErrorBody", advice: str) -> None:
        super().__init__(f"HTTP {status}: {body.summary}")
        self.status = status
        self.body = body
        self.advice = advice
        """This tells the user what to do if every request is rejected like this."""


class TryAgainError(Exception):
    """This try has failed, and another may succeed."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait
        """The server asks to wait this many seconds."""


class UnreachableError(RunError):
    """Nothing listens at the address."""


class NotFoundError(RunError):
    """The server has no such endpoint, or no such model at it."""


class NoEchoError(RunError):
    """The server gave no usable log-probabilities for a prompt."""

    def __init__(self, message: str, *, is_certain: bool = True) -> None:
        super().__init__(message)
        self.is_certain = is_certain
        """This is False if the server only failed, and may do better another time."""


@dataclass(frozen=True)
class ErrorBody:
    text: str

    @property
    def message(self) -> str:
        try:
            return _message(json.loads(self.text)) or self.text
        except ValueError:
            return self.text

    @property
    def summary(self) -> str:
        """Return the start of the message, as a sentence on one line."""
        return " ".join(self.message.split())[:_LONGEST_MESSAGE].rstrip(".") + "."

    @property
    def fields(self) -> list[str]:
        """Return the request's fields that the body names outside its prose, as in OpenAI's ``param``."""
        return [param or location for param, location in _NAMED_FIELD.findall(self.text)]


def error_in(reply: Any) -> tuple[int, str] | None:
    """Return the status and body of an error that came with status 200, beside the choices or inside one."""
    if isinstance(reply, list) and reply:
        reply = reply[0]
    if not isinstance(reply, dict):
        return None
    error = reply if reply.get("object") == "error" else reply.get("error")
    if not error:
        return error_in(reply.get("choices"))
    return _status(error), json.dumps({"error": error}, ensure_ascii=False)


def _status(error: Any) -> int:
    """Return the status that an error claims. One that claims none is taken for a passing fault of the server."""
    if not isinstance(error, dict):
        return 500
    for key in ("code", "status", "status_code"):
        if re.fullmatch(r"[45]\d\d", str(error.get(key))):
            return int(error[key])
    return 400 if error.get("param") or error.get("type") == "invalid_request_error" else 500


def _message(error: Any) -> str:
    if isinstance(error, list):
        return "; ".join(filter(None, map(_message, error)))
    if not isinstance(error, dict):
        return error if isinstance(error, str) else ""
    if "msg" in error:  # FastAPI's. Its `input` is left out, because that may repeat the whole request.
        place = ".".join(map(str, error.get("loc") or ()))
        return f"{place}: {error['msg']}".removeprefix(": ")
    message = next(filter(None, (_message(error.get(key)) for key in ("error", "message", "detail"))), "")
    # OpenRouter's own message says only that the provider failed.
    upstream = error["metadata"].get("raw") if isinstance(error.get("metadata"), dict) else None
    return f"{message}: {ErrorBody(upstream).message}" if isinstance(upstream, str) else message
