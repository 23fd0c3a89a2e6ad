"""`verify`: whether a stored result follows from its own statistics."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.analysis.conclusions import arena_problems, meta_problems, stress_problems
from harness.analysis.stored import Line, Stored, StoredMetric, StoredMetrics, is_same, stored_files
from harness.api.errors import HarnessError, NewerFormatError, explain
from harness.api.metric import Metric
from harness.digest import file_sha256
from harness.result.kinds import ArenaResult, MetaResult, ShardResult, StressResult
from harness.result.read import load_result, load_suite
from harness.result.schema import SAMPLES, Estimate, MetricRecord, Result
from harness.runner.suite import average
from harness.runner.summarize import Summary, finite, plain_estimate, values_of


@dataclass(frozen=True)
class Verification:
    path: Path
    problems: Sequence[str]

    @property
    def ok(self) -> bool:
        return not self.problems


def verify(paths: Stored | Iterable[Stored], *, custom_metrics: Iterable[type[Metric]] = ()) -> list[Verification]:
    """Recompute the scores, intervals and hashes of every result and suite in or below some paths.

    It needs neither models nor data. ``custom_metrics`` are classes that no installed plugin provides.
    """
    metrics, files = StoredMetrics(custom_metrics), stored_files(paths)
    found = []
    for file in files:
        problems: list[str] = []
        try:
            problems.extend(_problems_in(file, metrics))
        except Exception as error:
            if isinstance(error, NewerFormatError) and len(files) == 1:
                raise
            problems.append(fault(error, file))
        found.append(Verification(file, problems))
    return found


def fault(error: Exception, file: Path) -> str:
    """What is wrong with a file that could not be read through. A stranger's may hold anything."""
    if isinstance(error, HarnessError):
        return str(error).removeprefix(f"{file}: ")
    return f"its contents are not as a run writes them ({explain(error)})"


def _problems_in(file: Path, metrics: StoredMetrics) -> Iterator[str]:
    if not (suite := load_suite(file)):
        yield from problems_of(load_result(file), metrics)
        return
    summary, results = suite
    found = average(summary, results)
    for key in ("value", "low", "high"):
        if not is_same(summary[key], found[key]):
            yield f"the average's {key} is {summary[key]}, but its tasks give {found[key]}"
    for member, result in zip(summary["tasks"], results, strict=True):
        if member["task"] != result.task.name:
            yield f"it lists {member['task']}, but that result is of {result.task.name}"
        yield from (f"{result.task.name}: {problem}" for problem in problems_of(result, metrics))


def problems_of(result: Result, metrics: StoredMetrics) -> Iterator[str]:
    lines = list(result.statistics())
    samples = result.path.with_name(SAMPLES)
    if samples.exists() and file_sha256(samples) != result.files.get(SAMPLES):
        yield f"{SAMPLES} has changed since the run wrote it"
    yield from _count_problems(result, lines)
    if isinstance(result, ArenaResult):
        yield from arena_problems(result, lines)
        return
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
    if isinstance(result, MetaResult):
        yield from meta_problems(result, lines, metrics)
    if isinstance(result, StressResult):
        yield from stress_problems(result, lines, metrics)


def value_problem(result: Result, lines: Sequence[Line], stored: StoredMetric, name: str) -> str | None:
    """The checks of one score that need no resampling."""
    if problem := next(_count_problems(result, lines), None):
        return problem
    claim, score = result.scores[name], stored.scores[name]
    rows = [row for row in stored.rows(lines) if row is not None]
    found = plain_estimate(score, values_of(stored.metric, rows).get(score.name), len(rows), len(lines))
    if gap := _gap(claim, found):
        return f"{name}: {gap}"
    ends = [end for end in (claim.low, claim.value, claim.high) if end is not None]
    if any(first > second + 1e-6 for first, second in itertools.pairwise(ends)):
        return f"the interval of {name} does not hold its value"
    return f"the bounds of {name} hold nothing" if claim.bounds and claim.bounds[0] >= claim.bounds[1] else None


def _count_problems(result: Result, lines: Sequence[Line]) -> Iterator[str]:
    expected = result.shard.samples if isinstance(result, ShardResult) else result.task.limit or result.dataset.rows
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
            if gap := _gap(estimates[name], summary.estimate(stored.scores[name])):
                yield f"{name}{where}: {gap}{hint}"
    for name in record.scores:
        if not result.scores[name].signature.startswith(f"metric:{record.name}.v{record.version}|"):
            yield f"the signature of {name} is not that of its metric"
    for key in record.details.keys() & whole.values.keys():
        if not is_same(record.details[key], finite(whole.values[key])):
            yield f"{record.label}: {key} is {record.details[key]}, but the statistics give {whole.values[key]}{hint}"


def _summary(stored: StoredMetric, record: MetricRecord, lines: Sequence[Line]) -> Summary:
    return Summary(stored.metric, stored.rows(lines), [line.get("cluster") for line in lines], record.intervals_version)


def _gap(stored: Estimate, found: Mapping[str, Any]) -> str | None:
    """The first field that differs."""
    for key, value in found.items():
        claim = getattr(stored, key)
        if not (is_same(claim, value) if key in ("value", "low", "high") else claim == value):
            return f"{key} is {json.dumps(claim)}, but the statistics give {json.dumps(value)}"
    return None
