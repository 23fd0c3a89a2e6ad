"""Edit similarity is 1 - Levenshtein distance / the longer text's length, for the closest reference."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

from rapidfuzz.distance import Levenshtein

from harness import Metric, Options, Sample, Score, TaskInfo
from harness_lexical.limits import refuse_long

LIMIT = 100_000


class EditOptions(Options):
    unit: Literal["character", "word"] = "character"
    ignore_case: bool = False


class EditSimilarity(Metric):
    options: EditOptions
    libraries = ("rapidfuzz",)

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    def check(self, task: TaskInfo) -> None:
        self.prepare(task.samples)

    def prepare(self, corpus: Sequence[Sample]) -> None:
        refuse_long(corpus, self._units, LIMIT, f"{self.options.unit}s", "Score it in parts.")

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float]]:
        for sample in batch:
            output = self._units(sample.output)
            similarities = [Levenshtein.normalized_similarity(output, self._units(text)) for text in sample.references]
            yield max(similarities) if output else 0, 1

    def _units(self, text: str) -> Sequence[str]:
        text = unicodedata.normalize("NFC", text.casefold() if self.options.ignore_case else text)
        return text.split() if self.options.unit == "word" else text.strip()
