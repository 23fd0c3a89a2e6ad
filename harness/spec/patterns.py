"""Regular expressions from a task file. Python's own module cannot stop one that backtracks without end."""

import math

import regex

from harness.api.errors import InputError
from harness.spec.sandbox import MAX_SECONDS

_MAX_REPEATS = 100_000


def matches(pattern: str, text: str) -> "list[regex.Match[str]]":
    # This module unrolls a repeat when it compiles.
    if math.prod(max(1, int(count)) for count in regex.findall(r"\{\s*(\d{1,12})", pattern)) > _MAX_REPEATS:
        raise InputError(f"the pattern {pattern!r:.80} has counted repeats that multiply to over {_MAX_REPEATS:,}")
    try:
        return list(regex.finditer(pattern, text, timeout=MAX_SECONDS))
    except TimeoutError:
        raise InputError(
            f"the pattern {pattern!r:.80} runs for over {MAX_SECONDS} seconds on one text, which is the time limit. "
            "Avoid a repeat inside a repeat"
        ) from None
