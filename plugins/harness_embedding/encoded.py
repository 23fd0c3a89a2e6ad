"""Holds what the metrics on token vectors share: choosing a model, encoding texts with it, and idf weights."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from harness import Measurement, Metric, ModelClient, ModelRef, Options, Sample, TaskInfo, Tokenized, TokenizeRequest

Array = NDArray[np.floating[Any]]
_TOKENS_AT_ONCE = 2**15
_TEXTS_AT_ONCE = 4096
_LANGUAGE = r"^[a-z]{2,3}(-[a-z0-9]+)?$"


class EncoderOptions(Options):
    by_language: ClassVar[Mapping[str, str]]
    """Maps each language to its default model. `*` stands for all other languages."""

    lang: str = Field("en", pattern=_LANGUAGE)
    model: ModelRef

    @model_validator(mode="before")
    @classmethod
    def _model_of_the_language(cls, given: dict[str, Any]) -> dict[str, Any]:
        lang = str(given.get("lang", "en")).strip().lower().replace("_", "-")
        lang = lang if lang in cls.by_language else lang.partition("-")[0]
        return given | {"lang": lang, "model": given.get("model") or cls.by_language.get(lang, cls.by_language["*"])}


@dataclass(frozen=True)
class Encoded:
    tokens: Tokenized
    vectors: Array
    """Holds the hidden states, as [layer, token, feature]."""


class EncoderMetric(Metric):
    """A sample whose output, or every reference, is empty gets the row `worst`. No model reads an empty text."""

    options: EncoderOptions
    costly = True

    @property
    def layers(self) -> Sequence[int]:
        raise NotImplementedError

    @property
    def worst(self) -> Sequence[float]:
        raise NotImplementedError

    def compare(self, output: Encoded, references: Sequence[Encoded]) -> Sequence[float] | None:
        """Return the sample's scores, or None if a text has no weight."""
        raise NotImplementedError

    def requests(self, texts: Iterable[str]) -> list[TokenizeRequest]:
        return [TokenizeRequest(text.strip()) for text in texts]

    @property
    def model(self) -> ModelClient:
        return self.resources.model(self.options.model, needs="embeddings")

    def check(self, task: TaskInfo) -> None:
        self.model.embeddings([], self.layers)

    def measure(self, batch: Sequence[Sample]) -> Iterator[Measurement]:
        tokenized = iter(self.model.tokenize(self.requests(text for sample in batch for text in _texts(sample))))
        waiting: list[list[Tokenized]] = []
        size = 0
        for sample in batch:
            waiting.append([next(tokenized) for _ in _texts(sample)])
            size += len(self.layers) * sum(len(tokens.ids) for tokens in waiting[-1])
            if size > _TOKENS_AT_ONCE:
                yield from self._measured(waiting)
                waiting, size = [], 0
        yield from self._measured(waiting)

    def _measured(self, samples: Sequence[Sequence[Tokenized]]) -> Iterator[Measurement]:
        samples = [
            [tokens for tokens in sample if _has_text(tokens)] if sample and _has_text(sample[0]) else []
            for sample in samples
        ]
        vectors = iter(self.model.embeddings([tokens.ids for sample in samples for tokens in sample], self.layers))
        for sample in samples:
            texts = [Encoded(tokens, next(vectors)) for tokens in sample]
            values = self.compare(texts[0], texts[1:]) if len(texts) > 1 else self.worst
            flags = ["truncated"] if any(tokens.truncated for tokens in sample) else []
            if values is None:
                flags.append("no_weight")
            yield Measurement(None if values is None else (*values, 1), flags=flags)


def _texts(sample: Sample) -> list[str]:
    return [sample.output, *filter(str.strip, sample.references)] if sample.output.strip() else []


def _has_text(tokens: Tokenized) -> bool:
    """Return whether any token is not a special one.

    A tokenizer may drop every character of a text, as BERT's does with invisible ones.
    """
    return not all(tokens.markers)


class Idf:
    """Weighs a token that is in df of M texts by ln((M + 1) / (df + 1))."""

    def __init__(self, metric: EncoderMetric, texts: Sequence[str]) -> None:
        self._total = len(texts)
        self._counts: Counter[int] = Counter()
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            for tokens in metric.model.tokenize(metric.requests(texts[start : start + _TEXTS_AT_ONCE])):
                self._counts.update(set(tokens.ids))

    def __call__(self, tokens: Tokenized) -> Array:
        return np.array([math.log((self._total + 1) / (self._counts[token] + 1)) for token in tokens.ids])


def unit(vectors: Array) -> Array:
    scaled: Array = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled
