"""MoverScore (Zhao et al., 2019): the earth mover's distance (EMD) between two texts' weighted word vectors.

    version 2:  1 / (1 + EMD)   on the last layer's unit vectors, at Euclidean cost
    version 1:  1 - EMD         on n-grams of the last five layers' power means, at squared cost

It is averaged over the references. The official code gives a perfect score to a text with no weight; here that is
the worst score if the text has no words, and missing if its words are in every text.
"""

import functools
import string
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from harness import InputError, Sample, Score, TaskInfo, Tokenized
from harness_embedding.encoded import Array, Encoded, EncoderMetric, EncoderOptions, Idf, unit
from harness_embedding.published import published_name


class MoverScoreOptions(EncoderOptions):
    by_language: ClassVar[Mapping[str, str]] = {
        "en": "hf:distilbert/distilbert-base-uncased",
        "*": "hf:google-bert/bert-base-multilingual-cased",
    }

    version: int = Field(2, ge=1, le=2)
    idf: bool = False
    stop_words: tuple[str, ...] = ()
    subwords: bool = False
    """Keep the later pieces of each word."""
    ngram: int = Field(1, ge=1, le=16)
    linear: bool = False
    """Gives version 2 as 1 - EMD, as its package did until 2021."""

    @model_validator(mode="before")
    @classmethod
    def _no_default_for_version_1(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Refuse version 1 without a model. This runs before the base class fills the model in."""
        if str(given.get("version")) == "1" and not given.get("model"):
            raise ValueError(
                "version 1 reads its authors' BERT, tuned on MNLI, which is not on the hub. Name a folder that holds "
                "it, or a stand-in: model=hf:google-bert/bert-base-uncased"
            )
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.version == 2 and self.ngram > 1:
            raise ValueError("only version=1 has n-grams")
        return self


class MoverScore(EncoderMetric):
    options: MoverScoreOptions
    libraries = ("pot",)
    _corpora: Sequence[Sequence[str]] = ()

    @property
    def layers(self) -> Sequence[int]:
        return range(-5 if self.options.version == 1 else -1, 0)

    @property
    def worst(self) -> Sequence[float]:
        """Return the lowest possible score, given that unit vectors are at most 2 apart."""
        return [-3 if self.options.version == 1 else -1 if self.options.linear else 0]

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(self.worst[0], 1))]

    def check(self, task: TaskInfo) -> None:
        if self.options.idf and len(task.samples) * task.draws < 2:
            raise InputError("idf comes from the texts themselves, and with one pair every word weighs 0. Drop idf.")
        super().check(task)

    def prepare(self, corpus: Sequence[Sample]) -> object:
        if self.options.idf:
            self._corpora = [
                [text for sample in corpus for text in getattr(sample, side)] for side in ("outputs", "references")
            ]
        return self._corpora

    @functools.cached_property
    def _idfs(self) -> Sequence[Idf | None]:
        """Return the idf weights of the outputs and those of the references."""
        return [Idf(self, texts) for texts in self._corpora] or [None, None]

    @functools.cached_property
    def _dropped(self) -> frozenset[str]:
        return frozenset((*string.punctuation, *self.options.stop_words))

    def _kept(self, tokens: Tokenized) -> list[bool]:
        pieces = zip(tokens.pieces, tokens.continues, strict=True)
        return [piece not in self._dropped and (self.options.subwords or not later) for piece, later in pieces]

    def compare(self, output: Encoded, references: Sequence[Encoded]) -> Sequence[float] | None:
        output_points = self._points(output, self._idfs[0])
        values = []
        for reference in references:
            reference_points = self._points(reference, self._idfs[1])
            weightless = [
                text for text, (mass, _) in ((output, output_points), (reference, reference_points)) if not mass.any()
            ]
            if any(np.greater(self._kept(text.tokens), text.tokens.markers).any() for text in weightless):
                return None
            values.append(self.worst[0] if weightless else self._value(output_points, reference_points))
        return [sum(values) / len(values)]

    def _points(self, text: Encoded, idf: Idf | None) -> tuple[Array, Array]:
        """Return the text's masses, and the vectors at which they lie."""
        kept = self._kept(text.tokens)
        weights = idf(text.tokens)[kept] if idf else np.ones(sum(kept))
        layers = unit(text.vectors[:, kept].astype(np.float64))
        if self.options.version == 2 or not any(kept):
            return weights, layers[0]
        weighted = weights[:, None] * np.hstack([layers.min(axis=0), layers.mean(axis=0), layers.max(axis=0)])
        size = min(self.options.ngram, len(weights))
        masses, sums = (
            np.lib.stride_tricks.sliding_window_view(values, size, axis=0).sum(axis=-1)
            for values in (weights, weighted)
        )
        means = sums / (masses[:, None] + 1e-5)
        return masses, means / (np.linalg.norm(means, axis=1, keepdims=True) + 1e-6)

    def _value(self, first: tuple[Array, Array], second: tuple[Array, Array]) -> float:
        # POT imports torch, which a cached run must not wait for.
        import ot

        (mass_x, x), (mass_y, y) = first, second
        squared = ((x**2).sum(axis=1)[:, None] + (y**2).sum(axis=1) - 2 * x @ y.T).clip(min=0)
        costs = squared if self.options.version == 1 else np.sqrt(squared)
        distance = float(ot.emd2(mass_x / mass_x.sum(), mass_y / mass_y.sum(), costs, numItermax=10**9))
        return 1 - distance if self.options.version == 1 or self.options.linear else 1 / (1 + distance)

    def signature(self, score: str) -> Mapping[str, object]:
        options = self.options
        # Version 1's own weights are on no hub, and a folder cannot show that it holds them.
        weights = "unverified" if Path(published_name(options.model)).expanduser().exists() else "stand-in"
        shown = options.model_dump(exclude={"lang", "model", "version", "idf"}, exclude_defaults=True)
        return {
            "version": options.version,
            "idf": options.idf,
            **shown,
            **({"weights": weights} if options.version == 1 else {}),
        }
