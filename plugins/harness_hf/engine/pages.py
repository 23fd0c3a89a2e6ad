"""Holds the rows' keys and values during generation, in pages that are added as the rows grow.

The pages in use are always the first ones, so that one batched product reads them all, with no copy and with no
padding but the rest of each row's last page.
"""

import collections
import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from harness_hf.engine.attention import Layer
from harness_hf.engine.devices import cache_limit, to_device, zeros_like
from harness_hf.engine.tree import Ints

PAGE = 32
"""The number of tokens in a page."""
_GROWTH = 1.25


def pages_for(length: int) -> int:
    return -(-length // PAGE)


class KVCache:
    """A *place* is a token's number among all the pages' tokens."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.stores = [
            [
                layer.key.new_zeros(0, len(layer.key), layer.key.shape[-1], PAGE),
                layer.value.new_zeros(0, len(layer.value), PAGE, layer.value.shape[-1]),
            ]
            for layer in layers
        ]
        """Each layer's keys as [page, head, feature, token], and its values as [page, head, token, feature]."""
        self.lengths: Ints = np.empty(0, dtype=np.int64)
        """The number of tokens that each row holds."""
        self.owners: Ints = np.empty(0, dtype=np.int64)
        """The row of each page in use."""
        self.starts: Ints = np.empty(0, dtype=np.int64)
        """The position in its row of each page's first token."""
        self._page_bytes: collections.Counter[torch.device] = collections.Counter()
        for pair in self.stores:
            for store in pair:
                self._page_bytes[store.device] += math.prod(store.shape[1:]) * store.itemsize

    @property
    def capacity(self) -> int:
        """The number of pages for which memory is held."""
        return len(self.stores[0][0])

    def limit(self) -> int:
        """Return the most pages that the memory which is free now allows."""
        allowed = (cache_limit(device, self.capacity * size) // size for device, size in self._page_bytes.items())
        return max(self.capacity, int(min(allowed)))

    def can_step(self) -> bool:
        """Return whether there is memory for one more token in each row."""
        needed = len(self.owners) + np.count_nonzero(self.lengths % PAGE == 0)
        return bool(needed <= self.capacity or needed <= self.limit())

    def add_rows(self, lengths: Sequence[int]) -> list[Ints]:
        """Add rows of these lengths, and return the places of each one's tokens."""
        counts = [pages_for(length) for length in lengths]
        firsts = len(self.owners) + np.cumsum([0, *counts])
        owners = np.repeat(len(self.lengths) + np.arange(len(lengths)), counts)
        self._add_pages(owners, np.concatenate([np.arange(count) * PAGE for count in counts]))
        self.lengths = np.concatenate([self.lengths, lengths])
        return [first * PAGE + np.arange(length) for first, length in zip(firsts, lengths, strict=False)]

    def step(self) -> None:
        """Make each row one token longer."""
        full = np.flatnonzero(self.lengths % PAGE == 0)
        self._add_pages(full, self.lengths[full])
        self.lengths = self.lengths + 1

    def _add_pages(self, owners: Ints, starts: Ints) -> None:
        needed, held = len(self.owners) + len(owners), self.capacity
        if needed > held:
            capacity = max(needed, min(int(needed * _GROWTH), self.limit()))
            for pair in self.stores:
                for side, old in enumerate(pair):
                    # Zeros, because a masked token still enters the product, where a stray NaN would spread.
                    pair[side] = zeros_like(old, capacity)
                    pair[side][:held] = old
        self.owners, self.starts = np.concatenate([self.owners, owners]), np.concatenate([self.starts, starts])

    def keep(self, rows: NDArray[np.bool_]) -> None:
        """Drop all but these rows. The last pages move into the gaps."""
        is_kept = rows[self.owners]
        count = np.count_nonzero(is_kept)
        gaps, movers = np.flatnonzero(~is_kept[:count]), count + np.flatnonzero(is_kept[count:])
        moves = functools.cache(lambda device: to_device(device, gaps, movers))
        for pair in self.stores if len(gaps) else ():
            for store in pair:
                targets, sources = moves(store.device)
                store.index_copy_(0, targets, store.index_select(0, sources))
        self.owners[gaps], self.starts[gaps] = self.owners[movers], self.starts[movers]
        self.owners = (np.cumsum(rows) - 1)[self.owners[:count]]
        self.starts, self.lengths = self.starts[:count], self.lengths[rows]

    def writer(self, tokens: Ints, places: Ints) -> Callable[[int, Tensor, Tensor], None]:
        """Return a function that stores these tokens of a layer's keys and values at these places."""
        indices = functools.cache(lambda device: to_device(device, tokens, places // PAGE, places % PAGE))

        def write(number: int, key: Tensor, value: Tensor) -> None:
            sources, pages, offsets = indices(key.device)
            self.put(number, pages, offsets, key.transpose(0, 1)[sources], value.transpose(0, 1)[sources])

        return write

    def put(self, number: int, pages: Tensor, offsets: Tensor, key: Tensor, value: Tensor) -> None:
        """Store a layer's keys and values, which are given as [token, head, feature]."""
        keys, values = self.stores[number]
        keys[pages, :, :, offsets] = key
        values[pages, :, offsets] = value
