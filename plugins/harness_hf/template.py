"""Learns how a chat template behaves from a few trial conversations. Nothing here imports transformers."""

import datetime
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

from harness import Thinking

Message = dict[str, Any]
Tool = dict[str, Any]
Render = Callable[[Sequence[Message], bool], str]
"""Returns the text of some messages, followed by the assistant's header if the second argument is true."""

PINNED_DATE = datetime.datetime(2024, 7, 26)
"""The day that Llama 3's templates print when they have no clock, so all of them print the same one."""
_CLOCK = "strftime_now"
_DIRECTIVES = "aAbBcCdDeFgGhHIjmMpRSTuUVwWxXyYzZ"
_TAG = r"<[^<>\s]+>|\[/?[A-Z_]+\]"
_SYSTEM, _QUESTION, _THOUGHT, _REPLY, _FOLLOW_UP = (f"0trial{number}" for number in range(5))
_FIRST_TURN = [{"role": "user", "content": _QUESTION}]
_ANSWERED = [*_FIRST_TURN, {"role": "assistant", "content": _REPLY}]
_SECOND_TURN = [*_ANSWERED, {"role": "user", "content": _FOLLOW_UP}]
_REASONED = [*_FIRST_TURN, _ANSWERED[1] | {"reasoning_content": _THOUGHT, "thinking": _THOUGHT}]


def reads_clock(template: str) -> bool:
    return _CLOCK in template


def with_pinned_date(template: str) -> str:
    """Return the template with a macro in place of its clock, since transformers passes no function to a template."""
    if not reads_clock(template):
        return template
    values = {f"%{letter}": PINNED_DATE.strftime(f"%{letter}") for letter in _DIRECTIVES}
    values |= {f"%-{letter}": str(int(values[f"%{letter}"])) for letter in "deHIjmMSy"}
    filters = "".join(f" | replace({directive!r}, {value!r})" for directive, value in values.items())
    body = "{% for part in format.split('%%') %}{{ part" + filters + " }}{{ '' if loop.last else '%' }}{% endfor %}"
    return "{% macro " + _CLOCK + "(format) %}" + body + "{% endmacro %}\n" + template


def system_turn(system: str | None) -> list[Message]:
    return [] if system is None else [{"role": "system", "content": system}]


class TemplateProbe:
    """Finds out how a template behaves by rendering trial conversations."""

    def __init__(self, render: Render, system: str | None, thinking: Thinking) -> None:
        self._render = render
        self._system = system
        self._thinking = thinking

    def prompts(self) -> list[str]:
        """Return a prompt without shots and one with a shot. Each is empty if the template refuses it."""
        return [self._text(messages, self._system) for messages in (_FIRST_TURN, _SECOND_TURN)]

    def drops_system(self) -> list[bool]:
        """Return whether the system prompt is lost, for each of the trial prompts that the template accepts."""
        # Some templates print no system prompt, but look for a switch in it.
        return [
            _SYSTEM not in text.lower() and text == self._text(messages, self._system)
            for messages in (_FIRST_TURN, _SECOND_TURN)
            if (text := self._text(messages, _SYSTEM))
        ]

    def turn_ends(self, added_tokens: Collection[str]) -> set[str]:
        """Return the markers with which the template ends the assistant's turn, or else the next turn's header."""
        after_last = self._text(_ANSWERED, self._system).partition(_REPLY)[2]
        after_earlier = self._between(_SECOND_TURN, _REPLY, _FOLLOW_UP)
        # gpt-oss and its like end their thinking with the token that ends other messages.
        inner = self._between(_REASONED, _THOUGHT, _REPLY) + "".join(self._thinking.tokens_to_keep(added_tokens))
        ends = set()
        for tail in (after_last, after_earlier):
            markers = [marker for marker in _leading_markers(tail, added_tokens) if marker not in inner]
            ends.update(markers[:1])
        if not ends and re.search(r"\w", after_earlier) and not any(_leading_markers(after_earlier, added_tokens)):
            return {after_earlier.rstrip()}
        return ends

    def _between(self, messages: list[Message], first: str, second: str) -> str:
        text, match, _ = self._text(messages, self._system).partition(first)[2].partition(second)
        return text if match else ""

    def _text(self, messages: list[Message], system: str | None) -> str:
        try:
            return self._render(system_turn(system) + messages, messages[-1]["role"] == "user")
        except Exception:  # A template can raise anything. If it does so for a real prompt, the run reports it.
            return ""


def _leading_markers(text: str, added_tokens: Collection[str]) -> Iterator[str]:
    """Yield the added tokens and tags with which a text starts, skipping the blank space between them."""
    present = sorted((token for token in added_tokens if token.strip() and token in text), key=len, reverse=True)
    pattern = re.compile(rf"\s*({'|'.join([*map(re.escape, present), _TAG])})")
    position = 0
    while match := pattern.match(text, position):
        yield match[1]
        position = match.end()
