"""Runs the models that transformers can load.

`HFModel.from_object` wraps one that is already in memory, and `Loader` loads one for another plugin.
`EvaluatorCallback` runs tasks during a `Trainer`'s training.
"""

import importlib
from typing import TYPE_CHECKING

from harness import Record, hookimpl

if TYPE_CHECKING:
    from harness_hf.adapter import HFModel
    from harness_hf.callback import EvaluatorCallback
    from harness_hf.loading import Loader

__all__ = ["EvaluatorCallback", "HFModel", "Loader"]
_MODULES = {"EvaluatorCallback": "harness_hf.callback", "HFModel": "harness_hf.adapter", "Loader": "harness_hf.loading"}


@hookimpl
def harness_models() -> list[Record]:
    return [Record("hf", "A transformers model: hub name, folder or PEFT adapter", "harness_hf.adapter:HFModel")]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'harness_hf' has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name]), name)
