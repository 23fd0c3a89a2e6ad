"""Chat turns, function schemas and calls as data files hold them, checked and put into one form."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from harness.api.errors import InputError

Turn = dict[str, Any]
_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant", "tool": "tool"}


def objects(values: Iterable[object], example: str) -> list[Mapping[str, Any]]:
    """Return the mappings among some values. A table's cell holds them as JSON text, and a null holds none."""
    found: list[Mapping[str, Any]] = []
    for given in values:
        try:
            value = json.loads(given.strip() or "null") if isinstance(given, str) else given
        except (ValueError, RecursionError):
            value = given
        for each in value if isinstance(value, list) else [] if value is None else [value]:
            if not isinstance(each, Mapping):
                raise InputError(f"expected a list of {example}, not {each!r:.80}.")
            found.append(each)
    return found


def user_turns(texts: tuple[str, ...]) -> tuple[str, ...]:
    """Return the turns, also where a table's one cell holds them all as a JSON list."""
    try:
        listed = json.loads(texts[0]) if len(texts) == 1 and texts[0].lstrip().startswith("[") else None
    except (ValueError, RecursionError):
        return texts
    return tuple(listed) if listed and all(isinstance(each, str) for each in listed) else texts


def turn(given: Mapping[str, Any]) -> Turn:
    """Return a chat turn in OpenAI's form, with its content as one text, and without keys that no model reads."""
    if "role" not in given or not (given.get("content") is not None or given.get("tool_calls")):
        keys = ", ".join(key for key, value in given.items() if value is not None) or "none"
        raise InputError(f"a turn needs a `role` and a `content`. One has the keys: {keys}.")
    if not (role := _ROLES.get(str(given["role"]).strip().lower())):
        raise InputError(f"{given['role']!r:.80} is not a role. Use system, user, assistant or tool.")
    more = {key: given[key] for key in ("name", "tool_calls", "tool_call_id") if given.get(key)}
    return {"role": role, "content": _text(given.get("content")), **more}


def _text(content: object) -> str:
    if isinstance(content, str | int | float | None):
        return "" if content is None else str(content)
    parts: list[Any] = content if isinstance(content, list) else [content]
    if not all(isinstance(part, Mapping) and isinstance(part.get("text"), str) for part in parts):
        raise InputError(f"a turn's content must be text, not {content!r:.80}. Images and sound are not supported.")
    return "".join(part["text"] for part in parts)


def function(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a function's schema, or a call of one, without OpenAI's wrapper."""
    inner = given.get("function") or given
    if not (isinstance(inner, Mapping) and isinstance(inner.get("name"), str) and inner["name"]):
        raise InputError(f"a function needs a `name`, which {given!r:.80} lacks.")
    return {key: value for key, value in inner.items() if value is not None and key != "type"}


def call(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return a call as ``{name, arguments}``. Arguments that are not a JSON object stay as the model wrote them."""
    inner = function(given)
    arguments = inner.get("arguments", inner.get("parameters", {}))
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        parsed = None
    return {"name": inner["name"], "arguments": parsed if isinstance(parsed, dict) else arguments}


def assistant_turn(text: str, calls: Iterable[Mapping[str, Any]], position: int) -> Turn:
    """Return a reply as the turn at some position of a conversation."""
    wrapped = [
        {
            "id": f"c{position:04}{number:04}",  # Mistral's templates insist on nine letters or digits.
            "type": "function",
            "function": {"name": each["name"], "arguments": _as_json(each["arguments"])},
        }
        for number, each in enumerate(calls)
    ]
    return {"role": "assistant", "content": text} | ({"tool_calls": wrapped} if wrapped else {})


def _as_json(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
