"""Provides quicker forms of a model's own layers, which are in place only while it runs."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from harness_hf.engine.devices import cache_limit

Forwards = Mapping[Any, Callable[..., Tensor]]
_FEWEST_ROWS, _FEW_ROWS, _SOME_ROWS = 4, 64, 192
_THIN_ROWS = 8
_SIBLINGS = ("q_proj", "k_proj", "v_proj")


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
        return _onednn_linear(inputs, weight, bias)
    return nn.functional.linear(inputs, weight, bias)


def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    if not inputs.numel():
        return inputs.new_empty(*inputs.shape[:-1], len(weight))
    product: Tensor = torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")
    return product


def _is_onednn_quicker(rows: int, weight: Tensor) -> bool:
    """Return whether oneDNN beats MKL, which is slow for a few rows and leaves AVX-512 unused on AMD processors."""
    if rows < _FEWEST_ROWS:
        return False
    mkl_is_hobbled = _is_amd() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    # Transposed weights, such as GPT-2's, cost oneDNN up to half its speed.
    return mkl_is_hobbled or (weight.is_contiguous() and rows <= (_SOME_ROWS if _is_amd() else _FEW_ROWS))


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


def float_product(first: Tensor, second: Tensor) -> Tensor:
    """Multiply batches of matrices into float32. Scores reach thousands, which bfloat16 rounds in steps of 16."""
    if first.dtype.itemsize >= 4:
        return first @ second
    if not first.is_cuda:
        return first.float() @ second.float()
    return torch.bmm(first.flatten(0, -3), second.flatten(0, -3), torch.float32).view(*first.shape[:-1], -1)


def thin_product(first: Tensor, second: Tensor) -> Tensor:
    """Do the same where each of the first matrices has a few rows, and both tensors are contiguous.

    A CPU is a third quicker at taking each row of the result as a weighted sum of rows than at such small products.
    """
    *batch, height, width = first.shape
    if not first.is_cpu or first.dtype != torch.float32 or height > _THIN_ROWS:
        return float_product(first, second)
    rows, starts = _rows_to_sum(math.prod(batch), height, width)
    # This is `nn.functional.embedding_bag` without its checks, which would take as long as a small product.
    sums = torch.embedding_bag(second.flatten(0, -2), rows, starts, False, 0, False, first.ravel())[0]
    return sums.view(*batch, height, -1)


@functools.lru_cache(maxsize=4)
def _rows_to_sum(matrices: int, height: int, width: int) -> tuple[Tensor, Tensor]:
    rows = torch.arange(matrices * width, dtype=torch.int32).view(matrices, 1, width).expand(-1, height, -1).ravel()
    return rows, torch.arange(0, len(rows), width, dtype=torch.int32)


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


def _onednn_matrices(model: nn.Module) -> dict[Any, Tensor]:
    """Return the weights, as [output, input], of the linear layers that oneDNN can compute."""
    layers: list[Any] = list(model.modules())
    matrices = {layer: layer.weight for layer in layers if is_unmodified(layer, nn.Linear)}
    matrices |= {layer: layer.weight.detach().T for layer in layers if is_unmodified(layer, Conv1D)}
    return {layer: weight for layer, weight in matrices.items() if _suits_onednn(weight)}


def optimized_forwards(model: nn.Module) -> Forwards:
    forwards: dict[nn.Module, Callable[..., Tensor]] = {
        layer: functools.partial(linear, weight=weight, bias=layer.bias)
        for layer, weight in _onednn_matrices(model).items()
    }
    return forwards | {layer: _gelu for layer in model.modules() if is_unmodified(layer, NewGELUActivation)}


class PackedWeights:
    """Holds a copy of a CPU model's matrices in oneDNN's layout, into which it would otherwise put them at each use."""

    def __init__(self, model: nn.Module) -> None:
        self._matrices = _onednn_matrices(model)
        projections = ([getattr(module, name, None) for name in _SIBLINGS] for module in model.modules())
        self._siblings = [layers for layers in projections if _can_join(layers, self._matrices)]
        self._packed: dict[nn.Module, Callable[..., Tensor]] = {}
        self._checksums: list[float] = []

    def forwards(self) -> Forwards:
        """Return the layers with packed weights, or none if the copy would take too much of the free memory."""
        matrices = self._matrices
        # The model may be the user's own object, and have been trained since.
        checksums = [float(weight.detach().sum()) for weight in matrices.values()]
        if checksums != self._checksums:
            self._packed = {}
            if sum(weight.nbytes for weight in matrices.values()) <= cache_limit(torch.device("cpu"), 0):
                for layers in self._siblings:
                    self._packed |= _packed_together(layers)
                alone = [layer for layer in matrices if layer not in self._packed]
                self._packed |= {layer: _packed_linear(matrices[layer], layer.bias) for layer in alone}
            self._checksums = checksums
        return self._packed


def _can_join(layers: Sequence[Any], matrices: Mapping[Any, Tensor]) -> bool:
    are_linear = all(isinstance(layer, nn.Linear) and layer in matrices for layer in layers)
    return are_linear and len({layer.in_features for layer in layers}) == 1


def _packed_together(layers: Sequence[Any]) -> dict[nn.Module, Callable[..., Tensor]]:
    """Return layers that share one product while they are given the same input. Narrow products are slow."""
    product = _packed_linear(torch.cat([layer.weight for layer in layers]), None)
    sizes, latest = [layer.out_features for layer in layers], list[Any]()

    def forward(number: int, bias: Tensor | None, inputs: Tensor) -> Tensor:
        if not (latest and latest[0] is inputs):
            latest[:] = inputs, product(inputs).split_with_sizes(sizes, -1)
        outputs: Tensor = latest[1][number]
        return outputs.contiguous() if bias is None else outputs + bias

    return {layer: functools.partial(forward, number, layer.bias) for number, layer in enumerate(layers)}


def _packed_linear(weight: Tensor, bias: Tensor | None) -> Callable[[Tensor], Tensor]:
    packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _FEW_ROWS)
    return functools.partial(_onednn_linear, weight=packed, bias=bias)


def last_mlp(model: nn.Module) -> nn.Module | None:
    """Return the last block's dense feed-forward layer. Nothing after it lets one token read another."""
    named = [layer for name, layer in model.named_modules() if name.endswith(".mlp")]
    is_dense = named and type(named[-1]).__name__.endswith("MLP") and not hasattr(named[-1], "experts")
    return named[-1] if is_dense else None


def on_rows(forward: Callable[[Tensor], Tensor], rows: Tensor, states: Tensor) -> Tensor:
    """Apply a layer that treats each token alone to these tokens only, and give the others zeros."""
    outputs = forward(states[:, rows.to(states.device)])
    return outputs.new_zeros(states.shape).index_copy_(1, rows.to(outputs.device), outputs)
