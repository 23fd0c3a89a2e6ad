"""Provides quicker forms of a model's own layers, which are in place only while it runs."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

Forwards = Mapping[Any, Callable[..., Tensor]]
_FEWEST_ROWS, _FEW_ROWS = 4, 64


@contextlib.contextmanager
def replaced(forwards: Forwards) -> Iterator[None]:
    """Swap in these `forward` methods, and restore the old ones, since the model may be the user's own object."""
    saved = [(layer.__dict__, layer.__dict__.get("forward")) for layer in forwards]
    for layer, forward in forwards.items():
        layer.__dict__["forward"] = forward
    try:
        yield
    finally:
        for attributes, previous in saved:
            del attributes["forward"]
            if previous:
                attributes["forward"] = previous


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if _suits_onednn(weight) and _is_onednn_quicker(inputs.numel() // inputs.shape[-1], weight):
        product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return product
    return nn.functional.linear(inputs, weight, bias)


def _is_onednn_quicker(rows: int, weight: Tensor) -> bool:
    """Return whether oneDNN beats MKL, which is slow for a few rows and leaves AVX-512 unused on AMD processors."""
    if rows < _FEWEST_ROWS:
        return False
    if weight.is_contiguous():
        return rows <= _FEW_ROWS or _is_amd()
    # Transposed weights, such as GPT-2's, cost oneDNN up to half its speed.
    return _is_amd() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def _suits_onednn(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and _has_onednn()


@functools.cache
def _has_onednn() -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and hasattr(torch.ops.mkldnn, "_linear_pointwise")


@functools.cache
def _is_amd() -> bool:
    """Return whether the CPU is AMD's. The maker decides, not a timing, so that one machine always rounds alike."""
    about = Path("/proc/cpuinfo")
    return about.exists() and "AuthenticAMD" in about.read_text()


def _gelu(inputs: Tensor) -> Tensor:
    """Compute GPT-2's tanh GELU in one buffer. On a CPU, a sigmoid costs half of what torch's fused tanh does."""
    if not inputs.is_cpu or inputs.dtype != torch.float32:
        return nn.functional.gelu(inputs, approximate="tanh")
    slope = math.sqrt(8 / math.pi)
    return (
        torch.addcmul(torch.tensor(slope), inputs, inputs, value=0.044715 * slope).mul_(inputs).sigmoid_().mul_(inputs)
    )


def is_unmodified(layer: Any, kind: type) -> bool:
    """Return whether a layer is of this type, and not quantised, subclassed or wrapped by accelerate."""
    weight = getattr(layer, "weight", None)
    return type(layer) is kind and "forward" not in vars(layer) and type(weight) in (nn.Parameter, type(None))


def optimized_forwards(model: nn.Module) -> Forwards:
    forwards: dict[nn.Module, Callable[..., Tensor]] = {}
    layer: Any
    for layer in model.modules():
        if is_unmodified(layer, nn.Linear) and _suits_onednn(layer.weight):
            forwards[layer] = functools.partial(linear, weight=layer.weight, bias=layer.bias)
        elif is_unmodified(layer, Conv1D) and _suits_onednn(layer.weight):
            forwards[layer] = functools.partial(linear, weight=layer.weight.detach().T, bias=layer.bias)
        elif is_unmodified(layer, NewGELUActivation):
            forwards[layer] = _gelu
    return forwards


def last_mlp(model: nn.Module) -> nn.Module | None:
    """Return the last block's dense feed-forward layer. Nothing after it lets one token read another."""
    named = [layer for name, layer in model.named_modules() if name.endswith(".mlp")]
    return named[-1] if named and type(named[-1]).__name__.endswith("MLP") else None


def on_rows(forward: Callable[[Tensor], Tensor], rows: Tensor, states: Tensor) -> Tensor:
    """Apply a layer that treats each token alone to these tokens only, and give the others zeros."""
    outputs = forward(states[:, rows.to(states.device)])
    return outputs.new_zeros(states.shape).index_copy_(1, rows.to(outputs.device), outputs)
