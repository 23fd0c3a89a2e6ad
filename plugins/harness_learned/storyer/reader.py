"""StoryER's network, as its training uses it."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from harness import InputError
from harness_learned.stories.text import passages, story_of, written
from harness_learned.storyer import outputs
from harness_learned.storyer.examples import Comment
from harness_learned.storyer.outputs import ASPECTS
from harness_learned.training.network import Network, Tokens

_CHARACTERS_A_TOKEN = 3
"""At least, in English."""


class Reader:
    def __init__(self, network: Network, passage: int) -> None:
        self.network, self._passage = network, passage
        if passage > (most := _CHARACTERS_A_TOKEN * getattr(network.config, "max_position_embeddings", passage)):
            raise InputError(f"passage={passage} is more than this backbone can read at once. Lower it to {most}.")
        self.head = nn.Linear(network.config.hidden_size + 1, outputs.CONFIDENCES.stop, device=network.device)
        network.head = self.head
        self._story = functools.cache(story_of)
        self.tokens = functools.cache(self._tokens)

    def _tokens(self, text: str) -> list[Tokens]:
        """Of each passage."""
        return self.network.encode(list(map(written, passages(self._story(text), self._passage))), self._passage)

    def size(self, text: str) -> int:
        return sum(map(len, self.tokens(text)))

    def features(self, text: str) -> Tensor:
        inputs = self.network.inputs(self.tokens(text))
        states = self.network.model.get_encoder()(**inputs).last_hidden_state
        mean = states[inputs["attention_mask"].bool()].float().mean(0)
        return torch.cat([mean, mean.new_tensor([outputs.length_feature(self.size(text))])])

    def logits(self, text: str) -> Tensor:
        features = self.features(text)
        with torch.autocast(self.network.device.type, enabled=False):
            found: Tensor = self.head(features)
        return found

    def comment_nats(self, comments: Sequence[Comment]) -> Tensor:
        """For a token of each."""
        prompts = [outputs.comment_prompt(list(ASPECTS)[e.aspect], self._story(e.story)) for e in comments]
        sources = self.network.encode(prompts, max(map(len, prompts)))
        targets = self.network.encode([each.text for each in comments], outputs.COMMENT_TOKENS)
        return -self.network.log_probabilities(list(zip(sources, targets, strict=True)))
