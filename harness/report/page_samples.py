"""A run's samples in the form that its page shows: the question apart from its shots, and a reply from its thinking."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.result.replies import split_reply
from harness.result.schema import Result
from harness.spec.choices import LETTERS

Record = Mapping[str, Any]
_WITHOUT_TEXT = ("id", "group", "scores", "flags", "metric_flags")
_TEXTS = ("text", "references", "choices", "answers", "loglikelihoods", "tools", "tests", "details", "error")
_LONGEST_OPEN_INSTRUCTION = 400
_SHORTEST_OWN_TEXT = 16
"""A shorter value of a row, such as a label, may well stand in the shots. It counts only if it occurs once."""


def without_texts(record: Record) -> dict[str, Any]:
    return {key: record[key] for key in _WITHOUT_TEXT if record.get(key)}


class PageSamples:
    """Converts the records of one run. A shot that many prompts share is kept once, in ``paragraphs``."""

    def __init__(self, result: Result, most_draws: int | None = None) -> None:
        fewshot = (result.task.spec or {}).get("fewshot") or {}
        self._shots: int = fewshot.get("count") or 0
        self._separator: str = fewshot.get("separator") or "\n\n"
        self._result = result
        self._most_draws = most_draws
        self._numbers: dict[str, int] = {}
        self._latest: tuple[str, list[int]] = "", []

    @property
    def paragraphs(self) -> list[str]:
        return [text + self._separator for text in self._numbers]

    def convert(self, record: Record) -> dict[str, Any]:
        sample = without_texts(record) | {key: record[key] for key in _TEXTS if record.get(key)}
        prompt = record["prompt"]
        if "transcripts" not in record:
            start = self._question_start(prompt, record.get("row", {}))
            sample |= {"question": prompt[start:], "shots": self._numbered(prompt[:start])}
        sample |= {key: record[key] for key in ("source", "context") if record.get(key) and record[key] not in prompt}
        if record["outputs"]:
            sample["replies"] = list(self._replies(record))
        if record.get("choices"):
            sample["chosen"] = _chosen(record)
        return sample

    def _question_start(self, prompt: str, row: Record) -> int:
        """Return where the paragraph begins in which the sample's own row first appears, after the shots.

        A stored prompt is one text. In doubt this folds too little, so that no part of the question is hidden.
        """
        separator, earliest = self._separator, 0
        for _ in range(self._shots):
            if (found := prompt.find(separator, earliest)) < 0:
                return 0
            earliest = found + len(separator)
        places = [(at, text) for text in _strings(row) if text and (at := prompt.rfind(text, earliest)) >= 0]
        shortest = min(_SHORTEST_OWN_TEXT, max((len(text) for _, text in places), default=0))
        own = (at for at, text in sorted(places) if len(text) >= shortest or prompt.find(text) == at)
        first = next(own, earliest)
        start = earliest if (found := prompt.rfind(separator, earliest, first)) < 0 else found + len(separator)
        return start if self._shots or start > _LONGEST_OPEN_INSTRUCTION else 0

    def _numbered(self, shots: str) -> list[int]:
        if shots != self._latest[0]:
            paragraphs = shots.removesuffix(self._separator).split(self._separator) if shots else []
            self._latest = shots, [self._numbers.setdefault(text, len(self._numbers)) for text in paragraphs]
        return self._latest[1]

    def _replies(self, record: Record) -> Iterator[dict[str, Any]]:
        whole = 0  # A failed draw has a place in `outputs`, and none in the other lists.
        for output in record["outputs"][: self._most_draws]:
            if output is None:
                yield {"failed": True}
                continue
            extracted, calls, turns = (_at(record, key, whole) for key in ("extracted", "tool_calls", "transcripts"))
            whole += 1
            is_cut = extracted == "" and "unfinished_thinking" in record.get("flags", ())
            text, thinking = split_reply(self._result, output, may_be_unfinished=is_cut)
            reply: dict[str, Any] = {"text": text} | ({"thinking": thinking} if thinking else {})
            if extracted is not None and extracted.strip() != reply["text"].strip():
                reply["extracted"] = extracted
            if turns:
                # The last turn is this reply, after any opening that the task wrote for it.
                opening = turns[-1]["content"].removesuffix(reply["text"])
                has_opening = opening != turns[-1]["content"] and opening.strip()
                reply["turns"] = turns[:-1] + ([{"role": "assistant", "content": opening}] if has_opening else [])
            yield reply | ({"calls": calls} if calls else {})


def _at(record: Record, key: str, draw: int) -> Any:
    return next(iter(record.get(key, ())[draw : draw + 1]), None)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def _chosen(record: Record) -> dict[str, int | None]:
    """Return the model's choice by its letter, or else by log-likelihood: in all, and for each character."""
    choices = record["choices"]
    if record["outputs"]:
        letter = (next(iter(record.get("extracted", record["outputs"])), None) or "").strip()
        index = LETTERS.index(letter) if len(letter) == 1 and letter in LETTERS else None
        return {"plain": index, "normalised": index}
    totals = [-math.inf if total is None else total for total in record["loglikelihoods"]]
    lengths = [len(record.get("text", choice)) for choice in choices]
    normalised = [total / size if size else -math.inf for total, size in zip(totals, lengths, strict=False)]
    return {"plain": _highest(totals), "normalised": _highest(normalised)}


def _highest(values: Sequence[float]) -> int | None:
    return values.index(max(values)) if values else None
