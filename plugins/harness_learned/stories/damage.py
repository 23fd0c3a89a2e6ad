"""Corrupts a story in UNION's ways. The first sentence is kept, and so is the letter case."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from harness_learned.stories.text import Story
from harness_learned.stories.words import Word, inflected, words_in

Change = Callable[[Story, random.Random], Story]
MIN_SENTENCES = 3
_KEYWORDS_SWAPPED = 0.15
_MAX_REPEATED_WORDS = 4
_TRIES = 10
_NEGATED_STEMS = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}
_CONTRACTED = re.compile(r"(?i)\b(\w+?) ?n['’]t\b|\b(can)not\b")
_NEGATION = re.compile(r"(?i) (?:no|not|never|hardly|scarcely|barely|seldom)\b(?= \w)")
_AUXILIARY = re.compile(r"(?i)am|is|are|was|were|do|does|did|can|could|will|would|should|must|may|might")
_SHORT_FORMS = {"can": "can't", "will": "won't", "am": "am not", "may": "may not", "might": "might not"}
_DO = {"VB": "do", "VBZ": "does", "VBD": "did"}


def _draw_places(story: Story, rng: random.Random, min_count: int = 1) -> list[int]:
    """Draw the indices of some sentences after the first."""
    return rng.sample(range(1, len(story)), rng.randint(min_count, len(story) - 1))


def repeated_sentence(story: Story, rng: random.Random) -> Story:
    places = rng.sample(range(len(story)), 1 + len(story) // 2)
    return [story[min(places)] if place in places else sentence for place, sentence in enumerate(story)]


def repeated_words(story: Story, rng: random.Random) -> Story:
    changed = list(story)
    for place in rng.choices(range(1, len(story)), k=len(story) // 2):
        *words, last = changed[place].split()
        if words:
            start = rng.randrange(len(words))
            end = start + rng.randint(1, _MAX_REPEATED_WORDS)
            changed[place] = " ".join([*words[:end], *words[start:], last])
    return changed


def reordered(story: Story, rng: random.Random) -> Story:
    for _ in range(_TRIES):
        places = _draw_places(story, rng, min_count=2)
        moved = dict(zip(sorted(places), places, strict=True))
        if (changed := [story[moved.get(place, place)] for place in range(len(story))]) != list(story):
            break
    return changed


def negated(story: Story, rng: random.Random) -> Story:
    places = _draw_places(story, rng)
    return [
        opposite(sentence, rng.random() < 0.5) if place in places else sentence for place, sentence in enumerate(story)
    ]


def opposite(sentence: str, is_contracted: bool) -> str:
    """Reverse a sentence by the first rule that suits: drop a negation, negate an auxiliary, or negate a verb."""
    if match := _CONTRACTED.search(sentence):
        stem = match[1] or match[2]
        affirmative = _NEGATED_STEMS.get(stem.lower(), stem)
        return Word(stem.ljust(len(match[0])), match.start(), "", "").replaced(sentence, affirmative)
    if _NEGATION.search(sentence):
        return _NEGATION.sub("", sentence, count=1)

    def denied(auxiliary: str) -> str:
        if is_contracted:
            return _SHORT_FORMS.get(auxiliary, f"{auxiliary}n't")
        return "cannot" if auxiliary == "can" else f"{auxiliary} not"

    words = words_in(sentence)
    if first := next((word for word in words if _AUXILIARY.fullmatch(word.text)), None):
        return first.replaced(sentence, denied(first.text.lower()))
    for word, following in zip(words, [*words[1:], None], strict=False):
        if word.lemma == "have" and following and following.may_be_past:
            return word.replaced(sentence, f"{word.text.lower()} not")
        if word.tag.startswith("VB"):
            form = f"{denied(_DO[word.tag])} {word.lemma}" if word.tag in _DO else f"not {word.text.lower()}"
            return word.replaced(sentence, form)
    return sentence


class Substitutes:
    """Makes the changes that borrow sentences or words from other stories."""

    def __init__(self, stories: Sequence[Story], antonyms: Mapping[str, Sequence[str]]) -> None:
        self._stories, self._antonyms = stories, antonyms
        # With repeats, so that a draw goes by frequency.
        self._by_tag: dict[str, list[str]] = defaultdict(list)
        for word in (word for story in stories for sentence in story for word in words_in(sentence) if word.is_keyword):
            self._by_tag[word.tag].append(word.text.lower())

    def sentences(self, story: Story, rng: random.Random) -> Story:
        other = next(
            (candidate for candidate in rng.sample(self._stories, min(2, len(self._stories))) if candidate != story),
            story,
        )
        places = _draw_places(story, rng)
        return [rng.choice(other) if place in places else sentence for place, sentence in enumerate(story)]

    def words(self, story: Story, rng: random.Random) -> Story:
        changed = list(story)
        keywords = [(at, word) for at in range(1, len(story)) for word in words_in(story[at]) if word.is_keyword]
        count = min(len(keywords), rng.randint(1, max(1, int(_KEYWORDS_SWAPPED * len(keywords)))))
        # From the end, so that the places of the others still hold.
        for place, word in (keywords[index] for index in sorted(rng.sample(range(len(keywords)), count), reverse=True)):
            replacements = antonyms_of(word, self._antonyms) or self._by_tag.get(word.tag) or [word.text]
            changed[place] = word.replaced(changed[place], rng.choice(replacements))
        return changed


def antonyms_of(word: Word, antonyms: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the word's antonyms, inflected as the word is."""
    return [form for antonym in antonyms.get(word.lemma, ()) if word.tag and (form := inflected(antonym, word.tag))]
