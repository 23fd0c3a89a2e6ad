"""Trains T5Score on paraphrases by likelihood, then on ranked outputs by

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
from harness_learned.t5score.examples import MIN_GAP, Gaps, meanings_in, rankings_in
from harness_learned.training.data import corpus_named
from harness_learned.training.loop import Figures, Plan, Stage, micro_batches
from harness_learned.training.network import Network, Tokens
from harness_learned.training.options import Backbone, TrainingOptions
from harness_learned.training.recipe import Item, LoopRecipe

_WINDOW = 128
_SMOOTHING = 0.1
_MAX_OUTPUTS = 6
_MAX_HELD_OUT = 200
_CONTRASTIVE_LR_SCALE = 0.15
_MAX_RANKING_TOKENS = 768
"""Larger rankings are skipped, since a long text costs the most and its mean moves the least."""


class T5ScoreRecipeOptions(TrainingOptions):
    lora_learning_rate = 2e-3

    backbone: Backbone = "hf:google/flan-t5-small"
    data: tuple[str, ...] = ("wmt19_kk_en:training", "wmt21_ted_en_de:training", "wmt21_ted_zh_en:training")
    paraphrase_data: tuple[str, ...] = ("sfres", "sfhot", "wmt22_references")
    examples: int = Field(2000, ge=1, le=10**7)
    batch: int = Field(4, ge=1)
    margin: float = Field(0.5, ge=0)


@dataclass(frozen=True)
class _Ranking:
    """Holds one input's outputs, which are read once and serve in all their pairs."""

    anchor: Tokens
    outputs: Sequence[Tokens]
    pairs: Sequence[tuple[int, int, float]]
    """Each pair is the index of the better output, that of the worse, and their gap."""

    def size(self) -> int:
        return 2 * sum(len(self.anchor) + len(output) for output in self.outputs)

    def decisive(self) -> "_Ranking":
        """Return the ranking with only the pairs that people clearly told apart."""
        pairs = [pair for pair in self.pairs if pair[2] >= MIN_GAP]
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
        options, rng, count = self.options, self.rng("examples"), len(self.options.data)
        network = Network(options, self.backbone, writes=True)
        rankings = [ranking for corpus in corpora[:count] for ranking in rankings_in(corpus)]
        meanings = [meaning for corpus in corpora[count:] for meaning in meanings_in(corpus)]
        if not (rankings or meanings):
            raise InputError("there is nothing to train on. Give --data, or paraphrase_data=FILE.")
        # One split for both stages, or the first could learn the second's held-out inputs.
        held = set(self.split([anchor for anchor, _ in (*rankings, *meanings)], str)[1])
        ranked, test_ranked = (
            [_encoded(network, *ranking, rng) for ranking in part] for part in self._parts(rankings, held, rng)
        )
        paired, test_paired = (
            [network.encode(rng.sample(texts, 2), _WINDOW) for _, texts in part]
            for part in self._parts([meaning for meaning in meanings for _ in meaning[1][1:]], held, rng)
        )
        ranked = [ranking for ranking in map(_Ranking.decisive, ranked) if 0 < ranking.size() <= _MAX_RANKING_TOKENS]
        contrast = functools.partial(self._contrast, network)
        stages = [
            Stage("generative", paired, functools.partial(_likelihood, network), _size, is_kept=bool(ranked)),
            Stage("contrastive", ranked, contrast, _Ranking.size, _CONTRASTIVE_LR_SCALE),
        ]
        return Plan(
            network, [stage for stage in stages if stage.examples], lambda: _measure(network, test_paired, test_ranked)
        )

    def _parts(
        self, items: Sequence[tuple[str, Item]], held: set[str], rng: random.Random
    ) -> list[list[tuple[str, Item]]]:
        parts = ([item for item in items if (item[0] in held) == is_held] for is_held in (False, True))
        sizes = (self.options.examples, min(_MAX_HELD_OUT, self.options.examples))
        return [rng.sample(part, min(len(part), limit)) for part, limit in zip(parts, sizes, strict=True)]

    def _contrast(self, network: Network, batch: Sequence[_Ranking]) -> Tensor:
        losses = []
        for ranking, scores in zip(batch, _scores(network, batch), strict=True):
            better, worse, gaps = map(list, zip(*ranking.pairs, strict=True))
            hinges = (scores[worse] - scores[better] + self.options.margin * scores.new_tensor(gaps)).relu()
            losses.append(hinges.mean())
        return torch.stack(losses).mean()


def _encoded(network: Network, anchor: str, gaps: Gaps, rng: random.Random) -> _Ranking:
    drawn = (output for pair in rng.sample(list(gaps), len(gaps)) for output in pair)
    outputs = list(dict.fromkeys(drawn))[:_MAX_OUTPUTS]
    numbers = itertools.permutations(range(len(outputs)), 2)
    pairs = [(a, b, gap) for a, b in numbers if (gap := gaps.get((outputs[a], outputs[b])))]
    first, *others = network.encode([anchor, *outputs], _WINDOW)
    return _Ranking(first, others, pairs)


def _likelihood(network: Network, batch: Sequence[Sequence[Tokens]]) -> Tensor:
    return -network.log_probabilities(batch, _SMOOTHING).mean()


def _scores(network: Network, batch: Sequence[_Ranking]) -> Sequence[Tensor]:
    """Return, for each ranking, the F score of each output."""
    pairs = [(ranking.anchor, output) for ranking in batch for output in ranking.outputs]
    log_probabilities = network.log_probabilities([*pairs, *(pair[::-1] for pair in pairs)])
    return list(log_probabilities.view(2, -1).mean(0).split([len(ranking.outputs) for ranking in batch]))


def _measure(network: Network, paired: Sequence[Sequence[Tokens]], ranked: Sequence[_Ranking]) -> Figures:
    nats = [
        -value for batch in micro_batches(network, paired, _size) for value in network.log_probabilities(batch).tolist()
    ]
    signs = [
        1 if scores[better] > scores[worse] else -1
        for batch in micro_batches(network, ranked, _Ranking.size)
        for ranking, scores in zip(batch, _scores(network, batch), strict=True)
        for better, worse, _ in ranking.pairs
    ]
    return {
        name: statistics.fmean(values) for name, values in {"paraphrase_nats": nats, "kendall": signs}.items() if values
    }
