"""BERTScore (Zhang et al., 2020), as bert-score 0.3.13 computes it under transformers 4.

    P = the weighted mean, over the output's tokens, of the best cosine with any reference token
    R = the converse,   F = 2PR / (P + R)

With several references, each of the three is its own maximum.
"""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from harness import InputError, Sample, Score, TaskInfo, Tokenized, TokenizeRequest
from harness_embedding.encoded import Array, Encoded, EncoderMetric, EncoderOptions, Idf, unit
from harness_embedding.published import BASELINES, LAYERS, published_name

_Baseline = Annotated[float, Field(gt=-1, lt=1)]
# The official code puts a space before the text for RoBERTa's and GPT-2's tokenizers, and for no others.
_WITH_A_SPACE = ("roberta", "gpt2", "gpt_neo", "gptj", "opt")


class BertScoreOptions(EncoderOptions):
    by_language: ClassVar[Mapping[str, str]] = {
        "en": "hf:FacebookAI/roberta-large",
        "en-sci": "hf:allenai/scibert_scivocab_uncased",
        "tr": "hf:dbmdz/bert-base-turkish-cased",
        "zh": "hf:google-bert/bert-base-chinese",
        "*": "hf:google-bert/bert-base-multilingual-cased",
    }

    layer: int | None = Field(None, ge=0)
    idf: bool = False
    combine: Literal["best", "average"] = "best"
    rescale: bool = False
    baseline: tuple[_Baseline, _Baseline, _Baseline] | None = None
    """Gives the baselines of P, R and F, and implies `rescale`."""

    @property
    def chosen_layer(self) -> int:
        return LAYERS[published_name(self.model)] if self.layer is None else self.layer

    @property
    def chosen_baseline(self) -> tuple[float, float, float]:
        return self.baseline or (BASELINES[self.lang, published_name(self.model)] if self.rescale else (0, 0, 0))

    @model_validator(mode="after")
    def _check(self) -> Self:
        name = published_name(self.model)
        if self.layer is None and name not in LAYERS:
            raise ValueError(f"no best layer is published for {name or self.model}. Choose one with layer=N")
        is_published = (self.lang, name) in BASELINES and self.chosen_layer == LAYERS[name]
        if self.rescale and not (self.baseline or is_published):
            raise ValueError(
                f"there is no baseline for layer {self.chosen_layer} of {name} and lang={self.lang}. "
                "Drop rescale, or give the mean scores of unrelated pairs as baseline=[P,R,F]"
            )
        return self


class BertScore(EncoderMetric):
    options: BertScoreOptions
    _references: Sequence[str] = ()

    @property
    def layers(self) -> Sequence[int]:
        return [self.options.chosen_layer]

    @property
    def worst(self) -> Sequence[float]:
        return self._rescaled(0, 0, 0)

    def scores(self) -> Sequence[Score]:
        return [Score(self.name + part) for part in ("", ".precision", ".recall")]

    def check(self, task: TaskInfo) -> None:
        if self.options.idf and len({text for sample in task.samples for text in sample.references}) < 2:
            raise InputError("idf comes from the references, and with one, every word of it weighs 0. Drop idf.")
        super().check(task)

    def prepare(self, corpus: Sequence[Sample]) -> object:
        self._references = [text for sample in corpus for text in sample.references] if self.options.idf else []
        return self._references

    @functools.cached_property
    def _idf(self) -> Idf:
        return Idf(self, self._references)

    def requests(self, texts: Iterable[str]) -> list[TokenizeRequest]:
        space = " " if self.model.describe().get("architecture") in _WITH_A_SPACE else ""
        return [TokenizeRequest(text and space + text) for text in map(str.strip, texts)]

    def _weights(self, tokens: Tokenized) -> Array:
        return self._idf(tokens) if self.options.idf else 1.0 - np.array(tokens.markers)

    def compare(self, output: Encoded, references: Sequence[Encoded]) -> Sequence[float] | None:
        output_weights, vectors = self._weights(output.tokens), unit(output.vectors[0])
        scores = []
        for reference in references:
            reference_weights = self._weights(reference.tokens)
            if output_weights.any() and reference_weights.any():
                cosines = vectors @ unit(reference.vectors[0]).T
                precision = cosines.max(axis=1) @ output_weights / output_weights.sum()
                recall = cosines.max(axis=0) @ reference_weights / reference_weights.sum()
                scores.append((precision, recall, 2 * precision * recall / (precision + recall)))
        combine = np.max if self.options.combine == "best" else np.mean
        return self._rescaled(*combine(scores, axis=0).tolist()) if scores else None

    def _rescaled(self, *values: float) -> list[float]:
        pairs = zip(values, self.options.chosen_baseline, strict=True)
        precision, recall, f = ((value - baseline) / (1 - baseline) for value, baseline in pairs)
        return [f, precision, recall]

    def signature(self, score: str) -> Mapping[str, object]:
        options, baseline = self.options, self.options.chosen_baseline
        fields = {"layer": options.chosen_layer, "idf": options.idf, "rescale": any(baseline) and baseline}
        return fields | {"combine": options.combine}
