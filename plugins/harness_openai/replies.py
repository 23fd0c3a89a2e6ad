"""Reading a server's reply: its text, the probabilities of its first token, and what it cost."""

from collections.abc import Mapping
from typing import Any, TypedDict

from harness import Generation
from harness_openai.errors import TryAgainError
from harness_openai.tools import read_calls

NO_CONTENT = "no_content"
_OPENING, _CLOSING = "<think>", "</think>"
# Gateways pass on the words of the API behind them.
_FINISH_REASONS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
}
_CALLING_REASONS = ("tool_calls", "tool_call", "tool_use", "function_call")
_THINKING_PARTS = ("thinking", "redacted_thinking", "reasoning", "thought")
_TEXT_KEYS = ("text", "thinking", "reasoning", "summary", "content", "refusal")


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int


def usage(reply: Any) -> Usage:
    counts = reply.get("usage") or {}
    keys = ("prompt_tokens", "completion_tokens", "total_tokens")
    input_tokens, output_tokens, total = (int(counts.get(key) or 0) for key in keys)
    # Some servers charge for reasoning, and count it in the total alone.
    return Usage(input_tokens=input_tokens, output_tokens=max(output_tokens, total - input_tokens))


def _reasoning_tokens(reply: Any) -> int | None:
    count = ((reply.get("usage") or {}).get("completion_tokens_details") or {}).get("reasoning_tokens")
    return None if count is None else int(count)


def total_usage(*parts: Usage) -> Usage:
    return Usage(
        input_tokens=sum(part["input_tokens"] for part in parts),
        output_tokens=sum(part["output_tokens"] for part in parts),
    )


def generation(reply: Any) -> Generation:
    """Return the reply's first choice. Reasoning that came apart from the content is put before it, in tags."""
    choice = reply["choices"][0]
    reason = str(choice.get("finish_reason") or "stop")
    reason = _FINISH_REASONS.get(reason.lower(), reason)
    if reason in ("abort", "error", "insufficient_system_resource"):
        raise TryAgainError(f"the server ended its reply with the `finish_reason` {reason!r}")
    is_chat = "text" not in choice or "message" in choice
    # Gemini leaves the message out when it has nothing to show.
    message = (choice.get("message") or {}) if is_chat else {"content": choice["text"]}
    thinking, content, refusal = _texts(message)
    if calls := read_calls(message):
        reason = "stop" if reason.lower() in _CALLING_REASONS else reason
    if refusal:
        content, reason = refusal, "refusal"
    elif thinking:
        content = _OPENING + thinking + (_CLOSING + (content or "") if content or calls else "")
    elif calls:
        content = content or ""
    elif reason == "length" and not (content or "").strip() and _has_hidden_reasoning(reply, is_chat and not content):
        content = _OPENING
    elif content is None and reason == "stop":
        reason = NO_CONTENT
    return Generation(
        content or "",
        reason,
        cacheable=reason != NO_CONTENT,
        tool_calls=calls,
        reasoning_tokens=_reasoning_tokens(reply) or 0,
        **usage(reply),
    )


def _texts(message: Mapping[str, Any]) -> tuple[str, str | None, str]:
    """Return a message's thinking, its content and its refusal."""
    thinking = _text(message.get("reasoning_content")) or _text(message.get("reasoning"))
    content, refusal = message.get("content"), _text(message.get("refusal"))
    if isinstance(content, str | None):
        return thinking, content, refusal
    if not isinstance(content, list):
        raise TypeError("content is a text or a list of parts")
    parts: dict[str, list[str]] = {"thinking": [], "content": [], "refusal": []}
    for part in content:
        parts[_role(part)].append(_text(part))
    return (
        thinking or "\n".join(filter(None, parts["thinking"])),
        "".join(parts["content"]) if parts["content"] else None,
        refusal or "".join(parts["refusal"]),
    )


def _role(part: Any) -> str:
    if isinstance(part, str):
        return "content"
    if part.get("thought") or str(part.get("type")).startswith(_THINKING_PARTS):
        return "thinking"
    return "refusal" if part.get("type") == "refusal" else "content"


def _text(value: Any) -> str:
    """Return all the text of a part, which may itself be a list of parts. An image or a citation has none."""
    if isinstance(value, list):
        return "".join(map(_text, value))
    if isinstance(value, dict):
        return next(filter(None, (_text(value.get(key)) for key in _TEXT_KEYS)), "")
    return value if isinstance(value, str) else ""


def _has_hidden_reasoning(reply: Any, default: bool) -> bool:
    count = _reasoning_tokens(reply)
    return default if count is None else bool(count)


def top_tokens(reply: Any) -> list[tuple[str, float]]:
    """Return the likeliest first tokens of a chat's reply with their log-probabilities, the likeliest first."""
    tokens = (reply["choices"][0].get("logprobs") or {}).get("content") or [{}]
    top = [(str(entry["token"]), float(entry["logprob"])) for entry in tokens[0].get("top_logprobs") or ()]
    return sorted(top, key=lambda pair: -pair[1])
