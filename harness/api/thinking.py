"""Finding where a reasoning model's thinking ends and its answer begins. This is the only parser of thinking."""

import collections
import functools
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.api.errors import InputError
from harness.api.mentions import Mention, Mentions

RULES_VERSION = 2
"""The version of the rules for thinking and stop strings. Results store it, since it is in no signature."""


class _Family(NamedTuple):
    """The markers of one family of models."""

    opening: str
    closing: str
    patterns: tuple[str, str] | None = None
    """The opening and the closing as regular expressions, where they have several spellings."""
    wrappers: tuple[tuple[str, str], ...] = ()
    """Markers that the family puts before and after its answer."""
    other_tokens: str = ""
    """Special tokens that only the ``patterns`` hold."""


_HARMONY_TURN = "<|start|>assistant"
_HARMONY_ANSWER = "<|channel|>final<|message|>"
_FAMILIES = (
    *(_Family(f"<{tag}>", f"</{tag}>") for tag in ("think", "thinking", "thought", "seed:think", "mm:think")),
    _Family("[THINK]", "[/THINK]"),
    _Family("◁think▷", "◁/think▷"),
    _Family(
        "<|START_THINKING|>",
        "<|END_THINKING|>",
        wrappers=(("<|START_RESPONSE|>", "<|END_RESPONSE|>"), ("<|START_TEXT|>", "<|END_TEXT|>")),
    ),
    _Family("<|begin_of_thought|>", "<|end_of_thought|>", wrappers=(("<|begin_of_solution|>", "<|end_of_solution|>"),)),
    _Family("<|channel>thought", "<channel|>", (r"<\|channel>", r"<channel\|>")),
    # gpt-oss. A server that drops special tokens leaves only the words "assistantfinal" of its closing.
    _Family(
        "<|channel|>analysis<|message|>",
        f"<|end|>{_HARMONY_TURN}{_HARMONY_ANSWER}",
        (
            r"<\|start\|>assistant<\|channel\|>(?:analysis|commentary)|<\|channel\|>(?:analysis|commentary)",
            r"<\|channel\|>final(?: ?<\|constrain\|>\w{1,20})?<\|message\|>|assistantfinal",
        ),
        (("", "<|return|>"), ("", "<|end|>")),
        "<|constrain|>",
    ),
)
_ANY_WRAPPER = [pair for family in _FAMILIES for pair in family.wrappers if pair[0]]
_MAX_MARKERS = 300
"""In a reply that loops, this many markers are read at the start, and this many at the end."""
_BLANK_LINES = re.compile(r"\s*\n| (?! )")
_SPACE = re.compile(r"\s*")


class _Marker(NamedTuple):
    start: int
    end: int
    family: _Family
    is_opening: bool
    mention: Mention | None


class Span(NamedTuple):
    """The place of the answer in a reply."""

    start: int
    end: int
    stop: int | None = None
    """The position of the stop string that ends the reply, if there is one."""


@dataclass(frozen=True, slots=True)
class Thinking:
    """The way a model marks its thinking. The markers of the well-known families are always recognised."""

    markers: tuple[str, str] | None = None
    """An opening and a closing marker to recognise besides the well-known ones."""
    starts_open: bool = False
    """Whether the chat template writes the opening marker, so that every reply starts inside its thinking."""

    def __post_init__(self) -> None:
        if self.markers and not (all(map(str.strip, self.markers)) and len(set(self.markers)) == 2):
            raise InputError("thinking markers are two different texts: the opening one and the closing one.")

    def answer(self, reply: str) -> str | None:
        """Return a reply without its thinking, or None if it ends before the thinking does."""
        span = find_answer(reply, self)
        return None if span is None else reply[span.start : span.end]

    def opened_by(self, prompt: str) -> str:
        """Return the opening marker at the end of a rendered prompt, or "" if there is none."""
        ending = prompt.rstrip()
        return next((each.opening for each in _families(self.markers) if ending.endswith(each.opening)), "")

    def skip(self, prompt: str) -> str:
        """Return the text that leads from the end of a rendered prompt to the answer, with no thinking between."""
        if prompt.endswith(f"<|end|>{_HARMONY_TURN}"):
            return _HARMONY_ANSWER
        opening = self.opened_by(prompt)
        closing = next((each.closing for each in _families(self.markers) if each.opening == opening), "")
        # A template that opens the thinking on a line of its own expects it to close on one too.
        return f"\n{closing}\n\n" if closing and prompt.endswith("\n") else closing

    def tokens_to_keep(self, special_tokens: Collection[str]) -> set[str]:
        """Return those of a tokenizer's special tokens that decoding must keep for the thinking to be found."""
        kept = set()
        for family in _families(self.markers):
            if any(family.opening.startswith(token) or token == family.closing for token in special_tokens if token):
                spelt = family.opening + family.closing + family.other_tokens
                kept |= {token for token in special_tokens if token in spelt}
        return kept


def find_answer(reply: str, thinking: Thinking, stops: Iterable[str] = (), is_chat: bool = False) -> Span | None:
    """Find the answer, up to the first stop string in it. Return None if the reply ends inside its thinking.

    The answer is the last text outside the blocks of thinking that is not blank. A closing marker with no opening
    one ends a block too, because some chat templates put the opening one in the prompt.
    """
    found, stretches = None, _outside_thinking(reply, thinking)
    for start, limit, family in stretches:
        start, end = _trimmed(reply, start, limit, family)
        first_word = _after(_SPACE, reply, start, end)
        is_blank = first_word == end
        # Only a base model's plain continuation is ended by a stop string in its leading blank space.
        origin = first_word if family or is_chat or (is_blank and end < len(reply)) else start
        stop = min((index for each in stops if (index := reply.find(each, origin, end)) >= 0), default=None)
        if stop is not None:
            return Span(start, stop, stop)
        # What a reply says before its first block, such as "Let me see.", is no answer if the block never closes.
        is_preamble = family is None and limit < len(reply) and len(stretches) == 1
        if not is_preamble and (not is_blank or (found is None and limit == len(reply))):
            found = Span(start, end)
    return found


def closes_unopened(reply: str, thinking: Thinking) -> bool:
    """Return whether a reply closes thinking that it never opened, which shows that its prompt did."""
    first = next((each for each in _markers(reply, thinking) if not each.mention), None)
    return first is not None and not first.is_opening and not reply.startswith(_HARMONY_ANSWER)


def _outside_thinking(reply: str, thinking: Thinking) -> list[tuple[int, int, _Family | None]]:
    """Return the start and end of each stretch outside the thinking, with the family of the block before it."""
    stretches: list[tuple[int, int, _Family | None]] = []
    start, family = 0, None
    is_open, opening, doubtful = thinking.starts_open, None, None
    for marker in _markers(reply, thinking):
        if marker.mention is Mention.QUOTED:
            continue
        if marker.is_opening:
            if not is_open and not marker.mention:
                is_open, opening = True, marker
        elif (opening.family if opening else family) in (None, marker.family):
            if marker.mention:
                doubtful = marker if is_open else None
                continue
            if family and not is_open and _after(_SPACE, reply, marker.end, len(reply)) == len(reply):
                return [*stretches, (start, marker.start, family)]  # A stray closing after the answer.
            stretches += [(start, opening.start, family)] if opening else []
            start, family, is_open, opening, doubtful = marker.end, marker.family, False, None, None
    if not is_open:
        return [*stretches, (start, len(reply), family)]
    before = [(start, opening.start, family)] if opening else []
    if doubtful:  # It looked like a mention, but nothing else closes the block.
        return [*stretches, *before, (doubtful.end, len(reply), doubtful.family)]
    if opening and family is None and reply[: opening.start].rstrip().endswith(":"):
        return [(0, len(reply), None)]  # The reply quotes it, as in "The output starts with:".
    return [*stretches, *before]


def _markers(reply: str, thinking: Thinking) -> Iterator[_Marker]:
    mentions = Mentions(reply)
    matches = _pattern(thinking.markers).finditer(reply)
    for found in [*itertools.islice(matches, _MAX_MARKERS), *collections.deque(matches, _MAX_MARKERS)]:
        family, is_opening = _identified(thinking.markers, found[0])
        yield _Marker(found.start(), found.end(), family, is_opening, mentions.of(*found.span(), is_opening))


def _trimmed(reply: str, start: int, end: int, family: _Family | None) -> tuple[int, int]:
    """Leave out the blank lines after the thinking, but no indentation, and the markers round the answer."""
    if family:
        start = _after(_BLANK_LINES, reply, start, end)
    first_word = _after(_SPACE, reply, start, end)
    for before, after in family.wrappers if family else _ANY_WRAPPER:
        if reply.startswith(before, first_word):
            start = _after(_BLANK_LINES, reply, first_word + len(before), end) if before else start
            end = index if (index := reply.find(after, start, end)) >= 0 else end
    return start, end


def _after(pattern: re.Pattern[str], text: str, start: int, end: int) -> int:
    found = pattern.match(text, start, end)
    return found.end() if found else start


@functools.cache
def _families(extra: tuple[str, str] | None) -> tuple[_Family, ...]:
    return (_Family(*extra), *_FAMILIES) if extra else _FAMILIES


def _patterns(family: _Family) -> tuple[str, str]:
    return family.patterns or (re.escape(family.opening), re.escape(family.closing))


@functools.cache
def _pattern(extra: tuple[str, str] | None) -> re.Pattern[str]:
    """Compile a pattern for all markers. It has no groups, so that a search can skip to their first characters."""
    return re.compile("|".join(each for family in _families(extra) for each in _patterns(family)))


@functools.lru_cache(maxsize=256)
def _identified(extra: tuple[str, str] | None, marker: str) -> tuple[_Family, bool]:
    """Return a marker's family, and whether it is the opening one."""
    return next(
        (family, side == 0)
        for family in _families(extra)
        for side, pattern in enumerate(_patterns(family))
        if re.fullmatch(pattern, marker)
    )
