"""Generates with continuous batching: a row leaves when it stops, and the next prompt takes its slot.

Prompts are taken in sorted order, so each shares the most with the one before. It copies that part's keys and
values and computes only the rest, which for another draw of the same prompt is nothing.
"""

import collections
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from torch import Tensor

from harness_hf.engine.attention import flat_inputs, packed
from harness_hf.engine.draws import Draw, advance
from harness_hf.engine.head import LMHead
from harness_hf.engine.slots import KVCache, Prefill, Step
from harness_hf.prompts import Tokens, shared_length

CACHED_TOKENS_PER_BUDGET_TOKEN = 16
"""This many times the token budget may wait in the key-value cache."""
_TOKENS_PER_ROW = 16
_LONG_PREFIX = 128
_MANY_PROMPTS = 8


def groups(draws: Mapping[int, Draw]) -> Iterator[list[int]]:
    """Yield sorted groups of draws to batch together: many prompts with one long prefix, or else all the others."""
    runs: list[list[int]] = []
    for index in sorted(draws, key=lambda index: draws[index].prompt):
        if runs and shared_length(draws[runs[-1][-1]].prompt, draws[index].prompt) >= _LONG_PREFIX:
            runs[-1].append(index)
        else:
            runs.append([index])
    others = []
    for run in runs:
        if len({draws[index].prompt for index in run}) >= _MANY_PROMPTS:
            yield from _by_size(run, draws)
        else:
            others += run
    yield from _by_size(others, draws)


def _by_size(group: list[int], draws: Mapping[int, Draw]) -> Iterator[list[int]]:
    """Put very long draws in groups of their own, since each slot is as wide as the longest draw needs."""
    while group:
        limit = 2 * statistics.median(draws[index].size for index in group)
        yield [index for index in group if draws[index].size <= limit]
        group = [index for index in group if draws[index].size > limit]


class ContinuousBatcher:
    def __init__(self, model: Any, head: LMHead) -> None:
        self._model = model
        self._head = head

    def generate(self, draws: Mapping[int, Draw], budget: int) -> Iterator[list[int]]:
        """Yield the indices of the draws that have finished."""
        for group in groups(draws):
            yield from self._run({index: draws[index] for index in group}, budget)

    def _run(self, draws: dict[int, Draw], budget: int) -> Iterator[list[int]]:
        slots = self._slots_for(list(draws.values()), budget)
        waiting = collections.deque(draws)
        rows: list[int] = [-1] * slots.count
        free = list(range(slots.count))
        source_slot, source_tokens = 0, Tokens()
        while True:
            fills = []
            while free and waiting:
                slot = free.pop(0)
                rows[slot] = waiting.popleft()
                # The prompt's last token goes in as the row's first step, which gives its logits.
                tokens = draws[rows[slot]].prompt[slots.offset : -1]
                kept = shared_length(source_tokens, tokens)
                fills.append(Prefill(slot, source_slot, kept, tokens[kept:]))
                source_slot, source_tokens = slot, tokens
            fills = self._run_prefills(slots, fills, budget, leave=0 if free else budget)
            for slot in reversed(free):
                last = rows.pop()
                if slot < len(rows):
                    rows[slot] = last
                    slots.move(len(rows), slot, draws[last].position - slots.offset)
            if not rows:
                return
            active = [draws[index] for index in rows]
            advance(active, self._forward(slots, fills, active))
            free = [slot for slot, draw in enumerate(active) if draw.result]
            if free:
                yield [rows[slot] for slot in free]

    def _slots_for(self, draws: Sequence[Draw], budget: int) -> KVCache:
        shared = draws[0].prompt[: shared_length(draws[0].prompt, draws[-1].prompt)]
        shared = shared[: min(len(draw.prompt) for draw in draws) - 1]
        prefix = KVCache(1, len(shared))
        self._run_prefills(prefix, [Prefill(0, 0, 0, shared)] if shared else [], budget, leave=0)
        width = max(draw.size for draw in draws) - len(shared)
        count = min(len(draws), budget * CACHED_TOKENS_PER_BUDGET_TOKEN // width, budget // _TOKENS_PER_ROW)
        return KVCache(max(1, count), width, prefix)

    def _run_prefills(self, slots: KVCache, fills: list[Prefill], budget: int, leave: int) -> list[Prefill]:
        """Run prefills by themselves, a budget at a time, until at most ``leave`` tokens remain for the next step."""
        while sum(len(fill.tokens) for fill in fills) > leave:
            now, room = [], budget
            while fills and len(fills[0].tokens) <= room:
                room -= len(fills[0].tokens)
                now.append(fills.pop(0))
            if fills and room:
                cut = fills[0]
                now.append(Prefill(cut.slot, cut.source_slot, cut.start, cut.tokens[:room]))
                fills[0] = Prefill(cut.slot, cut.slot, cut.start + room, cut.tokens[room:])
            self._forward(slots, now, [])
        if not leave:
            # What is left only copies, and must be done before any slot moves.
            for fill in fills:
                slots.move(fill.source_slot, fill.slot, fill.start)
        return fills if leave else []

    def _forward(self, slots: KVCache, fills: Sequence[Prefill], draws: Sequence[Draw]) -> Tensor:
        """Run one forward pass, and return the logits of each draw's next token."""
        tokens = [token for fill in fills for token in fill.tokens]
        places = [slots.offset + fill.start + n for fill in fills for n in range(len(fill.tokens))]
        inputs = flat_inputs(self._model, tokens + [d.last for d in draws], places + [d.position for d in draws])
        with packed(self._model, Step(slots, fills, [draw.position - slots.offset for draw in draws])):
            return self._head.forward(inputs, lambda hidden: hidden[0, len(tokens) :])
