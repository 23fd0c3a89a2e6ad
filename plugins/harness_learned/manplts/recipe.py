"""Training MANPLTS: a generator, stories from spoilt plots, adversarial filtering, and the classifier."""

import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from harness import Corpus, InputError, ModelRef
from harness_learned.damage import CONCEPTNET, antonyms_in
from harness_learned.manplts import writer
from harness_learned.manplts.filtering import filtered
from harness_learned.manplts.plots import Manipulator, plot_of
from harness_learned.stories import classifier
from harness_learned.stories.classifier import MOST_HELD_OUT
from harness_learned.stories.corpus import Sieve, StoryOptions, good_stories, text_of
from harness_learned.stories.reading import mean_states
from harness_learned.stories.text import Story, story_of, written
from harness_learned.training.data import corpus_named
from harness_learned.training.loop import Figures, Plan, Stage
from harness_learned.training.network import Network
from harness_learned.training.options import Backbone, TrainingOptions
from harness_learned.training.recipe import LoopRecipe

_log = logging.getLogger("harness.learned")
_RELEASED = "manplts_negatives"
_GENERATOR_TIME = 0.15
_FILTER_LAYER = -2
_FEWEST_FILTERED = 5


class ManpltsRecipeOptions(StoryOptions):
    adapter_rate = 4e-4

    backbone: Backbone = "hf:FacebookAI/roberta-large"
    data: tuple[str, ...] = ("roc_train", "writingprompts")
    negative_data: tuple[str, ...] = (_RELEASED,)
    examples: int = Field(3200, ge=1, le=10**7)
    rank: int = Field(6, ge=1, le=1024)
    generator: Backbone = "hf:facebook/bart-base"
    generator_examples: int = Field(1800, ge=4, le=10**7)
    plots: int = Field(500, ge=_FEWEST_FILTERED, le=10**7)
    draws: int = Field(6, ge=1, le=100)
    negatives: int = Field(1, ge=1, le=100)
    filter: ModelRef = "hf:FacebookAI/roberta-base"
    rounds: int = Field(40, ge=0, le=1000)
    antonyms: str | None = CONCEPTNET

    @model_validator(mode="before")
    @classmethod
    def _own_stories_alone(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"negative_data": ()} | given if given.get("data") else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.data or self.negative_data):
            raise ValueError("there is nothing to train on. Give --data, or negative_data=SET")
        return self


@dataclass(frozen=True)
class _Contrast:
    good: Story
    bad: Sequence[Story]
    unfiltered: Sequence[Story] = ()
    """Of a story from our own generator: the negatives that it had before filtering."""


class ManpltsRecipe(LoopRecipe):
    options: ManpltsRecipeOptions

    def corpora(self) -> list[Corpus]:
        more = [*self.options.negative_data, *filter(None, [self.options.data and self.options.antonyms])]
        return [*super().corpora(), *map(corpus_named, more)]

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        options, chance = self.options, self.chance("examples")
        own, given = len(options.data), len(options.data) + len(options.negative_data)
        network, sieve = Network(options, self.backbone, outputs=1), Sieve(corpora, options.exclude)
        released = [each for corpus in corpora[own:given] for each in _contrasts_in(corpus, sieve)]
        made, accuracies = self._made(corpora[:own], sieve, antonyms_in(corpora[given:])) if own else ([], [])
        room = max(0, options.examples + 2 * MOST_HELD_OUT - len(made))
        contrasts = made + chance.sample(released, min(room, len(released)))
        taught, choosing, unseen = self.split_in_three(contrasts, lambda each: each.good[0], MOST_HELD_OUT)

        def groups(some: Sequence[_Contrast]) -> list[classifier.Group]:
            drawn = ([e.good, *chance.sample(e.bad, min(options.negatives, len(e.bad)))] for e in some)
            return [classifier.encoded(network, each) for each in drawn]

        examples, checks, tests = map(groups, (taught[: options.examples], choosing, unseen))
        stage = Stage(
            "classifier",
            examples,
            lambda batch: classifier.cross_entropy(classifier.read(network, batch)[1]),
            classifier.size,
            judge=lambda: classifier.cross_entropy(classifier.scored(network, checks)).item(),
        )

        def measure() -> Figures:
            return classifier.figures(network, tests)

        facts = {**sieve.facts, "filtering": {"stories": len(made), "accuracies": accuracies}}
        return Plan(network, [stage], measure, facts, time_share=1 - _GENERATOR_TIME * bool(own))

    def _made(
        self, corpora: Sequence[Corpus], sieve: Sieve, antonyms: dict[str, list[str]]
    ) -> tuple[list[_Contrast], Sequence[float]]:
        """Our own negatives, and the accuracy in each round of their filtering."""
        options, chance = self.options, self.chance("negatives")
        encoder = self.helper(options.filter, "embeddings")
        wanted = options.plots + options.generator_examples
        stories = good_stories(corpora, sieve, wanted, chance)
        spoilt = stories[: max(_FEWEST_FILTERED, len(stories) * options.plots // wanted)]
        generator = self.helper(self._generator(corpora, stories[len(spoilt) :]), "generate")
        manipulator = Manipulator(list(map(plot_of, stories)), antonyms)
        drafts = writer.candidates(generator, spoilt, manipulator, options.draws, chance)
        groups = [[story, *own] for story, own in zip(spoilt, drafts, strict=True) if own]
        if len(groups) < _FEWEST_FILTERED:
            raise InputError(
                f"the generator ended only {len(groups)} of {len(spoilt)} stories in whole sentences. "
                "Give it more stories or more `epochs`, in a new folder."
            )
        vectors = [mean_states(encoder, [[written(each)] for each in group], _FILTER_LAYER) for group in groups]
        arrays = [np.stack([each.mean for each in own]) for own in vectors]
        found = filtered(arrays, max(1, options.draws // 2), options.rounds, chance)
        _log.info("filtering: accuracy %s", " ".join(f"{each:.2f}" for each in found.accuracies))
        made = [
            _Contrast(group[0], [group[row] for row in last], [group[row] for row in first])
            for group, first, last in zip(groups, found.first, found.last, strict=True)
        ]
        self.folder.part("negatives.jsonl").write_text("".join(map(_line, made)))
        return made, [round(each, 4) for each in found.accuracies]

    def _generator(self, corpora: Sequence[Corpus], stories: Sequence[Story]) -> ModelRef:
        own = {"backbone": self.options.generator, "examples": len(stories) or 1, "held_out": 0.05}
        shared = self.options.model_dump(include={"data", "full", "epochs", "seed", "dtype", "device", "save_seconds"})
        minutes = self.options.minutes and self.options.minutes * _GENERATOR_TIME
        recipe = writer.WriterRecipe(
            "manplts.generator", TrainingOptions(**own, **shared, minutes=minutes), self.resources
        )
        recipe.stories, recipe.given = stories, corpora
        recipe.train(folder := self.folder.part("generator"))
        return {"name": f'hf:"{folder.resolve()}"', "dtype": self.options.dtype}


def _line(contrast: _Contrast) -> str:
    texts = {"negatives": list(map(written, contrast.bad)), "unfiltered": list(map(written, contrast.unfiltered))}
    return json.dumps({"story": written(contrast.good), **texts}) + "\n"


def _contrasts_in(corpus: Corpus, sieve: Sieve) -> list[_Contrast]:
    """For each input of a rated set, its best story and those that are rated lower."""
    ratings: dict[int, dict[str, float]] = defaultdict(dict)
    for item in corpus.items:
        if own := [each for each in item.human.values() if each is not None]:
            ratings[item.input][text_of(item.sample)] = sum(own) / len(own)
    ranked = [
        [max(own, key=own.__getitem__), *(text for text in own if own[text] < max(own.values()))]
        for own in ratings.values()
    ]
    if not (ranked := [each for each in ranked if len(each) > 1]):
        raise InputError(f"{corpus.name} has no input with two stories that are rated differently. See docs/meta.md.")
    stories = (list(map(story_of, each)) for each in sieve.kept(corpus, ranked, iter))
    return [_Contrast(good, bad) for good, *bad in stories if good]
