"""The `verify` command, which checks that a stored result follows from its own statistics."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.analysis.conclusions import arena_problems, meta_problems, stress_problems
from harness.api.errors import NewerFormatError
from harness.api.metric import Metric
from harness.result.kinds import ArenaResult, MetaResult, StressResult
from harness.result.read import load_result, load_suite
from harness.result.schema import Result
from harness.result.search import Stored, stored_files
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.recompute import fault, file_problems, is_same, run_problems
from harness.scoring.suite import suite_average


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


def _problems_in(file: Path, metrics: StoredMetrics) -> Iterator[str]:
    if not (suite := load_suite(file)):
        yield from _problems_of(load_result(file), metrics)
        return
    summary, results = suite
    average = suite_average(summary.average, summary.tasks, results)
    for key in ("value", "low", "high"):
        if not is_same(claim := getattr(summary, key), value := getattr(average, key)):
            yield f"the average's {key} is {claim}, but its tasks give {value}"
    for member, result in zip(summary.tasks, results, strict=True):
        if member.task != result.task.name:
            yield f"it lists {member.task}, but that result is of {result.task.name}"
        yield from (f"{result.task.name}: {problem}" for problem in _problems_of(result, metrics))


def _problems_of(result: Result, metrics: StoredMetrics) -> Iterator[str]:
    lines = list(result.statistics())
    if isinstance(result, ArenaResult):
        yield from file_problems(result, lines)
        yield from arena_problems(result, lines)
        return
    yield from run_problems(result, lines, metrics)
    if isinstance(result, MetaResult):
        yield from meta_problems(result, lines, metrics)
    if isinstance(result, StressResult):
        yield from stress_problems(result, lines, metrics)
