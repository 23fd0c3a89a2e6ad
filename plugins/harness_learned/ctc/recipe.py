"""Trains CTC's discriminative and regression aligners."""

import functools
import itertools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from harness import Corpus, InputError, ModelRef, Sample
from harness_learned.ctc import examples
from harness_learned.ctc.pairs import Pair, pairs, words_of
from harness_learned.training.documents import DocumentOptions, documents, source_of
from harness_learned.training.figures import auc, pearson
from harness_learned.training.loop import Figures, Plan, Stage, micro_batches
from harness_learned.training.network import Network
from harness_learned.training.options import Backbone
from harness_learned.training.recipe import LoopRecipe


class CtcRecipeOptions(DocumentOptions):
    backbone: Backbone = "hf:FacebookAI/roberta-base"
    aligner: Literal["discriminative", "regression"] = "discriminative"
    examples: int = Field(1800, ge=1, le=10**7)
    paraphraser: ModelRef = "hf:google/flan-t5-base"
    paraphrases: int = Field(1, ge=0, le=100)
    infiller: ModelRef = "hf:facebook/bart-base"


@dataclass(frozen=True)
class _Example:
    pair: Pair
    supported: Sequence[float]


def _size(example: _Example) -> int:
    return len(example.pair.ids)


class CtcRecipe(LoopRecipe):
    version = 2
    options: CtcRecipeOptions

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        options = self.options
        network = Network(options, self.backbone, outputs=1)
        training, held = self.split(documents(corpora, options.excluded), source_of)
        train = self._examples(training, "training", options.examples)
        test = self._examples(held, "held out", max(1, round(options.examples * options.held_out / 2)))
        stage = Stage(options.aligner, train, functools.partial(self._loss, network), _size)
        return Plan(network, [stage], lambda: self._measure(network, test))

    def _examples(self, samples: Sequence[Sample], part: str, count: int) -> list[_Example]:
        options, rng, rewritten = self.options, self.rng(part), {}
        claims = examples.claims(samples, rng, count)
        if not claims:
            raise InputError(f"{', '.join(options.data)}: no sentence has 3 to 40 words. Give running text.")
        if options.paraphrases:
            originals = [sentence for claim in claims if claim.is_extract for sentence in claim.sentences]
            model = self.helper(options.paraphraser, "generate")
            rewritten = examples.paraphrases(model, originals, options.paraphrases, options.seed)
        labelled = examples.labelled(self.helper(options.infiller, "generate"), claims, rewritten, rng)
        if not any(any(example.unsupported) for example in labelled) and part == "training":
            raise InputError(f"the infiller wrote no usable sentence. It must fill in {examples.MASK}, as BART does.")
        inputs = pairs(self.backbone, [(example.words, words_of(example.support)) for example in labelled])
        marks = (
            [1.0 - example.unsupported[place] for place in pair.places]
            for pair, example in zip(inputs, labelled, strict=True)
        )
        return [_Example(pair, supported) for pair, supported in zip(inputs, marks, strict=True) if supported]

    def _logits(self, network: Network, batch: Sequence[_Example]) -> list[Tensor]:
        """Return each example's logits of support: one for each word, or one for the whole text."""
        assert network.head
        logits = []
        states = network.model(**network.inputs([item.pair.ids for item in batch])).last_hidden_state
        for token_states, example in zip(states, batch, strict=True):
            bounds = example.pair.bounds
            sizes = [stop - start for start, stop in itertools.pairwise(bounds)]
            tokens = token_states[bounds[0] : bounds[-1]].float()
            is_by_word = self.options.aligner == "discriminative"
            pooled = (
                torch.stack([word_states.sum(0) for word_states in tokens.split(sizes)])
                if is_by_word
                else tokens.mean(0, True)
            )
            logits.append(network.head(pooled)[:, 0].float())
        return logits

    def _loss(self, network: Network, batch: Sequence[_Example]) -> Tensor:
        losses = []
        for logits, example in zip(self._logits(network, batch), batch, strict=True):
            target = logits.new_tensor(example.supported)
            target = target if self.options.aligner == "discriminative" else target.mean(0, True)
            losses.append(torch.nn.functional.binary_cross_entropy_with_logits(logits, target))
        return torch.stack(losses).mean()

    def _measure(self, network: Network, test: Sequence[_Example]) -> Figures:
        predictions = [
            (logits.sigmoid().tolist(), example.supported)
            for batch in micro_batches(network, test, _size)
            for logits, example in zip(self._logits(network, batch), batch, strict=True)
        ]
        means = ([statistics.fmean(values) for values in side] for side in zip(*predictions, strict=True))
        figures = {"text_pearson": pearson(*means)}
        if self.options.aligner == "discriminative":
            words = [word for prediction in predictions for word in zip(*prediction, strict=True)]
            figures["word_auc"] = auc(*([score for score, label in words if label == side] for side in (1, 0)))
        return figures
