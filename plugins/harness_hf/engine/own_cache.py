"""Runs a model through its own cache, for hybrid, linear-attention, state-space and other models that cannot be packed.

A recurrent state cannot be masked or rewound, but it can be copied. So the rows of a batch are always at the same
position, none is padded on the left, and rows that share a prefix start from copies of its cache.
"""

import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from harness_hf.engine.attention import UnsupportedError
from harness_hf.engine.devices import cache_limit, to_device
from harness_hf.engine.head import LMHead, TakenStates
from harness_hf.engine.kernels import Forwards
from harness_hf.engine.plain import unwrapped
from harness_hf.prompts import Tokens

_RECORDED_SHARE = 8
"""A pass that records the state after each token takes one in this many tokens of the budget."""
_LONG_CONTEXT = 1024
"""Past this position, passes get shorter, since the model's own attention may hold every score at once."""
_SHORTEST_SHARE = 8


@dataclasses.dataclass
class State:
    """Holds the model's cache after each of its rows has read ``depth`` tokens."""

    cache: Any = None
    depth: int = 0

    def keep(self, rows: Sequence[int]) -> None:
        """Keep these rows, in this order. A row may be named several times."""
        if self.cache is not None:
            self.cache.reorder_cache(torch.tensor(rows))

    def fork(self, rows: Sequence[int]) -> "State":
        forked = copy.deepcopy(self)
        forked.keep(rows)
        return forked


class CachedModel:
    def __init__(self, model: Any, head: LMHead, *, records_states: bool) -> None:
        """With ``records_states`` the cache is asked to keep the state after each token of a pass.

        Mamba's parallel scan ignores the cached state. Asked for every state, it takes its recurrent form, which
        does not.
        """
        self._model = model
        self._head = head
        self._records_states = records_states
        self._takes_positions = "position_ids" in inspect.signature(unwrapped(model).forward).parameters
        self._keyword = ""
        self._fixed_bytes, self._bytes_per_token = self._measure()

    def _measure(self) -> tuple[int, int]:
        """Return the size of a row's cache before it has read anything, and what each token adds."""
        state, sizes = State(), []
        for _ in range(2):
            self.step(state, [0], lambda hidden: hidden[:, -1])
            sizes.append(_tensor_bytes(state.cache))
        return 2 * sizes[0] - sizes[1], sizes[1] - sizes[0]

    def cache_bytes(self, rows: int, depth: int) -> int:
        return rows * (self._fixed_bytes + self._bytes_per_token * depth)

    def most_bytes(self) -> float:
        """Return how large a new cache may grow. Half of the room is for the copy that a fork makes."""
        return cache_limit(self._model.device, 0) / 2

    def read(self, state: State, rows: Sequence[Tokens], stop: int, budget: int) -> Iterator[tuple[int, Tensor]]:
        """Advance the state to ``stop``, and yield each pass's first position and its last hidden states.

        A row that ends before ``stop`` is padded, so its state is of no use afterwards.
        """
        while (start := state.depth) < stop:
            is_recorded = self._records_states and start > 0
            share = _RECORDED_SHARE if is_recorded else min(_SHORTEST_SHARE, 1 + start * _LONG_CONTEXT // budget**2)
            width = min(stop - start, max(1, budget // share // len(rows)))
            tokens = np.zeros((len(rows), width), dtype=np.int64)
            for padded, row in zip(tokens, rows, strict=True):
                piece = row[start : start + width]
                padded[: len(piece)] = piece
            if is_recorded:
                state.cache.activate_past_recording(recurrent_states_to_keep=width)
            taken = TakenStates()
            self._run(state, tokens, taken, {})
            yield start, taken.hidden

    def step(self, state: State, tokens: Sequence[int], choose: Callable[[Tensor], Tensor]) -> Tensor:
        """Read one more token in each row, and return the logits of the rows that ``choose`` makes of the states."""
        return self._run(state, np.array(tokens)[:, None], choose, self._head.decoding_forwards)

    def _run(self, state: State, tokens: Any, choose: Callable[[Tensor], Tensor], forwards: Forwards) -> Tensor:
        device, stop = self._model.device, state.depth + tokens.shape[1]
        inputs = {"input_ids": to_device(device, tokens.ravel())[0].view(tokens.shape), "use_cache": True}
        if self._takes_positions:
            inputs["position_ids"] = torch.arange(state.depth, stop, device=device).expand(tokens.shape)
        if state.cache is not None:
            inputs[self._keyword] = state.cache
        outputs = self._head.outputs(inputs, choose, forwards)
        caches = [(name, value) for name, value in outputs.items() if isinstance(value, transformers.Cache)]
        if not caches:
            raise UnsupportedError("it returns no cache that can be copied")
        (self._keyword, state.cache), state.depth = caches[0], stop
        if self._records_states and any(map(state.cache.is_recording_past, range(len(state.cache)))):
            state.cache.crop(0)  # This forgets the recorded states.
        logits: Tensor = outputs.logits[0]
        return logits


def _tensor_bytes(holder: Any) -> int:
    """Return the size of the tensors in a cache, whatever attributes its layers keep them in."""
    if isinstance(holder, Tensor):
        return holder.nbytes
    if isinstance(holder, dict | list | tuple):
        return sum(map(_tensor_bytes, holder.values() if isinstance(holder, dict) else holder))
    return _tensor_bytes(vars(holder)) if hasattr(holder, "reorder_cache") else 0
