"""Telling a thinking marker that a reply only mentions, in code or in a sentence, from one that it uses."""

import bisect
import enum
import functools
import re

_REACH = 200
"""The number of characters on each side of a marker that are searched for quotation marks round it."""
_QUOTATION = re.compile(r"""(?<![\w\\])[rbf]{0,2}(["'])(?:\\.|(?!\1)[^\\\n])*\1(?!\w)|(?<!`)`[^`\n]+`(?!`)""")
_QUOTES = ("'", '"', "`")
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]{2}")
_COMMENT = re.compile(r"[ \t]# ")
_SENTENCE_GOES_ON = re.compile(r" [a-z]|[.,;:!?)](?:\s|\Z)|\Z")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[`~]*[ \t]*(\w?)", re.MULTILINE)


class Mention(enum.Enum):
    QUOTED = enum.auto()
    """The marker stands alone between quotation marks or backticks."""
    LIKELY = enum.auto()
    """The marker stands in a longer quotation, in a block of code, in a comment or in the middle of a sentence."""


class Mentions:
    """A classifier for the markers of one reply. They must be passed to it in order."""

    def __init__(self, reply: str) -> None:
        self._reply = reply
        self._mentioned_opening = -1

    def of(self, start: int, end: int, is_opening: bool) -> Mention | None:
        """Return how the marker at this place is mentioned, or None if it is used."""
        before = self._reply[max(0, start - _REACH) : start].rpartition("\n")[2]
        mention = self._classify(before, start, end, is_opening)
        self._mentioned_opening = start if mention and is_opening else -1
        return mention

    def _classify(self, before: str, start: int, end: int, is_opening: bool) -> Mention | None:
        after = self._reply[end : end + _REACH].partition("\n")[0]
        if before[-1:] in _QUOTES and before[-1:] == after[:1] and not re.search(r"(?:\w\w|[.!?]).\Z", before):
            return Mention.QUOTED
        follows_a_word = before[-1:] == " " and before[-2:-1].isalnum()
        is_likely = (
            (follows_a_word and (is_opening or _SENTENCE_GOES_ON.match(self._reply, end)))
            or _UNSPACED.fullmatch(before[-1:] + after[:1])
            or (len(before) < _REACH and _is_in_a_quotation(before + self._reply[start:end] + after, len(before)))
            or self._mentioned_opening >= start - len(before)  # As in "between <think> and </think>".
            or bisect.bisect(self._code_blocks, start) % 2
            or ("#" in before and before[0] in " \t" and _COMMENT.search(before))
        )
        return Mention.LIKELY if is_likely else None

    @functools.cached_property
    def _code_blocks(self) -> list[int]:
        """The start and the end of each fenced block that is closed, in one ascending list."""
        edges: list[int] = []
        opened = None
        for fence in _FENCE.finditer(self._reply):
            # A fence that names a language opens a block, even if a draft before it was never closed.
            if opened is None or fence[1]:
                opened = fence.start()
            else:
                edges += [opened, fence.start()]
                opened = None
        return edges


def _is_in_a_quotation(line: str, place: int) -> bool:
    return any(each.start() < place < each.end() for each in _QUOTATION.finditer(line))
