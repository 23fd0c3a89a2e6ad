"""Training UNION: the classifier's cross-entropy, plus `reconstruction` times that of restoring the good story.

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
from harness_learned.stories.classifier import MOST_HELD_OUT, Group
from harness_learned.stories.corpus import Sieve, good_stories
from harness_learned.stories.options import ClassifierOptions
from harness_learned.stories.text import Story
from harness_learned.training.data import corpus_named
from harness_learned.training.loop import Figures, Plan, Stage
from harness_learned.training.network import Network
from harness_learned.training.recipe import LoopRecipe
from harness_learned.union.negatives import KINDS, SLIP, Negatives, drawn_kinds

_EVERY_NTH_TOKEN = 4
"""Is restored, from a random start. The loss is the same on average, and the vocabulary is costly."""
_SLIP_SHARE = 0.6
"""Of the second stage's negatives. The rest are the paper's, so that those are not forgotten."""
_SLIP_RATE = 0.5


class UnionRecipeOptions(ClassifierOptions):
    examples: int = Field(5600, ge=1, le=10**7)
    reconstruction: float = Field(0.1, ge=0)
    slips: int = Field(1200, ge=0, le=10**7)


@dataclass(frozen=True)
class _Example:
    pair: Group
    context: int
    """The number of tokens up to the end of the first sentence."""
    kinds: Sequence[str]


class UnionRecipe(LoopRecipe):
    options: UnionRecipeOptions

    def corpora(self) -> list[Corpus]:
        return [*super().corpora(), *map(corpus_named, filter(None, [self.options.antonyms]))]

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        options, count = self.options, len(self.options.data)
        network, sieve = Network(options, self.backbone, outputs=1), Sieve(corpora, options.exclude)
        stories = good_stories(corpora[:count], sieve, options.examples + 2 * MOST_HELD_OUT, self.chance("stories"))
        training, *held = self.split_in_three(stories, lambda story: story[0], MOST_HELD_OUT)
        antonyms = antonyms_in(corpora[count:])
        negatives, taught = Negatives(training, antonyms), training[: options.examples]
        examples = self._examples(network, negatives, taught)
        choosing, unseen = (self._examples(network, Negatives(part, antonyms), part) for part in held)
        restore = network.masked_lm_head() if options.reconstruction else None
        stage = functools.partial(
            Stage, loss=functools.partial(self._loss, network, restore), size=lambda each: classifier.size(each.pair)
        )

        def judge() -> float:
            return classifier.held_out_loss(network, [each.pair for each in choosing])

        stages = [stage("classifier", examples, is_kept=bool(options.slips), judge=judge)]
        if options.slips:
            again = self._examples(network, negatives, taught[: options.slips], with_slips=True)
            stages.append(stage("slips", again, rate=_SLIP_RATE))
        return Plan(network, stages, lambda: _measure(network, unseen), sieve.facts)

    def _examples(
        self, network: Network, negatives: Negatives, stories: Sequence[Story], *, with_slips: bool = False
    ) -> list[_Example]:
        chance, found = self.chance("slips" if with_slips else "negatives"), []
        for story in stories:
            kinds = [SLIP] if with_slips and chance.random() < _SLIP_SHARE else drawn_kinds(chance)
            if (bad := negatives.made(story, kinds, chance)) == story:
                bad = negatives.made(story, kinds := ["repetition"], chance)
            *pair, first = classifier.encoded(network, [story, bad, story[:1]])
            found.append(_Example(pair, len(first) - 1, kinds))
        return found

    def _loss(self, network: Network, restore: Any, batch: Sequence[_Example]) -> Tensor:
        states, logits = classifier.read(network, [each.pair for each in batch])
        loss = classifier.cross_entropy(logits)
        if not restore:
            return loss
        # A position predicts the good story's token at that position, with no realignment.
        offset = int(torch.randint(_EVERY_NTH_TOKEN, ()))
        wanted = [
            (2 * number + side, place, each.pair[0][place])
            for number, each in enumerate(batch)
            for side, text in enumerate(each.pair)
            for place in range(each.context + offset, min(len(text), len(each.pair[0])), _EVERY_NTH_TOKEN)
        ]
        if not wanted:
            return loss
        rows, places, tokens = torch.tensor(wanted, device=network.device).T
        errors = torch.nn.functional.cross_entropy(restore(states[rows, places]).float(), tokens)
        return loss + self.options.reconstruction * errors


def _measure(network: Network, unseen: Sequence[_Example]) -> Figures:
    found = classifier.figures(network, [each.pair for each in unseen])
    for kind in KINDS:
        alone = classifier.figures(network, [each.pair for each in unseen if each.kinds == [kind]])
        found[f"{kind}_accuracy"] = alone.get("pair_accuracy")
    return found
