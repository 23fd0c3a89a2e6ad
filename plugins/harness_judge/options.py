"""Defines the options of `judge`, which docs/judges.md describes."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from harness import ModelRef, Options
from harness_judge.criteria import CRITERIA


class JudgeOptions(Options):
    model: ModelRef
    criterion: str = "overall"
    method: Literal["explained", "weighted"] = "explained"
    scale: tuple[int, int] | None = None
    reference: bool | None = None
    baseline: ModelRef | None = None
    steps: bool | None = None
    max_tokens: int = Field(512, ge=1)

    @property
    def bounds(self) -> tuple[int, int]:
        if self.scale:
            return self.scale
        return (0, 1) if self.criterion == "correctness" else (1, 5) if self.method == "weighted" else (1, 10)

    @property
    def shows_references(self) -> bool:
        return self.criterion == "correctness" if self.reference is None else self.reference

    @property
    def writes_steps(self) -> bool:
        return self.method == "weighted" and self.baseline is None if self.steps is None else self.steps

    @field_validator("criterion")
    @classmethod
    def _is_known_or_a_sentence(cls, text: str) -> str:
        text = text.strip()
        if text.isascii() and " " not in text and text.lower() not in CRITERIA:
            raise ValueError(f"write a sentence of your own, or one of {', '.join(CRITERIA)}")
        return text.lower() if text.lower() in CRITERIA else text

    @model_validator(mode="after")
    def _check(self) -> Self:
        low, high = self.bounds
        if self.scale and self.baseline is not None:
            raise ValueError("a comparison with a baseline has no `scale`")
        if not 0 <= low < high:
            raise ValueError("`scale` is the lowest and the highest rating, from 0 up, as in [1,5]")
        if self.method == "weighted" and high > 9:
            raise ValueError("weighted ratings are single digits, so the scale can go up to 9")
        if self.criterion == "correctness" and not self.shows_references:
            raise ValueError("correctness is judged against the reference")
        return self
