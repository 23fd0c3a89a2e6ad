"""Finds the longest common subsequences, weighted or not, of many pairs at once, one row of their tables at a time."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from harness_lexical.ngrams import Ints, numbered

Pair = tuple[Sequence[str], Sequence[str]]
"""A pair is the words of a reference and those of an output."""
_LEFT, _UP, _DIAGONAL = 0, 1, 2
_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True, slots=True)
class Subsequence:
    length: float
    """Each run of k words counts as k to the power of the weight."""
    positions: list[int]
    """These are positions in the reference. The choice among equally long subsequences changes summary-level scores."""


def longest(pairs: Sequence[Pair], weight: float = 1) -> list[Subsequence]:
    subsequences = [Subsequence(0, [])] * len(pairs)
    for indices in _size_buckets(pairs):
        references, outputs = _padded([pairs[index] for index in indices])
        lengths, moves = _tables(references, outputs, weight)
        marks = _walk_back(moves, (references >= 0).sum(axis=1), (outputs >= 0).sum(axis=1))
        for index, length, marked in zip(indices, lengths.tolist(), marks.tolist(), strict=True):
            subsequences[index] = Subsequence(length, list(itertools.compress(itertools.count(), marked)))
    return subsequences


def _size_buckets(pairs: Sequence[Pair]) -> Iterator[list[int]]:
    """Yield the indices of pairs of about one size, so that padding wastes little."""
    by_size = defaultdict(list)
    for index, (reference, output) in enumerate(pairs):
        if reference and output:
            by_size[len(reference).bit_length(), len(output).bit_length()].append(index)
    for bits, indices in by_size.items():
        step = max(1, _CELLS_AT_ONCE >> sum(bits))
        yield from (indices[start : start + step] for start in range(0, len(indices), step))


def _padded(pairs: Sequence[Pair]) -> tuple[Ints, Ints]:
    """Return each side as [pair, position]. The paddings are negative, and match nothing."""
    references, outputs = zip(*pairs, strict=True)
    sizes = np.array([[len(words) for words in side] for side in (references, outputs)])
    numbers = np.split(numbered(references + outputs, int(sizes.sum())), [sizes[0].sum()])
    sides = []
    for padding, tokens, size in zip((-1, -2), numbers, sizes, strict=True):
        sides.append(np.full((len(pairs), size.max()), padding))
        sides[-1][np.arange(size.max()) < size[:, None]] = tokens
    return sides[0], sides[1]


def _tables(references: Ints, outputs: Ints, weight: float) -> tuple[NDArray[np.float64], NDArray[np.int8]]:
    """Return each pair's last cell, and the table of steps back.

    That table has a step for every cell, as [reference position, pair, output position].
    """
    count, width = outputs.shape
    # Python's own powers, added in Perl's order, so that ties fall as they do there.
    powers = np.array([run**weight for run in range(width + 2)])
    above, runs = np.zeros((count, width + 1)), np.zeros((count, width + 1), dtype=np.int64)
    moves = np.empty((references.shape[1], count, width), dtype=np.int8)
    for position, words in enumerate(references.T):
        equal = outputs == words[:, None]
        row = np.zeros_like(above)
        if weight == 1:
            row[:, 1:] = np.maximum.accumulate(np.where(equal, above[:, :-1] + 1, above[:, 1:]), axis=1)
        else:
            before = runs[:, :-1]
            cells = np.where(equal, above[:, :-1] + powers[before + 1] - powers[before], above[:, 1:])
            runs[:, 1:] = (before + 1) * equal
            # A match restarts the running maximum. Complex numbers are ordered by their real part first.
            row[:, 1:] = np.maximum.accumulate(equal.cumsum(axis=1) + 1j * cells, axis=1).imag
        moves[position] = np.where(equal, _DIAGONAL, np.where(above[:, 1:] >= row[:, :-1], _UP, _LEFT))
        above = np.where(words[:, None] >= 0, row, above)
    return above[np.arange(count), (outputs >= 0).sum(axis=1)], moves


def _walk_back(moves: NDArray[np.int8], rows: Ints, columns: Ints) -> NDArray[np.bool_]:
    """Return which reference positions are in the subsequence, as [pair, position]."""
    marks = np.zeros((len(rows), len(moves)), dtype=bool)
    pairs, rows, columns = np.arange(len(rows)), rows - 1, columns - 1
    while len(pairs):
        move = moves[rows, pairs, columns]
        marks[pairs, rows] = move == _DIAGONAL
        rows, columns = rows - (move != _LEFT), columns - (move != _UP)
        inside = (rows >= 0) & (columns >= 0)
        pairs, rows, columns = pairs[inside], rows[inside], columns[inside]
    return marks
