"""chrF (Popović, 2015) and, with word n-grams, chrF++ (2017), as sacreBLEU computes them.

    chrF = 100 * (1 + beta^2) * P * R / (beta^2 * P + R),   P and R averaged over the orders that both texts have

A row is, for each order, the output's n-grams, the best reference's, and their matches.
"""

import logging
import string
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version

import numpy as np
from pydantic import Field

from harness import Metric, Options, Sample, Score, TaskInfo
from harness_lexical.bleu import reference_count
from harness_lexical.ngrams import Batch, Ints
from harness_lexical.scripts import UNSPACED, share_of

_log = logging.getLogger("harness.lexical")
_PUNCTUATION = frozenset(string.punctuation)


class ChrfOptions(Options):
    char_order: int = Field(6, ge=1, le=16)
    word_order: int = Field(0, ge=0, le=16)
    beta: float = Field(2, gt=0, le=100)
    lowercase: bool = False
    whitespace: bool = False
    sentence: bool = False
    """Gives the mean of each sample's own chrF instead of the corpus's chrF."""


class Chrf(Metric):
    options: ChrfOptions
    batch_size = 512
    _reference_count = "var"

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 100))]

    def check(self, task: TaskInfo) -> None:
        self._reference_count = reference_count(task.samples)
        if self.options.word_order and share_of(UNSPACED, task.samples) > 0.5:
            _log.warning("chrf: this script has no spaces between words, so chrF++ does not suit it. Drop word_order.")

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float]]:
        options, fold = self.options, str.lower if self.options.lowercase else str
        texts = [[fold(text) for text in (sample.output, *sample.references)] for sample in batch]
        characters = texts if options.whitespace else [["".join(text.split()) for text in group] for group in texts]
        orders = _counts(Batch(characters), options.char_order)
        if options.word_order:
            orders += _counts(Batch([[_words(text) for text in group] for group in texts]), options.word_order)
        rows = []
        for group, candidates in zip(texts, np.concatenate(orders, axis=-1).tolist(), strict=True):
            rows.append(candidates[0] if len(group) == 2 else max(candidates[: len(group) - 1], key=self._chrf))
        return [(self._chrf(row), 1) for row in rows] if options.sentence else rows

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        return super().summarize(totals) if self.options.sentence else {self.name: self._chrf(totals)}

    def _chrf(self, totals: Sequence[float]) -> float:
        precision = recall = orders = 0.0
        for output, reference, matches in zip(totals[::3], totals[1::3], totals[2::3], strict=True):
            if output and reference:
                precision, recall, orders = precision + matches / output, recall + matches / reference, orders + 1
        if not recall:
            return 0.0
        precision, recall, factor = precision / orders, recall / orders, self.options.beta**2
        return 100 * ((1 + factor) * precision * recall / (factor * precision + recall))

    def signature(self, score: str) -> Mapping[str, object]:
        options = self.options
        return {
            "nrefs": self._reference_count,
            "case": "lc" if options.lowercase else "mixed",
            "eff": True,
            "nc": options.char_order,
            "nw": options.word_order,
            "space": options.whitespace,
            "version": version("sacrebleu"),
            **({"beta": options.beta} if options.beta != 2 else {}),
            **({"level": "sentence"} if options.sentence else {}),
        }


def _counts(texts: Batch, highest_order: int) -> list[Ints]:
    """Return each order's counts as [sample, reference, count].

    Against a reference that is too short for an order, the output counts as having no n-grams of it.
    """
    counts = []
    for order, matches in enumerate(texts.matches(highest_order), 1):
        totals = texts.totals(order)
        counts.append(np.stack([totals[:, :1] * (totals[:, 1:] > 0), totals[:, 1:], matches.per_reference], axis=-1))
    return counts


def _words(text: str) -> list[str]:
    """Split a text into words. Each sheds one punctuation mark, which is its last character or else its first."""
    words: list[str] = []
    for word in text.split():
        if word[-1] in _PUNCTUATION and len(word) > 1:
            words += word[:-1], word[-1]
        elif word[0] in _PUNCTUATION and len(word) > 1:
            words += word[0], word[1:]
        else:
            words.append(word)
    return words
