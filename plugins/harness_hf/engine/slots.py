"""Holds the key-value cache during generation: one prefix that all rows share, and a slot for each row."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from harness_hf.engine.attention import Layer, additive_mask, upcast
from harness_hf.prompts import Tokens


@dataclass(frozen=True)
class Prefill:
    """Holds prompt tokens for a slot, whose first ``start`` positions are copied from ``source_slot``."""

    slot: int
    source_slot: int
    start: int
    tokens: Tokens


class KVCache:
    def __init__(self, count: int, width: int, prefix: "KVCache | None" = None) -> None:
        self.count, self.width = count, width
        self.prefix = prefix if prefix and prefix.width else None
        self.offset = prefix.width if prefix else 0
        """The position of a slot's first place."""
        self.layers: dict[int, tuple[Tensor, ...]] = {}
        """Keys and values, as [slot, head, place, feature]."""

    def of(self, layer: Layer) -> tuple[Tensor, ...]:
        if layer.number not in self.layers:
            # Zeros, because a masked place still enters the product, where a stray NaN would spread.
            self.layers[layer.number] = tuple(
                states.new_zeros(self.count, len(states), self.width, states.shape[-1])
                for states in (layer.key, layer.value)
            )
        return self.layers[layer.number]

    def move(self, source: int, target: int, length: int) -> None:
        for stores in self.layers.values():
            for store in stores:
                store[target, :, :length] = store[source, :, :length]


class Step:
    """Computes one pass's attention: the prefills' tokens in order, then one token for each of the first slots.

    ``lengths`` gives the place of that token in each of those slots.
    """

    def __init__(self, slots: KVCache, fills: Sequence[Prefill], lengths: Sequence[int]) -> None:
        self._slots = slots
        self._fills = fills
        self._lengths = torch.tensor(lengths, dtype=torch.long)
        self._rows = torch.arange(len(lengths))
        self._width = max(lengths, default=0) + 1
        self._masks: dict[tuple[int, int | None], Tensor] = {}

    def __call__(self, layer: Layer) -> Tensor:
        outputs, start = [], 0
        for number, fill in enumerate(self._fills):
            outputs += self._fill(layer, number, slice(start, start + len(fill.tokens)))
            start += len(fill.tokens)
        if len(self._lengths):
            outputs.append(self._decode(layer, slice(start, None)))
        return torch.cat(outputs) if len(outputs) > 1 else outputs[0]

    def _mask(self, layer: Layer, part: int, places: Tensor, width: int) -> Tensor:
        if (part, layer.window) not in self._masks:
            distance = places[:, None] - torch.arange(-self._slots.offset, width)
            self._masks[part, layer.window] = additive_mask(distance >= 0, distance, layer.window)
        return self._masks[part, layer.window].to(layer.query.device, layer.query.dtype)

    def _fill(self, layer: Layer, number: int, token_slice: slice) -> list[Tensor]:
        fill, prefix = self._fills[number], self._slots.prefix
        end = fill.start + len(fill.tokens)
        stores = self._slots.of(layer)
        for store, new in zip(stores, (layer.key, layer.value), strict=True):
            if fill.source_slot != fill.slot:
                store[fill.slot, :, : fill.start] = store[fill.source_slot, :, : fill.start]
            store[fill.slot, :, fill.start : end] = new[:, token_slice]
        if not fill.tokens:
            return []
        seen = [store[fill.slot, :, :end] for store in stores]
        if prefix:
            seen = [torch.cat([first[0], rest], 1) for first, rest in zip(prefix.of(layer), seen, strict=True)]
        mask = self._mask(layer, number, torch.arange(fill.start, end), end)
        return [layer.attend(layer.query[:, token_slice], seen[0], seen[1], mask)]

    def _decode(self, layer: Layer, token_slice: slice) -> Tensor:
        """Take one softmax over two products, so that the prefix is read once for all rows and never copied."""
        rows, offset, prefix = len(self._lengths), self._slots.offset, self._slots.prefix
        keys, values = (store[:rows, :, : self._width] for store in self._slots.of(layer))
        for store, new in ((keys, layer.key), (values, layer.value)):
            store[self._rows, :, self._lengths] = new[:, token_slice].transpose(0, 1)
        query = layer.query[:, token_slice].transpose(0, 1).unflatten(1, (keys.shape[1], -1))
        mask = self._mask(layer, -1, self._lengths, self._width)[:, None, None]
        if query.dtype.itemsize < 4 and not prefix and layer.softcap is None:
            # This kernel keeps the scores in float32 without making a float32 copy of the keys.
            attend = torch.nn.functional.scaled_dot_product_attention
            return attend(query, keys, values, mask, scale=layer.scale).flatten(1, 2)
        query, keys = upcast(query) * layer.scale, upcast(keys)
        if not prefix:
            return (layer.weights(query @ keys.mT, mask) @ values).flatten(1, 2)
        shared_keys, shared_values = (store[0] for store in prefix.of(layer))
        scores = torch.cat([torch.einsum("rhgf,hpf->rhgp", query, upcast(shared_keys)), query @ keys.mT], -1)
        weights = layer.weights(scores, mask)
        shared = torch.einsum("rhgp,hpf->rhgf", weights[..., :offset], shared_values)
        return (weights[..., offset:] @ values).add_(shared).flatten(1, 2)
