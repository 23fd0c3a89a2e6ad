"""Damage to one sentence that keeps a story's subject and people, as a language model's mistakes do.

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
_MOST_SHARING = 300
"""Stories with one word. A commoner word says little of a topic, and would make the search quadratic."""


def _person(story: Story) -> str:
    """The pronoun in which it is mostly told."""
    counts = Counter(re.findall(r"\w+", " ".join(story)))
    return max(_PERSONS, key=lambda each: sum(counts[form] for form in _PERSONS[each].split()))


def _name(story: Story) -> str | None:
    """Of the person with whom it opens. Stories are in lower case, so a name is known by the verb after it."""
    words = words_in(story[0])
    if len(words) < 2 or (first := words[0].text.partition("'")[0]) in STOP_WORDS:
        return None
    return first if "'" in words[0].text or words[1].may_be_past or words[1].lemma in ("be", "have") else None


def _reworded(sentence: str, story: Story) -> str:
    """With the name for the pronoun that starts it, or the reverse."""
    first, _, rest = sentence.partition(" ")
    name, person = _name(story), _person(story)
    return (
        f"{ {name: person, person: name}.get(first, first) } {rest}" if name and person in ("he", "she") else sentence
    )


def _echoed(story: Story, chance: random.Random, altered: Callable[[str], str]) -> Story:
    """A sentence gives way to an earlier one, altered and reworded."""
    early, late = sorted(chance.sample(range(len(story)), 2))
    return [*story[:late], _reworded(altered(story[early]), story), *story[late + 1 :]]


def said_again(story: Story, chance: random.Random) -> Story:
    return _echoed(story, chance, lambda sentence: sentence)


def contradicted(story: Story, chance: random.Random) -> Story:
    return _echoed(story, chance, lambda sentence: opposite(sentence, chance.random() < 0.5))


class Neighbours:
    """The changes that borrow from a story on the same topic, told in the same person."""

    def __init__(self, stories: Sequence[Story]) -> None:
        self._stories = stories

    @functools.cached_property
    def _by_word(self) -> dict[tuple[str, str], list[int]]:
        found = defaultdict(list)
        for number, story in enumerate(self._stories):
            for key in self._keys(story):
                found[key].append(number)
        return found

    @staticmethod
    def _keys(story: Story) -> list[tuple[str, str]]:
        person, name = _person(story), _name(story)
        return [(person, each) for each in dict.fromkeys(content_words(" ".join(story))) if each != name]

    def _near(self, story: Story, chance: random.Random) -> Story:
        """With this story's name for its own."""
        shared: dict[int, float] = defaultdict(float)
        for holders in (self._by_word.get(key, []) for key in self._keys(story)):
            for number in holders if len(holders) <= _MOST_SHARING else ():
                shared[number] += math.log(len(self._stories) / len(holders)) ** 2
        ranked = (self._stories[number] for number in sorted(shared, key=shared.__getitem__, reverse=True))
        other = chance.choice([each for each in ranked if each != story][:_NEAREST] or [story])
        if not (old := _name(other)):
            return other
        new = _name(story) or _person(story)
        return [re.sub(rf"\b{re.escape(old)}\b", new, each) for each in other]

    def sentences(self, story: Story, chance: random.Random) -> Story:
        """One sentence, or the ending, gives way to what stands at that place in the other story."""
        other, start = self._near(story, chance), chance.randrange(1, len(story))
        places = range(start, chance.choice([start + 1, len(story)]))
        return [other[at * len(other) // len(story)] if at in places else each for at, each in enumerate(story)]
