"""Runs StoryER's network during training."""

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
"""An English token has at least this many characters on average."""


class Reader:
    def __init__(self, network: Network, passage: int) -> None:
        self.network, self._passage = network, passage
        if passage > (max_chars := _CHARACTERS_A_TOKEN * getattr(network.config, "max_position_embeddings", passage)):
            raise InputError(f"passage={passage} is more than this backbone can read at once. Lower it to {max_chars}.")
        self.head = nn.Linear(network.config.hidden_size + 1, outputs.CONFIDENCES.stop, device=network.device)
        network.head = self.head
        self._story = functools.cache(story_of)
        self.tokens = functools.cache(self._tokens)

    def _tokens(self, text: str) -> list[Tokens]:
        """Return the token ids of each passage."""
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
            logits: Tensor = self.head(features)
        return logits

    def comment_nats(self, comments: Sequence[Comment]) -> Tensor:
        """Return each comment's negative log-likelihood per token."""
        prompts = [
            outputs.comment_prompt(list(ASPECTS)[comment.aspect], self._story(comment.story)) for comment in comments
        ]
        sources = self.network.encode(prompts, max(map(len, prompts)))
        targets = self.network.encode([comment.text for comment in comments], outputs.COMMENT_TOKENS)
        return -self.network.log_probabilities(list(zip(sources, targets, strict=True)))
