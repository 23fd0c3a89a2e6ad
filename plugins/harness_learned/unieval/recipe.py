"""Trains UniEval on one dimension after another, each time replaying a fifth of the earlier examples."""

import functools
from collections.abc import Mapping, Sequence
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from harness import Corpus, InputError, Sample
from harness_learned import damage
from harness_learned.training.data import corpus_named
from harness_learned.training.documents import DocumentOptions, documents, source_of
from harness_learned.training.figures import auc
from harness_learned.training.loop import Figures, Plan, Stage, micro_batches
from harness_learned.training.network import Network, Tokens
from harness_learned.training.options import Backbone
from harness_learned.training.recipe import LoopRecipe
from harness_learned.unieval.examples import Dialogues, Summaries, drawn
from harness_learned.unieval.questions import ANSWERS, QUESTIONS, WINDOW

_Example = tuple[Tokens, Tokens]
"""An example is the question on a good text, and the same on a bad one."""
_REPLAYED = 0.2
_MAX_HELD_OUT = 150


class UniEvalRecipeOptions(DocumentOptions):
    lora_learning_rate = 2e-3

    backbone: Backbone = "hf:google/flan-t5-small"
    task: Literal["summary", "dialogue"] = "summary"
    examples: int = Field(2000, ge=1, le=10**7)
    antonyms: str | None = damage.CONCEPTNET


def _origin(sample: Sample) -> str:
    """Return the key by which samples are split.

    The turns of one dialogue have overlapping histories, and must stay together.
    """
    return sample.group or sample.context or source_of(sample)


def _size(example: _Example) -> int:
    return 2 * max(map(len, example))


class UniEvalRecipe(LoopRecipe):
    version = 2
    options: UniEvalRecipeOptions

    def corpora(self) -> list[Corpus]:
        options = self.options
        if options.task == "dialogue" and "data" not in options.model_fields_set:
            raise InputError("dialogues have no default data. Give --data with the columns source, context and output.")
        return [*super().corpora(), *map(corpus_named, filter(None, [options.antonyms]))]

    def plan(self, corpora: Sequence[Corpus]) -> Plan:
        options, count = self.options, len(self.options.data)
        network = Network(options, self.backbone, writes=True)
        if any(len(ids) != 1 for ids in _answers(network)):
            raise InputError(f"{options.backbone} has no single tokens for Yes and No. Choose another, such as a T5.")
        antonyms = damage.antonyms_in(corpora[count:])
        training, held = self.split(documents(corpora[:count], options.excluded), _origin)
        train = self._examples(network, training, antonyms, is_held_out=False)
        test = self._examples(network, held, antonyms, is_held_out=True)
        stages: list[Stage] = []
        earlier: list[_Example] = []
        for dimension, examples in train.items():
            replayed = self.rng("replay", dimension).sample(earlier, int(_REPLAYED * len(earlier)))
            stages.append(Stage(dimension, examples + replayed, functools.partial(_loss, network), _size))
            earlier += examples
        return Plan(network, stages, lambda: _measure(network, test))

    def _examples(
        self, network: Network, samples: Sequence[Sample], antonyms: Mapping[str, Sequence[str]], *, is_held_out: bool
    ) -> dict[str, list[_Example]]:
        options, rng, examples = self.options, self.rng("examples", is_held_out), {}
        makers = (Summaries if options.task == "summary" else Dialogues)(samples, antonyms, rng)
        for dimension, share in makers.SHARES:
            count = min(_MAX_HELD_OUT, options.examples) if is_held_out else max(1, round(share * options.examples))
            contrasts = drawn(getattr(makers, dimension), samples, count, rng)
            question = QUESTIONS[options.task][dimension]
            if not contrasts:
                raise InputError(
                    f"{', '.join(options.data)}: nothing in it makes an example of {dimension}. "
                    "docs/training.md says what the texts need."
                )
            prompts = [
                question.prompt({**contrast.shown, "output": text})
                for contrast in contrasts
                for text in (contrast.good, contrast.bad)
            ]
            tokens = network.encode(prompts, WINDOW)
            examples[dimension] = list(zip(tokens[::2], tokens[1::2], strict=True))
        return examples


def _answers(network: Network) -> list[Tokens]:
    return list(network.tokenizer([f" {answer}" for answer in ANSWERS], add_special_tokens=False)["input_ids"])


def _margins(network: Network, batch: Sequence[_Example]) -> Tensor:
    """Return the logit of Yes minus that of No, as [example, good or bad]."""
    (yes,), (no,) = _answers(network)
    logits = network.logits([ids for example in batch for ids in example], [[yes]] * 2 * len(batch))[:, 0].float()
    return (logits[:, yes] - logits[:, no]).view(-1, 2)


def _loss(network: Network, batch: Sequence[_Example]) -> Tensor:
    margins = _margins(network, batch)
    return -torch.nn.functional.logsigmoid(margins * margins.new_tensor([1, -1])).mean()


def _measure(network: Network, test: Mapping[str, Sequence[_Example]]) -> Figures:
    figures = {}
    for dimension, examples in test.items():
        good, bad = torch.cat(
            [_margins(network, batch) for batch in micro_batches(network, examples, _size)]
        ).T.tolist()
        figures[f"{dimension}_auc"] = auc(good, bad)
    return figures
