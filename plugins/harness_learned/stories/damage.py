"""UNION's ways to spoil a story. The first sentence stays, and so does the letter case."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from harness_learned.stories.text import Story
from harness_learned.stories.words import Word, inflected, words_in

Change = Callable[[Story, random.Random], Story]
FEWEST_SENTENCES = 3
_KEYWORDS_SWAPPED = 0.15
_LONGEST_REPEAT = 4
_TRIES = 10
_NEGATED_STEMS = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
_CONTRACTED = re.compile(r"(?i)\b(\w+?) ?n['’]t\b|\b(can)not\b")
_NEGATION = re.compile(r"(?i) (?:no|not|never|hardly|scarcely|barely|seldom)\b(?= \w)")
_AUXILIARY = re.compile(r"(?i)am|is|are|was|were|do|does|did|can|could|will|would|should|must|may|might")
_SHORT_FORMS = {"can": "can't", "will": "won't", "am": "am not", "may": "may not", "might": "might not"}
_DO = {"VB": "do", "VBZ": "does", "VBD": "did"}


def _some(story: Story, chance: random.Random, fewest: int = 1) -> list[int]:
    """The places of some sentences after the first."""
    return chance.sample(range(1, len(story)), chance.randint(fewest, len(story) - 1))


def repeated_sentence(story: Story, chance: random.Random) -> Story:
    places = chance.sample(range(len(story)), 1 + len(story) // 2)
    return [story[min(places)] if place in places else each for place, each in enumerate(story)]


def repeated_words(story: Story, chance: random.Random) -> Story:
    changed = list(story)
    for place in chance.choices(range(1, len(story)), k=len(story) // 2):
        *words, last = changed[place].split()
        if words:
            start = chance.randrange(len(words))
            end = start + chance.randint(1, _LONGEST_REPEAT)
            changed[place] = " ".join([*words[:end], *words[start:], last])
    return changed


def reordered(story: Story, chance: random.Random) -> Story:
    for _ in range(_TRIES):
        places = _some(story, chance, fewest=2)
        moved = dict(zip(sorted(places), places, strict=True))
        if (changed := [story[moved.get(place, place)] for place in range(len(story))]) != list(story):
            break
    return changed


def negated(story: Story, chance: random.Random) -> Story:
    places = _some(story, chance)
    return [opposite(each, chance.random() < 0.5) if place in places else each for place, each in enumerate(story)]


def opposite(sentence: str, is_contracted: bool) -> str:
    """By the first rule that suits: drop a negation, negate an auxiliary, or negate the first verb."""
    if found := _CONTRACTED.search(sentence):
        stem = found[1] or found[2]
        whole = _NEGATED_STEMS.get(stem.lower(), stem)
        return Word(stem.ljust(len(found[0])), found.start(), "", "").replaced(sentence, whole)
    if _NEGATION.search(sentence):
        return _NEGATION.sub("", sentence, count=1)

    def denied(auxiliary: str) -> str:
        if is_contracted:
            return _SHORT_FORMS.get(auxiliary, f"{auxiliary}n't")
        return "cannot" if auxiliary == "can" else f"{auxiliary} not"

    words = words_in(sentence)
    for word in (each for each in words if _AUXILIARY.fullmatch(each.text)):
        return word.replaced(sentence, denied(word.text.lower()))
    for word, following in zip(words, [*words[1:], None], strict=False):
        if word.lemma == "have" and following and following.may_be_past:
            return word.replaced(sentence, f"{word.text.lower()} not")
        if word.tag.startswith("VB"):
            form = f"{denied(_DO[word.tag])} {word.lemma}" if word.tag in _DO else f"not {word.text.lower()}"
            return word.replaced(sentence, form)
    return sentence


class Substitutes:
    """The changes that borrow from other stories."""

    def __init__(self, stories: Sequence[Story], antonyms: Mapping[str, Sequence[str]]) -> None:
        self._stories, self._antonyms = stories, antonyms
        # With repeats, so that a draw goes by frequency.
        self._by_tag: dict[str, list[str]] = defaultdict(list)
        for word in (word for story in stories for each in story for word in words_in(each) if word.is_keyword):
            self._by_tag[word.tag].append(word.text.lower())

    def sentences(self, story: Story, chance: random.Random) -> Story:
        other = next(
            (each for each in chance.sample(self._stories, min(2, len(self._stories))) if each != story), story
        )
        places = _some(story, chance)
        return [chance.choice(other) if place in places else each for place, each in enumerate(story)]

    def words(self, story: Story, chance: random.Random) -> Story:
        changed = list(story)
        found = [(at, word) for at in range(1, len(story)) for word in words_in(story[at]) if word.is_keyword]
        count = min(len(found), chance.randint(1, max(1, int(_KEYWORDS_SWAPPED * len(found)))))
        # From the end, so that the places of the others still hold.
        for place, word in (found[index] for index in sorted(chance.sample(range(len(found)), count), reverse=True)):
            others = antonyms_of(word, self._antonyms) or self._by_tag.get(word.tag) or [word.text]
            changed[place] = word.replaced(changed[place], chance.choice(others))
        return changed


def antonyms_of(word: Word, antonyms: Mapping[str, Sequence[str]]) -> list[str]:
    """In the word's own form."""
    return [form for each in antonyms.get(word.lemma, ()) if word.tag and (form := inflected(each, word.tag))]
