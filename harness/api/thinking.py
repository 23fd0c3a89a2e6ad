"""Where a reasoning model's answer begins and ends."""

import re
from collections.abc import Iterable

_OPENING = re.compile(r"\s*<think>")
_CLOSING = re.compile(r"</think>\s*")


def answer_start(text: str) -> int | None:
    """The position after any thinking, or None while the thinking is unfinished.

    A closing tag alone counts, because some chat templates put the opening one in the prompt.
    """
    if closing := _CLOSING.search(text):
        return closing.end()
    return None if _OPENING.match(text) else 0


def first_stop(text: str, stops: Iterable[str], start: int = 0) -> int | None:
    return min((index for stop in stops if (index := text.find(stop, start)) >= 0), default=None)
