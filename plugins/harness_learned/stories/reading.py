"""Encodes a story of any length as the mean of an encoder's hidden states."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness import ModelClient, TokenizeRequest
from harness_learned.models import Array


@dataclass(frozen=True)
class EncodedStory:
    means: Array
    """Holds each passage's mean hidden state, as [passage, feature]."""
    tokens: Sequence[int]
    """Holds the number of tokens in each passage."""
    truncated: bool

    @property
    def mean(self) -> Array:
        """Return the mean hidden state over all the story's tokens."""
        mean: Array = np.average(self.means, axis=0, weights=self.tokens)
        return mean


def mean_states(model: ModelClient, stories: Sequence[Sequence[str]], layer: int = -1) -> list[EncodedStory]:
    """Encode each story, which is given as a list of one or more passages."""
    split = model.tokenize([TokenizeRequest(text) for story in stories for text in story])
    read = zip(split, model.embeddings([passage.ids for passage in split], [layer]), strict=True)
    encoded = []
    for story in stories:
        tokens, states = zip(*itertools.islice(read, len(story)), strict=True)
        means = np.stack([layer_states.mean(axis=0) for (layer_states,) in states])
        encoded.append(
            EncodedStory(means, [len(passage.ids) for passage in tokens], any(passage.truncated for passage in tokens))
        )
    return encoded
