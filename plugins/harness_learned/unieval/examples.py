"""UniEval's pseudo-examples: for each dimension, a good text and the same with that one quality spoilt."""

import functools
import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from harness import Sample
from harness_learned import damage
from harness_learned.english import content_words, natural, sentences
from harness_learned.training.documents import passages, source_of

_OPENING = 3
_NEAREST = 5
_MOST_RIVALS = 2000
_SHORTEST_SENTENCE = 6
_TRIES = 20
_PRUNED_SHARE = 0.35
"""Nearly every sentence can be pruned, which would otherwise crowd out the other edits."""
_DULL = (
    "I don't know.",
    "Yes, that's true.",
    "That is interesting.",
    "I see.",
    "Oh, okay.",
    "I'm not sure about that.",
)


@dataclass(frozen=True)
class Contrast:
    good: str
    bad: str
    shown: Mapping[str, str]
    """The other texts of the question, by role."""


Maker = Callable[[Sample], Contrast | None]


def drawn(make: Maker, documents: Sequence[Sample], count: int, chance: random.Random) -> list[Contrast]:
    """Going round the documents. Half are detokenised, so that the model meets text of either kind."""
    order = itertools.islice(itertools.cycle(chance.sample(documents, len(documents))), _TRIES * count)
    found = (each for each in map(make, order) if each and each.bad != each.good)
    return [_natural(each) if chance.random() < 0.5 else each for each in itertools.islice(found, count)]


def _natural(given: Contrast) -> Contrast:
    return Contrast(natural(given.good), natural(given.bad), {k: natural(v) for k, v in given.shown.items()})


class _Similar:
    """Other documents, by BM25."""

    def __init__(self, documents: Sequence[Sample], chance: random.Random) -> None:
        self._documents = chance.sample(documents, min(len(documents), _MOST_RIVALS))
        counts = [Counter(content_words(source_of(each))) for each in self._documents]
        mean = sum(each.total() for each in counts) / len(counts) or 1
        spread = Counter(word for each in counts for word in each)
        self._weights: dict[str, dict[int, float]] = {word: {} for word in spread}
        for number, own in enumerate(counts):
            damping = 1.2 * (0.25 + 0.75 * own.total() / mean)
            for word, count in own.items():
                idf = math.log(1 + (len(counts) - spread[word] + 0.5) / (spread[word] + 0.5))
                self._weights[word][number] = idf * count * 2.2 / (count + damping)

    def __call__(self, text: str, own: Sample) -> list[Sample]:
        scores = [0.0] * len(self._documents)
        for word in sorted(set(content_words(text))):
            for number, weight in self._weights.get(word, {}).items():
                scores[number] += weight
        ranked = (self._documents[n] for n in sorted(range(len(scores)), key=lambda n: -scores[n]))
        return list(itertools.islice((each for each in ranked if each.source != own.source), _NEAREST))


class Summaries:
    """A passage stands for a document, and its opening for a good summary. So does a document's reference."""

    SHARES = (("coherence", 0.25), ("fluency", 1.0), ("consistency", 1.0), ("relevance", 0.15))
    """The order of training, and each dimension's number of examples. The easy, long ones get few."""

    def __init__(
        self, documents: Sequence[Sample], antonyms: Mapping[str, Sequence[str]], chance: random.Random
    ) -> None:
        self._chance, self._antonyms = chance, antonyms
        self._similar = _Similar(documents, chance)
        names = damage.names_in(text for each in documents for text in (source_of(each), *each.outputs))
        self._names = dict.fromkeys(names, names)

    def _passage(self, document: Sample, sizes: range) -> list[str]:
        return self._chance.choice(list(passages(source_of(document), self._chance, sizes)))

    def _rival(self, text: Sequence[str], document: Sample) -> Sample:
        return self._chance.choice(self._similar(" ".join(text), document))

    def coherence(self, document: Sample) -> Contrast | None:
        chance, passage = self._chance, self._passage(document, range(4, 8))
        good, rival = passage[:_OPENING], self._rival(passage, document)
        foreign = self._passage(rival, range(3, 4))
        # A reference is spoilt from another reference, or its style alone would give the answer away.
        if document.outputs and rival.outputs and chance.random() < 0.25:
            good, foreign = sentences(document.outputs[0]), sentences(rival.outputs[0])
            passage = sentences(source_of(document))[:7]
        if len(good) < 2:
            return None
        place = chance.randrange(len(good))
        bad = [*good[:place], chance.choice(foreign), *good[place + 1 :]]
        return Contrast(" ".join(good), " ".join(bad), {"source": " ".join(passage)})

    def fluency(self, document: Sample) -> Contrast | None:
        good = self._chance.choice([s for text in (source_of(document), *document.outputs) for s in sentences(text)])
        bad = len(good.split()) >= _SHORTEST_SENTENCE and damage.disordered(good, self._chance)
        return Contrast(good, bad, {}) if bad else None

    def consistency(self, document: Sample) -> Contrast | None:
        chance, passage = self._chance, self._passage(document, range(1, 6))
        good = chance.choice(passage)
        # Without some claims that are shorter than their sentence, any difference would seem a fault.
        clauses = good.rstrip(" .").split(", ")
        if len(clauses) > 1 and chance.random() < 0.5:
            good = ", ".join(clauses[: chance.randrange(1, len(clauses))]) + "."
        edits = [
            damage.swapped(good, self._antonyms, chance),
            damage.swapped(good, self._names, chance),
            damage.renumbered(good, chance),
            damage.pruned(good, chance) if chance.random() < _PRUNED_SHARE else None,
        ]
        spoilt = [each for each in edits if each and len(good.split()) >= _SHORTEST_SENTENCE]
        return Contrast(good, chance.choice(spoilt), {"source": " ".join(passage)}) if spoilt else None

    def relevance(self, document: Sample) -> Contrast | None:
        own = sentences(source_of(document))
        reference = document.outputs[0] if document.outputs else " ".join(own[2 * _OPENING : 3 * _OPENING])
        good, bad = self._opening(own), self._opening(sentences(source_of(self._rival([reference], document))))
        return Contrast(good, bad, {"reference": reference}) if reference else None

    def _opening(self, own: Sequence[str]) -> str:
        early = range(min(len(own), 2 * _OPENING))
        return " ".join(own[n] for n in sorted(self._chance.sample(early, min(len(early), _OPENING))))


class Dialogues:
    """A source is a history, its output a good reply, and its context the fact that the reply draws on."""

    SHARES = (("coherence", 0.5), ("naturalness", 1.0), ("groundedness", 0.5), ("engagingness", 0.25))

    def __init__(
        self, documents: Sequence[Sample], antonyms: Mapping[str, Sequence[str]], chance: random.Random
    ) -> None:
        self._chance, self._antonyms = chance, antonyms
        self._replies = [reply for each in documents for reply in each.outputs]

    def _contrast(self, turn: Sample, spoil: Callable[[str], str | None]) -> Contrast | None:
        bad = turn.outputs and spoil(turn.output)
        return Contrast(turn.output, bad, {"source": source_of(turn), "context": turn.context or ""}) if bad else None

    def coherence(self, turn: Sample) -> Contrast | None:
        return self._contrast(turn, lambda reply: self._chance.choice(self._replies))

    def naturalness(self, turn: Sample) -> Contrast | None:
        return self._contrast(turn, functools.partial(damage.disordered, chance=self._chance))

    def groundedness(self, turn: Sample) -> Contrast | None:
        def spoil(reply: str) -> str | None:
            edits = [damage.swapped(reply, self._antonyms, self._chance), damage.renumbered(reply, self._chance)]
            return self._chance.choice([*filter(None, edits), self._chance.choice(self._replies)])

        return self._contrast(turn, spoil) if turn.context else None

    def engagingness(self, turn: Sample) -> Contrast | None:
        return self._contrast(turn, lambda reply: self._chance.choice(_DULL))
