"""A story's plot, which is a few key phrases for each sentence, and the four ways to spoil one."""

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
_MOST_PHRASES = 3
_MOST_WORDS = 3
_VERBS_MISPLACED = 0.15
_SHARE_CHANGED = 0.05


def plot_of(story: Story) -> Plot:
    """By RAKE (Rose et al., 2010): a word counts for the mean length of its phrases, and a phrase for its words."""
    candidates = list(map(_phrases, story))
    every = [(word.text, len(phrase)) for some in candidates for phrase in some for word in phrase]
    counts, degrees = Counter(text for text, _ in every), Counter(text for text, size in every for _ in range(size))

    def weight(phrase: Phrase) -> float:
        return sum(degrees[word.text] / counts[word.text] for word in phrase)

    best = (sorted(some, key=weight, reverse=True)[:_MOST_PHRASES] for some in candidates)
    return [sorted(some, key=lambda phrase: phrase[0].start) for some in best]


def _phrases(sentence: str) -> list[Phrase]:
    """The runs of words between stop words and punctuation."""
    found: list[Phrase] = []
    for word in (each for each in words_in(sentence) if each.text not in STOP_WORDS):
        goes_on = found and found[-1][-1].end + 1 == word.start and len(found[-1]) < _MOST_WORDS
        found.append((*found.pop(), word) if goes_on else (word,))
    return found


def plot_text(plot: Plot) -> str:
    return " # ".join(", ".join(" ".join(word.text for word in phrase) for phrase in some) for some in plot)


def _event(phrase: Phrase) -> Phrase:
    """From its first verb on."""
    return tuple(itertools.dropwhile(lambda word: not word.tag.startswith("VB"), phrase))


class Manipulator:
    """Each manipulation changes the sentences from ``start`` on, in place."""

    def __init__(self, plots: Sequence[Plot], antonyms: Mapping[str, Sequence[str]]) -> None:
        self._plots, self._antonyms = plots, antonyms
        # The paper asks COMET what leads to an event and what follows it. Here the stories themselves say.
        self._neighbours: dict[tuple[str, bool], list[Phrase]] = defaultdict(list)
        for sentences in (pair for plot in plots for pair in itertools.pairwise(plot)):
            for earlier, later in itertools.product(*(filter(None, map(_event, some)) for some in sentences)):
                self._neighbours[earlier[0].lemma, True].append(later)
                self._neighbours[later[0].lemma, False].append(earlier)

    def manipulated(self, plot: Plot, start: int, chance: random.Random) -> Plot:
        changed, every = list(map(list, plot)), [self.misorder, self.contradict, self.repeat, self.substitute]
        for manipulation in chance.sample(every, chance.randint(2, len(every))):
            manipulation(changed, start, chance)
        return changed

    def misorder(self, plot: Plot, start: int, chance: random.Random) -> None:
        """What follows from an event goes before it, or what leads to it goes after."""
        places = [(s, p) for s, p in _places(plot, start) if _event(plot[s][p])]
        for sentence, place in _drawn(places, _VERBS_MISPLACED, chance):
            verb, is_later = _event(plot[sentence][place])[0], chance.random() < 0.5
            if events := [e for e in self._neighbours[verb.lemma, is_later] if e[0].lemma != verb.lemma]:
                first, *rest = chance.choice(events)
                same_tense = Word(inflected(first.lemma, verb.tag) or first.text, 0, first.lemma, verb.tag)
                plot[sentence].insert(place + (not is_later), (same_tense, *rest))

    def contradict(self, plot: Plot, start: int, chance: random.Random) -> None:
        opposites = {
            (s, p): [Word(other, 0, other, "") for word in plot[s][p] for other in antonyms_of(word, self._antonyms)]
            for s, p in _places(plot, start)
        }
        for sentence, place in _drawn([key for key, own in opposites.items() if own], _SHARE_CHANGED, chance):
            plot[sentence].insert(place, (chance.choice(opposites[sentence, place]),))

    def repeat(self, plot: Plot, start: int, chance: random.Random) -> None:
        """Sentences with few phrases are likelier to get the copies."""
        for phrase in [plot[s][p] for s, p in _drawn(_places(plot, 0), _SHARE_CHANGED, chance)]:
            weights = [1 / (1 + len(some)) for some in plot[start:]]
            for some in chance.choices(plot[start:], weights, k=max(1, len(plot) // 3)):
                some.insert(chance.randint(0, len(some)), phrase)

    def substitute(self, plot: Plot, start: int, chance: random.Random) -> None:
        for sentence in chance.sample(range(start, len(plot)), math.ceil(_SHARE_CHANGED * (len(plot) - start))):
            plot[sentence] = list(chance.choice(chance.choice(self._plots)))


def _places(plot: Plot, start: int) -> list[tuple[int, int]]:
    return [(sentence, place) for sentence in range(start, len(plot)) for place in range(len(plot[sentence]))]


def _drawn(places: Sequence[tuple[int, int]], share: float, chance: random.Random) -> list[tuple[int, int]]:
    """The last first, so that an insertion leaves the other places as they are."""
    return sorted(chance.sample(places, math.ceil(share * len(places))), reverse=True)
