"""Generates with continuous batching: a row leaves when it stops, and waiting prompts take its place.

Prompts are read as a prefix tree, so that another draw of the same prompt costs only a copy. When the key-value
cache is full, the newest row goes back to wait with what it has written, and is read again when there is room.
"""

import collections
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from harness_hf.engine.attention import Layer, flat_inputs, packed
from harness_hf.engine.decoding import DecodeStep
from harness_hf.engine.devices import to_device
from harness_hf.engine.draws import Draw, advance, groups, most_rows
from harness_hf.engine.head import LMHead
from harness_hf.engine.packs import PackRunner, PastKeyValues
from harness_hf.engine.pages import KVCache, pages_for
from harness_hf.engine.sampling import Choose, next_tokens
from harness_hf.engine.tree import Tree, common_length
from harness_hf.prompts import Tokens

_REFILL_AT = 7 / 8
"""New rows enter when the batch has shrunk to this share, so that one pass reads several prompts."""
_ADMIT_UP_TO = 0.8
"""New rows may fill this share of the memory. The rest is for the rows to grow into."""


class _Batch:
    """Holds the rows that are being written. All start with the same ``prefix_length`` tokens, which no page holds."""

    def __init__(self, runner: PackRunner, cache: KVCache, prefix_length: int) -> None:
        self.rows: list[int] = []
        self.cache = cache
        self._runner = runner
        self._prefix_length = prefix_length
        self._last_read: Tokens = ()
        self._past: PastKeyValues = {}
        """The keys and values of ``_last_read``."""

    def admit(self, waiting: collections.deque[int], draws: Mapping[int, Draw], budget: int) -> None:
        """Move as many draws from the front of the queue into the batch as have room, and one if it is empty."""
        free_pages = self.cache.limit() * _ADMIT_UP_TO - len(self.cache.owners)
        sequences = []
        while waiting and len(self.rows) < most_rows(budget):
            sequence = draws[waiting[0]].sequence
            free_pages -= pages_for(len(sequence) - self._prefix_length)
            if free_pages < 0 and self.rows:
                break
            self.rows.append(waiting.popleft())
            # The last token goes in as the row's first step, which gives its logits.
            sequences.append(sequence[:-1])
        if sequences:
            self._read(sequences, budget)

    def _read(self, sequences: Sequence[Tokens], budget: int) -> None:
        lengths = [len(sequence) - self._prefix_length for sequence in sequences]
        tree = Tree([self._last_read, *sequences], [0, *lengths])
        nodes, places = np.concatenate(tree.tails), np.concatenate(self.cache.add_rows(lengths))

        def writer(start: int, stop: int) -> Callable[..., None]:
            here = (nodes >= start) & (nodes < stop)
            return self.cache.writer(nodes[here] - start, places[here])

        known = len(self._last_read)
        copy = writer(0, known)
        for number in self._past:
            copy(number, *self._past[number])
        self._keep_past(int(np.count_nonzero(tree.ends[:known] > known)))
        for start in range(known, len(tree), budget):
            pack = range(start, min(start + budget, len(tree)))
            store = functools.partial(_store, writer(pack.start, pack.stop))
            self._runner.hidden(tree, pack, self._past, np.arange(1), store)
        self._last_read = sequences[-1]

    def _keep_past(self, length: int) -> None:
        self._past = {number: (key[:, :length], value[:, :length]) for number, (key, value) in self._past.items()}

    def keep(self, is_kept: Sequence[bool]) -> None:
        self.cache.keep(np.array(is_kept))
        self.rows = [row for row, stays in zip(self.rows, is_kept, strict=True) if stays]

    def step(self) -> DecodeStep:
        self.cache.step()
        return DecodeStep(self.cache, self._past, self._prefix_length)


def _store(write: Callable[..., None], layer: Layer) -> None:
    write(layer.number, layer.key, layer.value)


class ContinuousBatcher:
    def __init__(self, model: Any, head: LMHead, runner: PackRunner, shortest_prefix: int = 64) -> None:
        """A shared prefix of fewer than ``shortest_prefix`` tokens is copied into each row, which is quicker."""
        self._shortest_prefix = shortest_prefix
        self._model = model
        self._head = head
        self._runner = runner
        self._layers = runner.layers()

    @torch.inference_mode()
    def generate(self, draws: Mapping[int, Draw], budget: int, choose: Choose = next_tokens) -> Iterator[list[int]]:
        """Yield the indices of the draws that have finished."""
        cache = KVCache(self._layers)
        for group in groups(draws):
            shared = common_length([draws[index].sequence[:-1] for index in group])
            batch = _Batch(self._runner, cache, shared if shared >= self._shortest_prefix and len(group) > 1 else 0)
            waiting = collections.deque(group)
            while waiting or batch.rows:
                if waiting and len(batch.rows) <= most_rows(budget) * _REFILL_AT:
                    batch.admit(waiting, draws, budget)
                while len(batch.rows) > 1 and not cache.can_step():
                    waiting.appendleft(batch.rows[-1])
                    batch.keep([row != waiting[0] for row in batch.rows])
                self._decode(batch.step(), [draws[index] for index in batch.rows], choose)
                if finished := [index for index in batch.rows if draws[index].result]:
                    yield finished
                    batch.keep([not draws[index].result for index in batch.rows])

    def _decode(self, step: DecodeStep, draws: Sequence[Draw], choose: Choose) -> None:
        inputs = to_device(self._model.device, [draw.last for draw in draws], [draw.position for draw in draws])
        with packed(self._model, step):
            logits = self._head.forward(flat_inputs(*inputs), lambda hidden: hidden[0], self._head.decoding_forwards)
        advance(draws, choose(draws, logits))
