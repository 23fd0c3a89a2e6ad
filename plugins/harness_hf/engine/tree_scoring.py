"""Scores a prefix tree, a pack of consecutive nodes at a time.

Between packs, only the keys and values of the next node's ancestors are kept. That is how a long shared prefix
is computed once, and how a text longer than the budget goes through in pieces.
"""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness_hf.engine.attention import Layer, additive_mask, flat_inputs, packed
from harness_hf.engine.head import LMHead
from harness_hf.engine.kernels import last_mlp, on_rows
from harness_hf.engine.plain import SpanScore
from harness_hf.engine.tree import Ints, Tree
from harness_hf.spans import Span

PastKeyValues = dict[int, tuple[Tensor, Tensor]]


class _Tile:
    """Covers consecutive queries, which can see only each other and the first one's ancestors."""

    def __init__(self, tree: Tree, nodes: Ints, start: int, stop: int) -> None:
        seen = np.flatnonzero((nodes < stop) & (tree.ends[nodes] > start))
        is_run = seen[-1] - seen[0] + 1 == len(seen)
        self.keys = slice(seen[0], seen[-1] + 1) if is_run else torch.from_numpy(seen)
        keys, queries = nodes[seen], np.arange(start, stop)[:, None]
        self._visible = torch.from_numpy((keys <= queries) & (queries < tree.ends[keys]))
        self._depths = torch.from_numpy(tree.depths[queries]), torch.from_numpy(tree.depths[keys])
        self._masks: dict[int | None, Tensor] = {}

    def attend(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        if layer.window not in self._masks:
            mask = additive_mask(self._visible, self._depths[0] - self._depths[1], layer.window)
            self._masks[layer.window] = mask.to(query.device, query.dtype)
        return layer.attend(
            query, _select_tokens(key, self.keys), _select_tokens(value, self.keys), self._masks[layer.window]
        )


def _select_tokens(states: Tensor, tokens: slice | Tensor) -> Tensor:
    return states[:, tokens] if isinstance(tokens, slice) else states.index_select(1, tokens.to(states.device))


class _Pack:
    """Computes the attention of the nodes from ``start`` to ``stop``."""

    def __init__(self, tree: Tree, ancestors: Ints, start: int, stop: int, past: PastKeyValues, tile: int) -> None:
        nodes = np.concatenate([ancestors, np.arange(start, stop)])
        self._tile = tile
        self._tiles = [_Tile(tree, nodes, first, min(first + tile, stop)) for first in range(start, stop, tile)]
        self._past = past
        self._open = torch.from_numpy(np.flatnonzero(tree.ends[nodes] > stop))
        self.next_ancestors: Ints = nodes[self._open.numpy()]

    def __call__(self, layer: Layer) -> Tensor:
        key, value = layer.key, layer.value
        if earlier := self._past.pop(layer.number, None):
            key, value = torch.cat([earlier[0], key], 1), torch.cat([earlier[1], value], 1)
        self._past[layer.number] = _select_tokens(key, self._open), _select_tokens(value, self._open)
        queries = layer.query.split(self._tile, 1)
        return torch.cat([t.attend(layer, query, key, value) for t, query in zip(self._tiles, queries, strict=True)])


class TreeScorer:
    def __init__(self, model: Any, head: LMHead) -> None:
        self._model = model
        self._head = head
        self._last_mlp = last_mlp(model)
        # Small tiles skip most of the masked scores; a GPU would rather have few large ones.
        self._tile = 128 if model.device.type == "cpu" else 1024
        self.windows: list[int | None] = []
        """Each layer's sliding window, as seen in the last pass."""

    def score(self, spans: Mapping[int, Span], budget: int) -> Iterator[dict[int, SpanScore]]:
        tree = Tree(spans)
        by_node = np.argsort(tree.read_nodes, kind="stable")
        sorted_nodes = tree.read_nodes[by_node]
        logprobs, greedy = np.empty(len(by_node)), np.empty(len(by_node), dtype=bool)
        last_nodes, bounds = tree.read_nodes[tree.read_ends - 1], np.concatenate([[0], tree.read_ends])
        ancestors: Ints = np.empty(0, dtype=np.int64)
        past: PastKeyValues = {}
        for start in range(0, len(tree), budget):
            stop = min(start + budget, len(tree))
            reads = by_node[slice(*np.searchsorted(sorted_nodes, [start, stop]))]
            nodes, rows = map(torch.from_numpy, np.unique(tree.read_nodes[reads] - start, return_inverse=True))
            pack = _Pack(tree, ancestors, start, stop, past, self._tile)
            hidden = self._hidden(
                flat_inputs(self._model, tree.tokens[start:stop], tree.depths[start:stop]), pack, nodes
            )
            ancestors = pack.next_ancestors
            if len(reads):
                scores = self._head.score(hidden, rows, torch.from_numpy(tree.read_targets[reads]), budget)
                logprobs[reads], greedy[reads] = (values.numpy() for values in scores)
            done = {n: slice(*bounds[n : n + 2]) for n in np.flatnonzero((last_nodes >= start) & (last_nodes < stop))}
            yield {
                tree.order[n]: (logprobs[span_reads].tolist(), bool(greedy[span_reads].all()))
                for n, span_reads in done.items()
            }

    def _hidden(self, inputs: dict[str, Any], pack: _Pack, nodes: Tensor) -> Tensor:
        """Return the last hidden states of the pack's nodes that predict a scored token."""
        last = self._last_mlp
        with packed(self._model, pack) as self.windows:
            forwards = {last: functools.partial(on_rows, last.forward, nodes)} if last else {}
            return self._head.hidden(inputs, forwards)[0, nodes]
