"""Stories of any length as an encoder's mean state."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness import ModelClient, TokenizeRequest
from harness_learned.models import Array


@dataclass(frozen=True)
class Reading:
    means: Array
    """As [passage, feature]."""
    tokens: Sequence[int]
    """In each passage."""
    truncated: bool

    @property
    def mean(self) -> Array:
        """Over all the story's tokens."""
        found: Array = np.average(self.means, axis=0, weights=self.tokens)
        return found


def mean_states(model: ModelClient, stories: Sequence[Sequence[str]], layer: int = -1) -> list[Reading]:
    """Each story is given as its passages, of which it has at least one."""
    split = model.tokenize([TokenizeRequest(text) for story in stories for text in story])
    read = zip(split, model.embeddings([each.ids for each in split], [layer]), strict=True)
    found = []
    for story in stories:
        tokens, states = zip(*itertools.islice(read, len(story)), strict=True)
        means = np.stack([own.mean(axis=0) for (own,) in states])
        found.append(Reading(means, [len(each.ids) for each in tokens], any(each.truncated for each in tokens)))
    return found
