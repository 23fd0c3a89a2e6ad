"""Runs a causal model on one flat sequence of tokens, with attention that the caller arranges."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers
from torch import Tensor

_NAME = "harness_packed"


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

    def attend(self, query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
        """Return the attention's output as [token, head, feature]. ``mask`` is added to the scores."""
        mask = mask.to(query.device, query.dtype)
        if self.softcap is None:
            inputs = query[None], key[None], value[None], mask
            mixed = torch.nn.functional.scaled_dot_product_attention(*inputs, scale=self.scale, enable_gqa=True)[0]
        else:
            grouped = upcast(query).unflatten(0, (len(key), -1)) * self.scale
            mixed = (self.weights(grouped @ upcast(key)[:, None].mT, mask) @ value[:, None]).flatten(0, 1)
        return mixed.transpose(0, 1)

    def weights(self, scores: Tensor, mask: Tensor) -> Tensor:
        """Return the attention weights in the values' type. The scores must be products of ``widened`` tensors."""
        if self.softcap is not None:
            scores = torch.tanh(scores / self.softcap) * self.softcap
        return scores.add_(mask).softmax(-1, dtype=torch.float32).to(self.value.dtype)


def upcast(states: Tensor) -> Tensor:
    """Return 16-bit states in float32. Attention scores reach thousands, which bfloat16 rounds in steps of 16."""
    return states.float() if states.dtype.itemsize < 4 else states


Attend = Callable[[Layer], Tensor]


def additive_mask(visible: Tensor, distance: Tensor, window: int | None) -> Tensor:
    """Return 0 where a key is visible and its ``distance`` is within the sliding window, and -inf elsewhere."""
    return torch.where(visible if window is None else visible & (distance < window), 0.0, -torch.inf)


@dataclass
class _ForwardPass:
    attend: Attend
    windows: list[int | None] = field(default_factory=list)


_current: contextvars.ContextVar[_ForwardPass] = contextvars.ContextVar(_NAME)


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None = None, **settings: Any
) -> tuple[Tensor, None]:
    extra = [name for name, setting in settings.items() if isinstance(setting, Tensor) and name != "position_ids"]
    if extra or attention_mask is not None:
        raise UnsupportedError(f"its attention takes its own {(extra or ['mask'])[0]}")
    current, window = _current.get(), settings.get("sliding_window")
    scale = settings.get("scaling") or query.shape[-1] ** -0.5
    layer = Layer(len(current.windows), query[0], key[0], value[0], scale, window, settings.get("softcap"))
    current.windows.append(window)
    return current.attend(layer)[None], None


transformers.AttentionInterface.register(_NAME, _attention)


@contextlib.contextmanager
def packed(model: Any, attend: Attend) -> Iterator[list[int | None]]:
    """Route the model's attention to ``attend``, and yield a list that gains each layer's sliding window."""
    config = model.config.get_text_config()
    current = _ForwardPass(attend)
    saved, token = config._attn_implementation, _current.set(current)
    config._attn_implementation = _NAME
    try:
        yield current.windows
    finally:
        config._attn_implementation = saved
        _current.reset(token)


def flat_inputs(model: Any, tokens: Any, positions: Any) -> dict[str, Any]:
    ids, places = (
        torch.as_tensor(values, dtype=torch.long, device=model.device)[None] for values in (tokens, positions)
    )
    # The mask is never used, but without one some models warn of padding or guess at packed sequences.
    return {"input_ids": ids, "position_ids": places, "attention_mask": torch.ones_like(ids)}
