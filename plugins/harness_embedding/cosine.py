"""Scores the cosine between the embeddings of an output and its closest reference, as sentence-transformers does."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, Literal

import numpy as np

from harness import InputError, Score, TokenizeRequest
from harness_embedding.encoded import Array, Encoded, EncoderMetric, EncoderOptions, unit

_POOLINGS: dict[str, Callable[[Array], Array]] = {
    "mean": lambda vectors: vectors.mean(axis=0),
    "max": lambda vectors: vectors.max(axis=0),
    "cls": lambda vectors: vectors[0],
    "last": lambda vectors: vectors[-1],
}


class CosineOptions(EncoderOptions):
    by_language: ClassVar[Mapping[str, str]] = {
        "en": "hf:sentence-transformers/all-MiniLM-L6-v2",
        "*": "hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    }

    pooling: Literal["mean", "max", "cls", "last"] | None = None
    """The default is the model's own pooling, or else the mean."""
    prefix: str = ""


class Cosine(EncoderMetric):
    options: CosineOptions
    layers = (-1,)
    worst = (-1,)

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(-1, 1))]

    @functools.cached_property
    def _pooling(self) -> str:
        pooling: str = self.options.pooling or self.model.describe().get("pooling") or "mean"
        if pooling not in _POOLINGS:
            raise InputError(
                f"this model makes its embeddings by the steps {pooling}, and only one pooling can be applied here. "
                "Choose another model, or set `pooling` to compare the encoder's vectors without the other steps."
            )
        return pooling

    @functools.cached_property
    def _window(self) -> int | None:
        facts = self.model.describe()
        return min((facts[key] for key in ("window", "sentence_window") if facts.get(key)), default=None)

    def requests(self, texts: Iterable[str]) -> list[TokenizeRequest]:
        return [TokenizeRequest(self.options.prefix + text.strip(), self._window) for text in texts]

    def compare(self, output: Encoded, references: Sequence[Encoded]) -> Sequence[float]:
        pooled = [_POOLINGS[self._pooling](text.vectors[0].astype(np.float64)) for text in (output, *references)]
        output_vector, *reference_vectors = unit(np.array(pooled))
        return [min(1.0, max(float(output_vector @ vector) for vector in reference_vectors))]

    def signature(self, score: str) -> Mapping[str, object]:
        prefix = {"prefix": self.options.prefix} if self.options.prefix else {}
        return {"pooling": self._pooling, "window": self._window, **prefix}
