"""Whether an output is a reference, as text or as a number."""

import dataclasses
import logging
import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction

from pydantic import Field

from harness import InputError, Metric, Options, Sample, Score, TaskInfo, last_number

_log = logging.getLogger("harness.lexical")
_LONGEST_NUMBER = 1000
_REMEDY = "Write it as one number, such as 2.5, or use exact_match."
_ONE_NUMBER = re.compile(r"\\[cdt]?frac|(?:\\times|\\cdot|[×x*·]) ?10|(?<=\d)[eE][-+]?(?=\d)|\^\{?-?\d+|\\[,;!]|\{,\}")
_TWO_NUMBERS = re.compile(
    r"\d[^\d]*?(?:[^\W\d]|[-+–=;&]|,\s)\D*\d|(?<![\d,])\d{1,2}(?:,\d{1,2})+(?![\d,])"
    r"|[<>≤≥万億亿만억]|\\(?:infty|[lg]eq?)\b|(?i:\b(?:[mb]illion|thousand))"
)


class ExactOptions(Options):
    strip: bool = True
    ignore_case: bool = False
    ignore_punctuation: bool = False


class ExactMatch(Metric):
    options: ExactOptions

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float]]:
        for sample in batch:
            output = self._normalized(sample.output)
            yield bool(output.strip()) and output in map(self._normalized, sample.references), 1

    def vote_key(self, sample: Sample) -> Hashable | None:
        return super().vote_key(dataclasses.replace(sample, outputs=(self._normalized(sample.output),), tool_calls=()))

    def _normalized(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text.casefold() if self.options.ignore_case else text)
        if self.options.ignore_punctuation:
            text = "".join(char for char in text if not unicodedata.category(char).startswith("P"))
        return text.strip() if self.options.strip else text


class NumericOptions(Options):
    tolerance: float = Field(0, ge=0)
    """The largest difference that still matches, as a share of the reference."""


class NumericMatch(Metric):
    version = 2
    options: NumericOptions

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, bounds=(0, 1))]

    def check(self, task: TaskInfo) -> None:
        doubtful = []
        for sample in task.samples:
            texts = [text for text in sample.references if text.strip()]
            if texts and all(_value(text) is None for text in texts):
                raise InputError(
                    f"the reference of sample {sample.id!r} holds no number: {texts[0]!r:.80}. An expression, a time "
                    f"and a decimal comma are none. {_REMEDY}"
                )
            doubtful += [(sample.id, text) for text in texts if _value(text) is None or _has_several_numbers(text)]
        if doubtful:
            _log.warning(
                "%s: %d references are more than a number, and only their last digits count. The first is that of "
                "sample %r: %.80r. %s",
                *(self.name, len(doubtful), *doubtful[0], _REMEDY),
            )

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float]]:
        tolerance = Fraction(str(self.options.tolerance))
        for sample in batch:
            given = _value(sample.output)
            right = [value for value in map(_value, sample.references) if value is not None]
            yield given is not None and any(abs(given - each) <= tolerance * abs(each) for each in right), 1

    def vote_key(self, sample: Sample) -> Hashable | None:
        return _value(sample.output)


def _has_several_numbers(reference: str) -> bool:
    """A worked solution that ends in `#### 18`, as GSM8K's do, says which of its numbers is meant."""
    return bool(_TWO_NUMBERS.search(_ONE_NUMBER.sub("", reference.rpartition("####")[2][-_LONGEST_NUMBER:])))


def _value(text: str) -> Fraction | None:
    """Exact, because floats cannot tell apart two long integers."""
    number = last_number(text)
    if number is None or len(number) > _LONGEST_NUMBER:
        return None
    numerator, _, denominator = number.partition("/")
    return Fraction(numerator) / Fraction(denominator or 1)
