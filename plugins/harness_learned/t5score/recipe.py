"""Training T5Score: on paraphrases by likelihood, then on ranked outputs by

    max(0, s(worse) - s(better) + margin * (the gap between their human z-scores))

where s is the metric's F. The paper has a loss for each direction, which did harm on as little data as ours.
"""

import functools
import itertools
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from pydantic import Field
from torch import Tensor

from harness import Corpus, InputError
from harness_learned.t5score.examples import LEAST_GAP, Gaps, meanings_in, rankings_in
from harness_learned.training.data import corpus_named
from harness_learned.training.loop import Figures, Plan, Stage, portions
from harness_learned.training.network import Network, Tokens
from harness_learned.training.options import Backbone, TrainingOptions
from harness_learned.training.recipe import Item, LoopRecipe

_WINDOW = 128
_SMOOTHING = 0.1
_MOST_OUTPUTS = 6
_MOST_HELD_OUT = 200
_CONTRASTIVE_RATE = 0.15
_LARGEST_RANKING = 768
"""In tokens. A long text costs the most, and its mean moves the least."""


class T5ScoreRecipeOptions(TrainingOptions):
    adapter_rate = 2e-3

    backbone: Backbone = "hf:google/flan-t5-small"
    data: tuple[str, ...] = ("wmt19_kk_en:training", "wmt21_ted_en_de:training", "wmt21_ted_zh_en:training")
    paraphrase_data: tuple[str, ...] = ("sfres", "sfhot", "wmt22_references")
    examples: int = Field(2000, ge=1, le=10**7)
    batch: int = Field(4, ge=1)
    margin: float = Field(0.5, ge=0)


@dataclass(frozen=True)
class _Ranking:
    """One input's outputs are read once, and serve in all their pairs."""

    anchor: Tokens
    outputs: Sequence[Tokens]
    pairs: Sequence[tuple[int, int, float]]
    """The better, the worse and their gap."""

    def size(self) -> int:
        return 2 * sum(len(self.anchor) + len(each) for each in self.outputs)

    def decisive(self) -> "_Ranking":
        """With only the pairs that people clearly told apart."""
        pairs = [pair for pair in self.pairs if pair[2] >= LEAST_GAP]
        used = sorted({number for pair in pairs for number in pair[:2]})
        renumbered = [(used.index(better), used.index(worse), gap) for better, worse, gap in pairs]
        return _Ranking(self.anchor, [self.outputs[number] for number in used], renumbered)


def _size(pair: Sequence[Tokens]) -> int:
    return sum(map(len, pair))


class T5ScoreRecipe(LoopRecipe):
    options: T5ScoreRecipeOptions

    def corpora(self) -> list[Corpus]:
        return [*super().corpora(), *map(corpus_named, self.options.paraphrase_data)]

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        options, chance, count = self.options, self.chance("examples"), len(self.options.data)
        network = Network(options, self.backbone, writes=True)
        rankings = [each for corpus in corpora[:count] for each in rankings_in(corpus)]
        meanings = [each for corpus in corpora[count:] for each in meanings_in(corpus)]
        if not (rankings or meanings):
            raise InputError("there is nothing to train on. Give --data, or paraphrase_data=FILE.")
        # One split for both stages, or the first could learn the second's held-out inputs.
        held = set(self.split([anchor for anchor, _ in (*rankings, *meanings)], str)[1])
        ranked, unseen_ranked = (
            [_encoded(network, *each, chance) for each in part] for part in self._parts(rankings, held, chance)
        )
        paired, unseen_paired = (
            [network.encode(chance.sample(texts, 2), _WINDOW) for _, texts in part]
            for part in self._parts([each for each in meanings for _ in each[1][1:]], held, chance)
        )
        ranked = [each for each in map(_Ranking.decisive, ranked) if 0 < each.size() <= _LARGEST_RANKING]
        contrast = functools.partial(self._contrast, network)
        stages = [
            Stage("generative", paired, functools.partial(_likelihood, network), _size, is_kept=bool(ranked)),
            Stage("contrastive", ranked, contrast, _Ranking.size, _CONTRASTIVE_RATE),
        ]
        return Plan(network, [e for e in stages if e.examples], lambda: _measure(network, unseen_paired, unseen_ranked))

    def _parts(
        self, items: Sequence[tuple[str, Item]], held: set[str], chance: random.Random
    ) -> list[list[tuple[str, Item]]]:
        parts = ([each for each in items if (each[0] in held) == is_held] for is_held in (False, True))
        sizes = (self.options.examples, min(_MOST_HELD_OUT, self.options.examples))
        return [chance.sample(part, min(len(part), most)) for part, most in zip(parts, sizes, strict=True)]

    def _contrast(self, network: Network, batch: Sequence[_Ranking]) -> Tensor:
        losses = []
        for ranking, scores in zip(batch, _scores(network, batch), strict=True):
            better, worse, gaps = map(list, zip(*ranking.pairs, strict=True))
            hinges = (scores[worse] - scores[better] + self.options.margin * scores.new_tensor(gaps)).relu()
            losses.append(hinges.mean())
        return torch.stack(losses).mean()


def _encoded(network: Network, anchor: str, gaps: Gaps, chance: random.Random) -> _Ranking:
    drawn = (output for pair in chance.sample(list(gaps), len(gaps)) for output in pair)
    outputs = list(dict.fromkeys(drawn))[:_MOST_OUTPUTS]
    numbers = itertools.permutations(range(len(outputs)), 2)
    pairs = [(a, b, gap) for a, b in numbers if (gap := gaps.get((outputs[a], outputs[b])))]
    first, *others = network.encode([anchor, *outputs], _WINDOW)
    return _Ranking(first, others, pairs)


def _likelihood(network: Network, batch: Sequence[Sequence[Tokens]]) -> Tensor:
    return -network.log_probabilities(batch, _SMOOTHING).mean()


def _scores(network: Network, batch: Sequence[_Ranking]) -> Sequence[Tensor]:
    """For each ranking, the F of each output."""
    pairs = [(each.anchor, output) for each in batch for output in each.outputs]
    found = network.log_probabilities([*pairs, *(pair[::-1] for pair in pairs)])
    return list(found.view(2, -1).mean(0).split([len(each.outputs) for each in batch]))


def _measure(network: Network, paired: Sequence[Sequence[Tokens]], ranked: Sequence[_Ranking]) -> Figures:
    nats = [-each for some in portions(network, paired, _size) for each in network.log_probabilities(some).tolist()]
    signs = [
        1 if scores[better] > scores[worse] else -1
        for some in portions(network, ranked, _Ranking.size)
        for ranking, scores in zip(some, _scores(network, some), strict=True)
        for better, worse, _ in ranking.pairs
    ]
    return {name: statistics.fmean(own) for name, own in {"paraphrase_nats": nats, "kendall": signs}.items() if own}
