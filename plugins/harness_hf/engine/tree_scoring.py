"""Scores spans as one prefix tree. A *read* is one scored token: the node that predicts it, and its id."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch

from harness_hf.engine.head import LMHead
from harness_hf.engine.packs import PackRunner, PastKeyValues
from harness_hf.engine.plain import SpanScore
from harness_hf.engine.tree import Tree
from harness_hf.spans import Span


class TreeScorer:
    def __init__(self, runner: PackRunner, head: LMHead) -> None:
        self._runner = runner
        self._head = head

    def score(self, spans: Mapping[int, Span], budget: int) -> Iterator[dict[int, SpanScore]]:
        order = sorted(spans, key=lambda index: spans[index].tokens[:-1])
        tree = Tree([spans[index].tokens[:-1] for index in order], [spans[index].scored for index in order])
        read_nodes = np.concatenate(tree.tails)
        targets = np.concatenate([spans[index].tokens[-spans[index].scored :] for index in order])
        bounds = np.cumsum([0, *map(len, tree.tails)])
        by_node = np.argsort(read_nodes, kind="stable")
        sorted_nodes, last_nodes = read_nodes[by_node], read_nodes[bounds[1:] - 1]
        logprobs, greedy = np.empty(len(by_node)), np.empty(len(by_node), dtype=bool)
        past: PastKeyValues = {}
        for start in range(0, len(tree), budget):
            stop = min(start + budget, len(tree))
            reads = by_node[slice(*np.searchsorted(sorted_nodes, [start, stop]))]
            nodes, rows = np.unique(read_nodes[reads] - start, return_inverse=True)
            hidden = self._runner.hidden(tree, range(start, stop), past, nodes)
            if len(reads):
                scores = self._head.score(hidden, torch.from_numpy(rows), torch.from_numpy(targets[reads]), budget)
                logprobs[reads], greedy[reads] = (values.numpy() for values in scores)
            done = {n: slice(*bounds[n : n + 2]) for n in np.flatnonzero((last_nodes >= start) & (last_nodes < stop))}
            yield {
                order[n]: (logprobs[span_reads].tolist(), bool(greedy[span_reads].all()))
                for n, span_reads in done.items()
            }
