"""BARTScore (Yuan et al., 2021). Both texts are truncated at the end to fit, and the BOS and EOS tokens are scored.

A row is a value and a count for each of F, precision, recall and faithfulness.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal

from pydantic import Field

from harness import LikelihoodRequest, ModelRef, Prompt, Sample, Score
from harness_likelihood.conditional import Conditional, ConditionalOptions

_PARTS = {"f": "", "precision": ".precision", "recall": ".recall", "faithfulness": ".faithfulness"}


class BartScoreOptions(ConditionalOptions):
    model: ModelRef = "hf:facebook/bart-large-cnn"
    combine: Literal["best", "average"] = "average"
    directions: tuple[Literal["faithfulness", "precision", "recall", "f"], ...] = ()
    """The default is every direction that the texts allow."""
    prompts: tuple[str, ...] = Field((), max_length=256)
    prompt_side: Literal["decoder", "encoder"] = "decoder"


class BartScore(Conditional):
    options: BartScoreOptions
    optional_fields = ("references", "source")

    def scores(self) -> Sequence[Score]:
        return [Score(self.name + part) for part in _PARTS.values()]

    def directions(self, sample: Sample) -> Collection[str]:
        possible = [] if sample.source is None else ["faithfulness"]
        if sample.references:
            possible.append("f")
        chosen = self.options.directions or possible
        return sorted({part for name in chosen for part in (("precision", "recall") if name == "f" else (name,))})

    def requests(self, direction: str, given: str, text: str) -> Sequence[LikelihoodRequest]:
        pairs = [
            (f"{given} {prompt},", text) if self.options.prompt_side == "encoder" else (given, f"{prompt}, {text}")
            for prompt in self.options.prompts
        ]
        return [
            LikelihoodRequest(Prompt(first, ending=""), second, " ", whole=True, clip=True)
            for first, second in pairs or [(given, text)]
        ]

    def row(self, values: Mapping[str, float]) -> Sequence[float]:
        return [number for direction in _PARTS for number in (values.get(direction, 0), direction in values)]

    def summarize(self, totals: Sequence[float]) -> Mapping[str, float]:
        columns = zip(_PARTS.values(), totals[::2], totals[1::2], strict=True)
        return {self.name + part: total / count for part, total, count in columns if count}

    def signature(self, score: str) -> Mapping[str, object]:
        options = self.options
        prompts = {"prompts": options.prompts, "prompt_side": options.prompt_side} if options.prompts else {}
        return prompts if score.endswith("faithfulness") else {"combine": options.combine, **prompts}
