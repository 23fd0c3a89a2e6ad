"""Adversarial filtering (Zellers et al., 2019): of each story's negatives, keep those that fool a classifier.

A round's classifier is a new linear layer over a frozen encoder's vectors, so that each text is encoded once.
"""

import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness_learned.models import Array
from harness_learned.training.linear import ranker

_TESTED = 0.2
_SWAPS = ((0.575, 2), (0.525, 1))
"""For each story, when the classifier's accuracy is over so much."""
_RIDGE = 0.03


@dataclass(frozen=True)
class Filtered:
    first: Sequence[Sequence[int]]
    """For each story, the rows of the negatives that it had at random."""
    last: Sequence[Sequence[int]]
    accuracies: Sequence[float]
    """Each round's share of pairs in which the good story won, among stories that its classifier had not seen."""


def filtered(vectors: Sequence[Array], kept: int, rounds: int, chance: random.Random) -> Filtered:
    """``vectors`` has a row for the good story, then one for each of its negatives."""
    leads = [own[0] - own for own in vectors]
    scale = np.concatenate([own[1:] for own in leads]).std(axis=0) + 1e-6
    leads = [own / scale for own in leads]
    first = [chance.sample(range(1, len(own)), min(kept, len(own) - 1)) for own in leads]
    assigned, accuracies = list(map(list, first)), []
    for _ in range(rounds):
        order = chance.sample(range(len(leads)), len(leads))
        tested, taught = order[: (count := max(1, int(_TESTED * len(order))))], order[count:]
        weights = ranker(np.concatenate([leads[story][assigned[story]] for story in taught]), _RIDGE)
        margins = {story: leads[story] @ weights for story in tested}
        accuracies.append(statistics.fmean(margins[story][row] > 0 for story in tested for row in assigned[story]))
        swaps = next((most for least, most in _SWAPS if accuracies[-1] > least), 0)
        for story, own in margins.items():
            easy = sorted((row for row in assigned[story] if own[row] > 0), key=lambda row: -own[row])
            hard = [int(row) for row in np.argsort(own) if own[row] < 0 and row not in assigned[story]]
            for dropped, taken in zip(easy[:swaps], hard, strict=False):
                assigned[story][assigned[story].index(dropped)] = taken
    return Filtered(first, assigned, accuracies)
