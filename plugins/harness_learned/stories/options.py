"""Defines the options that the story recipes share, which docs/training.md describes."""

from pydantic import Field

from harness_learned.damage import CONCEPTNET
from harness_learned.training.options import Backbone, TrainingOptions


class StoryOptions(TrainingOptions):
    exclude: tuple[str, ...] = ()


class ClassifierOptions(StoryOptions):
    lora_learning_rate = 4e-4

    backbone: Backbone = "hf:FacebookAI/roberta-large"
    data: tuple[str, ...] = ("roc_train", "writingprompts")
    examples: int = Field(2800, ge=1, le=10**7)
    rank: int = Field(6, ge=1, le=1024)
    """The default is the largest rank at which this backbone's adapter stays under 4 MB."""
    antonyms: str | None = CONCEPTNET
