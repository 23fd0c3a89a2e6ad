"""Reads the tool calls in a model's reply. Nothing here imports transformers.

| Family | Form |
|---|---|
| Qwen, Hermes | ``<tool_call>{"name": ..., "arguments": {...}}</tool_call>`` |
| Llama 3 | ``<|python_tag|>{"name": ..., "parameters": {...}}``, with ``;`` between several |
| Mistral | ``[TOOL_CALLS][{"name": ..., "arguments": {...}}]``, or ``[TOOL_CALLS]name[ARGS]{...}`` |
| Plain JSON | An object or a list of objects, as the whole answer or in a code fence |
"""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from harness import Thinking

Call = dict[str, Any]
CALL_MARKERS = ("<tool_call>", "</tool_call>", "<|python_tag|>", "[TOOL_CALLS]", "[CALL_ID]", "[ARGS]")
"""Some tokenizers have these as special tokens, which decoding must then keep."""

_OPENING = re.compile(r"<tool_call>|<\|python_tag\|>|\[TOOL_CALLS\]|```(?:json)?")
_TAG_END, _FENCE_END = re.compile(r"\s*(</tool_call>|\Z)"), re.compile(r"\s*(```|\Z)")
_NAME_AND_ARGS = re.compile(r"\s*([\w.-]+)\s*(?:\[CALL_ID\]\w*)?\[ARGS\]\s*")
_SEPARATOR = re.compile(r"\s*[;,]?\s*")
_CALL_KEYS = {"name", "arguments", "parameters", "type", "id"}
_THINKING_FIELDS = ("thinking", "reasoning_content", "reasoning")


class CallReader:
    """Separates the calls from the text of the replies to one prompt."""

    def __init__(self, tokenizer: Any, prompt: str, tools: Sequence[Mapping[str, Any]], thinking: Thinking) -> None:
        """``prompt`` is the rendered one, and ``tools`` have OpenAI's wrapper."""
        self._tokenizer = tokenizer
        self._prompt = prompt
        self._tools = tools
        self._thinking = thinking

    def read(self, text: str, raw_text: str) -> tuple[str, list[Call]]:
        """Return a reply without its calls, and the calls. ``raw_text`` is the reply with every special token."""
        answer = self._thinking.answer(text)
        start = text.rindex(answer) if answer is not None else 0
        message = self._parse_response(raw_text)
        if calls := _as_calls(message.get("tool_calls"), None):
            content = str(message.get("content") or "").strip()
            if answer is not None:
                return text[:start] + content, calls
            # gpt-oss calls a tool before its final channel, so its own markers would leave the thinking open.
            thought = next(filter(None, map(message.get, _THINKING_FIELDS)), None)
            return (f"<think>{thought}</think>{content}" if thought else content), calls
        if answer is None:
            return text, []
        rest, calls = split_calls(answer, [tool["function"]["name"] for tool in self._tools])
        return text[:start] + rest + text[start + len(answer) :], calls

    def _parse_response(self, raw_text: str) -> Mapping[str, Any]:
        """Return the message that the tokenizer's response template finds, or an empty one."""
        template = getattr(self._tokenizer, "response_template", None)
        if not template:
            return {}
        # A response template with no field for the thinking would find calls inside it.
        knows_thinking = any(name in template.get("fields", ()) for name in _THINKING_FIELDS)
        if knows_thinking:
            # The reply starts with the marker of any thinking that the prompt opened, so the prefix must not repeat it.
            opening = self._thinking.opened_by(self._prompt)
            reply, prefix = raw_text, self._prompt.rstrip().removesuffix(opening) if opening else self._prompt
        else:
            reply, prefix = self._thinking.answer(raw_text) or "", ""
        try:
            return dict(self._tokenizer.parse_response(reply, prefix=prefix, tools=list(self._tools)))
        except Exception:  # Its parsers raise many types for a malformed call, which then stays in the text.
            return {}


def split_calls(answer: str, function_names: Collection[str]) -> tuple[str, list[Call]]:
    """Return an answer without the calls that can be read, and those calls.

    JSON that follows no marker may be an ordinary answer, so it is a call only if it names one of the functions.
    """
    calls, end = _read_sequence(answer, 0, function_names)
    if calls and not answer[end:].strip():
        return "", calls
    calls, pieces, kept_from, position = [], [], 0, 0
    while opening := _OPENING.search(answer, position):
        new_calls, end = _read_block(answer, opening, function_names)
        position = end if new_calls else opening.end()
        if new_calls:
            calls += new_calls
            pieces.append(answer[kept_from : opening.start()])
            kept_from = end
    return ("".join([*pieces, answer[kept_from:]]).strip(), calls) if calls else (answer, [])


def _read_block(text: str, opening: re.Match[str], function_names: Collection[str]) -> tuple[list[Call], int]:
    """Return the calls after an opening marker, and the position at which their block ends."""
    if opening[0] == "[TOOL_CALLS]" and (header := _NAME_AND_ARGS.match(text, opening.end())):
        arguments, end = _read_json(text, header.end())
        return ([{"name": header[1], "arguments": arguments}] if isinstance(arguments, dict) else []), end
    is_fence = opening[0].startswith("```")
    calls, end = _read_sequence(text, opening.end(), function_names if is_fence else None)
    if not is_fence and opening[0] != "<tool_call>":
        return calls, end
    closing = (_FENCE_END if is_fence else _TAG_END).match(text, end)
    return (calls, closing.end()) if closing else ([], end)


def _read_sequence(text: str, position: int, function_names: Collection[str] | None) -> tuple[list[Call], int]:
    """Return the calls in consecutive JSON values, and the position after the last one and its separator."""
    calls: list[Call] = []
    while True:
        separator = _SEPARATOR.match(text, position)
        start = separator.end() if separator else position
        value, end = _read_json(text, start)
        if not (new_calls := _as_calls(value, function_names)):
            return calls, start if text[position:start].strip() else position
        calls += new_calls
        position = end


def _read_json(text: str, start: int) -> tuple[Any, int]:
    """Return the JSON value at a position and its end, or None and the same position."""
    try:
        value, end = json.JSONDecoder().raw_decode(text, start)
        json.dumps(value, allow_nan=False)  # Python reads NaN and Infinity, which a result file cannot hold.
    except (ValueError, RecursionError):
        return None, start
    return value, end


def _as_calls(value: object, function_names: Collection[str] | None) -> list[Call]:
    """Return the calls in an object or a list. A list in which any item is not a call has none."""
    calls = [_as_call(item, function_names) for item in (value if isinstance(value, list) else [value])]
    return [call for call in calls if call] if all(calls) else []


def _as_call(value: object, function_names: Collection[str] | None) -> Call | None:
    """Return a JSON object as a call. ``function_names`` is None after a marker, where any name makes a call."""
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or not isinstance(name := value.get("name"), str) or not name:
        return None
    has_arguments = "arguments" in value or "parameters" in value
    if not has_arguments and not value.keys() <= _CALL_KEYS:
        return None
    if function_names is not None:
        is_offered = name.replace(".", "_") in {offered.replace(".", "_") for offered in function_names}
        if not (is_offered and has_arguments and value.keys() <= _CALL_KEYS):
            return None
    return {"name": name, "arguments": as_arguments(value.get("arguments", value.get("parameters")))}


def as_arguments(value: object) -> dict[str, Any] | str:
    """Return a call's arguments as a mapping, or as text if they are not a JSON object."""
    if value is None or value == "":
        return {}
    if isinstance(value, str):
        text = value.strip()
        parsed, end = _read_json(text, 0)
        return parsed if isinstance(parsed, dict) and end == len(text) else value
    return value if isinstance(value, dict) else json.dumps(value, ensure_ascii=False)
