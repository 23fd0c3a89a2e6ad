"""Defines the options of MANPLTS's recipe, which docs/training.md describes."""

from typing import Any, Self

from pydantic import Field, model_validator

from harness import ModelRef
from harness_learned.stories.options import ClassifierOptions
from harness_learned.training.options import Backbone

RELEASED = "manplts_negatives"
MIN_PLOTS = 5


class ManpltsRecipeOptions(ClassifierOptions):
    negative_data: tuple[str, ...] = (RELEASED,)
    generator: Backbone = "hf:facebook/bart-base"
    generator_examples: int = Field(1800, ge=4, le=10**7)
    plots: int = Field(500, ge=MIN_PLOTS, le=10**7)
    draws: int = Field(6, ge=1, le=100)
    negatives: int = Field(1, ge=1, le=100)
    filter: ModelRef = "hf:FacebookAI/roberta-base"
    rounds: int = Field(40, ge=0, le=1000)

    @model_validator(mode="before")
    @classmethod
    def _own_stories_alone(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"negative_data": ()} | given if given.get("data") else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.data or self.negative_data):
            raise ValueError("there is nothing to train on. Give --data, or negative_data=SET")
        return self
