"""Defines the options that every recipe has, which docs/training.md describes."""

import os
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, field_validator

from harness import Options


def _of_transformers(name: str) -> str:
    if not name.startswith("hf:") or "," in name:
        raise ValueError("write hf:NAME, with a hub name or a folder, and no options")
    return name


Backbone = Annotated[str, AfterValidator(_of_transformers)]


class TrainingOptions(Options):
    neutral = frozenset({"device", "save_seconds"})
    lora_learning_rate: ClassVar[float] = 1e-3

    data: tuple[str, ...]
    backbone: Backbone
    examples: int = Field(ge=1, le=10**7)
    rate: float | None = Field(None, gt=0, le=1)
    batch: int = Field(8, ge=1)
    epochs: int = Field(1, ge=1, le=1000)
    full: bool = False
    rank: int = Field(8, ge=1, le=1024)
    held_out: float = Field(0.1, gt=0, le=0.5)
    seed: int = Field(0, ge=0, lt=2**32)
    minutes: float | None = Field(None, gt=0)
    dtype: Literal["float32", "bfloat16"] = "float32"
    device: str = "auto"
    save_seconds: float = Field(30, ge=0)

    @property
    def learning_rate(self) -> float:
        return self.rate or (5e-5 if self.full else self.lora_learning_rate)

    @field_validator("data", mode="before")
    @classmethod
    def _paths_are_names(cls, given: object) -> object:
        listed = given if isinstance(given, list | tuple) else [given]
        return [os.fspath(name) if isinstance(name, os.PathLike) else name for name in listed]
