"""Makes UniEval's pseudo-examples: for each dimension, a good text and a copy with that one quality corrupted."""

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
_MAX_DISTRACTORS = 2000
_MIN_SENTENCE_WORDS = 6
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
    """Maps each role to the other text that the question shows in it."""


Maker = Callable[[Sample], Contrast | None]


def drawn(make: Maker, documents: Sequence[Sample], count: int, rng: random.Random) -> list[Contrast]:
    """Make ``count`` contrasts, cycling through the documents.

    Half are detokenised, so that the model meets text of either kind.
    """
    order = itertools.islice(itertools.cycle(rng.sample(documents, len(documents))), _TRIES * count)
    contrasts = (contrast for contrast in map(make, order) if contrast and contrast.bad != contrast.good)
    return [_natural(contrast) if rng.random() < 0.5 else contrast for contrast in itertools.islice(contrasts, count)]


def _natural(given: Contrast) -> Contrast:
    return Contrast(natural(given.good), natural(given.bad), {k: natural(v) for k, v in given.shown.items()})


class _Similar:
    """Finds the documents that are most similar to a text, by BM25."""

    def __init__(self, documents: Sequence[Sample], rng: random.Random) -> None:
        self._documents = rng.sample(documents, min(len(documents), _MAX_DISTRACTORS))
        counts = [Counter(content_words(source_of(document))) for document in self._documents]
        mean = sum(counter.total() for counter in counts) / len(counts) or 1
        document_frequency = Counter(word for counter in counts for word in counter)
        self._weights: dict[str, dict[int, float]] = {word: {} for word in document_frequency}
        for number, word_counts in enumerate(counts):
            damping = 1.2 * (0.25 + 0.75 * word_counts.total() / mean)
            for word, count in word_counts.items():
                idf = math.log(1 + (len(counts) - document_frequency[word] + 0.5) / (document_frequency[word] + 0.5))
                self._weights[word][number] = idf * count * 2.2 / (count + damping)

    def __call__(self, text: str, excluded: Sample) -> list[Sample]:
        scores = [0.0] * len(self._documents)
        for word in sorted(set(content_words(text))):
            for number, weight in self._weights.get(word, {}).items():
                scores[number] += weight
        ranked = (self._documents[n] for n in sorted(range(len(scores)), key=lambda n: -scores[n]))
        return list(itertools.islice((document for document in ranked if document.source != excluded.source), _NEAREST))


class Summaries:
    """Makes contrasts in which a passage stands for a document, and its opening or the reference for a good summary."""

    SHARES = (("coherence", 0.25), ("fluency", 1.0), ("consistency", 1.0), ("relevance", 0.15))
    """Gives the order of training, and each dimension's share of `examples`. The easy, long ones get few."""

    def __init__(self, documents: Sequence[Sample], antonyms: Mapping[str, Sequence[str]], rng: random.Random) -> None:
        self._rng, self._antonyms = rng, antonyms
        self._similar = _Similar(documents, rng)
        names = damage.names_in(text for document in documents for text in (source_of(document), *document.outputs))
        self._names = dict.fromkeys(names, names)

    def _passage(self, document: Sample, sizes: range) -> list[str]:
        return self._rng.choice(list(passages(source_of(document), self._rng, sizes)))

    def _distractor(self, text: Sequence[str], document: Sample) -> Sample:
        return self._rng.choice(self._similar(" ".join(text), document))

    def coherence(self, document: Sample) -> Contrast | None:
        rng, passage = self._rng, self._passage(document, range(4, 8))
        good, distractor = passage[:_OPENING], self._distractor(passage, document)
        foreign = self._passage(distractor, range(3, 4))
        # A reference is corrupted from another reference, or its style alone would give the answer away.
        if document.outputs and distractor.outputs and rng.random() < 0.25:
            good, foreign = sentences(document.outputs[0]), sentences(distractor.outputs[0])
            passage = sentences(source_of(document))[:7]
        if len(good) < 2:
            return None
        place = rng.randrange(len(good))
        bad = [*good[:place], rng.choice(foreign), *good[place + 1 :]]
        return Contrast(" ".join(good), " ".join(bad), {"source": " ".join(passage)})

    def fluency(self, document: Sample) -> Contrast | None:
        good = self._rng.choice([s for text in (source_of(document), *document.outputs) for s in sentences(text)])
        bad = len(good.split()) >= _MIN_SENTENCE_WORDS and damage.disordered(good, self._rng)
        return Contrast(good, bad, {}) if bad else None

    def consistency(self, document: Sample) -> Contrast | None:
        rng, passage = self._rng, self._passage(document, range(1, 6))
        good = rng.choice(passage)
        # Without some claims that are shorter than their sentence, any difference would seem a fault.
        clauses = good.rstrip(" .").split(", ")
        if len(clauses) > 1 and rng.random() < 0.5:
            good = ", ".join(clauses[: rng.randrange(1, len(clauses))]) + "."
        edits = [
            damage.swapped(good, self._antonyms, rng),
            damage.swapped(good, self._names, rng),
            damage.renumbered(good, rng),
            damage.pruned(good, rng) if rng.random() < _PRUNED_SHARE else None,
        ]
        corrupted = [edit for edit in edits if edit and len(good.split()) >= _MIN_SENTENCE_WORDS]
        return Contrast(good, rng.choice(corrupted), {"source": " ".join(passage)}) if corrupted else None

    def relevance(self, document: Sample) -> Contrast | None:
        source_sentences = sentences(source_of(document))
        reference = document.outputs[0] if document.outputs else " ".join(source_sentences[2 * _OPENING : 3 * _OPENING])
        good, bad = (
            self._opening(source_sentences),
            self._opening(sentences(source_of(self._distractor([reference], document)))),
        )
        return Contrast(good, bad, {"reference": reference}) if reference else None

    def _opening(self, source_sentences: Sequence[str]) -> str:
        early = range(min(len(source_sentences), 2 * _OPENING))
        return " ".join(source_sentences[n] for n in sorted(self._rng.sample(early, min(len(early), _OPENING))))


class Dialogues:
    """Makes contrasts from turns.

    A turn's source is the history, its output a good reply, and its context the fact that the reply draws on.
    """

    SHARES = (("coherence", 0.5), ("naturalness", 1.0), ("groundedness", 0.5), ("engagingness", 0.25))

    def __init__(self, documents: Sequence[Sample], antonyms: Mapping[str, Sequence[str]], rng: random.Random) -> None:
        self._rng, self._antonyms = rng, antonyms
        self._replies = [reply for turn in documents for reply in turn.outputs]

    def _contrast(self, turn: Sample, corrupt: Callable[[str], str | None]) -> Contrast | None:
        bad = turn.outputs and corrupt(turn.output)
        return Contrast(turn.output, bad, {"source": source_of(turn), "context": turn.context or ""}) if bad else None

    def coherence(self, turn: Sample) -> Contrast | None:
        return self._contrast(turn, lambda reply: self._rng.choice(self._replies))

    def naturalness(self, turn: Sample) -> Contrast | None:
        return self._contrast(turn, functools.partial(damage.disordered, rng=self._rng))

    def groundedness(self, turn: Sample) -> Contrast | None:
        def corrupt(reply: str) -> str | None:
            edits = [damage.swapped(reply, self._antonyms, self._rng), damage.renumbered(reply, self._rng)]
            return self._rng.choice([*filter(None, edits), self._rng.choice(self._replies)])

        return self._contrast(turn, corrupt) if turn.context else None

    def engagingness(self, turn: Sample) -> Contrast | None:
        return self._contrast(turn, lambda reply: self._rng.choice(_DULL))
