"""Arranges spans as a prefix tree, in which each distinct prefix is one node."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from harness_hf.prompts import Tokens, shared_length
from harness_hf.spans import Span

Ints = NDArray[np.int64]


class Tree:
    """The nodes are in depth-first order, so node j is node i or an ancestor of it when ``j <= i < ends[j]``.

    A *read* is one scored token: the node that predicts it, and its id. Reads are in the order of the spans.
    """

    def __init__(self, spans: Mapping[int, Span]) -> None:
        self.order = sorted(spans, key=lambda index: spans[index].tokens[:-1])
        inputs = [spans[index].tokens[:-1] for index in self.order]
        befores: list[Tokens] = [(), *inputs]
        shared = list(map(shared_length, befores, inputs))
        size = sum(map(len, inputs)) - sum(shared)
        self.tokens, self.depths, self.ends = (np.full(size, size, dtype=np.int64) for _ in range(3))
        path = np.empty(max(map(len, inputs)), dtype=np.int64)
        reads, count = [], 0
        for index, before, tokens, kept in zip(self.order, befores, inputs, shared, strict=False):
            self.ends[path[kept : len(before)]] = count
            new = np.arange(count, count + len(tokens) - kept)
            self.tokens[new], self.depths[new] = tokens[kept:], np.arange(kept, len(tokens))
            path[kept : len(tokens)] = new
            reads.append(path[len(tokens) - spans[index].scored : len(tokens)].copy())
            count += len(new)
        self.read_nodes: Ints = np.concatenate(reads)
        self.read_targets: Ints = np.concatenate([spans[i].tokens[-spans[i].scored :] for i in self.order])
        self.read_ends: Ints = np.cumsum([len(span_reads) for span_reads in reads])
        """Where each span's reads end."""

    def __len__(self) -> int:
        return len(self.tokens)
