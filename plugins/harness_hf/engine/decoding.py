"""Computes the attention of one new token in each row, over the row's pages and the prefix that all rows share.

Each page is scored against its row's query, and the pages' parts of the softmax are then added up by row. What a
step needs to know of the pages goes to the device once, and serves every layer.
"""

import functools

import numpy as np
import torch
from torch import Tensor

from harness_hf.engine.attention import Layer, additive_mask
from harness_hf.engine.devices import to_device
from harness_hf.engine.kernels import float_product, thin_product
from harness_hf.engine.packs import PastKeyValues
from harness_hf.engine.pages import PAGE, KVCache

_SUM, _MAX = 0, 2
"""The modes of `torch.embedding_bag`."""


class _Layout:
    """Says, on one device, which pages are each row's and which of their tokens it sees."""

    def __init__(self, cache: KVCache, prefix_length: int, device: torch.device) -> None:
        by_row = np.lexsort((cache.starts, cache.owners))
        ends = np.cumsum(np.bincount(cache.owners))
        newest = cache.lengths - 1
        self.owners, self._by_row, self._firsts, self.last_pages, self.offsets, self._newest, self._ages = to_device(
            device,
            cache.owners,
            by_row,
            [0, *ends[:-1]],
            by_row[ends - 1],
            newest % PAGE,
            newest,
            newest[cache.owners] - cache.starts,
        )
        self._prefix_length = prefix_length
        self._masks: dict[int | None, tuple[Tensor, Tensor | None]] = {}

    def masks(self, window: int | None) -> tuple[Tensor, Tensor | None]:
        """Return the pages' mask as [page, 1, 1, token], and the prefix's as [1, row, 1, token] if it has one."""
        if window not in self._masks:
            device = self._ages.device
            distance = self._ages[:, None, None, None] - torch.arange(PAGE, device=device)
            visible, prefix_mask = distance >= 0, None
            if window:
                visible &= distance < window
                distance = self._newest[None, :, None, None] - torch.arange(-self._prefix_length, 0, device=device)
                prefix_mask = additive_mask(distance < window)
            self._masks[window] = additive_mask(visible), prefix_mask
        return self._masks[window]

    def reduce(self, by_page: Tensor, mode: int) -> Tensor:
        """Return the sum or the maximum over each row's pages. Unlike ``index_add``, this rounds alike in every run."""
        reduced = torch.embedding_bag(by_page.flatten(1), self._by_row, self._firsts, False, mode)[0]
        return reduced.view(-1, *by_page.shape[1:])


class DecodeStep:
    def __init__(self, cache: KVCache, past: PastKeyValues, prefix_length: int) -> None:
        """The prefix is the start of ``past``. The cache already counts the new tokens."""
        self._cache = cache
        self._past = past
        self._prefix_length = prefix_length
        self._layout = functools.cache(functools.partial(_Layout, cache, prefix_length))

    def __call__(self, layer: Layer) -> Tensor:
        layout = self._layout(layer.query.device)
        new = layer.key.transpose(0, 1), layer.value.transpose(0, 1)
        self._cache.put(layer.number, layout.last_pages, layout.offsets, *new)
        keys, values = (store[: len(self._cache.owners)] for store in self._cache.stores[layer.number])
        page_mask, prefix_mask = layout.masks(layer.window)
        # From here on, the axes are [row or page, key head, query head of its group, token or feature].
        query = layer.query.transpose(0, 1).view(*new[0].shape[:2], -1, layer.query.shape[-1])
        scores = layer.scaled(thin_product(query.index_select(0, layout.owners), keys), page_mask)
        peaks = layout.reduce(scores.amax(-1, keepdim=True), _MAX)
        if self._prefix_length:
            prefix_keys, prefix_values = (states[:, : self._prefix_length] for states in self._past[layer.number])
            prefix_scores = layer.scaled(_shared_product(query.transpose(0, 1), prefix_keys.mT), prefix_mask)
            peaks = peaks.maximum(prefix_scores.amax(-1, keepdim=True).transpose(0, 1))
        weights = scores.sub_(peaks.index_select(0, layout.owners)).exp_()
        totals = layout.reduce(weights.sum(-1, keepdim=True), _SUM)
        mixed = layout.reduce(thin_product(weights.to(values.dtype), values), _SUM)
        if self._prefix_length:
            weights = prefix_scores.sub_(peaks.transpose(0, 1)).exp_()
            totals += weights.sum(-1, keepdim=True).transpose(0, 1)
            mixed += _shared_product(weights.to(values.dtype), prefix_values).transpose(0, 1)
        if layer.sinks is not None:
            totals += (layer.sinks.view(len(layer.key), -1, 1) - peaks).exp_()
        return mixed.div_(totals).flatten(1, 2).to(values.dtype)


def _shared_product(by_row: Tensor, shared: Tensor) -> Tensor:
    """Multiply [head, row, group, n] by [head, n, m], which is read once for all the rows."""
    return float_product(by_row.flatten(1, 2), shared).view(*by_row.shape[:3], -1)
