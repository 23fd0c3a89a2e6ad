"""Damages one sentence while keeping a story's subject and people, as a language model's mistakes do.

The paper's negatives give themselves away by a stranger's name, a new topic or three copies of a sentence.
"""

import functools
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from harness_learned.english import STOP_WORDS, content_words
from harness_learned.stories.damage import opposite
from harness_learned.stories.text import Story
from harness_learned.stories.words import words_in

_PERSONS = {"he": "he him his", "she": "she her", "i": "i me my we our", "they": "they them their"}
_NEAREST = 3
_MAX_SHARING = 300
"""A word in more stories than this says little of a topic, and would make the search quadratic."""


def _person(story: Story) -> str:
    """Return the pronoun in which the story is mostly told."""
    counts = Counter(re.findall(r"\w+", " ".join(story)))
    return max(_PERSONS, key=lambda person: sum(counts[form] for form in _PERSONS[person].split()))


def _name(story: Story) -> str | None:
    """Return the name with which the story opens. Stories are in lower case, so the verb after it gives it away."""
    words = words_in(story[0])
    if len(words) < 2 or (first := words[0].text.partition("'")[0]) in STOP_WORDS:
        return None
    return first if "'" in words[0].text or words[1].may_be_past or words[1].lemma in ("be", "have") else None


def _reworded(sentence: str, story: Story) -> str:
    """Swap the pronoun that starts the sentence for the story's name, or the reverse."""
    first, _, rest = sentence.partition(" ")
    name, person = _name(story), _person(story)
    return (
        f"{ {name: person, person: name}.get(first, first) } {rest}" if name and person in ("he", "she") else sentence
    )


def _echoed(story: Story, rng: random.Random, altered: Callable[[str], str]) -> Story:
    """Replace a sentence with an earlier one, altered and reworded."""
    early, late = sorted(rng.sample(range(len(story)), 2))
    return [*story[:late], _reworded(altered(story[early]), story), *story[late + 1 :]]


def said_again(story: Story, rng: random.Random) -> Story:
    return _echoed(story, rng, lambda sentence: sentence)


def contradicted(story: Story, rng: random.Random) -> Story:
    return _echoed(story, rng, lambda sentence: opposite(sentence, rng.random() < 0.5))


class Neighbours:
    """Makes the changes that borrow from a story on the same topic, told in the same person."""

    def __init__(self, stories: Sequence[Story]) -> None:
        self._stories = stories

    @functools.cached_property
    def _by_word(self) -> dict[tuple[str, str], list[int]]:
        index = defaultdict(list)
        for number, story in enumerate(self._stories):
            for key in self._keys(story):
                index[key].append(number)
        return index

    @staticmethod
    def _keys(story: Story) -> list[tuple[str, str]]:
        person, name = _person(story), _name(story)
        return [(person, word) for word in dict.fromkeys(content_words(" ".join(story))) if word != name]

    def _near(self, story: Story, rng: random.Random) -> Story:
        """Return a story on the same topic, with this story's name in place of its own."""
        shared: dict[int, float] = defaultdict(float)
        for holders in (self._by_word.get(key, []) for key in self._keys(story)):
            if len(holders) > _MAX_SHARING:
                continue
            for number in holders:
                shared[number] += math.log(len(self._stories) / len(holders)) ** 2
        ranked = (self._stories[number] for number in sorted(shared, key=shared.__getitem__, reverse=True))
        other = rng.choice([candidate for candidate in ranked if candidate != story][:_NEAREST] or [story])
        if not (old := _name(other)):
            return other
        new = _name(story) or _person(story)
        return [re.sub(rf"\b{re.escape(old)}\b", new, sentence) for sentence in other]

    def sentences(self, story: Story, rng: random.Random) -> Story:
        """Replace one sentence, or the ending, with what stands at that place in a similar story."""
        other, start = self._near(story, rng), rng.randrange(1, len(story))
        places = range(start, rng.choice([start + 1, len(story)]))
        return [other[at * len(other) // len(story)] if at in places else sentence for at, sentence in enumerate(story)]
