"""Makes UNION's negatives: one to four kinds of damage to a good story, drawn by the paper's weights, or our slips."""

import random
from collections.abc import Iterable, Mapping, Sequence

from harness_learned.stories import damage
from harness_learned.stories.text import Story
from harness_learned.union import slips

_COUNTS = {1: 0.5, 2: 0.2, 3: 0.2, 4: 0.1}
KINDS = {"repetition": 0.1, "substitution": 0.3, "reordering": 0.4, "negation": 0.2}
SLIP = "slip"


class Negatives:
    def __init__(self, stories: Sequence[Story], antonyms: Mapping[str, Sequence[str]]) -> None:
        substitutes = damage.Substitutes(stories, antonyms)
        self._changes: dict[str, dict[damage.Change, float]] = {
            "repetition": {damage.repeated_sentence: 0.7, damage.repeated_words: 0.3},
            "substitution": {substitutes.sentences: 0.5, substitutes.words: 0.5},
            "reordering": {damage.reordered: 1},
            "negation": {damage.negated: 1},
            SLIP: {slips.Neighbours(stories).sentences: 0.6, slips.said_again: 0.2, slips.contradicted: 0.2},
        }

    def made(self, story: Story, kinds: Iterable[str], rng: random.Random) -> Story:
        for kind in kinds:
            changes = self._changes[kind]
            (change,) = rng.choices(list(changes), list(changes.values()))
            story = change(story, rng)
        return story


def drawn_kinds(rng: random.Random) -> list[str]:
    (count,), left, kinds = rng.choices(list(_COUNTS), list(_COUNTS.values())), dict(KINDS), []
    for _ in range(count):
        kinds += rng.choices(list(left), list(left.values()))
        del left[kinds[-1]]
    return kinds
