"""Splits and stems words as each convention does."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

from harness_lexical.rouge.options import Convention
from harness_lexical.scripts import ascii_words, words

# Google lowers the case first, which turns a few other letters into ASCII ones.
_SPLITTERS: dict[Convention, Callable[[str], list[str]]] = {
    "unicode": words,
    "google": lambda text: ascii_words(text.lower()),
    "perl": ascii_words,
}


@dataclass(frozen=True, slots=True)
class Text:
    words: list[str]
    sentences: list[list[str]]
    """Holds the same words, grouped by line."""


class Tokenizer:
    def __init__(self, convention: Convention, stem: bool) -> None:
        self.split = _SPLITTERS[convention]
        self._stem = _stemmer(convention) if stem else None

    def __call__(self, text: str) -> Text:
        lines = [tokens for line in text.split("\n") if (tokens := self.split(line))]
        if self._stem:
            lines = [list(map(self._stem, line)) for line in lines]
        return Text(lines[0] if len(lines) == 1 else list(itertools.chain.from_iterable(lines)), lines)


def _stemmer(convention: Convention) -> Callable[[str], str]:
    # NLTK takes a second to import.
    from harness_lexical.rouge.porter import PerlStemmer, PorterStemmer

    stem = (PerlStemmer() if convention == "perl" else PorterStemmer()).stem
    return functools.lru_cache(2**18)(lambda word: stem(word) if len(word) > 3 and word.isascii() else word)
