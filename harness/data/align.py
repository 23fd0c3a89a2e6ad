"""Aligning files whose n-th items belong together."""

import logging
from collections.abc import Sequence
from typing import TypeVar

from harness.api.errors import InputError

_log = logging.getLogger(__name__)
Item = TypeVar("Item")


def fit(items: Sequence[Item], count: int, name: str, expected: str) -> Sequence[Item]:
    """Return exactly ``count`` items. Blank lines after those were added by an editor, and are dropped."""
    surplus = items[count:]
    if len(items) < count or not all(isinstance(item, str) and not item.strip() for item in surplus):
        raise InputError(
            f"{name} has {len(items)} items, but {expected} has {count}. They must match one to one: "
            "look for a header, a missing line, or a text that spans lines (JSON Lines can hold those)."
        )
    if surplus:
        _log.warning("%s: ignored %d blank lines at its end", name, len(surplus))
    return items[:count]
