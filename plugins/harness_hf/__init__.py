"""Models that transformers can load. `HFModel.from_object` wraps one that is already in memory."""

from typing import TYPE_CHECKING

from harness import Record, hookimpl

if TYPE_CHECKING:
    from harness_hf.adapter import HFModel

__all__ = ["HFModel"]


@hookimpl
def harness_models() -> list[Record]:
    return [Record("hf", "A transformers model: hub name, folder or PEFT adapter", "harness_hf.adapter:HFModel")]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name != "HFModel":
            raise AttributeError(f"module 'harness_hf' has no attribute {name!r}")
        from harness_hf.adapter import HFModel

        return HFModel
