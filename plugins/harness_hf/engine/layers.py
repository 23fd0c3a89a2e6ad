"""Computes token vectors at chosen layers, and runs no block past the highest of them.

A layer's vectors are those of the model with its later blocks cut off, as in BERTScore's code. So a final
normalisation, such as T5's, applies to each.
"""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from harness import InputError
from harness_hf.engine.kernels import optimized_forwards, replaced
from harness_hf.engine.plain import batches, padded, unwrapped
from harness_hf.prompts import Tokens


class Layers:
    def __init__(self, model: Any) -> None:
        model = unwrapped(model)
        self._encoder = model.get_encoder() if model.config.is_encoder_decoder else model.base_model
        self._count: int = model.config.get_text_config().num_hidden_layers
        self._blocks = _blocks(self._encoder, self._count)
        self._forwards = optimized_forwards(self._encoder)
        self._device = model.device

    def read(self, layers: Sequence[int], texts: Mapping[int, Tokens], budget: int) -> Iterator[dict[int, Any]]:
        for layer in layers:
            if not -self._count - 1 <= layer <= self._count:
                raise InputError(f"there is no layer {layer}: this model has {self._count}.")
        depths = [layer % (self._count + 1) for layer in layers]

        def size(index: int) -> int:
            return len(texts[index])

        for batch in batches(sorted(texts, key=size, reverse=True), size, budget):
            tokens, mask = padded([texts[index] for index in batch], self._device)
            with replaced(self._forwards):
                states = self._states({"input_ids": tokens, "attention_mask": mask}, depths)
            stacked = torch.stack(states, dim=1).float().cpu().numpy()
            yield {index: vectors[:, : size(index)] for index, vectors in zip(batch, stacked, strict=True)}

    def _states(self, inputs: dict[str, Any], depths: Sequence[int]) -> list[Tensor]:
        if hasattr(self._encoder.config, "use_cache"):
            inputs["use_cache"] = False
        if not self._blocks:
            hidden_states = self._encoder(**inputs, output_hidden_states=True).hidden_states
            return [hidden_states[depth] for depth in depths]
        outputs: dict[int, Any] = {}

        def run(number: int, depth: int, forward: Callable[..., Any], *args: Any, **settings: Any) -> Any:
            """A block computes once, whatever the number of passes. One past the depth hands its input on."""
            if number not in outputs and number < max(depth, 1):
                outputs[number] = forward(*args, **settings)
            if number < depth:
                return outputs[number]
            states = args[0] if args else settings["hidden_states"]
            return (states, *outputs[0][1:]) if isinstance(outputs[0], tuple) else states

        by_depth = []
        for depth in depths:
            cut = {block: functools.partial(run, n, depth, block.forward) for n, block in enumerate(self._blocks)}
            with replaced(cut):
                by_depth.append(self._encoder(**inputs).last_hidden_state)
        return by_depth


def _blocks(encoder: nn.Module, count: int) -> Sequence[nn.Module]:
    """Return the blocks, or none if the model shares them (ALBERT) or spreads them over several lists (XLM)."""
    lists = [modules for modules in _outermost_lists(encoder) if len(modules) == count]
    return list(lists[0]) if len(lists) == 1 else []


def _outermost_lists(module: nn.Module) -> Iterator[nn.ModuleList]:
    for child in module.children():
        yield from [child] if isinstance(child, nn.ModuleList) else _outermost_lists(child)
