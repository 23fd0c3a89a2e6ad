"""BLEU (Papineni et al., 2002), as sacreBLEU (Post, 2018) computes it.

    BLEU = 100 * BP * exp(mean ln p_n),   p_n = matches_n / n-grams_n,   BP = min(1, exp(1 - r / c))

A row is the output's length c, the closest reference length r, then the matches and n-grams of each order.
"""

import functools
import math
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import Literal

import numpy as np
from pydantic import Field

from harness import Metric, Options, Sample, Score, TaskInfo
from harness_lexical.ngrams import Batch
from harness_lexical.sacre_tokens import SacreTokenizer, TokenizerName, warn_if_unsuited

_DEFAULT_SMOOTH_VALUES = {"floor": 0.1, "add-k": 1.0}


class BleuOptions(Options):
    tokenize: TokenizerName = "13a"
    lowercase: bool = False
    smooth: Literal["exp", "floor", "add-k", "none"] = "exp"
    smooth_value: float | None = Field(None, gt=0)
    order: int = Field(4, ge=1, le=16)
    sentence: bool = False
    """Gives the mean of each sample's own BLEU, over the orders that it has, instead of the corpus's BLEU."""


class Bleu(Metric):
    options: BleuOptions
    libraries = ("sacrebleu",)
    batch_size = 1024
    _reference_count = "var"

    @functools.cached_property
    def _tokenizer(self) -> SacreTokenizer:
        return SacreTokenizer(self.options.tokenize)

    @property
    def _smooth_value(self) -> float:
        return self.options.smooth_value or _DEFAULT_SMOOTH_VALUES.get(self.options.smooth, 0.0)

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 100))]

    def check(self, task: TaskInfo) -> None:
        self._tokenizer("")
        warn_if_unsuited(self.options.tokenize, task.samples)
        self._reference_count = reference_count(task.samples)

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float]]:
        order, fold = self.options.order, str.lower if self.options.lowercase else str
        texts = Batch(
            [[self._tokenizer(fold(text)) for text in (sample.output, *sample.references)] for sample in batch]
        )
        length, references = texts.lengths[:, :1], texts.lengths[:, 1:]
        # The closest length, and the shorter of two equally close.
        distance = np.where(references < 0, np.inf, abs(references - length) + 0.5 * (references > length))
        closest = np.take_along_axis(references, distance.argmin(axis=1, keepdims=True), axis=1)
        matches = [order_matches.union for order_matches in texts.matches(order)]
        totals = [texts.totals(n)[:, 0] for n in range(1, order + 1)]
        rows: list[list[float]] = np.column_stack([length, closest, *matches, *totals]).tolist()
        return (
            [(self._bleu(row, effective_order=True)[self.name], 1) for row in rows] if self.options.sentence else rows
        )

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        return super().summarize(totals) if self.options.sentence else self._bleu(totals, effective_order=False)

    def summarize_sample(self, row: Sequence[float]) -> Mapping[str, float]:
        """Return one sample's BLEU. As in sentence BLEU, only the orders that the output is long enough for count."""
        return self.summarize(row) if self.options.sentence else self._bleu(row, effective_order=True)

    def _bleu(self, totals: Sequence[float], *, effective_order: bool) -> dict[str, float]:
        length, closest, *counts = totals
        order = self.options.order
        penalty = 1.0 if length >= closest else math.exp(1 - closest / length) if length else 0.0
        precisions = self._precisions(counts[:order], counts[order:])
        if not effective_order:
            precisions += [0.0] * (order - len(precisions))
        is_positive = precisions and all(precisions)
        mean = math.exp(sum(map(math.log, precisions)) / len(precisions)) if is_positive else 0.0
        return {
            self.name: 100 * penalty * mean,
            **{f"precision_{n}": 100 * precision for n, precision in enumerate(precisions, 1)},
            "brevity_penalty": penalty,
            "output_length": length,
            "reference_length": closest,
        }

    def _precisions(self, matches: Sequence[float], totals: Sequence[float]) -> list[float]:
        """Return the precision of each order that has any n-grams. With no match at all, no smoothing applies."""
        if not any(matches):
            return []
        smooth, precisions, misses = self.options.smooth, [], 0
        for n, (hits, total) in enumerate(zip(matches, totals, strict=True), 1):
            if smooth == "add-k" and n > 1:
                hits, total = hits + self._smooth_value, total + self._smooth_value
            if not total:
                break
            if not hits:
                misses += 1
                hits = {"exp": 0.5**misses, "floor": self._smooth_value}.get(smooth, 0.0)
            precisions.append(hits / total)
        return precisions

    def signature(self, score: str) -> Mapping[str, object]:
        options = self.options
        value = (
            f"[{self._smooth_value:.2f}]"
            if round(self._smooth_value, 2) == self._smooth_value
            else f"[{self._smooth_value}]"
        )
        return {
            "nrefs": self._reference_count,
            "case": "lc" if options.lowercase else "mixed",
            "eff": options.sentence,
            "tok": self._tokenizer.signature,
            "smooth": options.smooth + (value if options.smooth in _DEFAULT_SMOOTH_VALUES else ""),
            "version": version("sacrebleu"),
            **({"order": options.order} if options.order != 4 else {}),
            **({"level": "sentence"} if options.sentence else {}),
        }


def reference_count(samples: Sequence[Sample]) -> str:
    """Return the number of references as sacreBLEU's signatures give it, which is `var` if it varies."""
    counts = {len(sample.references) for sample in samples}
    return str(counts.pop()) if len(counts) == 1 else "var"
