"""Defines the options of `rouge`, which docs/similarity.md describes."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from harness import Options

Convention = Literal["unicode", "google", "perl"]
_VARIANT = re.compile(r"(?:ROUGE-?)?([1-9]|L|LSUM|W|SU?(?:0|[1-9]\d?)?)(?:(?<=[SU])\*)?")


class RougeOptions(Options):
    variants: tuple[str, ...] = Field(("1", "2", "L", "Lsum"), min_length=1)
    stem: bool = False
    convention: Convention = "unicode"
    combine: Literal["best", "average"] | None = None
    """Says how several references are combined. By default `perl` averages them, and the others take the best."""
    weight: float = Field(1.2, ge=1, le=4)
    """ROUGE-W counts a run of k words as k to this power."""

    @property
    def averages(self) -> bool:
        return self.combine == "average" if self.combine else self.convention == "perl"

    @field_validator("variants")
    @classmethod
    def _spelt_one_way(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        names = []
        for variant in given:
            if not (match := _VARIANT.fullmatch(variant.strip().upper())):
                raise ValueError(
                    f"there is no variant {variant!r}. Known: 1 to 9, L, Lsum, W, S, SU, and S4 or SU4 for a gap"
                )
            names.append(match[1].replace("LSUM", "Lsum"))
        return tuple(dict.fromkeys(names))

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.convention == "google" and (absent := [variant for variant in self.variants if variant[0] in "WS"]):
            raise ValueError(f"Google's package has no ROUGE-{absent[0]}. Use the default convention, or perl")
        return self
