"""StoryER (Chen et al., 2022). With h a story's mean state in an encoder-decoder, and its length:

    preference = sigmoid(linear(h))    rating = 1 + 4 sigmoid(linear(h))    confidences = softmax(linear(h))

The decoder writes a comment on an aspect. The paper's h is the first token's state, in LED.
"""

import functools
import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal
from zlib import crc32

import numpy as np

from harness import (
    GenerationRequest,
    InputError,
    Measurement,
    Metric,
    ModelClient,
    ModelRef,
    Options,
    Prompt,
    Sample,
    Score,
    TaskInfo,
)
from harness_learned.models import Head, name_of, sigmoid
from harness_learned.stories.reading import EncodedStory, mean_states
from harness_learned.stories.text import WARNINGS, Story, passages, story_of, told_once, untitled, written
from harness_learned.storyer import outputs
from harness_learned.storyer.outputs import ASPECTS, HIGHEST_RATING, LOWEST_RATING

_log = logging.getLogger("harness.learned")
_MIN_TOKENS = 200
"""No story in the default pairs is shorter."""


class StoryErOptions(Options):
    model: ModelRef = "hf:harness_weights:storyer"
    aspects: tuple[Literal[tuple(ASPECTS)], ...] = tuple(ASPECTS)  # type: ignore[valid-type]
    comments: bool = False


class StoryEr(Metric):
    options: StoryErOptions
    costly = True
    batch_size = 16
    optional_fields = ()
    flag_warnings = WARNINGS

    def needs(self, kind: str) -> Collection[str]:
        return ["outputs"]

    @property
    def _aspects(self) -> list[str]:
        return [aspect for aspect in ASPECTS if aspect in self.options.aspects]

    def scores(self) -> Sequence[Score]:
        ratings = (Score(f"{self.name}.{aspect}", bounds=(LOWEST_RATING, HIGHEST_RATING)) for aspect in self._aspects)
        return [Score(f"{self.name}.preference", bounds=(0, 1)), *ratings]

    @functools.cached_property
    def _parts(self) -> tuple[ModelClient, Head]:
        model = self.resources.model(self.options.model, needs="embeddings")
        return model, Head(model, "storyer")

    def check(self, task: TaskInfo) -> None:
        model, _ = self._parts
        model.embeddings([], [-1])
        if self._aspects and not model.card["options"]["comment_data"]:
            raise InputError(f"{model.signature} learnt from no ratings or comments. Add the option aspects=[].")
        if self._aspects and name_of(self.options.model) == name_of(StoryErOptions().model):
            _log.warning(
                "storyer: with the shipped weights, the ratings%s by aspect are no better than a constant. "
                "Use storyer.preference alone, as the option aspects=[] does.",
                " and comments" if self.options.comments else "",
            )

    def measure(self, batch: Sequence[Sample]) -> Iterator[Measurement]:
        # Readers prefer long stories, and saying a sentence again must not pass for length.
        model, stories = self._parts[0], [told_once(story_of(untitled(sample.output))) for sample in batch]
        non_empty, max_chars = list(filter(None, stories)), model.card["options"]["passage"]
        encoded = mean_states(model, [list(map(written, passages(story, max_chars))) for story in non_empty])
        measurements = map(self._measured, encoded, self._comments(non_empty))
        for story in stories:
            yield (
                next(measurements)
                if story
                else Measurement((0, *[LOWEST_RATING] * len(self._aspects), 1), None, ["no_words"])
            )

    def _measured(self, encoded: EncodedStory, comments: Mapping[str, str]) -> Measurement:
        logits = self._parts[1](np.append(encoded.mean, outputs.length_feature(sum(encoded.tokens))))
        ratings = outputs.rating_of(sigmoid(logits[outputs.RATINGS]))
        confidences = np.exp(logits[outputs.CONFIDENCES] - np.logaddexp.reduce(logits[outputs.CONFIDENCES]))
        places = {aspect: list(ASPECTS).index(aspect) for aspect in self._aspects}
        details: dict[str, Any] = {"confidences": {k: round(confidences[at], 4) for k, at in places.items()}}
        details |= {"comments": comments} if comments else {}
        row = (sigmoid(logits[outputs.PREFERENCE]), *ratings[list(places.values())], 1)
        is_short = sum(encoded.tokens) < _MIN_TOKENS and "storyer_pairs" in self._parts[0].card["trained_on"]
        flags = ["truncated"] if encoded.truncated else []
        if is_short:
            flags.append("too_short")
        return Measurement(row, details if places else None, flags)

    def _comments(self, stories: Sequence[Story]) -> list[dict[str, str]]:
        aspects = self._aspects if self.options.comments else []
        prompts = (outputs.comment_prompt(aspect, story) for story in stories for aspect in aspects)
        requests = [
            GenerationRequest(Prompt(text), outputs.COMMENT_TOKENS, temperature=1, top_p=0.9, seed=crc32(text.encode()))
            for text in prompts
        ]
        answers = iter(self._parts[0].generate(requests) if requests else ())
        return [{aspect: next(answers).text.strip() for aspect in aspects} for _ in stories]

    def signature(self, score: str) -> Mapping[str, object]:
        return {"weights": "locally-trained"}
