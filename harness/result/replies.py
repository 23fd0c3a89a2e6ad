"""A stored reply, split into its answer and its thinking."""

from harness.api.thinking import Thinking, find_answer
from harness.result.schema import Result


def split_reply(result: Result, reply: str, *, may_be_unfinished: bool) -> tuple[str, str]:
    """Return the answer and the thinking, by the markers with which the run read its replies."""
    options = result.model.options
    markers = options.get("thinking_markers")
    # A run can learn from its other replies that the chat template opens the thinking.
    thinking = Thinking(tuple(markers) if markers else None, may_be_unfinished or bool(options.get("thinking_open")))
    if (span := find_answer(reply, thinking)) is None:
        return "", reply
    rest = reply[: span.start] + reply[span.end :]
    return (reply[span.start : span.end], rest) if rest.strip() else (reply, "")
