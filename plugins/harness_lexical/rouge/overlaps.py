"""Counts what an output shares with a reference. An overlap is (hits, the output's size, the reference's size)."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz.distance import LCSseq

from harness_lexical.ngrams import Batch, Ints
from harness_lexical.rouge.subsequences import Subsequence, longest
from harness_lexical.rouge.tokens import Text

Overlap = tuple[float, float, float]
Pairs = Sequence[tuple[Text, Text]]
"""Each pair is an output and one of its references."""
_SENTENCE_PAIRS_AT_ONCE = 2**15
_CELLS_AT_ONCE = 2**21


def ngrams(pairs: Pairs, highest_order: int) -> list[Ints]:
    """Return the overlaps of each order from 1, as [pair, overlap]."""
    texts = Batch([(output.words, reference.words) for output, reference in pairs])
    by_order = enumerate(texts.matches(highest_order), 1)
    return [np.column_stack([matches.per_reference, texts.totals(order)]) for order, matches in by_order]


def subsequence(pairs: Pairs) -> list[Overlap]:
    return [
        (LCSseq.similarity(output.words, reference.words), len(output.words), len(reference.words))
        for output, reference in pairs
    ]


def weighted_subsequence(pairs: Pairs, weight: float) -> list[Overlap]:
    """Return ROUGE-W's overlaps as in the paper, over the whole texts, so that identical ones score 1."""
    subsequences = longest([(reference.words, output.words) for output, reference in pairs], weight)
    return [
        (common.length, len(output.words) ** weight, len(reference.words) ** weight)
        for common, (output, reference) in zip(subsequences, pairs, strict=True)
    ]


def union_subsequence(pairs: Pairs) -> list[Overlap]:
    """Return summary-level overlaps.

    Each reference sentence's subsequences with all of the output's sentences are united, and each word is used once.
    """
    overlaps = subsequence(pairs)
    several = [index for index, pair in enumerate(pairs) if any(len(text.sentences) > 1 for text in pair)]
    for index, unions in zip(several, _unions([pairs[index] for index in several], 1), strict=True):
        output, reference = pairs[index]
        marked = Counter(words[at] for words, union in zip(reference.sentences, unions, strict=True) for at in union)
        overlaps[index] = (marked & Counter(output.words)).total(), *overlaps[index][1:]
    return overlaps


def perl_weighted_subsequence(pairs: Pairs, weight: float) -> list[Overlap]:
    """Return ROUGE-W's overlaps as the Perl script does.

    It counts runs in the reference alone, whose size it weights twice.
    """
    overlaps: list[Overlap] = []
    for (output, reference), unions in zip(pairs, _unions(pairs, weight), strict=True):
        unspent, hits = Counter(output.words), 0.0
        for words, union in zip(reference.sentences, unions, strict=True):
            run = 0
            for position in sorted(union):
                if unspent[words[position]] > 0:
                    unspent[words[position]] -= 1
                    run += 1
                    if position + 1 not in union:
                        hits, run = hits + run**weight, 0
        size = sum(len(words) ** weight for words in reference.sentences)
        overlaps.append((hits, len(output.words) ** weight, size**weight))
    return overlaps


def _unions(pairs: Pairs, weight: float) -> Iterator[list[set[int]]]:
    """Yield, for each reference, each sentence's positions in a subsequence with any sentence of the output."""

    def subsequences() -> Iterator[Subsequence]:
        waiting = (pair for one, other in pairs for pair in itertools.product(other.sentences, one.sentences))
        while chunk := list(itertools.islice(waiting, _SENTENCE_PAIRS_AT_ONCE)):
            yield from longest(chunk, weight)

    stream = subsequences()
    for output, reference in pairs:
        count = len(output.sentences)
        yield [
            {at for common in itertools.islice(stream, count) for at in common.positions} for _ in reference.sentences
        ]


def skip_bigrams(output: Sequence[str], reference: Sequence[str], gap: int | None) -> Overlap:
    """Return the overlap in ordered pairs of words that have at most ``gap`` words between them."""
    reach = max(len(output), len(reference)) if gap is None else gap + 1
    shared = {word: number for number, word in enumerate(set(output) & set(reference))}
    sides = [np.array([shared.get(word, -1) for word in words]) for words in (output, reference)]
    step, hits = max(1, _CELLS_AT_ONCE // max(1, len(output), len(reference))), 0
    for start in range(0, len(shared), step):
        seconds = np.arange(start, min(start + step, len(shared)))
        hits += int(np.minimum(*(_followers(side, len(shared), seconds, reach) for side in sides)).sum())
    return hits, _pair_count(len(output), reach), _pair_count(len(reference), reach)


def _followers(words: Ints, kinds: int, seconds: Ints, reach: int) -> Ints:
    """Count how often each shared word has each of ``seconds`` within ``reach`` after it."""
    seen = (words[:, None] == seconds).cumsum(axis=0)
    firsts = words.argsort()
    after = seen[np.minimum(firsts + reach, len(words) - 1)] - seen[firsts]
    return np.add.reduceat(after, words[firsts].searchsorted(np.arange(kinds)))


def _pair_count(length: int, reach: int) -> int:
    distances = min(reach, length)
    return distances * length - distances * (distances + 1) // 2
