"""Checks that a stored result's numbers follow from its own rows."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from harness.api.errors import HarnessError, explain
from harness.api.metric import Metric, Score
from harness.digest import file_sha256
from harness.result.kinds import ShardResult
from harness.result.schema import SAMPLES, Estimate, MetricRecord, Result, expected_samples
from harness.scoring.summarize import Row, Summary, finite, plain_estimate, values_of

Line = Mapping[str, Any]


@dataclass(frozen=True)
class StoredMetric:
    metric: Metric
    label: str
    scores: Mapping[str, Score]
    """The metric's scores, by their names in the result."""

    def rows(self, lines: Sequence[Line]) -> list[Row | None]:
        return [line["rows"][self.label] for line in lines]


class MetricFinder(Protocol):
    def of(self, result: Result, record: MetricRecord) -> StoredMetric: ...


def is_same(stored: float | None, found: float | None) -> bool:
    """Return whether two values are equal, apart from the rounding that the order of a sum causes."""
    if stored is None or found is None:
        return stored is found
    return math.isclose(stored, found, rel_tol=1e-9, abs_tol=1e-12)


def fault(error: Exception, file: Path) -> str:
    """Describe what is wrong with a file that could not be read to its end. A stranger's file may hold anything."""
    if isinstance(error, HarnessError):
        return str(error).removeprefix(f"{file}: ")
    return f"its contents are not as a run writes them ({explain(error)})"


def run_problems(result: Result, lines: Sequence[Line], metrics: MetricFinder) -> Iterator[str]:
    """Yield each way in which a result's scores do not follow from its statistics."""
    yield from file_problems(result, lines)
    claimed = [score for record in result.metrics for score in record.scores]
    if odd := set(claimed) ^ set(result.scores):
        yield f"its metrics and its scores disagree about {min(odd)}"
        return
    groups = defaultdict(list)
    for line in lines:
        if "group" in line:
            groups[line["group"]].append(line)
    if claimed and any(list(result.groups.get(group, ())) != claimed for group in {**groups, **result.groups}):
        yield "its groups and their scores are not those of its statistics"
        return
    for record in result.metrics:
        if record.scores:
            yield from _metric_problems(result, record, metrics.of(result, record), lines, groups)


def file_problems(result: Result, lines: Sequence[Line]) -> Iterator[str]:
    samples = result.path.with_name(SAMPLES)
    if samples.exists() and file_sha256(samples) != result.files.get(SAMPLES):
        yield f"{SAMPLES} has changed since the run wrote it"
    yield from _count_problems(result, lines)


def value_problem(result: Result, lines: Sequence[Line], stored: StoredMetric, name: str) -> str | None:
    """Run the checks of one score that need no resampling, and return the first problem, or None."""
    if problem := next(_count_problems(result, lines), None):
        return problem
    claim, score = result.scores[name], stored.scores[name]
    rows = [row for row in stored.rows(lines) if row is not None]
    found = plain_estimate(score, values_of(stored.metric, rows).get(score.name), len(rows), len(lines))
    if gap := _first_mismatch(claim, found):
        return f"{name}: {gap}"
    ends = [end for end in (claim.low, claim.value, claim.high) if end is not None]
    if any(first > second + 1e-6 for first, second in itertools.pairwise(ends)):
        return f"the interval of {name} does not hold its value"
    return f"the bounds of {name} hold nothing" if claim.bounds and claim.bounds[0] >= claim.bounds[1] else None


def _count_problems(result: Result, lines: Sequence[Line]) -> Iterator[str]:
    expected = result.shard.samples if isinstance(result, ShardResult) else expected_samples(result)
    distinct = len({line["id"] for line in lines})
    if not len(lines) == distinct == expected == result.counts["samples"]:
        yield f"it should have {expected} samples, but its statistics have {len(lines)} with {distinct} distinct ids"
    for name, estimate in result.scores.items():
        if not estimate.signature.endswith(f"|task:{result.task.fingerprint[:16]}"):
            yield f"the signature of {name} is not that of its task"


def _metric_problems(
    result: Result,
    record: MetricRecord,
    stored: StoredMetric,
    lines: Sequence[Line],
    groups: Mapping[str, Sequence[Line]],
) -> Iterator[str]:
    installed = stored.metric.version
    hint = "" if record.is_mean or installed == record.version else f" (by version {installed}, not {record.version})"
    whole = _summary(stored, record, lines)
    parts = [("", whole, result.scores)]
    parts += [
        (f" in {group}", _summary(stored, record, groups[group]), result.groups[group]) for group in result.groups
    ]
    for where, summary, estimates in parts:
        for name in record.scores:
            if gap := _first_mismatch(estimates[name], summary.estimate(stored.scores[name])):
                yield f"{name}{where}: {gap}{hint}"
    for name in record.scores:
        if not result.scores[name].signature.startswith(f"metric:{record.name}.v{record.version}|"):
            yield f"the signature of {name} is not that of its metric"
    for key in record.details.keys() & whole.values.keys():
        if not is_same(record.details[key], finite(whole.values[key])):
            yield f"{record.label}: {key} is {record.details[key]}, but the statistics give {whole.values[key]}{hint}"


def _summary(stored: StoredMetric, record: MetricRecord, lines: Sequence[Line]) -> Summary:
    return Summary(stored.metric, stored.rows(lines), [line.get("cluster") for line in lines], record.intervals_version)


def _first_mismatch(stored: Estimate, found: Mapping[str, Any]) -> str | None:
    """Describe the first field that differs, or return None if all agree."""
    for key, value in found.items():
        claim = getattr(stored, key)
        if not (is_same(claim, value) if key in ("value", "low", "high") else claim == value):
            return f"{key} is {json.dumps(claim)}, but the statistics give {json.dumps(value)}"
    return None
