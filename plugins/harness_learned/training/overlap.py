"""Tells whether a text is one on which a metric will be evaluated, and so must not be trained on."""

import functools
import re
from collections.abc import Iterable

from harness import read_corpus
from harness_learned.stories.text import MASKED_NAME

_RUN_OF_WORDS = 8
_MAX_SHARED = 0.2
"""Reports of one event share a few quotations. Two copies of an article share most of their runs of words."""
_FIRST_SENTENCE = re.compile(r".{12,300}?(?=[.!?]|$)|.{0,300}", re.DOTALL)


class EvaluationTexts:
    """Indexes every text of some sets or files."""

    def __init__(self, names: Iterable[str]) -> None:
        samples = (item.sample for name in names for item in read_corpus(name).items)
        texts = (
            text for sample in samples for text in (sample.source, sample.text, *sample.references, *sample.outputs)
        )
        self._texts = set(filter(None, texts))
        self._runs = {run for text in self._texts for run in _runs(text)}

    def shares_text(self, text: str) -> bool:
        runs = _runs(text)
        return len(runs & self._runs) > _MAX_SHARED * len(runs)

    def shares_opening(self, text: str) -> bool:
        """Return whether the text starts as one of the indexed texts does.

        A rated story often continues a real one's first sentence, in which a name may be masked.
        """
        (plain, masked), opening = self._openings, "x".join(_opening(text))
        return opening in plain or any(part in opening and pattern.fullmatch(opening) for part, pattern in masked)

    @functools.cached_property
    def _openings(self) -> tuple[set[str], list[tuple[str, re.Pattern[str]]]]:
        openings = {parts for parts in map(_opening, self._texts) if any(parts)}
        masked = [(max(parts, key=len), re.compile(r"\w{1,15}".join(parts))) for parts in openings if len(parts) > 1]
        return {parts[0] for parts in openings if len(parts) == 1}, masked


def _runs(text: str) -> set[int]:
    words = re.findall(r"\w+", text.lower())
    return {hash(tuple(words[at : at + _RUN_OF_WORDS])) for at in range(max(1, len(words) - _RUN_OF_WORDS + 1))}


def _opening(text: str) -> tuple[str, ...]:
    """Return the first sentence's letters and digits, so that spacing does not matter, split at each masked name."""
    sentence = _FIRST_SENTENCE.findall(MASKED_NAME.sub("\0", text[:400].lower().strip()))[0]
    return tuple(re.sub(r"[\W_]+", "", part) for part in sentence.split("\0"))
