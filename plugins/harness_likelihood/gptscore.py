"""GPTScore (Fu et al., 2023): the mean log-probability of a text after an instruction, examples and another text.

    {task} {aspect}\\n{example's input}{joiner}{its output}\\n...{given}{joiner}  ->  {text}

The authors' code skips a causal model's first token, and can misalign the rest. Here each is scored in place.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationInfo, field_validator, model_validator

from harness import LikelihoodRequest, Prompt, Sample, TaskInfo, read_rows
from harness_likelihood.catalogue import ASPECTS, TASKS
from harness_likelihood.conditional import Conditional, ConditionalOptions

_IN_OTHER_WORDS = " In other words , "
_AFTER_A_SOURCE = {"dialogue": "\n", "story": " "} | dict.fromkeys(
    ("data_to_text", "paraphrase", "translation"), _IN_OTHER_WORDS
)


class GptScoreOptions(ConditionalOptions):
    combine: Literal["best", "average"] = "best"
    direction: Literal["faithfulness", "precision", "recall", "f"] | None = None
    """The default is `f` if there are references, and otherwise `faithfulness`."""
    task: str = ""
    aspect: str = ""
    """Like `task`, this is a name in the catalogue or the user's own sentence."""
    demonstrations: Sequence[tuple[str, str]] = ()
    """Each demonstration is a source or reference, and a good output for it."""
    joiner: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_a_model(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not given.get("model"):
            raise ValueError("name the model that scores, such as gptscore:model=hf:google/flan-t5-base")
        return given

    @field_validator("task", "aspect")
    @classmethod
    def _one_word_is_a_name(cls, given: str, info: ValidationInfo) -> str:
        names = TASKS if info.field_name == "task" else ASPECTS
        if not re.fullmatch(r"[A-Za-z_-]+", given):
            return given
        if (name := given.lower().replace("-", "_").replace("isation", "ization")) not in names:
            raise ValueError(f"{given!r} is not built in. Write a sentence of your own, or one of {', '.join(names)}")
        return name

    @field_validator("demonstrations", mode="before")
    @classmethod
    def _read(cls, given: Any) -> Any:
        """Read a file's rows as the option's value, so that the result holds them."""
        rows = read_rows(Path(given).expanduser(), ("input", "output")) if isinstance(given, str) else given
        if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
            if not all(row.keys() >= {"input", "output"} for row in rows):
                raise ValueError("each demonstration needs an `input` and an `output`")
            return [(row["input"], row["output"]) for row in rows]
        return rows


class GptScore(Conditional):
    options: GptScoreOptions
    _direction = "f"

    def check(self, task: TaskInfo) -> None:
        has_references = any(sample.references for sample in task.samples)
        self._direction = self.options.direction or ("f" if has_references else "faithfulness")
        super().check(task)

    def directions(self, sample: Sample) -> Collection[str]:
        return ("precision", "recall") if self._direction == "f" else (self._direction,)

    @property
    def _instruction(self) -> str:
        task, aspect = self.options.task, self.options.aspect
        return " ".join(filter(None, (TASKS.get(task, task), ASPECTS.get(aspect, aspect))))

    @property
    def _joiner(self) -> str:
        if self.options.joiner is not None:
            return self.options.joiner
        return (
            _AFTER_A_SOURCE.get(self.options.task, " Tl;dr ") if self._direction == "faithfulness" else _IN_OTHER_WORDS
        )

    def requests(self, direction: str, given: str, text: str) -> Sequence[LikelihoodRequest]:
        pairs = [pair[::-1] if direction == "recall" else pair for pair in self.options.demonstrations]
        prompt = Prompt(
            given,
            shots=tuple((first + self._joiner, second) for first, second in pairs),
            instruction=self._instruction and self._instruction + "\n",
            delimiter="",
            separator="\n",
            ending=self._joiner,
        )
        return [LikelihoodRequest(prompt, text, whole=True)]

    def row(self, values: Mapping[str, float]) -> Sequence[float]:
        return values[self._direction], 1

    def signature(self, score: str) -> Mapping[str, object]:
        return {
            "direction": self._direction,
            **({} if self._direction == "faithfulness" else {"combine": self.options.combine}),
            "instruction": self._instruction or None,
            "joiner": repr(self._joiner),
            "demonstrations": self.options.demonstrations or None,
        }
