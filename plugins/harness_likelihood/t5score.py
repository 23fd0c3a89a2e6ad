"""T5Score (Qin et al., 2023): precision, recall and their mean, with no prompt and with the EOS token scored.

The source may take the place of the references. With both, each score is the mean of the two.
"""

import dataclasses
import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from harness import InputError, LikelihoodRequest, Measurement, ModelClient, ModelRef, Prompt, Sample, Score, TaskInfo
from harness_likelihood.conditional import Conditional, ConditionalOptions


class T5ScoreOptions(ConditionalOptions):
    model: ModelRef = "hf:harness_weights:t5score"
    combine: Literal["best", "average"] = "average"
    against: Literal["reference", "source", "both"] = "reference"


class T5Score(Conditional):
    options: T5ScoreOptions

    def needs(self, kind: str) -> Collection[str]:
        sides = {"reference": ["references"], "source": ["source"], "both": ["references", "source"]}
        return ["outputs", *sides[self.options.against]]

    def scores(self) -> Sequence[Score]:
        return [Score(self.name + part) for part in ("", ".precision", ".recall")]

    def _model(self) -> ModelClient:
        # T5 states a window of 512, which is no limit of its relative positions.
        return self.resources.model(self.options.model, needs="loglikelihood", defaults={"window": 1024})

    def _sides(self, sample: Sample) -> list[Sample]:
        by_source = dataclasses.replace(sample, references=(sample.source or "",))
        return {"reference": [sample], "source": [by_source], "both": [sample, by_source]}[self.options.against]

    def directions(self, sample: Sample) -> Collection[str]:
        return ("precision", "recall")

    def check(self, task: TaskInfo) -> None:
        for sample in task.samples:
            if self.options.against != "reference" and not (sample.source or "").strip():
                raise InputError(f"sample {sample.id!r} has no source text. Fill it in, or use against=reference.")
        super().check(
            dataclasses.replace(task, samples=[side for sample in task.samples for side in self._sides(sample)])
        )
        if (recipe := self._model().card.get("recipe", "t5score")) != "t5score":
            raise InputError(f"{self._model().signature} was trained for {recipe}. Name another `model`.")

    def requests(self, direction: str, given: str, text: str) -> Sequence[LikelihoodRequest]:
        return [LikelihoodRequest(Prompt(given, ending=""), text, " ", whole=True, clip=True)]

    def row(self, values: Mapping[str, float]) -> Sequence[float]:
        return [values["f"], values["precision"], values["recall"], 1]

    def measure(self, batch: Sequence[Sample]) -> Iterator[Measurement]:
        sides = [self._sides(sample) for sample in batch]
        measurements = super().measure([side for sample_sides in sides for side in sample_sides])
        for sample_sides in sides:
            parts = [next(measurements) for _ in sample_sides]
            rows = [part.row for part in parts if part.row]
            mean = Measurement(
                [statistics.fmean(column) for column in zip(*rows, strict=True)],
                flags=sorted({flag for part in parts for flag in part.flags}),
            )
            yield next((part for part in parts if not part.row), mean)

    def signature(self, score: str) -> Mapping[str, object]:
        weights = "locally-trained" if self._model().card.get("recipe") == "t5score" else "stand-in"
        return {"against": self.options.against, "combine": self.options.combine, "weights": weights}
