"""UNION (Guan and Huang, 2020) and MANPLTS (Ghazarian et al., 2021), which differ only in how they are trained.

The score is sigmoid(z / 2), where z is a classifier's logit that a person wrote the story. The papers have
sigmoid(z), which piles scores up at 0 and 1.
"""

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import ClassVar

from harness import Measurement, Metric, ModelClient, ModelRef, Options, Sample, Score, TaskInfo
from harness_learned.models import Array, Head, sigmoid
from harness_learned.stories.damage import MIN_SENTENCES
from harness_learned.stories.reading import mean_states
from harness_learned.stories.text import PASSAGE, SHORTEST_ECHO, WARNINGS, Story, passages, whole_story, written


class UnionOptions(Options):
    model: ModelRef = "hf:harness_weights:union"


class ManpltsOptions(Options):
    model: ModelRef = "hf:harness_weights:manplts"


class _Plausibility(Metric):
    recipe: ClassVar[str]
    options: UnionOptions | ManpltsOptions
    costly = True
    batch_size = 32
    optional_fields = ("source",)
    flag_warnings = WARNINGS

    def needs(self, kind: str) -> Collection[str]:
        return ["outputs"]

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    @functools.cached_property
    def _parts(self) -> tuple[ModelClient, Head]:
        model = self.resources.model(self.options.model, needs="embeddings")
        return model, Head(model, self.recipe)

    def check(self, task: TaskInfo) -> None:
        self._parts[0].embeddings([], [-1])

    def measure(self, batch: Sequence[Sample]) -> Iterator[Measurement]:
        stories = list(map(whole_story, batch))
        texts = [list(_parts_of(story)) for story in stories]
        encoded_stories = iter(mean_states(self._parts[0], list(filter(None, texts))))
        for story, story_passages in zip(stories, texts, strict=True):
            if not story:
                yield Measurement((0, 1), flags=["no_words"])
                continue
            encoded = next(encoded_stories)
            parts = [
                [text, round(self._score(state), 4)] for text, state in zip(story_passages, encoded.means, strict=True)
            ]
            flags = ["truncated"] if encoded.truncated else []
            if len(story) < MIN_SENTENCES:
                flags.append("too_short")
            yield Measurement(
                (self._score(encoded.mean), 1), {"passages": parts} if len(story_passages) > 1 else None, flags
            )

    def _score(self, state: Array) -> float:
        return float(sigmoid(self._parts[1](state)[0] / 2))

    def signature(self, score: str) -> Mapping[str, object]:
        return {"weights": "locally-trained"}


def _parts_of(story: Story) -> Iterator[str]:
    """Yield each passage after the earlier sentences that it repeats, so that a looping story cannot pass as good."""
    earlier: set[str] = set()
    for passage in passages(story, PASSAGE):
        yield written([*dict.fromkeys(sentence for sentence in passage if sentence in earlier), *passage])
        earlier.update(sentence for sentence in passage if len(sentence) >= SHORTEST_ECHO)


class Union(_Plausibility):
    recipe = "union"
    options: UnionOptions


class Manplts(_Plausibility):
    recipe = "manplts"
    options: ManpltsOptions
