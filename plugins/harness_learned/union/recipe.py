"""Trains UNION on the classifier's cross-entropy, plus `reconstruction` times that of restoring the good story.

The first stage has the paper's negatives, and the second adds our subtler ones.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from pydantic import Field
from torch import Tensor

from harness import Corpus
from harness_learned.damage import antonyms_in
from harness_learned.stories import classifier
from harness_learned.stories.classifier import MAX_HELD_OUT, Group
from harness_learned.stories.corpus import OverlapFilter, good_stories
from harness_learned.stories.options import ClassifierOptions
from harness_learned.stories.text import Story
from harness_learned.training.data import corpus_named
from harness_learned.training.loop import Figures, Plan, Stage
from harness_learned.training.network import Network
from harness_learned.training.recipe import LoopRecipe
from harness_learned.union.negatives import KINDS, SLIP, Negatives, drawn_kinds

_EVERY_NTH_TOKEN = 4
"""Only every nth token is restored, from a random start. The loss is the same on average, and far cheaper."""
_SLIP_SHARE = 0.6
"""This share of the second stage's negatives are slips. The rest are the paper's, so that those are not forgotten."""
_SLIP_LR_SCALE = 0.5


class UnionRecipeOptions(ClassifierOptions):
    examples: int = Field(5600, ge=1, le=10**7)
    reconstruction: float = Field(0.1, ge=0)
    slips: int = Field(1200, ge=0, le=10**7)


@dataclass(frozen=True)
class _Example:
    pair: Group
    context: int
    """This is the number of tokens up to the end of the first sentence."""
    kinds: Sequence[str]


class UnionRecipe(LoopRecipe):
    options: UnionRecipeOptions

    def corpora(self) -> list[Corpus]:
        return [*super().corpora(), *map(corpus_named, filter(None, [self.options.antonyms]))]

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        options, count = self.options, len(self.options.data)
        network, overlap_filter = Network(options, self.backbone, outputs=1), OverlapFilter(corpora, options.exclude)
        stories = good_stories(
            corpora[:count], overlap_filter, options.examples + 2 * MAX_HELD_OUT, self.rng("stories")
        )
        training, *held = self.split_in_three(stories, lambda story: story[0], MAX_HELD_OUT)
        antonyms = antonyms_in(corpora[count:])
        negatives, train = Negatives(training, antonyms), training[: options.examples]
        examples = self._examples(network, negatives, train)
        validation, test = (self._examples(network, Negatives(part, antonyms), part) for part in held)
        restore = network.masked_lm_head() if options.reconstruction else None
        stage = functools.partial(
            Stage,
            loss=functools.partial(self._loss, network, restore),
            size=lambda example: classifier.size(example.pair),
        )

        def validation_loss() -> float:
            return classifier.held_out_loss(network, [example.pair for example in validation])

        stages = [stage("classifier", examples, is_kept=bool(options.slips), validation_loss=validation_loss)]
        if options.slips:
            again = self._examples(network, negatives, train[: options.slips], with_slips=True)
            stages.append(stage("slips", again, lr_scale=_SLIP_LR_SCALE))
        return Plan(network, stages, lambda: _measure(network, test), overlap_filter.facts)

    def _examples(
        self, network: Network, negatives: Negatives, stories: Sequence[Story], *, with_slips: bool = False
    ) -> list[_Example]:
        rng, examples = self.rng("slips" if with_slips else "negatives"), []
        for story in stories:
            kinds = [SLIP] if with_slips and rng.random() < _SLIP_SHARE else drawn_kinds(rng)
            if (bad := negatives.made(story, kinds, rng)) == story:
                bad = negatives.made(story, kinds := ["repetition"], rng)
            *pair, first = classifier.encoded(network, [story, bad, story[:1]])
            examples.append(_Example(pair, len(first) - 1, kinds))
        return examples

    def _loss(self, network: Network, restore: Any, batch: Sequence[_Example]) -> Tensor:
        states, logits = classifier.read(network, [example.pair for example in batch])
        loss = classifier.cross_entropy(logits)
        if not restore:
            return loss
        # A position predicts the good story's token at that position, with no realignment.
        offset = int(torch.randint(_EVERY_NTH_TOKEN, ()))
        targets = [
            (2 * number + side, place, example.pair[0][place])
            for number, example in enumerate(batch)
            for side, text in enumerate(example.pair)
            for place in range(example.context + offset, min(len(text), len(example.pair[0])), _EVERY_NTH_TOKEN)
        ]
        if not targets:
            return loss
        rows, places, tokens = torch.tensor(targets, device=network.device).T
        errors = torch.nn.functional.cross_entropy(restore(states[rows, places]).float(), tokens)
        return loss + self.options.reconstruction * errors


def _measure(network: Network, test: Sequence[_Example]) -> Figures:
    figures = classifier.figures(network, [example.pair for example in test])
    for kind in KINDS:
        alone = classifier.figures(network, [example.pair for example in test if example.kinds == [kind]])
        figures[f"{kind}_accuracy"] = alone.get("pair_accuracy")
    return figures
