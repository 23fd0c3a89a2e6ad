"""SQuAD's F1 (Rajpurkar et al., 2016): 2 * shared words / (the output's + the reference's), for the best reference.

Case, punctuation and English articles are dropped. Beyond the official script, that goes for all of Unicode's
punctuation, and each letter of an unspaced script is a word.
"""

import string
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import regex

from harness import Metric, Options, Sample, Score
from harness_lexical.ngrams import Batch
from harness_lexical.scripts import UNSPACED

_PUNCTUATION = regex.compile(rf"[\p{{P}}{regex.escape(string.punctuation)}]+")
_UNSPACED_LETTER = regex.compile(rf"([{UNSPACED}]\p{{M}}*)")
_ARTICLES = frozenset({"a", "an", "the"})


class TokenF1Options(Options):
    ignore_articles: bool = True


class TokenF1(Metric):
    options: TokenF1Options
    batch_size = 1024

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float]]:
        texts = Batch([[self._words(text) for text in (sample.output, *sample.references)] for sample in batch])
        (shared,), sizes = texts.matches(1), texts.totals(1)
        best = (2 * shared.per_reference / np.maximum(1, sizes[:, :1] + sizes[:, 1:])).max(axis=1)
        return [(value, 1) for value in best.tolist()]

    def _words(self, text: str) -> list[str]:
        text = _PUNCTUATION.sub("", unicodedata.normalize("NFC", text.casefold()))
        words = (text if text.isascii() else _UNSPACED_LETTER.sub(r" \1 ", text)).split()
        # The answer "A" keeps its one word; else it would match nothing, or every empty output.
        return [word for word in words if word not in _ARTICLES] or words if self.options.ignore_articles else words
