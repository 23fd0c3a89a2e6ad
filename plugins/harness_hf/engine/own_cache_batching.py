"""Generates through the model's own cache, with no padding.

The rows of a batch advance together. They read as much of their prompts as the shortest has, and from there a row
with a longer prompt is fed the rest of it while the others already write. A row leaves when it stops. When memory
is full, half of the rows go back to wait with what they have written.
"""

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence

from torch import Tensor

from harness_hf.engine.devices import to_device
from harness_hf.engine.draws import Draw, advance, groups, most_rows
from harness_hf.engine.own_cache import CachedModel, State
from harness_hf.engine.sampling import Choose, next_tokens
from harness_hf.engine.tree import common_length
from harness_hf.prompts import Tokens

_SHORTEST_REPLY, _FIRST_GUESS = 16, 128
"""A reply is expected to have at least this many tokens, and before any has been seen, this many."""


class OwnCacheBatcher:
    def __init__(self, model: CachedModel) -> None:
        self._model = model

    def generate(self, draws: Mapping[int, Draw], budget: int, choose: Choose = next_tokens) -> Iterator[list[int]]:
        """Yield the indices of the draws that have finished."""
        for group in groups(draws):
            prefix, inputs = State(), [draws[index].sequence[:-1] for index in group]
            self._read(prefix, inputs[:1], common_length(inputs), budget)
            while waiting := [index for index in group if not draws[index].result]:
                room = self._model.most_bytes()
                batch = self._next_batch({index: draws[index] for index in waiting}, _reply_length(draws), budget, room)
                yield from self._write(self._start(prefix, list(batch.values()), budget), batch, room, choose)

    def _next_batch(self, waiting: Mapping[int, Draw], spread: int, budget: int, room: float) -> dict[int, Draw]:
        """Return the longest draws. One that is ``spread`` tokens shorter costs as many steps as a batch of its own."""
        order = sorted(waiting, key=lambda index: -waiting[index].position)
        longest = waiting[order[0]]
        count = min(most_rows(budget), max(1, int(room // self._model.cache_bytes(1, longest.position + spread))))
        batch = [index for index in order[:count] if waiting[index].position >= longest.position - spread]
        return {index: waiting[index] for index in batch}

    def _start(self, prefix: State, draws: Sequence[Draw], budget: int) -> State:
        """Return a state with a row for each draw, as far on as the shortest allows. Equal rows are read once."""
        stop = min(draw.position for draw in draws)
        inputs = [draw.sequence[:stop] for draw in draws]
        rows = {tokens: row for row, tokens in enumerate(dict.fromkeys(inputs))}
        state = prefix.fork([0] * len(rows))
        self._read(state, list(rows), stop, budget)
        if len(rows) < len(draws):
            state.keep([rows[tokens] for tokens in inputs])
        return state

    def _read(self, state: State, rows: Sequence[Tokens], stop: int, budget: int) -> None:
        collections.deque(self._model.read(state, rows, stop, budget), maxlen=0)

    def _write(self, state: State, batch: dict[int, Draw], room: float, choose: Choose) -> Iterator[list[int]]:
        while batch:
            draws = list(batch.values())
            rows = [row for row, draw in enumerate(draws) if draw.position == state.depth]
            tokens = [draw.token_at(state.depth) for draw in draws]
            logits = self._model.step(state, tokens, functools.partial(_last_states, rows))
            if writers := [draws[row] for row in rows]:
                advance(writers, choose(writers, logits))
            if finished := [index for index, draw in batch.items() if draw.result]:
                yield finished
            kept = [(row, index) for row, index in enumerate(batch) if not batch[index].result]
            if self._model.cache_bytes(len(kept), state.depth + 1) > room:
                kept = kept[: max(1, len(kept) // 2)]  # Rows that leave together can go on together.
            if 0 < len(kept) < len(batch):
                state.keep([row for row, _ in kept])
            batch = {index: batch[index] for _, index in kept}


def _reply_length(draws: Mapping[int, Draw]) -> int:
    """Return how many tokens a reply is expected to have, by those that have been started."""
    lengths = [len(draw.tokens) for draw in draws.values() if draw.tokens or draw.result]
    guess = min(_FIRST_GUESS, max(draw.request.max_tokens for draw in draws.values()))
    return max(_SHORTEST_REPLY, sum(lengths) // len(lengths) if lengths else guess)


def _last_states(rows: Sequence[int], hidden: Tensor) -> Tensor:
    return hidden[:, -1] if len(rows) == len(hidden) else hidden[to_device(hidden.device, rows)[0], -1]
