"""BARTScore, GPTScore and T5Score all rest on the mean log-probability of y's tokens given x, S(x -> y).

faithfulness = S(source -> output)      precision = S(reference -> output)
recall = S(output -> reference)         f = (precision + recall) / 2
"""

import statistics
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from harness import (
    InputError,
    Likelihood,
    LikelihoodRequest,
    Measurement,
    Metric,
    ModelClient,
    ModelRef,
    Options,
    Sample,
    TaskInfo,
)

EMPTY_SCORE = -12.0
"""An empty output or reference gets this. The scale has no bottom; this is under a blind guess among 150,000 tokens."""


class ConditionalOptions(Options):
    model: ModelRef
    combine: Literal["best", "average"]


class Conditional(Metric):
    options: ConditionalOptions
    # Costly, so that several systems are measured side by side, and large, so that those who share a text meet.
    costly = True
    batch_size = 8192

    def directions(self, sample: Sample) -> Collection[str]:
        """Return which of faithfulness, precision and recall to compute for this sample."""
        raise NotImplementedError

    def requests(self, direction: str, given: str, text: str) -> Sequence[LikelihoodRequest]:
        """Return the requests whose mean score is the score of ``text``."""
        raise NotImplementedError

    def row(self, values: Mapping[str, float]) -> Sequence[float]:
        """Return the sample's row, from the value of each direction, and of `f` if it is known."""
        raise NotImplementedError

    def needs(self, kind: str) -> Collection[str]:
        return ("outputs",)

    def _model(self) -> ModelClient:
        return self.resources.model(self.options.model, needs="loglikelihood")

    def check(self, task: TaskInfo) -> None:
        self._model()
        for sample in task.samples:
            directions = set(self.directions(sample))
            if not directions:
                raise InputError(f"{self.name} needs references or source texts: give --references or --sources.")
            if "faithfulness" in directions and not (sample.source or "").strip():
                raise InputError(
                    f"sample {sample.id!r} has no source text, which this direction of {self.name} needs. "
                    "Give one (--sources, or the task's `source`), or choose another direction."
                )
            if directions - {"faithfulness"} and not sample.references:
                raise InputError(f"this direction of {self.name} needs the task's `references`, or --references.")

    def measure(self, batch: Sequence[Sample]) -> Iterator[Measurement]:
        plans = [self._plan(sample) for sample in batch]
        asked = [request for plan in plans for pairs in plan.values() for requests in pairs for request in requests]
        answers = dict(zip(asked, self._model().loglikelihood(asked), strict=True))
        for plan in plans:
            likelihoods = [answers[request] for pairs in plan.values() for requests in pairs for request in requests]
            if error := next((likelihood.error for likelihood in likelihoods if likelihood.error), None):
                yield Measurement(None, {"error": error})
                continue
            values = {
                name: [_score([answers[request] for request in requests]) for requests in pairs]
                for name, pairs in plan.items()
            }
            if values.keys() >= {"precision", "recall"}:
                values["f"] = [(p + r) / 2 for p, r in zip(values["precision"], values["recall"], strict=True)]
            combine = max if self.options.combine == "best" else statistics.fmean
            row = self.row({direction: combine(scores) for direction, scores in values.items()})
            yield Measurement(
                row, flags=["truncated"] if any(likelihood.truncated for likelihood in likelihoods) else []
            )

    def _plan(self, sample: Sample) -> dict[str, list[Sequence[LikelihoodRequest]]]:
        """Return, for each direction, the requests of each of its pairs of texts.

        A pair with an empty text has none.
        """
        pairs = {
            "faithfulness": [(sample.source or "", sample.output)],
            "precision": [(reference, sample.output) for reference in sample.references],
            "recall": [(sample.output, reference) for reference in sample.references],
        }
        return {
            direction: [
                self.requests(direction, *pair) if all(map(str.strip, pair)) else () for pair in pairs[direction]
            ]
            for direction in self.directions(sample)
        }


def _score(answers: Sequence[Likelihood]) -> float:
    return statistics.fmean(statistics.fmean(answer.logprobs) for answer in answers) if answers else EMPTY_SCORE
