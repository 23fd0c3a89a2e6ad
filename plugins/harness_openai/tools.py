"""Function calling: the tools and earlier calls in a request, and the calls in a reply."""

import itertools
import json
import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness import Prompt

_FORBIDDEN_IN_NAME = re.compile(r"[^a-zA-Z0-9_-]")
_LONGEST_NAME = 64


def api_names(prompt: Prompt) -> dict[str, str]:
    """Map each function's name to a distinct one that OpenAI's API accepts. A name that it accepts already stays."""
    names = [function["name"] for function in prompt.functions()]
    accepted = {name: name for name in names if name == _sanitised(name)}
    for name in names:
        if name not in accepted:
            suffixes = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
            candidates = (_sanitised(name, suffix) for suffix in suffixes)
            accepted[name] = next(candidate for candidate in candidates if candidate not in accepted.values())
    return accepted


def _sanitised(name: str, suffix: str = "") -> str:
    return _FORBIDDEN_IN_NAME.sub("_", name)[: _LONGEST_NAME - len(suffix)] + suffix


def api_tools(prompt: Prompt) -> list[dict[str, Any]]:
    """Return the prompt's functions in OpenAI's wrapper."""
    names = api_names(prompt)
    return [{"type": "function", "function": tool | {"name": names[tool["name"]]}} for tool in prompt.functions()]


def api_messages(messages: Iterable[dict[str, Any]], names: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return the turns with their calls and results as the API demands them.

    Data sets often leave out the ids that pair a result with its call. Such results are paired in order.
    """
    turns, numbers = [], itertools.count(1)
    unanswered: deque[str] = deque()
    for message in messages:
        turn = dict(message)
        if calls := turn.pop("tool_calls", None):
            # Mistral's templates demand an id of nine letters and digits.
            turn["tool_calls"] = [_api_call(call, f"call{next(numbers):05}", names) for call in calls]
            unanswered = deque(call["id"] for call in turn["tool_calls"])
        elif turn["role"] == "tool":
            if turn.get("tool_call_id") in unanswered:
                unanswered.remove(turn["tool_call_id"])
            elif unanswered and not turn.get("tool_call_id"):
                turn["tool_call_id"] = unanswered.popleft()
            if turn.get("name"):
                turn["name"] = names.get(turn["name"]) or _sanitised(turn["name"])
        turns.append(turn)
    return turns


def _api_call(call: Mapping[str, Any], default_id: str, names: Mapping[str, str]) -> dict[str, Any]:
    function = call.get("function", call)
    name, arguments = function["name"], function.get("arguments") or {}
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {
        "id": call.get("id") or default_id,
        "type": "function",
        "function": {"name": names.get(name) or _sanitised(name), "arguments": text},
    }


def read_calls(message: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
    """Return the calls in a reply's message, each as ``{name, arguments}``."""
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    return tuple(
        {"name": function.get("name") or "", "arguments": _arguments(function.get("arguments"))}
        for function in functions
    )


def _arguments(given: object) -> Mapping[str, Any] | str:
    """Return a call's arguments as a mapping, or as the model's own text if they are not a JSON object."""
    text = "" if given is None else given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
    try:
        parsed = json.loads(text.strip() or "{}", parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        return text
    return parsed if isinstance(parsed, dict) else text


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def with_task_names(calls: Sequence[Mapping[str, Any]], prompt: Prompt) -> tuple[dict[str, Any], ...]:
    """Return the calls with the names that the task gave its functions."""
    originals = {sent: name for name, sent in api_names(prompt).items()}
    return tuple({**call, "name": originals.get(call["name"], call["name"])} for call in calls)
