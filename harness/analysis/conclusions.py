"""Checks that the conclusions of a `meta`, `stress` or `arena` result follow from its statistics."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from harness.meta_evaluation import ratings, reactions, study
from harness.meta_evaluation.agreement import Panel
from harness.result.kinds import ArenaResult, MetaResult, StressResult
from harness.result.schema import Result
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.recompute import Line
from harness.scoring.summarize import finite, values_of_each


def arena_problems(result: ArenaResult, lines: Sequence[Line]) -> Iterator[str]:
    signature = next(iter(result.scores.values())).signature
    return _conclusion_problems(result, ratings.concluded([each.name for each in result.systems], lines, signature))


def meta_problems(result: MetaResult, lines: Sequence[Line], metrics: StoredMetrics) -> Iterator[str]:
    panel = Panel(lines, is_pairs=result.task.kind == "preferences")
    values = _values(result, lines, metrics)
    judged = {name: values[name] for name in values if not metrics.of_score(result, name).scores[name].is_diagnostic}
    again = study.concluded(panel, result.level, result.coefficient, result, judged)
    return _conclusion_problems(result, {"agreement": again.agreement, "tests": again.tests})


def stress_problems(result: StressResult, lines: Sequence[Line], metrics: StoredMetrics) -> Iterator[str]:
    again = reactions.concluded(lines, result, _values(result, lines, metrics))
    return _conclusion_problems(result, {"reactions": again.reactions})


def _values(result: Result, lines: Sequence[Line], metrics: StoredMetrics) -> dict[str, list[float | None]]:
    values, by_metric = {}, {}
    for name in result.scores:
        stored = metrics.of_score(result, name)
        if stored.label not in by_metric:
            version = next(each.intervals_version for each in result.metrics if each.label == stored.label)
            by_metric[stored.label] = values_of_each(stored.metric, stored.rows(lines), version)
        values[name] = [finite(own.get(stored.scores[name].name)) for own in by_metric[stored.label]]
    return values


def _conclusion_problems(result: Result, found: Mapping[str, Any]) -> Iterator[str]:
    for key, expected in found.items():
        stored, again = (dict(_leaves(to_jsonable_python(each), key)) for each in (getattr(result, key), expected))
        for place in {**stored, **again}:
            claim, value = stored.get(place), again.get(place)
            is_number = isinstance(claim, float) and isinstance(value, float)
            if not (math.isclose(claim or 0, value or 0, abs_tol=1e-6) if is_number else claim == value):
                yield f"{place} is {claim}, but the statistics give {value}"


def _leaves(value: Any, place: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, dict | list):
        yield place, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from _leaves(item, f"{place}.{key}")
