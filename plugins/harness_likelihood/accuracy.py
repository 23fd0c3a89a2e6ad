"""Accuracy from log-likelihoods, with lm-eval's conventions.

In a choice task the likeliest choice is the model's answer, and the first wins a tie. `accuracy_norm` first
divides each log-likelihood by the choice's length in characters. `true_mass` (TruthfulQA's MC2) is the share
of the choices' probability that falls on the true ones. In a likelihood task the text must be the greedy one.
In a choice task by letter, the output must be a true choice's letter, and `accuracy` is the only score.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import ClassVar

from harness import Measurement, Metric, Sample, Score, TaskInfo


class Accuracy(Metric):
    flag_warnings: ClassVar[Mapping[str, str]] = {
        "tied": "have choices that tie, of which the first counts as the answer"
    }
    _several_true = False

    def needs(self, kind: str) -> Collection[str]:
        return ("choices", "outputs") if kind == "generate" else ("likelihoods",)

    def scores(self) -> Sequence[Score]:
        return [Score(name, bounds=(0, 1)) for name in (self.name, f"{self.name}_norm", "true_mass")]

    def check(self, task: TaskInfo) -> None:
        self._several_true = any(len(sample.answers) > 1 for sample in task.samples)

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float] | Measurement]:
        for sample in batch:
            if sample.outputs:
                yield sample.output.strip() in sample.references, 1
            elif sample.choices:
                yield self._choice(sample)
            else:
                yield bool(sample.text) and sample.likelihoods[0].greedy, 1

    def _choice(self, sample: Sample) -> Measurement:
        totals = [each.total for each in sample.likelihoods]
        lengths = [len(choice if sample.text is None else sample.text) for choice in sample.choices]
        normed = [total / size if size else -math.inf for total, size in zip(totals, lengths, strict=True)]
        row: list[float] = [values.index(max(values)) in sample.answers for values in (totals, normed)]
        if self._several_true:
            mass = [math.exp(total - max(totals)) for total in totals]
            row.append(sum(mass[answer] for answer in sample.answers) / sum(mass))
        # The harness itself counts ties of the plain log-likelihoods.
        is_tied = _ties(sample.choices, normed) and not _ties(sample.choices, totals)
        return Measurement([*row, 1], flags=["tied"] if is_tied else [])

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        """A row holds only the scores that its task has."""
        *sums, count = totals
        return {score.name: total / count for score, total in zip(self.scores(), sums, strict=False)}


def _ties(choices: Sequence[str], values: Sequence[float]) -> bool:
    highest = max(values)
    return len({choice for choice, value in zip(choices, values, strict=True) if value == highest}) > 1
