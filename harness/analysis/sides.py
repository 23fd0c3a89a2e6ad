"""The runs that each side of a comparison stands for, and which of them belong together."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.api.errors import InputError
from harness.folders import PathLike
from harness.result.read import load_result, load_run, load_suite
from harness.result.schema import RESULT, Result
from harness.result.search import age, one_run, stored_files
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
        return Side(_newest([load_run(each, "compare") for each in given], "the list"))
    path = Path(str(given)).expanduser()
    if not (run := one_run(path)):
        results = [result for result in map(load_result, stored_files(path, [RESULT])) if type(result) is Result]
        if not results:
            raise InputError(f"{path} has no result of `run` or `score`. Shards must be joined with `merge` first.")
        return Side(_newest(results, str(path)))
    if suite := load_suite(run):
        summary, results = suite
        return Side([Run(result, member.score) for member, result in zip(summary.tasks, results, strict=True)])
    return Side([Run(load_run(run, "compare"))], is_one_run=True)


def _newest(results: Sequence[Result], label: str) -> list[Run]:
    """Return the newest run of each task and setting. A run of the model's earlier weights does not count."""
    runs = [Run(result) for result in sorted(results, key=age)]
    revisions = {run.result.model.title: run.result.model.revision for run in runs}
    newest: dict[tuple[str, ...], Run] = {}
    for run in runs:
        titles = {each.result.model.title for each in (run, newest.get(run.place, run))}
        if len(titles) > 1 and not run.result.model.holds_outputs:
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
        # A trial on the first few samples is no task of its own, where the task has a better run.
        left = [list(own.values()) for own in (ours, theirs)]
        left = [[run for run in own if not run.result.task.limit] or ([] if shared else own) for own in left]
        if len(left[0]) == len(left[1]) == 1:
            yield left[0][0], left[1][0]
        else:
            yield from [*((run, None) for run in left[0]), *((None, run) for run in left[1])]
