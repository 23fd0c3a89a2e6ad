"""Defines the options of `judge`, which docs/judges.md describes."""

import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from harness import ModelRef, Options
from harness_judge.criteria import CRITERIA

_TEMPLATE_TOKENS = 2048
"""FastChat gives its judge this many, and a prompt from a file need not ask for a short explanation."""
_SHARES = ("correctness", "faithfulness")
_OF_A_TASK = ("template", "labels", "turns")
_ANOTHER_QUESTION = ("criterion", "baseline", "template")


class JudgeOptions(Options):
    model: ModelRef
    criterion: str = "overall"
    method: Literal["explained", "weighted"] = "explained"
    scale: tuple[int, int] | None = None
    reference: bool | None = None
    baseline: ModelRef | None = None
    steps: bool | None = None
    max_tokens: int = Field(512, ge=1)
    template: str | dict[str, str] | None = None
    labels: dict[str, float] | None = None
    turns: list[Annotated[int, Field(ge=1)]] = []  # noqa: RUF012 - pydantic copies a default.
    language: str | None = None
    language_exempt: list[str] = []  # noqa: RUF012

    @classmethod
    def inherited_options(cls, earlier: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
        """A task that says what its judge is asked keeps that when the user names the judge's model."""
        if not any(map(earlier.get, _OF_A_TASK)) or given.keys() & _ANOTHER_QUESTION:
            return {}
        return {key: value for key, value in earlier.items() if key != "model"}

    @property
    def bounds(self) -> tuple[int, int]:
        if self.scale:
            return self.scale
        return (0, 1) if self.criterion in _SHARES else (1, 5) if self.method == "weighted" else (1, 10)

    @property
    def goes_by_claim(self) -> bool:
        return self.criterion == "faithfulness"

    @property
    def shows_references(self) -> bool:
        return self.criterion == "correctness" if self.reference is None else self.reference

    @property
    def writes_steps(self) -> bool:
        is_g_eval = self.method == "weighted" and self.baseline is None and self.template is None
        return is_g_eval and not self.goes_by_claim if self.steps is None else self.steps

    @model_validator(mode="before")
    @classmethod
    def _gives_a_template_room(cls, given: Any) -> Any:
        return {"max_tokens": _TEMPLATE_TOKENS} | given if isinstance(given, dict) and given.get("template") else given

    @field_validator("labels", mode="before")
    @classmethod
    def _with_values(cls, given: object) -> object:
        """Of a list of labels, the first is worth 1 and the others 0."""
        given = json.loads(given) if isinstance(given, str) and given.startswith("{") else given
        if isinstance(given, list) and any(isinstance(label, bool) for label in given):
            raise ValueError(
                'YAML reads yes, no, true and false as switches. Put quotes round each, as in ["yes", "no"]'
            )
        return {str(label): float(not place) for place, label in enumerate(given)} if isinstance(given, list) else given

    @field_validator("labels")
    @classmethod
    def _are_distinct(cls, labels: dict[str, float] | None) -> dict[str, float] | None:
        names = {"_".join(label.casefold().split()) for label in labels or ()} - {""}
        if labels is not None and (len(names) < len(labels) or len(set(labels.values())) < 2):
            raise ValueError("give two or more distinct labels, as in [correct,incorrect], and not all of one value")
        return labels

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
        others = ("scale", "reference", "baseline", "steps", "labels", "turns", "language")
        if self.goes_by_claim and (given := next((name for name in others if getattr(self, name)), None)):
            raise ValueError(f"faithfulness is judged claim by claim against the context, so it takes no `{given}`")
        if self.scale and self.baseline is not None:
            raise ValueError("a comparison with a baseline has no `scale`")
        if not 0 <= low < high:
            raise ValueError("`scale` is the lowest and the highest rating, from 0 up, as in [1,5]")
        if self.baseline is not None and (self.template or self.labels or self.turns or self.language):
            raise ValueError("a comparison with a baseline has no `template`, `labels`, `turns` or `language`")
        if self.template and (self.criterion != "overall" or self.steps or self.reference):
            raise ValueError("a `template` is the whole prompt, so it takes no `criterion`, `steps` or `reference`")
        if self.labels and (self.scale or self.language):
            raise ValueError("`labels` stand in place of a rating, so they take no `scale` or `language`")
        if len(set(self.turns)) < len(self.turns):
            raise ValueError("`turns` names a turn twice")
        if self.method == "weighted" and high > 9:
            raise ValueError("weighted ratings are single digits, so the scale can go up to 9")
        if self.criterion == "correctness" and not self.shows_references:
            raise ValueError("correctness is judged against the reference")
        return self
