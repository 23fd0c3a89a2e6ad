"""Regular expressions from a task or its data, with a limit on time. Python's own module cannot be stopped."""

import functools
import math

import regex

from harness import InputError

SECONDS = 2
_MAX_REPEATS = 100_000


@functools.lru_cache(maxsize=1024)
def compiled(pattern: str, flags: int = 0) -> "regex.Pattern[str]":
    # This module unrolls a repeat when it compiles. Only nested repeats multiply.
    counts = [(closing, int(count)) for closing, count in regex.findall(r"(\)?)\{\s*(\d{1,12})", pattern)]
    nested = math.prod(max(1, count) for closing, count in counts if closing)
    if nested * max((count for closing, count in counts if not closing), default=1) > _MAX_REPEATS:
        raise InputError(f"the pattern {pattern!r:.80} has counted repeats that multiply to over {_MAX_REPEATS:,}.")
    try:
        return regex.compile(pattern, flags)
    except (regex.error, RecursionError) as error:
        raise InputError(f"{pattern!r:.80} is no regular expression: {error}.") from None
