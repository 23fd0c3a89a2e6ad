"""Computes the perplexity family. With L the corpus's negative log-likelihood in nats:

    cross_entropy = L / tokens           perplexity = exp(L / tokens)      word_perplexity = exp(L / words)
    bits_per_byte = L / (bytes * ln 2)   bits_per_character likewise       example_perplexity = exp(L / texts)

Totals are pooled over the corpus; documents' perplexities are never averaged.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from harness import Likelihood, Measurement, ModelClient, Sample, Score, TaskInfo
from harness_likelihood.information import NATS_PER
from harness_likelihood.reading import Reading, text_of

_PER = {
    "perplexity": "token",
    "cross_entropy": "token",
    "word_perplexity": "word",
    "example_perplexity": "text",
    "bits_per_character": "character",
    "bits_per_byte": "byte",
}


class Perplexity(Reading):
    batch_size = 8192
    _prompted = False

    def _model(self) -> ModelClient:
        return self.resources.model(self.options.model, needs="loglikelihood")

    @property
    def _sends_requests(self) -> bool:
        return any((self.options.model, self.options.window, self.options.stride))

    def needs(self, kind: str) -> Collection[str]:
        return ("likelihoods",) if kind == "likelihood" and not self._sends_requests else super().needs(kind)

    def scores(self) -> Sequence[Score]:
        return [Score(name, higher_is_better=False) for name in _PER]

    def check(self, task: TaskInfo) -> None:
        super().check(task)
        self._model()
        self._prompted = task.kind == "likelihood" and any(sample.prompt for sample in task.samples)

    def measure(self, batch: Sequence[Sample]) -> Iterable[Measurement]:
        if self._sends_requests or not batch[0].likelihoods:
            likelihoods = self._model().loglikelihood([self.request(sample, self.options.window) for sample in batch])
        else:
            likelihoods = [sample.likelihoods[0] for sample in batch]
        for sample, likelihood in zip(batch, likelihoods, strict=True):
            if likelihood.error:
                yield Measurement(None, {"error": likelihood.error})
            else:
                yield Measurement(self._row(sample, likelihood), flags=["truncated"] if likelihood.truncated else [])

    def _row(self, sample: Sample, likelihood: Likelihood) -> list[float]:
        text = sample.original_text or text_of(sample)
        # lm-eval counts the empty fields at a document's edges as words. A continuation's leading space is none.
        words = len(text.split() if self._prompted or not text else re.split(r"\s+", text))
        size = len(text.encode(errors="surrogatepass"))
        row = [-likelihood.total, len(likelihood.logprobs), words, len(text), size]
        return [*row, bool(text)] if self._prompted else row

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        nll_nats, tokens, words, characters, size, *texts = totals
        nll_bits = nll_nats / NATS_PER["bits"]
        return {
            "perplexity": _exp(nll_nats / tokens),
            "cross_entropy": nll_nats / tokens / NATS_PER[self.options.unit],
            "word_perplexity": _exp(nll_nats / words) if words else math.inf,
            **({"example_perplexity": _exp(nll_nats / texts[0])} if texts else {}),
            "bits_per_character": nll_bits / characters,
            "bits_per_byte": nll_bits / size,
        }

    def signature(self, score: str) -> Mapping[str, object]:
        facts = self._model().describe()
        return {
            "per": _PER[score],
            **({"unit": self.options.unit} if score == "cross_entropy" else {}),
            **({"tokenizer": facts.get("tokenizer")} if _PER[score] == "token" else {}),
            **self.windowing(facts),
        }


def _exp(power: float) -> float:
    """Return e to the power, or infinity.

    One unspaced document can overflow its word perplexity, and its other scores must survive that.
    """
    return math.exp(power) if power < 709 else math.inf
