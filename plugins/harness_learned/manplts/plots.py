"""Extracts a story's plot, which is a few key phrases for each sentence, and corrupts it in four ways."""

import itertools
import math
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from harness_learned.english import STOP_WORDS
from harness_learned.stories.damage import antonyms_of
from harness_learned.stories.text import Story
from harness_learned.stories.words import Word, inflected, words_in

Phrase = tuple[Word, ...]
Plot = list[list[Phrase]]
_MAX_PHRASES = 3
_MAX_WORDS = 3
_VERBS_MISPLACED = 0.15
_SHARE_CHANGED = 0.05


def plot_of(story: Story) -> Plot:
    """Return the key phrases of each sentence, by RAKE (Rose et al., 2010).

    A word's weight is the mean length of the phrases that hold it, and a phrase's weight is the sum of its words'.
    """
    candidates = list(map(_phrases, story))
    occurrences = [(word.text, len(phrase)) for phrases in candidates for phrase in phrases for word in phrase]
    counts, degrees = (
        Counter(text for text, _ in occurrences),
        Counter(text for text, size in occurrences for _ in range(size)),
    )

    def weight(phrase: Phrase) -> float:
        return sum(degrees[word.text] / counts[word.text] for word in phrase)

    best = (sorted(phrases, key=weight, reverse=True)[:_MAX_PHRASES] for phrases in candidates)
    return [sorted(phrases, key=lambda phrase: phrase[0].start) for phrases in best]


def _phrases(sentence: str) -> list[Phrase]:
    """Return the runs of words between stop words and punctuation."""
    phrases: list[Phrase] = []
    for word in (each for each in words_in(sentence) if each.text not in STOP_WORDS):
        goes_on = phrases and phrases[-1][-1].end + 1 == word.start and len(phrases[-1]) < _MAX_WORDS
        phrases.append((*phrases.pop(), word) if goes_on else (word,))
    return phrases


def plot_text(plot: Plot) -> str:
    return " # ".join(", ".join(" ".join(word.text for word in phrase) for phrase in phrases) for phrases in plot)


def _event(phrase: Phrase) -> Phrase:
    """Return the phrase from its first verb on."""
    return tuple(itertools.dropwhile(lambda word: not word.tag.startswith("VB"), phrase))


class Manipulator:
    """Corrupts plots. Each manipulation changes the sentences from ``start`` on, in place."""

    def __init__(self, plots: Sequence[Plot], antonyms: Mapping[str, Sequence[str]]) -> None:
        self._plots, self._antonyms = plots, antonyms
        # The paper asks COMET what leads to an event and what follows it. Here the stories themselves say.
        self._neighbours: dict[tuple[str, bool], list[Phrase]] = defaultdict(list)
        for sentences in (pair for plot in plots for pair in itertools.pairwise(plot)):
            for earlier, later in itertools.product(*(filter(None, map(_event, phrases)) for phrases in sentences)):
                self._neighbours[earlier[0].lemma, True].append(later)
                self._neighbours[later[0].lemma, False].append(earlier)

    def manipulated(self, plot: Plot, start: int, rng: random.Random) -> Plot:
        changed, manipulations = list(map(list, plot)), [self.misorder, self.contradict, self.repeat, self.substitute]
        for manipulation in rng.sample(manipulations, rng.randint(2, len(manipulations))):
            manipulation(changed, start, rng)
        return changed

    def misorder(self, plot: Plot, start: int, rng: random.Random) -> None:
        """Put what follows from an event before it, or what leads to it after it."""
        places = [(s, p) for s, p in _places(plot, start) if _event(plot[s][p])]
        for sentence, place in _drawn(places, _VERBS_MISPLACED, rng):
            verb, is_later = _event(plot[sentence][place])[0], rng.random() < 0.5
            if events := [event for event in self._neighbours[verb.lemma, is_later] if event[0].lemma != verb.lemma]:
                first, *rest = rng.choice(events)
                same_tense = Word(inflected(first.lemma, verb.tag) or first.text, 0, first.lemma, verb.tag)
                plot[sentence].insert(place + (not is_later), (same_tense, *rest))

    def contradict(self, plot: Plot, start: int, rng: random.Random) -> None:
        opposites = {
            (s, p): [Word(other, 0, other, "") for word in plot[s][p] for other in antonyms_of(word, self._antonyms)]
            for s, p in _places(plot, start)
        }
        for sentence, place in _drawn([key for key, words in opposites.items() if words], _SHARE_CHANGED, rng):
            plot[sentence].insert(place, (rng.choice(opposites[sentence, place]),))

    def repeat(self, plot: Plot, start: int, rng: random.Random) -> None:
        """Copy phrases into the sentences, of which those with few phrases are likelier to get the copies."""
        for phrase in [plot[s][p] for s, p in _drawn(_places(plot, 0), _SHARE_CHANGED, rng)]:
            weights = [1 / (1 + len(phrases)) for phrases in plot[start:]]
            for phrases in rng.choices(plot[start:], weights, k=max(1, len(plot) // 3)):
                phrases.insert(rng.randint(0, len(phrases)), phrase)

    def substitute(self, plot: Plot, start: int, rng: random.Random) -> None:
        for sentence in rng.sample(range(start, len(plot)), math.ceil(_SHARE_CHANGED * (len(plot) - start))):
            plot[sentence] = list(rng.choice(rng.choice(self._plots)))


def _places(plot: Plot, start: int) -> list[tuple[int, int]]:
    return [(sentence, place) for sentence in range(start, len(plot)) for place in range(len(plot[sentence]))]


def _drawn(places: Sequence[tuple[int, int]], share: float, rng: random.Random) -> list[tuple[int, int]]:
    """Draw a share of the places, and return the last first, so that an insertion does not move the others."""
    return sorted(rng.sample(places, math.ceil(share * len(places))), reverse=True)
