"""CTC (Deng et al., 2021). With input x, output y, reference r and knowledge c:

    consistency  = mean align(y -> x)            relevance    = consistency * mean align(r -> y)
    preservation = the harmonic mean of consistency and mean align(x -> y)
    engagingness = sum align(y -> [c, x])        groundedness = sum align(y -> c)
    faithfulness = mean align(y -> c)

The sums leave out stop words. A row is a value and a count for each aspect.
"""

import functools
import logging
import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, Self, get_args

from pydantic import Field, model_validator

from harness import InputError, Measurement, Metric, ModelRef, Options, Sample, Score, TaskInfo
from harness_learned.ctc.aligners import Aligner, Alignment, Embedding, Texts, Trained
from harness_learned.english import has_words
from harness_learned.models import EMPTY_CONTEXT, name_of

_log = logging.getLogger("harness.learned")
Aspect = Literal["consistency", "relevance", "preservation", "engagingness", "groundedness", "faithfulness"]
_READS: dict[str, tuple[str, ...]] = {
    "consistency": ("source",),
    "relevance": ("source", "references"),
    "preservation": ("source",),
    "engagingness": ("source", "context"),
    "groundedness": ("context",),
    "faithfulness": ("context",),
}
_MODELS = {
    "embedding": "hf:google-bert/bert-base-uncased",
    "discriminative": "hf:harness_weights:ctc_discriminative",
    "regression": "hf:harness_weights:ctc_regression",
}
_LAYERS = {"bert-base-uncased": 9, "roberta-base": 10, "roberta-large": 17, "roberta-large-mnli": 9}


class CtcOptions(Options):
    aspects: tuple[Aspect, ...] = ()
    """The default is consistency, and also relevance where there are references."""
    aligner: Literal["embedding", "discriminative", "regression"] = "embedding"
    model: ModelRef
    layer: int | None = Field(None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _model_of_the_aligner(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given | {"model": given.get("model") or _MODELS.get(str(given.get("aligner")), _MODELS["embedding"])}

    @property
    def chosen_layer(self) -> int | None:
        return _LAYERS.get(name_of(self.model).rpartition("/")[2]) if self.layer is None else self.layer

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.aligner != "embedding" and self.layer is not None:
            raise ValueError("only the embedding aligner has a layer")
        if self.aligner == "embedding" and self.chosen_layer is None:
            raise ValueError(
                f"no layer is published for {name_of(self.model)}. Choose one with layer=N, or if it is a trained "
                "aligner, add aligner=discriminative or aligner=regression"
            )
        return self


class Ctc(Metric):
    options: CtcOptions
    costly = True
    batch_size = 32
    flag_warnings = EMPTY_CONTEXT

    def needs(self, kind: str) -> Collection[str]:
        return ["outputs", *(field for aspect in self.options.aspects or ["consistency"] for field in _READS[aspect])]

    @property
    def optional_fields(self) -> Collection[str]:
        return () if self.options.aspects else ("references",)

    def scores(self) -> Sequence[Score]:
        return [Score(f"{self.name}.{aspect}") for aspect in self._columns]

    @property
    def _columns(self) -> list[str]:
        """The first release's rows lack faithfulness, so only those that are asked for it have it."""
        return [aspect for aspect in get_args(Aspect) if aspect != "faithfulness" or aspect in self.options.aspects]

    @functools.cached_property
    def _aligner(self) -> Aligner:
        options = self.options
        model = self.resources.model(options.model, needs="embeddings")
        if options.aligner != "embedding":
            return Trained(model, options.aligner)
        assert options.chosen_layer is not None
        return Embedding(model, options.chosen_layer)

    def _aspects(self, sample: Sample) -> Sequence[str]:
        return self.options.aspects or ["consistency", "relevance"][: 1 + bool(sample.references)]

    def check(self, task: TaskInfo) -> None:
        for sample in task.samples:
            if {"consistency", "relevance", "preservation"} & {*self._aspects(sample)} and not has_words(sample.source):
                raise InputError(f"sample {sample.id!r} has no source text to align with. Fill it in, or delete it.")
            if "relevance" in self.options.aspects and not sample.references:
                raise InputError(f"sample {sample.id!r} has no reference, which relevance needs.")
        if not self.options.aspects and any(sample.context for sample in task.samples):
            _log.warning("ctc's consistency is with the source. For the context, use aspects=faithfulness.")
        self._aligner.model.embeddings([], [self._aligner.layer])

    def measure(self, batch: Sequence[Sample]) -> Iterator[Measurement]:
        plans = [{aspect: _texts(aspect, sample) for aspect in self._aspects(sample)} for sample in batch]
        all_pairs = (texts for plan in plans for pairs in plan.values() for texts in pairs)
        asked = list(dict.fromkeys(texts for texts in all_pairs if all(map(has_words, texts))))
        aligned = dict(zip(asked, self._aligner.align(asked), strict=True)) if asked else {}
        for sample, plan in zip(batch, plans, strict=True):
            by_aspect = {aspect: [aligned.get(texts, Alignment()) for texts in pairs] for aspect, pairs in plan.items()}
            row = [
                n
                for aspect in self._columns
                for n in ((_value(aspect, by_aspect[aspect]), 1) if aspect in by_aspect else (0, 0))
            ]
            is_truncated = any(alignment.truncated for pairs in by_aspect.values() for alignment in pairs)
            flags = {
                "truncated": is_truncated,
                "empty_context": "faithfulness" in plan and not has_words(sample.context),
            }
            yield Measurement(row, self._details(by_aspect), [flag for flag, holds in flags.items() if holds])

    def _details(self, by_aspect: Mapping[str, Sequence[Alignment]]) -> dict[str, Any] | None:
        """Return the output's tokens, each with its support from the source or context."""
        if self.options.aligner == "regression":
            return None
        names = {"engagingness": "context_and_source", "groundedness": "context", "faithfulness": "context"}
        return {
            names.get(aspect, "source"): [[t, round(s, 4)] for t, s in zip(first.tokens, first.scores, strict=True)]
            for aspect, (first, *_) in by_aspect.items()
        }

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        columns = zip(self.scores(), totals[::2], totals[1::2], strict=True)
        return {score.name: total / count for score, total, count in columns if count}

    def signature(self, score: str) -> Mapping[str, object]:
        return {"aligner": self.options.aligner, **self._aligner.signature()}


def _texts(aspect: str, sample: Sample) -> list[Texts]:
    """Return the pairs of texts that an aspect aligns. The pair that aligns the output comes first."""
    output, source, fact = sample.output, sample.source or "", sample.context or ""
    return {
        "consistency": [(output, source)],
        "relevance": [(output, source), *((reference, output) for reference in sample.references)],
        "preservation": [(output, source), (source, output)],
        "engagingness": [(output, f"{fact.strip()}\n\n\n{source.strip()}")],
        "groundedness": [(output, fact)],
        "faithfulness": [(output, fact)],
    }[aspect]


def _value(aspect: str, alignments: Sequence[Alignment]) -> float:
    output, *others = alignments
    if aspect == "relevance":
        return output.mean * statistics.fmean(alignment.mean for alignment in others)
    if aspect == "preservation":
        return statistics.harmonic_mean([max(alignment.mean, 0) for alignment in alignments])
    return output.mean if aspect in ("consistency", "faithfulness") else output.content_sum
