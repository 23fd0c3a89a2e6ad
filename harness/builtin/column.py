"""A number that is already in the data, so that scores made elsewhere can be judged like any metric's."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from harness.api.errors import InputError, suggest
from harness.api.metric import Metric, Score, TaskInfo
from harness.api.options import Options
from harness.api.sample import Sample
from harness.spec.rated import as_rating


class ColumnOptions(Options):
    column: str
    """Dots lead into a mapping."""
    higher_is_better: bool = True


class ColumnMetric(Metric):
    options: ColumnOptions

    def needs(self, kind: str) -> Collection[str]:
        return ()

    def scores(self) -> Sequence[Score]:
        return [Score(self.name, self.options.higher_is_better)]

    def check(self, task: TaskInfo) -> None:
        for sample in task.samples:
            try:
                self._value(sample)
            except InputError as error:
                raise InputError(f"sample {sample.id!r}: {error}") from None

    def measure(self, batch: Sequence[Sample]) -> Iterable[Sequence[float] | None]:
        return [None if (value := self._value(sample)) is None else (value, 1) for sample in batch]

    def _value(self, sample: Sample) -> float | None:
        name = self.options.column
        value: Any = sample.row
        for key in [name] if name in value else name.split("."):
            if not isinstance(value, dict) or key not in value:
                raise InputError(
                    f"the data has no column {name!r}. {suggest(key, value if isinstance(value, dict) else ())}"
                )
            value = value[key]
        return as_rating(value)
