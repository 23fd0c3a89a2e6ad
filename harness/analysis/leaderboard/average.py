"""The average that combines a board's columns into one number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.analysis.leaderboard.column_runs import ColumnRuns
from harness.analysis.leaderboard.parts import Span
from harness.result.schema import Estimate
from harness.scoring.summarize import finite
from harness.stats.intervals import weighted_mean


@dataclass(frozen=True)
class Term:
    """A column's score enters the average as ``(score - zero) / unit``."""

    column_runs: ColumnRuns
    share: float
    zero: float = 0.0
    unit: float = 1.0

    def estimate(self, system: str) -> Estimate:
        return self.column_runs.runs[system].result.scores[self.column_runs.score]

    def span(self, system: str) -> tuple[float, float | None, float | None]:
        """Return the value and its interval on the average's scale."""
        found = self.estimate(system)
        low, high = (None if end is None else (end - self.zero) / self.unit for end in (found.low, found.high))
        value = ((found.value or 0) - self.zero) / self.unit
        return (value, low, high) if self.unit > 0 else (value, high, low)

    def __str__(self) -> str:
        text = f"{self.column_runs.task} {self.column_runs.score}"
        if self.unit < 0:
            text = f"({self.zero:g} - {text})"
        elif self.zero:
            text = f"({text} {'-' if self.zero > 0 else '+'} {abs(self.zero):g})"
        return text if abs(self.unit) == 1 else f"{text} / {abs(self.unit):g}"


@dataclass(frozen=True)
class Average:
    terms: Sequence[Term]
    higher_is_better: bool
    formula: str

    def by_task(self) -> list[list[Term]]:
        """Group the terms by task.

        Different tasks are independent. Scores of one task are taken to be fully correlated, which is conservative.
        """
        tasks = dict.fromkeys(term.column_runs.task_name for term in self.terms)
        return [[term for term in self.terms if term.column_runs.task_name == task] for task in tasks]

    def of(self, system: str) -> Span:
        groups = self.by_task()
        # NaN stands for a missing end, and carries through to the average's.
        spans = [
            np.average(np.array([term.span(system) for term in terms], dtype=float), 0, [term.share for term in terms])
            for terms in groups
        ]
        return Span(*map(finite, weighted_mean(spans, [sum(term.share for term in terms) for terms in groups])))


def average_of(columns: Sequence[ColumnRuns], *, by_size: bool) -> Average | None:
    """Return the average of the columns, or None if no column can enter one.

    It is a plain mean if the scores share a scale. Otherwise bounded scores are rescaled to run from 0 to 1, and the
    rest are left out.
    """
    weighted = {each: each.example for each in columns if each.example and each.weight}
    scales = {(example.higher_is_better, example.bounds or each.score) for each, example in weighted.items()}
    is_plain = len(scales) == 1
    kept = {each: example for each, example in weighted.items() if is_plain or example.bounds}
    if not kept:
        return None
    weights = {each: each.weight * (max(1, example.n) if by_size else 1) for each, example in kept.items()}
    terms = [
        Term(each, weights[each] / sum(weights.values()), *(() if is_plain else _zero_and_unit(example)))
        for each, example in kept.items()
    ]
    formula = _formula(terms)
    if unbounded := [f"{each.task} {each.score}" for each in weighted if each not in kept]:
        formula += f". Left out for having no bounds: {', '.join(unbounded)}"
    return Average(terms, scales.pop()[0] if is_plain else True, formula)


def _zero_and_unit(example: Estimate) -> tuple[float, float]:
    bottom, top = example.bounds or (0, 1)
    return (bottom, top - bottom) if example.higher_is_better else (top, bottom - top)


def _formula(terms: Sequence[Term]) -> str:
    if len(terms) == 1:
        return str(terms[0])
    if len({term.share for term in terms}) == 1:
        return f"({' + '.join(map(str, terms))}) / {len(terms)}"
    return " + ".join(f"{term.share:.4g} × {term}" for term in terms)
