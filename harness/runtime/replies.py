"""A model's replies on their way into the cache and out of it.

The cache holds each reply as the adapter gave it. Stop strings are applied when it is read, so that a change of the
rules, or of the option that names the thinking markers, needs no new request.
"""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from harness.api.errors import RunError
from harness.api.requests import Generation, GenerationRequest
from harness.api.thinking import RULES_VERSION, Thinking, closes_unopened
from harness.digest import changed_fields

_log = logging.getLogger(__name__)
_RULES = "rules"
StoredReply = dict[str, Any]


@dataclass(frozen=True)
class ReplyReader:
    """The rules for thinking and stop strings, as they apply to the replies of one model."""

    thinking: Thinking
    is_chat: bool

    def completed(self, request: GenerationRequest) -> GenerationRequest:
        """Return the request with all that its ``stop_index`` needs to know of the model."""
        return dataclasses.replace(request, thinking=self.thinking, is_chat=self.is_chat)

    def stored(self, request: GenerationRequest, reply: Generation) -> StoredReply:
        fields = changed_fields(reply)
        fields.pop("thinking", None)
        return fields | {_RULES: RULES_VERSION} if self.is_chat and request.stop else fields

    def read(self, requests: Sequence[GenerationRequest], stored: Sequence[StoredReply]) -> list[Generation]:
        """Return the replies, each cut at its first stop string."""
        replies = [
            Generation(**{key: value for key, value in fields.items() if key != _RULES}, thinking=self.thinking)
            for fields in stored
        ]
        if any(reply.finish_reason == "length" for reply in replies) and starts_open(replies):
            opened = dataclasses.replace(self.thinking, starts_open=True)
            replies = [
                dataclasses.replace(reply, thinking=opened) if reply.finish_reason == "length" else reply
                for reply in replies
            ]
        cut = [self.cut(request, reply) for request, reply in zip(requests, replies, strict=True)]
        pairs = zip(replies, cut, strict=True)
        endless = sum(
            whole.finish_reason == "length" and short.text != whole.text == whole.answer for whole, short in pairs
        )
        if self.is_chat and 2 * endless > len(replies):
            _log.warning(
                "most replies ran on to `max_tokens`, and are scored up to their first stop string. If the chat "
                "template opens the thinking, that text is a thought: give the model the option thinking_open=true."
            )
        return cut

    def cut(self, request: GenerationRequest, reply: Generation) -> Generation:
        end = dataclasses.replace(request, thinking=reply.thinking, is_chat=self.is_chat).stop_index(reply.text)
        return reply if end is None else dataclasses.replace(reply, text=reply.text[:end], finish_reason="stop")


def starts_open(replies: Iterable[Generation]) -> bool:
    """Return whether most replies show that the chat template opens the thinking, though no option says so."""
    kinds = [(closes_unopened(each.text, each.thinking), each.finish_reason) for each in replies if not each.error]
    return sum(closes for closes, _ in kinds) > kinds.count((False, "stop"))


def renew_cut_replies(
    reader: ReplyReader,
    requests: Sequence[GenerationRequest],
    stored: list[StoredReply],
    ask_again: Callable[[list[GenerationRequest]], list[StoredReply]],
) -> None:
    """Replace, in ``stored``, the chat replies that the first rules may have cut in their thinking or before it.

    Those rules let a server apply the stop strings, and cached what was left. The replies of a model that does not
    think were paid for and are right, so they are kept.
    """

    def answer(index: int) -> str | None:
        return reader.thinking.answer(stored[index]["text"])

    def is_doubtful(index: int) -> bool:
        reply = stored[index]
        is_old = _RULES not in reply and "error" not in reply and "finish_reason" not in reply
        return is_old and (answer(index) == reply["text"] or not (answer(index) or "").strip())

    def renew(indices: Sequence[int]) -> None:
        for index, reply in zip(indices, ask_again([requests[index] for index in indices]), strict=True):
            stored[index] = reply

    at_risk = [index for index, request in enumerate(requests) if request.stop and reader.is_chat]
    if not any(map(is_doubtful, at_risk)):
        return
    renew([index for index in at_risk if is_doubtful(index) and not (answer(index) or "").strip()])
    has_blank_stop = any(stop.isspace() for index in at_risk for stop in requests[index].stop)
    if has_blank_stop and not any(_RULES in stored[index] for index in at_risk):
        # A first line of thinking looks like an answer. One new reply shows whether the model thinks.
        try:
            renew(list(filter(is_doubtful, at_risk))[:1])
        except RunError as error:
            _log.warning(
                "an earlier release cached these replies, and cut them at a stop string even inside thinking. If the "
                "model thinks, they are wrong: run again when it can be asked. It cannot now: %s",
                error,
            )
    new = [stored[index] for index in at_risk if _RULES in stored[index] and "error" not in stored[index]]
    replies = [Generation(reply["text"], thinking=reader.thinking) for reply in new]
    if any(reply.answer != reply.text for reply in replies) or any(e.get("finish_reason") == "length" for e in new[:1]):
        renew(list(filter(is_doubtful, at_risk)))
