"""Reads instructions from a metric's options, or from a row in IFEval's columns."""

import difflib
import json
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from harness_instructions.checks import KINDS, Instruction

KINDS_COLUMN, ARGUMENTS_COLUMN = "instruction_id_list", "kwargs"
_BY_SHORT_NAME = {kind.partition(":")[2]: kind for kind in KINDS}


def instruction(given: object) -> Instruction:
    """Read a kind's name, or a mapping of `id` and the arguments. A fault raises ``ValueError``."""
    fields = dict(given) if isinstance(given, Mapping) else {"id": given}
    name = str(fields.pop("id", "")).strip().lower()
    if not (kind := KINDS.get(_BY_SHORT_NAME.get(name, name))):
        close = difflib.get_close_matches(name, [*KINDS, *_BY_SHORT_NAME], 1)
        advice = f"The closest is {close[0]!r}" if close else "docs/graders.md lists them"
        raise ValueError(f"the `id` {name!r:.80} is not a kind of instruction. {advice}")
    for key in ("keywords", "forbidden_words"):
        if isinstance(words := fields.get(key), str) and "," in words:
            raise ValueError(f"{kind.kind}: {key}: write several words as a list, such as [{words:.80}]")
    try:
        # The hub's copy of IFEval gives every argument of every kind, as null where it does not apply.
        return kind.model_validate({key: value for key, value in fields.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        place, takes = "".join(f"{key}: " for key in first["loc"][:1]), ", ".join(kind.model_fields) or "no arguments"
        raise ValueError(
            f"{kind.kind}: {place}{first['msg'].removeprefix('Value error, ')}. It takes {takes}"
        ) from None


def instructions_of(row: Mapping[str, Any]) -> list[Instruction]:
    """Return the instructions in a row's columns. A fault raises ``ValueError``."""
    kinds = _listed(row, KINDS_COLUMN)
    arguments = _listed(row, ARGUMENTS_COLUMN) if kinds else []
    arguments = arguments or [{}] * len(kinds)
    if len(arguments) != len(kinds) or not all(isinstance(each, Mapping | None) for each in arguments):
        raise ValueError(f"`{ARGUMENTS_COLUMN}` must hold one mapping for each of its {len(kinds)} instructions")
    return [instruction({**(own or {}), "id": kind}) for kind, own in zip(kinds, arguments, strict=True)]


def _listed(row: Mapping[str, Any], column: str) -> list[Any]:
    """Return a column's list. A table's cell holds it as JSON text, or holds one kind's name."""
    value = row.get(column)
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise ValueError(f"`{column}` is not JSON, which has double quotes round each text") from None
    return value if isinstance(value, list) else [value] if value else []
