"""A task provider: `words:3` asks for the last of three words, with as many samples as `--set count=N` says."""

import dataclasses
import random
from collections.abc import Mapping, Sequence
from typing import Any

import harness

_WORDS = ("ant", "bear", "camel", "donkey", "echidna", "flamingo", "jellyfish", "kookaburra")


def words(name: str, overrides: Mapping[str, Any], resources: harness.Resources) -> harness.Task:
    if not (name.isdecimal() and 1 <= int(name) <= len(_WORDS)):
        raise harness.InputError(f"there is no words:{name}. Write a number from 1 to {len(_WORDS)}, as in words:3.")
    count = overrides.get("count", 20)
    if overrides.keys() - {"count", "answer_by"} or not isinstance(count, int):
        raise harness.InputError("the only key that a words task has is `count`, a whole number.")
    return LastWord(int(name), count)


class LastWord(harness.Task):
    metrics = ("exact_match",)

    def __init__(self, length: int, count: int) -> None:
        self.name, self._length, self._count = str(length), length, count

    def spec(self) -> Mapping[str, Any]:
        return {"max_tokens": 8}

    def load(self) -> Sequence[harness.Sample]:
        lists = (random.Random(number).sample(_WORDS, self._length) for number in range(self._count))
        return [
            harness.Sample(id=str(number), prompt=f"Say the last: {' '.join(words)}", references=(words[-1],))
            for number, words in enumerate(lists)
        ]

    def predict(self, samples: Sequence[harness.Sample], model: harness.ModelClient) -> Sequence[harness.Prediction]:
        replies = model.generate(
            [harness.GenerationRequest(harness.Prompt(each.prompt), **self.spec()) for each in samples]
        )
        return [
            harness.Prediction(sample, raw=(None,), error=reply.error)
            if reply.error
            else harness.Prediction(dataclasses.replace(sample, outputs=(reply.answer or "",)), raw=(reply.text,))
            for sample, reply in zip(samples, replies, strict=True)
        ]
