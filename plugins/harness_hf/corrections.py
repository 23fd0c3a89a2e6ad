"""Finds which of the first release's faults could have touched a model's answers.

Their names enter the cache key. So the answers of such a model are computed again, and all others stay valid. The
names are stored in keys, and must not change.
"""

import re
from collections.abc import Mapping
from typing import Any

from harness_hf.options import HFOptions
from harness_hf.preview import Preview, read_settings
from harness_hf.source import Source
from harness_hf.template import reads_clock

_ALWAYS_KEPT = re.compile("</?think>")
"""The special tokens that the first release did not delete."""


def corrections(preview: Preview, options: HFOptions, decodes_in_16_bits: bool) -> list[str]:
    kept = options.thinking.tokens_to_keep(preview.special_tokens)
    applies = {
        "thinking tokens": not all(map(_ALWAYS_KEPT.fullmatch, kept)),
        "attention scores": decodes_in_16_bits and options.engine == "auto",
    }
    if options.is_chat:
        probe = preview.probe(options)
        prompts = probe.prompts()
        applies |= {
            "unknown template": not prompts[0],
            "open thinking": any(map(options.thinking.skip, prompts)),
            "date": reads_clock(preview.template or ""),
            "end of turn": not probe.turn_ends(preview.added_tokens) <= preview.end_tokens,
        }
    return [name for name, is_touched in applies.items() if is_touched]


def adapter_corrections(model: Any) -> list[str]:
    """Do the same for a PEFT adapter, which is given as its ``Source`` or as a model in memory."""
    if not isinstance(model, Source):
        adapters, is_nested = [vars(config) for config in getattr(model, "peft_config", {}).values()], False
    elif model.base:
        adapters, is_nested = [read_settings(model, "adapter_config.json")], model.adapts_a_language_model_within()
    else:
        return []
    is_activated = any(adapter.get("alora_invocation_tokens") for adapter in adapters)
    return [name for name, is_touched in {"activated": is_activated, "nested": is_nested}.items() if is_touched]


def may_decode_in_16_bits(weights: Source, options: HFOptions, may_have_accelerator: bool) -> bool:
    """Return whether this may be a causal model that loads in a 16-bit type."""
    is_on_cpu = options.device.startswith("cpu") or (options.device == "auto" and not may_have_accelerator)
    if options.dtype == "float32" or (options.dtype == "auto" and is_on_cpu):
        return False
    config = read_settings(weights, "config.json")
    is_masked = any(name.endswith("ForMaskedLM") for name in config.get("architectures") or ())
    if is_masked or config.get("is_encoder_decoder"):
        return False
    return options.dtype != "auto" or not _is_stored_in_float32(weights, config)


def _is_stored_in_float32(weights: Source, config: Mapping[str, Any]) -> bool:
    if stated := config.get("dtype") or config.get("torch_dtype"):
        return bool(stated == "float32")
    # Old checkpoints, such as GPT-2's, do not say, and transformers then looks at the weights.
    if not (path := weights.file("model.safetensors")):
        return False
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:
        names = file.keys()
        return not {file.get_slice(name).get_dtype() for name in names} & {"F16", "BF16"}
