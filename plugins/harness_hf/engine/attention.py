"""Runs a causal model on one flat sequence of tokens, with attention that the caller arranges."""

import contextlib
import contextvars
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers
from torch import Tensor

from harness_hf.engine.kernels import float_product

_NAME = "harness_packed"
_CPU_SCORES, _GPU_SCORES = 2**21, 2**26
"""Where no fused kernel applies, at most this many attention scores exist at once."""
_KNOWN_TENSORS = ("position_ids", "s_aux")


class UnsupportedError(Exception):
    """The model's attention does something that the packed paths would get wrong."""


@dataclass(frozen=True)
class Layer:
    """Holds one attention layer's inputs, as [head, token, feature]. Keys and values may have fewer heads."""

    number: int
    query: Tensor
    key: Tensor
    value: Tensor
    scale: float
    window: int | None
    softcap: float | None
    sinks: Tensor | None
    """Each head's score for attending to nothing, as in gpt-oss."""

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
        """Return the attention's output as [token, head, feature]. ``mask`` is added to the scores."""
        if self.softcap is None and self.sinks is None:
            # With a mask, `enable_gqa` would send CUDA to its slowest kernel. These views cost no copy either.
            grouped = query.unflatten(0, (len(key), -1))
            key, value = (states[:, None].expand(-1, grouped.shape[1], -1, -1) for states in (key, value))
            mixed = torch.nn.functional.scaled_dot_product_attention(grouped, key, value, mask, scale=self.scale)
            return mixed.flatten(0, 1).transpose(0, 1)
        rows = max(1, (_CPU_SCORES if query.is_cpu else _GPU_SCORES) // (len(query) * key.shape[1]))
        parts = zip(query.split(rows, 1), mask.split(rows), strict=True)
        return torch.cat([self._attend_by_hand(queries, key, value, part) for queries, part in parts])

    def _attend_by_hand(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
        grouped = query.reshape(len(key), -1, query.shape[-1])
        scores = self.scaled(float_product(grouped, key.mT).view(*query.shape[:2], -1), mask)
        peaks = scores.amax(-1, keepdim=True)
        weights = scores.sub_(peaks).exp_()
        totals = weights.sum(-1, keepdim=True)
        if self.sinks is not None:
            totals += (self.sinks.view(-1, 1, 1) - peaks).exp_()
        mixed = weights.div_(totals).to(value.dtype).view(len(key), -1, key.shape[1]) @ value
        return mixed.view(*query.shape[:2], -1).transpose(0, 1)

    def scaled(self, products: Tensor, mask: Tensor | None) -> Tensor:
        """Turn products of queries and keys into masked attention scores, in place."""
        factor = self.scale
        if self.softcap is not None:
            products, factor = products.mul_(self.scale / self.softcap).tanh_(), self.softcap
        return products.mul_(factor) if mask is None else torch.add(mask, products, alpha=factor, out=products)


Attend = Callable[[Layer], Tensor]


def additive_mask(visible: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """Return 0 where a key is visible, and -inf elsewhere."""
    return torch.full_like(visible, -torch.inf, dtype=dtype).masked_fill_(visible, 0)


@dataclass
class _ForwardPass:
    attend: Attend
    numbers: Iterator[int] = field(default_factory=itertools.count)


_current: contextvars.ContextVar[_ForwardPass] = contextvars.ContextVar(_NAME)


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None = None, **settings: Any
) -> tuple[Tensor, None]:
    extra = [name for name, setting in settings.items() if isinstance(setting, Tensor) and name not in _KNOWN_TENSORS]
    if extra or attention_mask is not None:
        raise UnsupportedError(f"its attention takes its own {(extra or ['mask'])[0]}")
    current = _current.get()
    scale = settings.get("scaling") or query.shape[-1] ** -0.5
    window, softcap, sinks = map(settings.get, ("sliding_window", "softcap", "s_aux"))
    layer = Layer(next(current.numbers), query[0], key[0], value[0], scale, window, softcap, sinks)
    return current.attend(layer)[None], None


transformers.AttentionInterface.register(_NAME, _attention)


@contextlib.contextmanager
def packed(model: Any, attend: Attend) -> Iterator[None]:
    """Route the model's attention to ``attend``."""
    config = model.config.get_text_config()
    saved, token = config._attn_implementation, _current.set(_ForwardPass(attend))
    config._attn_implementation = _NAME
    try:
        yield
    finally:
        config._attn_implementation = saved
        _current.reset(token)


def flat_inputs(tokens: Tensor, positions: Tensor) -> dict[str, Any]:
    # The mask is never used, but without one some models warn of padding or guess at packed sequences.
    return {"input_ids": tokens[None], "position_ids": positions[None], "attention_mask": torch.ones_like(tokens)[None]}
