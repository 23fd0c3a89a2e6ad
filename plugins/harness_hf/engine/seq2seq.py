"""Scores with an encoder-decoder. Each source is encoded once, and projected to keys and values once."""

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from harness_hf.engine.head import LMHead
from harness_hf.engine.kernels import replaced
from harness_hf.engine.plain import SpanScore, batches, padded
from harness_hf.prompts import Tokens
from harness_hf.spans import Span

_SOURCE_TOKENS_PER_TARGET_TOKEN = 16


class _Encoded:
    """Holds some sources' hidden states. A layer that is given them for many targets computes on each source once."""

    def __init__(self, states: Tensor, mask: Tensor) -> None:
        self._states, self._mask = states, mask
        self._projected: dict[nn.Module, Tensor] = {}
        self._rows: list[int] = []
        self._expanded = states

    def inputs(self, rows: list[int]) -> dict[str, Any]:
        """Return the decoder's inputs for the targets whose sources are these rows."""
        self._rows = rows
        self._expanded = self._for_targets(self._states)
        outputs: Any = BaseModelOutput
        return {"encoder_outputs": outputs(last_hidden_state=self._expanded), "attention_mask": self._mask[rows]}

    def _for_targets(self, states: Tensor) -> Tensor:
        return states.expand(len(self._rows), -1, -1) if len(states) == 1 else states[self._rows]

    def project(self, layer: nn.Module, forward: Any, states: Tensor) -> Tensor:
        if states is not self._expanded:
            result: Tensor = forward(states)
            return result
        if layer not in self._projected:
            self._projected[layer] = forward(self._states)
        return self._for_targets(self._projected[layer])


class SourceScorer:
    def __init__(self, model: Any, head: LMHead) -> None:
        self._model = model
        self._head = head
        decoder = model.get_decoder().modules()
        self._linears = {
            layer: head.forwards.get(layer, layer.forward) for layer in decoder if isinstance(layer, nn.Linear)
        }

    def score(self, spans: Mapping[int, Span], budget: int) -> Iterator[dict[int, SpanScore]]:
        targets: dict[Tokens, list[int]] = collections.defaultdict(list)
        for index, span in spans.items():
            targets[span.source].append(index)
        for sources in batches(sorted(targets, key=len, reverse=True), len, budget):
            tokens, mask = padded(sources, self._model.device)
            with replaced(self._head.forwards):
                states = self._model.get_encoder()(input_ids=tokens, attention_mask=mask).last_hidden_state
            encoded = _Encoded(states, mask)
            rows = {index: row for row, source in enumerate(sources) for index in targets[source]}
            # Each target holds a view of its source's keys, so long sources also bound the batch.
            least = tokens.shape[1] // _SOURCE_TOKENS_PER_TARGET_TOKEN
            sizes = {index: max(len(spans[index].tokens), least) for index in rows}
            for batch in batches(sorted(rows, key=sizes.__getitem__), sizes.__getitem__, budget):
                scores = self._decode(encoded, [rows[i] for i in batch], [spans[i] for i in batch], budget)
                yield dict(zip(batch, scores, strict=True))

    def _decode(self, encoded: _Encoded, rows: list[int], spans: Sequence[Span], budget: int) -> list[SpanScore]:
        tokens, mask = padded([span.tokens[:-1] for span in spans], self._model.device)
        sharing = {
            layer: functools.partial(encoded.project, layer, forward) for layer, forward in self._linears.items()
        }
        states = self._head.hidden(encoded.inputs(rows) | {"decoder_input_ids": tokens}, sharing)
        hidden = states[mask.bool().to(states.device)]
        targets = torch.tensor([token for span in spans for token in span.tokens[1:]])
        scores = self._head.score(hidden, torch.arange(len(hidden)), targets, budget)
        parts = (values.split([len(span.tokens) - 1 for span in spans]) for values in scores)
        return [
            (logprobs[-span.scored :].tolist(), bool(greedy[-span.scored :].all()))
            for span, logprobs, greedy in zip(spans, *parts, strict=True)
        ]
