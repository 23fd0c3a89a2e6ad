"""Quicker forms of a model's own layers, in place only while it runs."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

Forwards = Mapping[Any, Callable[..., Tensor]]
_FEWEST_ROWS = 4


@contextlib.contextmanager
def replaced(forwards: Forwards) -> Iterator[None]:
    """The model may be the user's own object, so every layer gets its own `forward` back."""
    saved = [(layer.__dict__, layer.__dict__.get("forward")) for layer in forwards]
    for layer, forward in forwards.items():
        layer.__dict__["forward"] = forward
    try:
        yield
    finally:
        for attributes, own in saved:
            del attributes["forward"]
            if own:
                attributes["forward"] = own


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """oneDNN's float32 product is up to twice as fast as torch's default, which is MKL's, on AMD processors."""
    if _suits_onednn(weight) and inputs.numel() >= _FEWEST_ROWS * inputs.shape[-1]:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return product
    return nn.functional.linear(inputs, weight, bias)


def _suits_onednn(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and _has_onednn()


@functools.cache
def _has_onednn() -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def is_ordinary(layer: Any, kind: type) -> bool:
    """Not quantised, subclassed, or wrapped by accelerate to move its weights."""
    weight = getattr(layer, "weight", None)
    return type(layer) is kind and "forward" not in vars(layer) and type(weight) in (nn.Parameter, type(None))


def quick_forwards(model: nn.Module) -> Forwards:
    found: dict[nn.Module, Callable[..., Tensor]] = {}
    layer: Any
    for layer in model.modules():
        if is_ordinary(layer, nn.Linear) and _suits_onednn(layer.weight):
            found[layer] = functools.partial(linear, weight=layer.weight, bias=layer.bias)
        elif is_ordinary(layer, Conv1D) and _suits_onednn(layer.weight):
            found[layer] = functools.partial(linear, weight=layer.weight.detach().T, bias=layer.bias)
        elif is_ordinary(layer, NewGELUActivation):
            # The same formula, in one pass over memory instead of eight.
            found[layer] = functools.partial(nn.functional.gelu, approximate="tanh")
    return found
