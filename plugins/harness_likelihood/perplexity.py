"""The perplexity family. With L the corpus's negative log-likelihood in nats:

    cross_entropy = L / tokens           perplexity = exp(L / tokens)      word_perplexity = exp(L / words)
    bits_per_byte = L / (bytes * ln 2)   bits_per_character likewise       example_perplexity = exp(L / texts)

Totals are pooled over the corpus; documents' perplexities are never averaged.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from harness import Likelihood, Metric, Options, Sample, Score

_PER = {
    "perplexity": "token",
    "cross_entropy": "token",
    "word_perplexity": "word",
    "example_perplexity": "text",
    "bits_per_character": "character",
    "bits_per_byte": "byte",
}


class PerplexityOptions(Options):
    unit: Literal["nats", "bits"] = "nats"
    """Of `cross_entropy`."""


class Perplexity(Metric):
    options: PerplexityOptions
    _prompted = False

    def needs(self, kind: str) -> Collection[str]:
        return ("likelihoods", "text")

    def scores(self) -> Sequence[Score]:
        return [Score(name, higher_is_better=False) for name in _PER]

    def prepare(self, corpus: Sequence[Sample]) -> None:
        self._prompted = any(sample.prompt for sample in corpus)

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float]]:
        return [self._row(sample, sample.likelihoods[0]) for sample in batch]

    def _row(self, sample: Sample, likelihood: Likelihood) -> list[float]:
        text = sample.original_text or sample.text or ""
        # lm-eval counts the empty fields at a document's edges as words. A continuation's leading space is none.
        words = len(text.split() if self._prompted or not text else re.split(r"\s+", text))
        size = len(text.encode(errors="surrogatepass"))
        row = [-likelihood.total, len(likelihood.logprobs), words, len(text), size]
        return [*row, bool(text)] if self._prompted else row

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        nll_nats, tokens, words, characters, size, *texts = totals
        nll_bits = nll_nats / math.log(2)
        return {
            "perplexity": _exp(nll_nats / tokens),
            "cross_entropy": (nll_bits if self.options.unit == "bits" else nll_nats) / tokens,
            "word_perplexity": _exp(nll_nats / words) if words else math.inf,
            **({"example_perplexity": _exp(nll_nats / texts[0])} if texts else {}),
            "bits_per_character": nll_bits / characters,
            "bits_per_byte": nll_bits / size,
        }

    def signature(self, score: str) -> Mapping[str, object]:
        facts = self.resources.model(None, needs="loglikelihood").describe()
        return {
            "per": _PER[score],
            **({"unit": self.options.unit} if score == "cross_entropy" else {}),
            **({"tokenizer": facts.get("tokenizer")} if _PER[score] == "token" else {}),
            "window": facts.get("window"),
            "stride": "rolling",
        }


def _exp(power: float) -> float:
    """One unspaced document can overflow its word perplexity, and its other scores must survive that."""
    return math.exp(power) if power < 709 else math.inf
