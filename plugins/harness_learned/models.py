"""Checks the model that a user names for a learned metric, and loads its head."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file

from harness import InputError, ModelClient, ModelRef

Array = NDArray[np.floating[Any]]
HEAD_FILE = "head.safetensors"
EMPTY_CONTEXT = {"empty_context": "have an empty context, so their faithfulness is 0"}


def name_of(model: ModelRef) -> str:
    """Return the model's name without its adapter prefix and options."""
    text = str(model.get("name") if isinstance(model, dict) else model)
    return re.sub(r",\s*[\w.]+\s*=.*", "", text.partition(":")[2]).strip(" \"'")


class Head:
    """Applies the linear layer that a recipe trained on top of an encoder's hidden states."""

    def __init__(self, model: ModelClient, recipe: str, **options: str) -> None:
        """Load the head, and refuse weights that were not trained by this recipe with these options."""
        card, path = model.card, model.file(HEAD_FILE)
        if not path or card.get("recipe") != recipe or not options.items() <= card.get("options", {}).items():
            command = ":".join([recipe, *(f"{key}={value}" for key, value in options.items())])
            raise InputError(
                f"{model.signature} was not trained for this, so its scores would mean nothing. "
                f"Drop the option `model`, or name a folder that `harness train {command}` wrote."
            )
        trained_over = card.get("backbone_signature", "").rpartition("@")[2]
        if not card["options"].get("full") and trained_over not in model.signature:
            raise InputError(f"{model.signature} was trained over other weights. Restore its backbone.")
        try:
            self._layer = load_file(path)
        except SafetensorError as error:
            raise InputError(f"{path} is damaged: {error}. Copy it again, or train anew.") from None

    def __call__(self, states: Array) -> Array:
        logits: Array = states @ self._layer["weight"].T + self._layer["bias"]
        return logits


def sigmoid(logits: Any) -> Any:
    return np.exp(-np.logaddexp(0, -logits))
