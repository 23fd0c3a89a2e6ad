"""Runs a prefix tree through the model, a pack of consecutive nodes at a time.

Between packs, only the keys and values of the next node's ancestors are kept. That is how a long shared prefix
is computed once, and how a text longer than the budget goes through in pieces.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness_hf.engine.attention import Layer, additive_mask, flat_inputs, packed
from harness_hf.engine.devices import to_device
from harness_hf.engine.head import LMHead
from harness_hf.engine.kernels import last_mlp, on_rows
from harness_hf.engine.tree import Ints, Tree

PastKeyValues = dict[int, tuple[Tensor, Tensor]]
"""Each layer's keys and values, as [head, token, feature]."""


class _Tile:
    """Covers consecutive queries, which can see only each other and the first one's ancestors."""

    def __init__(self, tree: Tree, nodes: Ints, queries: slice, layer: Layer) -> None:
        """It serves every layer with this one's window and device."""
        is_seen = (nodes < queries.stop) & (tree.ends[nodes] > queries.start)
        if layer.window:
            is_seen &= tree.depths[nodes] > tree.depths[queries].min() - layer.window
        seen = np.flatnonzero(is_seen)
        keys = nodes[seen]
        places, numbers, ends, depths = to_device(layer.query.device, seen, keys, tree.ends[keys], tree.depths[keys])
        self._keys = slice(seen[0], seen[-1] + 1) if seen[-1] - seen[0] + 1 == len(seen) else places
        own = slice(queries.start - queries.stop, None)
        visible = (numbers <= numbers[own, None]) & (numbers[own, None] < ends)
        if layer.window:
            visible &= depths > depths[own, None] - layer.window
        self._mask = additive_mask(visible, layer.query.dtype)

    def attend(self, layer: Layer, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return layer.attend(query, _select(key, self._keys), _select(value, self._keys), self._mask)


def _select(states: Tensor, tokens: slice | Tensor) -> Tensor:
    return states[:, tokens] if isinstance(tokens, slice) else states.index_select(1, tokens)


class _Pack:
    """Computes the attention of the nodes from ``start`` to ``stop``."""

    def __init__(self, tree: Tree, start: int, stop: int, past: PastKeyValues, tile: int) -> None:
        self._tree = tree
        self._nodes = np.flatnonzero(tree.ends[:stop] > start)
        self._tile = tile
        self._parts = [slice(first, min(first + tile, stop)) for first in range(start, stop, tile)]
        self._tiles: dict[object, list[_Tile]] = {}
        self._past = past
        still_open = np.flatnonzero(tree.ends[self._nodes] > stop)
        self._next_ancestors = functools.cache(lambda device: to_device(device, still_open)[0])

    def __call__(self, layer: Layer) -> Tensor:
        key, value = layer.key, layer.value
        if earlier := self._past.pop(layer.number, None):
            key, value = torch.cat([earlier[0], key], 1), torch.cat([earlier[1], value], 1)
        next_ancestors = self._next_ancestors(key.device)
        self._past[layer.number] = _select(key, next_ancestors), _select(value, next_ancestors)
        if (kind := (layer.window, key.device, layer.query.dtype)) not in self._tiles:
            self._tiles[kind] = [_Tile(self._tree, self._nodes, part, layer) for part in self._parts]
        queries = layer.query.split(self._tile, 1)
        pairs = zip(self._tiles[kind], queries, strict=True)
        outputs = [tile.attend(layer, query, key, value) for tile, query in pairs]
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]


class PackRunner:
    def __init__(self, model: Any, head: LMHead) -> None:
        self._model = model
        self._head = head
        self._last_mlp = last_mlp(model)
        # Small tiles skip most of the masked scores; a GPU would rather have few large ones.
        self._tile = 128 if model.device.type == "cpu" else 1024

    def hidden(
        self,
        tree: Tree,
        pack: range,
        past: PastKeyValues,
        wanted: Ints,
        watch: Callable[[Layer], None] = lambda layer: None,
    ) -> Tensor:
        """Run a pack, and return the last hidden states of the ``wanted`` nodes, which count from its start.

        ``past`` holds the ancestors of the pack's first node, and is left holding those of the node after its last.
        ``watch`` is shown each layer's inputs.
        """
        attention, last = _Pack(tree, pack.start, pack.stop, past, self._tile), self._last_mlp

        def attend(layer: Layer) -> Tensor:
            watch(layer)
            return attention(layer)

        nodes = slice(pack.start, pack.stop)
        tokens, positions, rows = to_device(self._model.device, tree.tokens[nodes], tree.depths[nodes], wanted)
        with packed(self._model, attend):
            forwards = {last: functools.partial(on_rows, last.forward, rows)} if last else {}
            states = self._head.hidden(flat_inputs(tokens, positions), forwards)[0]
        return states[rows.to(states.device)]

    def layers(self) -> list[Layer]:
        """Return what each attention layer is given in a pass over one token."""
        seen: list[Layer] = []
        self.hidden(Tree([(0,)], [0]), range(1), {}, np.arange(1), seen.append)
        return seen
