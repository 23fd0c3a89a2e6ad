"""The JSON in a reply."""

import json
import re
from collections.abc import Sequence

_MARK = re.compile(r'"(?:\\.|[^"\\\n])*+"?|[\[\]{}]')
_OPENING = re.compile(r"[\[{]")


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def json_value(blocks: Sequence[str], reply: str) -> str:
    """Return the last block, or else the longest value in the prose. No part of a broken value is taken."""
    if blocks:
        return blocks[-1].strip()
    values, depth, start, position = [], 0, 0, 0
    # Outside a value, a quotation mark is prose.
    while mark := (_MARK if depth else _OPENING).search(reply, position):
        position = mark.end()
        if mark[0] in "[{":
            start, depth = start if depth else mark.start(), depth + 1
        elif mark[0] in "]}":
            depth -= 1
            values += [] if depth else [reply[start:position]]
    values += [reply[start:]] if depth else []
    return max(reversed(values), key=len, default=reply).strip()
