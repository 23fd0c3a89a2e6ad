"""Macro F1 of a choice task, as scikit-learn and lm-eval compute it.

    F1 of a class = 2 * right / (true + chosen)

The score is the mean over the classes that are true or chosen at least once. If every sample has the same choices, each
text is a class. Otherwise each position is.
"""

import string
from collections.abc import Collection, Iterable, Mapping, Sequence

from harness import InputError, Metric, Sample, Score, TaskInfo


class MacroF1(Metric):
    """A row holds two numbers for each class: whether it was chosen rightly, and how often it is true or chosen."""

    _texts: Sequence[str] = ()
    _classes = 0

    def needs(self, kind: str) -> Collection[str]:
        return ("choices", "outputs" if kind == "generate" else "likelihoods")

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    def check(self, task: TaskInfo) -> None:
        if several := next((sample for sample in task.samples if len(sample.answers) != 1), None):
            raise InputError(
                f"{self.name} needs one true choice, and sample {several.id!r} has {len(several.answers)}."
            )
        distinct = {tuple(sorted(sample.choices)) for sample in task.samples}
        self._texts = distinct.pop() if len(distinct) == 1 else ()
        self._classes = max(len(sample.choices) for sample in task.samples)

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float]]:
        for sample in batch:
            true, chosen = (self._class_of(sample, index) for index in (sample.answers[0], _chosen(sample)))
            counts = ((true == chosen == each, (true == each) + (chosen == each)) for each in range(self._classes))
            yield [count for pair in counts for count in pair]

    def _class_of(self, sample: Sample, index: int | None) -> int | None:
        return self._texts.index(sample.choices[index]) if self._texts and index is not None else index

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        scores = [2 * right / count for right, count in zip(totals[::2], totals[1::2], strict=True) if count]
        return {self.name: sum(scores) / len(scores)}


def _chosen(sample: Sample) -> int | None:
    """Return the index of the likeliest choice, or of the letter that was written. A reply may choose none."""
    if sample.outputs:
        letters = list(string.ascii_uppercase[: len(sample.choices)])
        return letters.index(sample.output.strip()) if sample.output.strip() in letters else None
    totals = [each.total for each in sample.likelihoods]
    return totals.index(max(totals))
