"""The samples that a metric is checked on. Each kind of task has good answers, bad ones and awkward ones."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from harness.api.metric import Metric
from harness.api.requests import Likelihood
from harness.api.sample import Sample

_TEXTS = (
    "The ferry left the harbour at noon. It carried 12 cars and a brass band to the island.",
    "Ann baked 3 loaves before dawn. She sold them all, and went home to sleep.",
    "A storm closed the mountain road. The last 40 travellers spent the night at an inn.",
    "The library lends 250 books a day. On Sundays its doors stay shut.",
)
_UNRELATED = "Purple 7777 quickly beneath xylophone."
_AWKWARD = ("", " \n", "고양이 2마리가 앉았다.", "猫が2匹座った。", "2 बिल्लियाँ बैठीं।", "🙂 2")
_REPEATED = ("the 2 cats", "the 2 cats the 2 cats the the")
_RIGHT, _WRONG = "def answer(): return 1", "def answer(): return 2"


@dataclass(frozen=True)
class Samples:
    kind: str
    fields: frozenset[str]
    good: Sequence[Sample]
    bad: Sequence[Sample]
    awkward: Sequence[Sample]

    @property
    def every(self) -> list[Sample]:
        return [*self.good, *self.bad, *self.awkward]


def _generation_sample(text: str, output: str, is_good: bool) -> Sample:
    texts = {"prompt": text, "source": text, "context": text}
    code = {"programs": (_RIGHT if is_good else _WRONG,), "tests": "assert answer() == 1"}
    return Sample(outputs=(output,), references=(text,), **texts, **code)  # type: ignore[arg-type]


def _choice_sample(text: str, output: str, is_good: bool) -> Sample:
    likelihoods = (Likelihood((-0.5, -0.25), greedy=True), Likelihood((-30.0, -20.0)))
    return Sample(prompt=text, choices=(output, "no"), answers=(0,), likelihoods=likelihoods[:: 1 if is_good else -1])


def _likelihood_sample(text: str, output: str, is_good: bool) -> Sample:
    return Sample(text=text, likelihoods=(Likelihood((-0.5 if is_good else -6.0,) * (1 + len(text) // 4), is_good),))


def for_each_kind(metric: type[Metric]) -> list[Samples]:
    found = []
    for kind, make in {
        "generate": _generation_sample,
        "likelihood": _likelihood_sample,
        "choice": _choice_sample,
    }.items():
        parts = (
            [make(text, text, True) for text in _TEXTS],
            [make(text, _UNRELATED, False) for text in _TEXTS],
            [*(make(text if text.strip() else _TEXTS[0], text, False) for text in _AWKWARD), make(*_REPEATED, False)],
        )
        numbers = iter(range(sum(map(len, parts))))
        good, bad, awkward = (
            [metric.conformance_sample(dataclasses.replace(e, id=str(next(numbers))), part is parts[0]) for e in part]
            for part in parts
        )
        fields = {"id", "row", *(each.name for each in dataclasses.fields(Sample) if getattr(good[0], each.name))}
        found.append(Samples(kind, frozenset(fields), good, bad, awkward))
    return found
