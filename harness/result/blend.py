"""The file that `meta --fit` writes, and that the metric `blend` reads."""

import json
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from harness.api.errors import InputError, RunError
from harness.data.text import read_text
from harness.folders import replace_file
from harness.result.schema import Interval, Part
from harness.result.write import json_text


class BlendPart(Part):
    """One score. It is held between ``low`` and ``high``, and then enters as (score - mean) / deviation."""

    score: str
    metric: dict[str, Any]
    """The metric that gives it, with its options, as a task file would name it."""
    signature: str
    low: float
    high: float
    mean: float
    deviation: float = Field(gt=0)


class Formula(Part):
    intercept: float
    weights: dict[str, float]
    """The weight of each part, by its score's name."""


class FittedSet(Part):
    name: str
    files: list[dict[str, str]]


class BlendAgreement(Part):
    """How well the blend agreed with people on outputs to which it was not fitted."""

    set: str
    aspect: str
    held_out: Literal["inputs", "set"]
    """`inputs` for cross-validation by input, and `set` for a fit to the other sets alone."""
    level: str
    coefficient: str
    n: int
    blend: Interval
    best_part: str
    best: Interval
    length: Interval
    beats_length: bool | None
    """Whether a paired test puts the blend above length, in either direction. It is None if lengths do not vary."""
    difference: Interval
    p_value: float | None
    """That of the paired test of the blend against its best part."""
    verdict: Literal["better", "no better", "worse", "no agreement"]


class Blend(Part):
    schema_version: Literal[1]
    kind: Literal["blend"]
    unit: str
    formulas: dict[str, Formula] = Field(min_length=1)
    """One formula for each aspect."""
    parts: list[BlendPart] = Field(min_length=1)
    fitted_to: list[FittedSet]
    agreement: list[BlendAgreement] = []  # noqa: RUF012 - pydantic copies a default.

    @model_validator(mode="after")
    def _weighs_its_parts(self) -> Self:
        names = sorted(part.score for part in self.parts)
        if any(sorted(formula.weights) != names for formula in self.formulas.values()):
            raise ValueError("each formula needs one weight for each part")
        return self


def read_blend(path: Path) -> Blend:
    try:
        return Blend.model_validate(json.loads(read_text(path)))
    except ValidationError as error:
        first = error.errors()[0]
        reason = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
    except (ValueError, RecursionError):
        reason = "it is not JSON"
    raise InputError(f"{path} is not a blend as `harness meta --fit` writes one ({reason}).")


def write_blend(blend: Blend, path: Path) -> None:
    try:
        replace_file(path, json_text(blend.model_dump(), indent=2) + "\n")
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}. Name another, and run again.") from None
