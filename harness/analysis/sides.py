"""The runs that each side of a comparison stands for, and which of them belong together."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.api.errors import InputError
from harness.folders import PathLike
from harness.result.kinds import ShardResult
from harness.result.read import load_result, load_run, load_suite, load_summary
from harness.result.schema import SUITE, Result
from harness.result.search import age, one_run, stored_files, time_written
from harness.result.setting import setting

_log = logging.getLogger(__name__)
Given = Result | PathLike | Sequence[Result]


@dataclass(frozen=True)
class Run:
    result: Result
    score: str | None = None
    """The score that its suite names."""

    @property
    def setting(self) -> str:
        limit = self.result.task.limit
        return ", ".join(filter(None, [setting(self.result), f"first {limit}" if limit else ""]))

    @property
    def place(self) -> tuple[str, ...]:
        task = self.result.task
        # Every result of `score` has the same name, so only its texts tell it from another.
        return task.name, self.setting, "" if task.spec else task.fingerprint


@dataclass(frozen=True)
class Side:
    runs: Sequence[Run]
    is_one_run: bool = False


def side(given: Given) -> Side:
    """Return the runs of a result, a suite, a task's or a model's folder, or a list of results."""
    if isinstance(given, Result):
        return Side([Run(load_run(given, "compare"))], is_one_run=True)
    if isinstance(given, list | tuple):
        suites = [Path(suite["path"]) for suite in getattr(given, "suites", ())]
        return Side(_newest([load_run(each, "compare") for each in given], suites, "the list"))
    path = Path(str(given)).expanduser()
    run = one_run(path)
    if run and (suite := load_suite(run)):
        summary, results = suite
        return Side([Run(result, member.score) for member, result in zip(summary.tasks, results, strict=True)])
    if run == path:
        return Side([Run(load_run(run, "compare"))], is_one_run=True)
    files = stored_files(path)
    results = _whole_runs([load_result(file) for file in files if file.name != SUITE], path)
    if run:
        return Side([Run(_oldest_first(results)[-1])], is_one_run=True)
    return Side(_newest(results, sorted(file for file in files if file.name == SUITE), str(path)))


def _whole_runs(results: Sequence[Result], folder: Path) -> list[Result]:
    """Return the plain runs. Shards that await `merge` are refused, or an older run would stand for them."""
    runs = [result for result in results if type(result) is Result]
    for shard in (result for result in results if isinstance(result, ShardResult)):
        written = time_written(shard.path.parent)
        if not any(run.task.name == shard.task.name and time_written(run.path.parent) >= written for run in runs):
            raise InputError(f"{shard.path.parent} is a shard that has not been joined. Run `harness merge {folder}`.")
    if not runs:
        raise InputError(f"{folder} has no result of `run` or `score`.")
    return runs


def _oldest_first(results: Sequence[Result]) -> list[Result]:
    """Sort runs by when their answers were made. Rescoring an old run does not make it the model's newest."""
    by_name = {result.path.parent.name: result for result in results}

    def original(result: Result) -> Result:
        for _ in results if result.rescored_from else ():  # Bounded, since an edit could close the chain into a ring.
            result = by_name.get(result.rescored_from or "", result)
        return result

    return sorted(results, key=lambda result: (age(original(result)), age(result)))


def _newest(results: Sequence[Result], suites: Sequence[Path], label: str) -> list[Run]:
    """Return the newest run of each task and setting. A run of the model's earlier weights does not count."""
    scores = {member.task: member.score for file in suites for member in load_summary(file).tasks}
    runs = [
        Run(result, score if (score := scores.get(result.task.name)) in result.scores else None)
        for result in _oldest_first(results)
    ]
    revisions = {run.result.model.title: run.result.model.revision for run in runs}
    newest: dict[tuple[str, ...], Run] = {}
    for run in runs:
        if len(titles := {each.result.model.title for each in (run, newest.get(run.place, run))}) > 1:
            raise InputError(f"{label} holds runs of {' and '.join(sorted(titles))}. Name the folder of one model.")
        newest[run.place] = run
    current = []
    for _, run in sorted(newest.items()):
        model = run.result.model
        if model.holds_outputs or model.revision == revisions[model.title]:
            current.append(run)
        else:
            _log.warning("%s is left out: it is of earlier weights of %s.", run.result.path.parent, model.title)
    return current


def paired(first: Side, second: Side) -> Iterator[tuple[Run | None, Run | None]]:
    """Yield the runs of each task and setting. A side that lacks one has None."""
    if first.is_one_run and second.is_one_run:
        yield first.runs[0], second.runs[0]
        return
    by_task: dict[str, list[dict[tuple[str, ...], Run]]] = defaultdict(lambda: [{}, {}])
    for number, runs in enumerate((first.runs, second.runs)):
        for run in runs:
            by_task[run.result.task.name][number][run.place] = run
    for ours, theirs in by_task.values():
        shared = [place for place in ours if place in theirs]
        yield from ((ours.pop(place), theirs.pop(place)) for place in shared)
        # A trial on the first few samples is no task of its own, where the task has a better run or no baseline.
        left = [list(own.values()) for own in (ours, theirs)]
        left = [[run for run in own if not run.result.task.limit] or ([] if shared else own) for own in left]
        if not (left[1] or shared):
            left[0] = [run for run in left[0] if not run.result.task.limit]
        if len(left[0]) == len(left[1]) == 1:
            yield left[0][0], left[1][0]
        else:
            yield from [*((run, None) for run in left[0]), *((None, run) for run in left[1])]
