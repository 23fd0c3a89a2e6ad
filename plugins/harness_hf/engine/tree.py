"""Arranges sequences of tokens as a prefix tree, in which each distinct prefix is one node."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from harness_hf.prompts import Tokens, shared_length

Ints = NDArray[np.int64]


class Tree:
    """The nodes are in depth-first order, so node j is node i or an ancestor of it when ``j <= i < ends[j]``.

    A sequence shares nodes with the one before it, so sorted sequences share the most. The last one's nodes never
    end, since a later tree may go on from them.
    """

    def __init__(self, sequences: Sequence[Tokens], wanted: Iterable[int]) -> None:
        """``wanted`` gives, for each sequence, how many of its last nodes to list in ``tails``."""
        befores: list[Tokens] = [(), *sequences]
        shared = list(map(shared_length, befores, sequences))
        size = sum(map(len, sequences)) - sum(shared)
        self.tokens, self.depths, self.ends = (np.full(size, size + 1, dtype=np.int64) for _ in range(3))
        self.tails: list[Ints] = []
        path, count = np.empty(max(map(len, sequences)), dtype=np.int64), 0
        for before, tokens, kept, tail in zip(befores, sequences, shared, wanted, strict=False):
            self.ends[path[kept : len(before)]] = count
            new = np.arange(count, count + len(tokens) - kept)
            self.tokens[new], self.depths[new] = tokens[kept:], np.arange(kept, len(tokens))
            path[kept : len(tokens)] = new
            self.tails.append(path[len(tokens) - tail : len(tokens)].copy())
            count += len(new)

    def __len__(self) -> int:
        return len(self.tokens)


def longest_first(sequences: Iterable[Tokens]) -> list[Tokens]:
    """Return the distinct sequences in depth-first order, taking at each fork the branch with the longest one first.

    Neighbours share as much as in sorted order, and a lack of memory shows at once.
    """

    def joined(branches: list[list[Tokens]]) -> list[Tokens]:
        return list(itertools.chain.from_iterable(sorted(branches, key=lambda branch: -len(branch[0]))))

    ordered = sorted(set(sequences))
    forks: list[tuple[int, list[list[Tokens]]]] = [(-1, [])]
    for sequence, depth in zip(ordered, [*map(shared_length, ordered, ordered[1:]), -1], strict=False):
        branch = [sequence]
        while forks[-1][0] > depth:
            branch = joined([*forks.pop()[1], branch])
        if forks[-1][0] < depth:
            forks.append((depth, []))
        forks[-1][1].append(branch)
    return joined(forks[0][1])


def runs(sequences: Sequence[Tokens], depth: int) -> Iterator[list[Tokens]]:
    """Yield the runs of neighbours that share at least ``depth`` tokens."""
    start = 0
    for end in range(1, len(sequences) + 1):
        if end == len(sequences) or shared_length(sequences[end - 1], sequences[end]) < depth:
            yield list(sequences[start:end])
            start = end


def common_length(sequences: Sequence[Tokens]) -> int:
    """Return the length of the prefix that all the sequences share."""
    return shared_length(min(sequences), max(sequences))
