"""The shortest names that tell the systems of several results apart."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from harness.digest import digest
from harness.result.schema import ModelRecord


def system_names(models: Sequence[ModelRecord]) -> list[str]:
    """Return a short name for each model. Records of the same system get the same name."""
    names = shortest({_system_key(each): _system_names(each) for each in models})
    return [names[_system_key(each)] for each in models]


def _system_key(model: ModelRecord) -> str:
    # One system's outputs for several tasks are several files, which only a label can unite.
    if model.holds_outputs and model.label:
        return digest(["file", model.label])
    return digest([model.adapter, model.title, model.revision, model.variant])


def _system_names(model: ModelRecord) -> list[str]:
    name = model.label or model.name + variant_text(model)
    short = Path(model.name).name + variant_text(model) if model.holds_outputs and not model.label else name
    at = f"@{model.revision[:8]}" if model.revision else ""
    return [short, name, f"{name}{at}", f"{model.adapter}:{model.title}{at}{variant_text(model)}"]


def variant_text(model: ModelRecord) -> str:
    return "".join(f",{key}={value}" for key, value in model.variant.items())


def shortest(names: dict[str, list[str]]) -> dict[str, str]:
    uses = Counter(name for own in names.values() for name in set(own))
    return {key: next((name for name in own if uses[name] == 1), f"{own[-1]} #{key[:6]}") for key, own in names.items()}
