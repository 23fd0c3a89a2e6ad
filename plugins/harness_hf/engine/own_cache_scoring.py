"""Scores spans through the model's own cache. A prefix that several share is read once, and its cache is copied."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch

from harness_hf.engine.head import LMHead
from harness_hf.engine.own_cache import CachedModel, State
from harness_hf.engine.plain import SpanScore, batches
from harness_hf.engine.tree import common_length, runs
from harness_hf.prompts import Tokens
from harness_hf.spans import Span

_MOST_FORKS = 6
"""A cache is held for each fork on the way to a span, so their number is bounded."""
_COPIED_PER_BUDGET_TOKEN = 16


@dataclass(frozen=True)
class _Branch:
    """Holds sorted inputs that go on from one row of a cache, and that are the same up to ``stop``."""

    row: int
    inputs: list[Tokens]
    stop: int


class OwnCacheScorer:
    def __init__(self, model: CachedModel, head: LMHead, shortest_prefix: int = 16) -> None:
        """A shared stretch of fewer than ``shortest_prefix`` tokens is not worth a pass of its own."""
        self._model = model
        self._head = head
        self._shortest_prefix = shortest_prefix

    def score(self, spans: Mapping[int, Span], budget: int) -> Iterator[dict[int, SpanScore]]:
        scores = _Scores(spans, self._head, budget)
        return self._descend(State(), [sorted(scores.indices)], scores, budget, _MOST_FORKS)

    def _descend(
        self, state: State, inputs_by_row: Sequence[list[Tokens]], scores: "_Scores", budget: int, forks_left: int
    ) -> Iterator[dict[int, SpanScore]]:
        for batch in self._batches(self._branches(state.depth, inputs_by_row, forks_left), state.depth, budget):
            fork = state.fork([branch.row for branch in batch])
            rows = [branch.inputs[0] for branch in batch]
            for start, hidden in self._model.read(fork, rows, batch[0].stop, budget):
                yield scores.add(batch, start, hidden)
            if len(batch[0].inputs) > 1:
                yield from self._descend(fork, [branch.inputs for branch in batch], scores, budget, forks_left - 1)

    def _branches(self, depth: int, inputs_by_row: Sequence[list[Tokens]], forks_left: int) -> Iterator[_Branch]:
        for row, inputs in enumerate(inputs_by_row):
            unread = [tokens for tokens in inputs if len(tokens) > depth]
            for run in runs(unread, depth + self._shortest_prefix) if forks_left else ([tokens] for tokens in unread):
                yield _Branch(row, run, common_length(run))

    def _batches(self, branches: Iterator[_Branch], depth: int, budget: int) -> Iterator[list[_Branch]]:
        """Yield batches, the longest first. Branches that fork cannot be padded, so they go with their equals."""
        alike = collections.defaultdict(list)
        for branch in sorted(branches, key=lambda branch: -branch.stop):
            alike[branch.stop if len(branch.inputs) > 1 else None].append(branch)
        room = self._model.most_bytes() if alike else 0

        def size(branch: _Branch) -> int:
            share_of_room = self._model.cache_bytes(1, branch.stop) / room
            return max(branch.stop - depth, branch.stop // _COPIED_PER_BUDGET_TOKEN, int(share_of_room * budget))

        for group in alike.values():
            yield from batches(group, size, budget)


class _Scores:
    """Gathers each span's log-probabilities as the passes reach its scored tokens."""

    def __init__(self, spans: Mapping[int, Span], head: LMHead, budget: int) -> None:
        self.indices: dict[Tokens, list[int]] = collections.defaultdict(list)
        """The spans of each distinct input."""
        for index, span in spans.items():
            self.indices[span.tokens[:-1]].append(index)
        self._spans = spans
        self._head = head
        self._budget = budget
        self._so_far: dict[int, list[tuple[float, bool]]] = collections.defaultdict(list)

    def add(self, batch: Sequence[_Branch], start: int, hidden: torch.Tensor) -> dict[int, SpanScore]:
        """Score what a pass from ``start`` predicts, and return the spans that this completes."""
        width, reads = hidden.shape[1], []
        for row, branch in enumerate(batch):
            for index in (index for tokens in branch.inputs for index in self.indices[tokens]):
                span = self._spans[index]
                positions = range(max(start, span.size - span.scored), min(start + width, span.size))
                reads += [(row * width + at - start, span.tokens[at + 1], index) for at in positions]
        if not reads:
            return {}
        places, targets, indices = torch.tensor(sorted(reads)).T.contiguous()
        distinct, rows = places.unique(return_inverse=True)
        logprobs, greedy = self._head.score(hidden.flatten(0, 1)[distinct], rows, targets, self._budget)
        done = {}
        for index, logprob, is_greedy in zip(indices.tolist(), logprobs.tolist(), greedy.tolist(), strict=True):
            self._so_far[index].append((logprob, is_greedy))
            if len(self._so_far[index]) == self._spans[index].scored:
                span_logprobs, span_greedy = zip(*self._so_far.pop(index), strict=True)
                done[index] = list(span_logprobs), all(span_greedy)
        return done
