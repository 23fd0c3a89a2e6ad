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
"""Passes get shorter as the context grows, since the model's own attention may hold every score at once.

With a budget of this many tokens, they do so from this position on. With a larger budget they start much later.
"""
_SHORTEST_SHARE = 8
_PROBE_BUDGET = 64
_STATE_KINDS = ("conv_states", "recurrent_states")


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
            sizes.append(sum(tensor.nbytes for tensor in _tensors(state.cache)))
        return 2 * sizes[0] - sizes[1], sizes[1] - sizes[0]

    def continues_its_state(self) -> bool:
        """Return whether a pass of several tokens depends on all of the cached state, and on nothing else.

        A comparison with the plain path cannot tell, since in 16 bits a lost state can look like rounding.
        """
        rows, start = [(11, 12, 13, 14, 15, 16)], State()
        list(self.read(start, rows, 3, _PROBE_BUDGET))

        def continued(corrupted: str = "") -> Tensor:
            fork = start.fork([0])
            for state in _tensors([vars(layer).get(corrupted) for layer in fork.cache.layers]):
                state.fill_(torch.nan)
            ((_, hidden),) = self.read(fork, rows, 6, _PROBE_BUDGET)
            return hidden

        kinds = [kind for kind in _STATE_KINDS if _tensors([vars(layer).get(kind) for layer in start.cache.layers])]
        return torch.equal(continued(), continued()) and all(continued(kind).isnan().any() for kind in kinds)

    def has_sliding_cache(self) -> bool:
        state = State()
        list(self.read(state, [(0,)], 1, _PROBE_BUDGET))
        return any(state.cache.is_sliding)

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


def _tensors(holder: Any) -> list[Tensor]:
    """Return the tensors in a cache or a part of one, whatever attributes its layers keep them in."""
    if isinstance(holder, Tensor):
        return [holder]
    parts = vars(holder) if hasattr(holder, "reorder_cache") else holder
    parts = list(parts.values()) if isinstance(parts, dict) else parts
    return [tensor for part in parts for tensor in _tensors(part)] if isinstance(parts, list | tuple) else []
