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
"""When the classifier's accuracy is over the first number, each story has the second number of negatives swapped."""
_RIDGE = 0.03


@dataclass(frozen=True)
class Filtered:
    first: Sequence[Sequence[int]]
    """Lists, for each story, the rows of the negatives that were drawn at random before filtering."""
    last: Sequence[Sequence[int]]
    accuracies: Sequence[float]
    """Gives, for each round, the share of held-out pairs in which the classifier preferred the good story."""


def filtered(vectors: Sequence[Array], kept: int, rounds: int, rng: random.Random) -> Filtered:
    """Choose ``kept`` hard negatives for each story.

    Each array of ``vectors`` has a row for the good story, and then one for each of its negatives.
    """
    differences = [rows[0] - rows for rows in vectors]
    scale = np.concatenate([rows[1:] for rows in differences]).std(axis=0) + 1e-6
    differences = [rows / scale for rows in differences]
    first = [rng.sample(range(1, len(rows)), min(kept, len(rows) - 1)) for rows in differences]
    assigned, accuracies = list(map(list, first)), []
    for _ in range(rounds):
        order = rng.sample(range(len(differences)), len(differences))
        test, train = order[: (count := max(1, int(_TESTED * len(order))))], order[count:]
        weights = ranker(np.concatenate([differences[story][assigned[story]] for story in train]), _RIDGE)
        margins = {story: differences[story] @ weights for story in test}
        accuracies.append(statistics.fmean(margins[story][row] > 0 for story in test for row in assigned[story]))
        swaps = next((most for least, most in _SWAPS if accuracies[-1] > least), 0)
        for story, story_margins in margins.items():
            easy = sorted(
                (row for row in assigned[story] if story_margins[row] > 0), key=lambda row: -story_margins[row]
            )
            hard = [
                int(row) for row in np.argsort(story_margins) if story_margins[row] < 0 and row not in assigned[story]
            ]
            for dropped, taken in zip(easy[:swaps], hard, strict=False):
                assigned[story][assigned[story].index(dropped)] = taken
    return Filtered(first, assigned, accuracies)
