"""Which field of a request a server has refused."""

import re
from collections.abc import Collection

from harness_openai.errors import RejectedError

TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
# If an error names several, the one whose loss matters least goes first.
_OPTIONAL_FIELDS = (
    *("stop", "seed", *TOKEN_LIMITS),
    *("min_p", "repeat_penalty", "repetition_penalty", "presence_penalty", "frequency_penalty"),
    *("top_k", "top_p", "temperature"),
)
# A gateway passes on the words of the API behind it.
_ALIASES = {"stopsequences": "stop", "randomseed": "seed"}
_ABOUT_SIZE = re.compile(r"(?i)too (large|long|big|many|high|small|low)|context|exceed|at (most|least)|maximum|[<>]")


def refused_field(error: RejectedError, sent: Collection[str]) -> str | None:
    """Return the field, among those that the adapter chose to send, that the error names."""
    if error.status not in (400, 422):
        return None
    message = error.body.message
    candidates = [field for field in _OPTIONAL_FIELDS if field in sent]
    if _ABOUT_SIZE.search(message):
        # The limit's value is at fault. Under its other name, some servers would ignore it.
        candidates = [field for field in candidates if field not in TOKEN_LIMITS]
    for names in (error.body.fields, re.findall(r"[A-Za-z_-]+", message)):
        named = set(map(_normalised, names))
        if field := next((field for field in candidates if _normalised(field) in named), None):
            return field
    return None


def _normalised(name: str) -> str:
    """Return one spelling for `top_k`, `top-k` and `topK`."""
    letters = re.sub("[_-]", "", name.lower())
    return _ALIASES.get(letters, letters)
