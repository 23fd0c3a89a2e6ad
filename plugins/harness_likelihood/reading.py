"""Holds what is shared by the metrics that have a model read one text."""

from collections.abc import Collection, Mapping
from typing import Any, Self

from pydantic import Field, model_validator

from harness import InputError, LikelihoodRequest, Metric, ModelRef, Options, Prompt, Sample, TaskInfo
from harness_likelihood.information import Unit


class ReadingOptions(Options):
    model: ModelRef | None = None
    """The default is the model under test."""
    window: int | None = Field(None, ge=1)
    stride: int | None = Field(None, ge=1)
    unit: Unit = "nats"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.window and self.stride and self.stride > self.window:
            raise ValueError("a stride longer than the window would skip tokens")
        return self


class Reading(Metric):
    """Reads a likelihood task's text after its prompt, or an output by itself."""

    options: ReadingOptions
    _has_shots = False

    def needs(self, kind: str) -> Collection[str]:
        return ("outputs",) if kind == "generate" else ()

    def check(self, task: TaskInfo) -> None:
        if task.kind == "choice":
            raise InputError(f"{self.name} reads one text a sample. Use a task of kind `likelihood`.")
        self._has_shots = any(sample.prompt_with_shots for sample in task.samples)

    @property
    def _sends_requests(self) -> bool:
        """Return whether the metric puts the text to a model itself, instead of reading the task's own likelihoods."""
        return True

    def request(self, sample: Sample, window: int | None) -> LikelihoodRequest:
        prompt = sample.prompt_with_shots or Prompt("" if sample.text is None else sample.prompt, delimiter="")
        return LikelihoodRequest(prompt, text_of(sample), window=window, stride=self.options.stride)

    def windowing(self, facts: Mapping[str, Any]) -> dict[str, object]:
        """Return the signature's fields on the context length (`window`) and stride, given the model's description."""
        window, stride = self.options.window or facts.get("window"), self.options.stride
        # Without this field, the prompt was one flat text, which a chat model reads otherwise than turns.
        shots = {"shots": "apart"} if self._has_shots and self._sends_requests else {}
        return {"window": window, "stride": "rolling" if stride in (None, window) else stride} | shots


def text_of(sample: Sample) -> str:
    return sample.output if sample.text is None else sample.text
