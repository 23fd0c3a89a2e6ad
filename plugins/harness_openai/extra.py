"""What the option `extra` does to a task's settings."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

from harness_openai.refusals import TOKEN_LIMITS

SEED_RANGE = 2**31
_TASK_FIELDS = {
    *(*TOKEN_LIMITS, "max_new_tokens", "max_output_tokens", "n_predict"),
    *("temperature", "top_p", "top_k", "seed", "stop"),
}
# Every task sets these two, so deleting them changes every task. Null for another field changes few, or none.
_ALWAYS_SET = {*TOKEN_LIMITS, "temperature"}


def replaced_settings(extra: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of ``extra`` that take the place of a task's `generation` settings, in a fixed order."""
    fields = sorted(extra.keys() & _TASK_FIELDS)
    return {field: extra[field] for field in fields if extra[field] is not None or field in _ALWAYS_SET}


def for_draw(extra: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """Return the fields for one draw. A seed among them shifts the draw's own, so that draws stay distinct."""
    given = extra.get("seed")
    if given is None:
        return dict(extra)
    shift = given if isinstance(given, int) else zlib.crc32(json.dumps(given).encode())
    return {**extra, "seed": (seed + shift) % SEED_RANGE}
