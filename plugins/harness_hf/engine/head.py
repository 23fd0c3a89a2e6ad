"""Computes logits only where they are wanted, a bounded number at a time."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from harness_hf.engine.kernels import Forwards, PackedWeights, is_unmodified, linear, optimized_forwards, replaced

_NONE: Forwards = {}
_LOGITS_PER_TOKEN = 2**15
"""For each token of the budget, this many logits may exist at once."""
_CACHED_LOGITS = 2**20
"""A block of this many stays in the processor's cache while it is reduced."""


class TakenStates:
    """Takes the last hidden states of a pass, and leaves the output layer nothing to compute."""

    hidden: Tensor

    def __call__(self, hidden: Tensor) -> Tensor:
        self.hidden = hidden
        return hidden[0, :0]


class LMHead:
    """Splits the model's forward pass at its output layer."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._layer = model.get_output_embeddings()
        self._is_linear = is_unmodified(self._layer, nn.Linear)
        self.forwards = optimized_forwards(model)
        self.decoding_forwards = _NONE
        """The layers to use instead where a pass has few tokens."""
        self._packed_weights = PackedWeights(model)

    def prepare_decoding(self) -> None:
        self.decoding_forwards = self._packed_weights.forwards()

    def outputs(self, inputs: dict[str, Any], choose: Callable[[Tensor], Tensor], forwards: Forwards = _NONE) -> Any:
        """Return the model's own outputs, with logits for the rows that ``choose`` makes of the last hidden states."""
        hook = self._layer.register_forward_pre_hook(lambda _, args: choose(args[0])[None])
        with hook, replaced({**self.forwards, **forwards}):
            return self._model(**{"use_cache": False} | inputs)

    def forward(self, inputs: dict[str, Any], choose: Callable[[Tensor], Tensor], forwards: Forwards = _NONE) -> Tensor:
        logits: Tensor = self.outputs(inputs, choose, forwards).logits
        return logits[0]

    def hidden(self, inputs: dict[str, Any], forwards: Forwards = _NONE) -> Tensor:
        """Return the last hidden states as [batch, position, feature], without computing any logit."""
        taken = TakenStates()
        self.outputs(inputs, taken, forwards)
        return taken.hidden

    def _model_logits(self, hidden: Tensor) -> Tensor:
        """Return the logits after any cap or scale, by swapping these hidden states into a pass over one token."""
        token = torch.zeros((1, 1), dtype=torch.long, device=self._model.device)
        decoder = {"decoder_input_ids": token} if self._model.config.is_encoder_decoder else {}
        return self.forward({"input_ids": token, **decoder}, lambda _: hidden)

    @functools.cached_property
    def _is_plain_linear(self) -> bool:
        """Whether no cap, scale or bias follows the output layer. Large states make a soft cap show."""
        if not self._is_linear:
            return False
        weight = self._layer.weight
        probe = torch.linspace(-50, 50, weight.shape[1], dtype=weight.dtype, device=weight.device)[None]
        return torch.equal(self._model_logits(probe).float(), self._layer(probe[None])[0].float().to(weight.device))

    def logits(self, hidden: Tensor, budget: int) -> Iterator[Tensor]:
        """Yield the logits in float32, for a few of the rows at a time."""
        rows = max(1, budget * _LOGITS_PER_TOKEN // self._model.config.get_text_config().vocab_size)
        for block in hidden.split(rows):
            logits = (
                linear(block, self._layer.weight, self._layer.bias)
                if self._is_plain_linear
                else self._model_logits(block)
            )
            yield logits.float()

    def score(self, hidden: Tensor, rows: Tensor, targets: Tensor, budget: int) -> tuple[Tensor, Tensor]:
        """Return each target's log-probability after its row of ``hidden``, and whether it is the top token there.

        ``rows`` is sorted, and may name a row several times.
        """
        if self._is_plain_linear and hidden.is_cpu and hidden.dtype == torch.float32:
            return self._score_by_columns(hidden, rows, targets)
        logprobs, greedy, start = [], [], 0
        for logits in self.logits(hidden, budget):
            here = (rows >= start) & (rows < start + len(logits))
            row, target = (rows[here] - start).to(logits.device), targets[here].to(logits.device)
            logprobs.append(logits[row, target] - logits.logsumexp(-1)[row])
            greedy.append(logits.argmax(-1)[row] == target)
            start += len(logits)
        return torch.cat(logprobs).cpu(), torch.cat(greedy).cpu()

    def _score_by_columns(self, hidden: Tensor, rows: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Score a block of the vocabulary at a time, since writing whole rows of logits costs as much as computing."""
        weight, bias = self._layer.weight, self._layer.bias
        width = max(512, 2 ** (_CACHED_LOGITS // len(hidden)).bit_length() // 2)
        block_of = targets // width
        chosen, leads = torch.empty(len(rows)), torch.zeros(len(rows), dtype=torch.bool)
        peaks, sums = [], []
        for block, start in enumerate(range(0, len(weight), width)):
            logits = linear(
                hidden, weight[start : start + width], bias if bias is None else bias[start : start + width]
            )
            peaks.append(logits.amax(-1))
            if len(here := (block_of == block).nonzero()[:, 0]):
                chosen[here] = logits[rows[here], targets[here] - start]
                top = here[chosen[here] == peaks[-1][rows[here]]]
                leads[top] = logits[rows[top]].argmax(-1) == targets[top] - start
            sums.append(logits.sub_(peaks[-1][:, None]).exp_().sum(-1))
        peak = torch.stack(peaks)
        totals = (peak.double() + torch.stack(sums).log()).logsumexp(0)
        return (chosen - totals[rows]).float(), leads & (peak.argmax(0)[rows] == block_of)
