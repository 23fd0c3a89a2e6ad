"""Counts the clipped n-gram matches of a whole batch at once, with one sort for each order."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Matches:
    """Holds the matches for one order of n-gram."""

    per_reference: Ints
    """Counts the output's n-grams that each reference has, clipped to its count, as [sample, reference]."""
    union: Ints
    """Counts the same for each sample, clipped to the highest count in any one reference."""


class Batch:
    """Holds samples as arrays. A sample is its output and then its references, all as tokens or all as strings."""

    def __init__(self, samples: Sequence[Sequence[Sequence[str]]]) -> None:
        texts = [text for sample in samples for text in sample]
        sizes = np.array([len(text) for text in texts], dtype=np.int64)
        counts = np.array([len(sample) for sample in samples], dtype=np.int64)
        sample_of = np.repeat(np.arange(len(samples)), counts)
        slot_of = np.arange(len(texts)) - np.repeat(np.cumsum(counts) - counts, counts)
        self.lengths = np.full((len(samples), counts.max()), -1, dtype=np.int64)
        """Holds each text's number of tokens as [sample, text], or -1 where the sample has fewer references."""
        self.lengths[sample_of, slot_of] = sizes
        self._tokens = numbered(texts, int(sizes.sum()))
        self._sample = np.repeat(sample_of, sizes)
        self._slot = np.repeat(slot_of, sizes)
        self._end = np.repeat(np.cumsum(sizes), sizes)

    def totals(self, order: int) -> Ints:
        """Return each text's number of n-grams, as [sample, text]."""
        return (self.lengths - (order - 1)).clip(min=0)

    def matches(self, highest_order: int) -> Iterator[Matches]:
        """Yield the matches of each order from 1."""
        samples, slots = self.lengths.shape
        base = int(self._tokens.max(initial=0)) + 1
        starts = np.arange(len(self._tokens))
        prefix, owner = self._sample, np.arange(samples)
        for order in range(highest_order):
            # An n-gram is its last token after a numbered prefix; the empty prefix is the sample's number.
            keys, gram = np.unique(prefix * base + self._tokens[starts + order], return_inverse=True)
            owner = owner[keys // base]
            counts = np.bincount(self._slot[starts] * len(keys) + gram, minlength=slots * len(keys))
            counts = counts.reshape(slots, len(keys))
            clipped = np.minimum(counts[1:], counts[0])
            best = clipped.max(axis=0, initial=0)
            *per_reference, union = (np.bincount(owner, hits, samples).astype(np.int64) for hits in (*clipped, best))
            yield Matches(np.array(per_reference).T, union)
            # Only a match can grow into a longer match.
            alive = (best[gram] > 0) & (starts + order + 1 < self._end[starts])
            starts, prefix = starts[alive], gram[alive]


def numbered(texts: Sequence[Sequence[str]], size: int) -> Ints:
    """Return all ``size`` tokens of the texts as numbers, with equal numbers for equal tokens."""
    if isinstance(texts[0], str):
        joined = "".join(map(str, texts)).encode("utf-32-le", "surrogatepass")
        return np.frombuffer(joined, dtype=np.uint32).astype(np.int64)
    numbers: dict[str, int] = defaultdict(itertools.count().__next__)
    return np.fromiter(map(numbers.__getitem__, itertools.chain.from_iterable(texts)), np.int64, size)
