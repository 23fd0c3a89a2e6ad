"""The tags by which a user tells runs apart, such as a checkpoint's step."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from harness.api.errors import InputError
from harness.data.rows import plain_data
from harness.result.schema import Tag

_LONGEST = 1000


def checked_tags(tags: Mapping[str, Any] | None) -> dict[str, Tag]:
    checked = {}
    for key, given in (tags or {}).items():
        value = plain_data(given)
        if not (isinstance(key, str) and key.strip() and isinstance(value, str | int | float)):
            raise InputError(
                f"a tag has a name, and a text or a finite number as its value; not {key!r}={given!r:.80}."
            )
        if len(f"{key}{value}") > _LONGEST:
            raise InputError(f"the tag {key:.80} is longer than {_LONGEST:,} characters.")
        checked[key] = value
    return checked


def parse_tags(pairs: Iterable[str]) -> dict[str, Tag]:
    """Read `KEY=VALUE` pairs. A value is a number if that keeps its spelling, so that a commit `12e4567` stays text."""
    tags: dict[str, Tag] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise InputError(f"--tag takes KEY=VALUE, such as step=500; not {pair!r:.80}.")
        if key in tags:
            raise InputError(f"the tag {key} is given twice. Keep one.")
        tags[key] = text
        with contextlib.suppress(ValueError, RecursionError):
            if type(number := json.loads(text)) in (int, float) and str(plain_data(number)) == text:
                tags[key] = number
    return tags
