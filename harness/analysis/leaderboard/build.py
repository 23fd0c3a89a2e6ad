"""`leaderboard`: folders of results to boards."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.analysis.leaderboard.average import average_of
from harness.analysis.leaderboard.board import make_board
from harness.analysis.leaderboard.column_runs import ColumnRuns, ColumnSpec, usual_score
from harness.analysis.leaderboard.parts import Board, Leaderboard, LeftOut
from harness.analysis.leaderboard.runs import Run, named_runs
from harness.api.errors import InputError, suggest
from harness.api.metric import Metric
from harness.folders import PathLike
from harness.result.read import load_result
from harness.result.schema import RESULT, Result
from harness.result.search import Stored, stored_files
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.recompute import fault
from harness.spec.find import SuiteFile, find

_log = logging.getLogger(__name__)


def leaderboard(
    folders: Stored | Iterable[Stored],
    *,
    suite: PathLike | None = None,
    tasks: str | Iterable[str] = (),
    custom_metrics: Iterable[type[Metric]] = (),
) -> Leaderboard:
    """Rank the systems whose results lie in or below some folders.

    The columns are those of ``suite``, or the ``tasks`` (each ``NAME[:SCORE]``), or else every task that is found.
    """
    named = [tasks] if isinstance(tasks, str) else list(tasks)
    if suite and named:
        raise InputError("give a suite or tasks, not both.")
    suite_file = _suite(suite) if suite else None
    gathered = _Gathered(stored_files(folders, [RESULT]))
    metrics = StoredMetrics(custom_metrics)
    # A run that turns out to be corrupt has no say in the choice of columns.
    while not gathered.check(specs := _column_specs(gathered, suite_file, named), metrics):
        pass
    columns = [ColumnRuns(spec, gathered.of(spec.task)) for spec in specs]
    if suite_file:
        boards = _boards(columns, suite_file.spec.average, title=suite_file.spec.name, is_asked=True)
    else:
        groups = [columns] if named else _connected(columns)
        boards = [board for group in groups for board in _boards(group, "macro", is_asked=bool(named))]
    return Leaderboard(boards, gathered.left_out + _not_shown(gathered.runs, columns))


class _Gathered:
    """The runs that can be read. One that cannot is reported, and stops nothing."""

    def __init__(self, files: Sequence[Path]) -> None:
        self.left_out: list[LeftOut] = []
        results = []
        for file in files:
            try:
                results.append(load_result(file))
            except Exception as error:
                self._skip(file, error)
        self.runs = named_runs([each for each in results if type(each) is Result])
        self._require_some()

    def of(self, task: str) -> list[Run]:
        return [run for run in self.runs if run.task == task]

    def check(self, specs: Sequence[ColumnSpec], metrics: StoredMetrics) -> bool:
        """Whether all the runs were sound."""
        sound = []
        for run in self.runs:
            try:
                for spec in (each for each in specs if each.task == run.task):
                    run.check(spec.score, metrics)
                sound.append(run)
            except Exception as error:
                self._skip(run.result.path, error)
        self.runs, before = sound, self.runs
        self._require_some()
        return len(sound) == len(before)

    def _skip(self, file: Path, error: Exception) -> None:
        self.left_out.append(LeftOut(str(file), fault(error, file)))
        _log.warning("%s is skipped: %s", file, self.left_out[-1].reason)

    def _require_some(self) -> None:
        if not self.runs:
            raise InputError("no result of `run` or `score` can be read. `harness verify` says more about each.")


def _suite(name: PathLike) -> SuiteFile:
    found = find(name)
    if not isinstance(found, SuiteFile):
        raise InputError(f"{name} is a task, not a suite. Name it with --task.")
    return found


def _column_specs(gathered: _Gathered, suite: SuiteFile | None, named: Sequence[str]) -> list[ColumnSpec]:
    known = sorted({run.task for run in gathered.runs})
    if suite:
        if not any(file.spec.name in known for file in suite.tasks):
            raise InputError(f"no result is of a task in {suite.spec.name}. They are of {', '.join(known)}.")
        return [
            ColumnSpec(
                file.spec.name,
                member.score or file.spec.score or usual_score(gathered.of(file.spec.name)),
                member.weight,
                file,
            )
            for file, member in zip(suite.tasks, suite.spec.tasks, strict=True)
        ]
    specs = []
    for given in named or known:
        task, _, score = (given, "", "") if given in known or ":" not in given else given.rpartition(":")
        if task not in known:
            raise InputError(f"no result is of the task {task!r}. {suggest(task, known)}")
        scores = {name for run in gathered.of(task) for name in run.result.scores}
        if score and score not in scores:
            raise InputError(f"no result of {task} has the score {score!r}. {suggest(score, scores)}")
        specs.append(ColumnSpec(task, score or usual_score(gathered.of(task))))
    return list(dict.fromkeys(specs))


def _connected(columns: Sequence[ColumnRuns]) -> list[list[ColumnRuns]]:
    """Tasks that no system links have nothing to say about each other, and get boards of their own."""
    groups: list[list[ColumnRuns]] = []
    for column_runs in (each for each in columns if each.runs):
        linked = [group for group in groups if any(each.runs.keys() & column_runs.runs.keys() for each in group)]
        merged = [each for each in columns if each is column_runs or any(each in group for group in linked)]
        groups = [group for group in groups if group not in linked] + [merged]
    return sorted(groups, key=lambda group: group[0].task)


def _boards(columns: Sequence[ColumnRuns], averaging: str, *, title: str | None = None, is_asked: bool) -> list[Board]:
    # A task that nobody has completed, such as someone's trial with --limit, unranks no one unless it was asked for.
    required = columns if is_asked else [each for each in columns if each.standard] or columns
    average = None if averaging == "none" else average_of(required, by_size=averaging == "micro")
    if average is None and len(columns) > 1:
        alone = [
            ColumnRuns(dataclasses.replace(each.spec, weight=1), list(each.runs.values()))
            for each in columns
            if each.runs
        ]
        return [board for each in alone for board in _boards([each], "macro", is_asked=True)]
    tasks = list(dict.fromkeys(each.task for each in columns))
    title = title or (", ".join(tasks) if len(tasks) <= 5 else f"{len(tasks)} tasks")
    return [make_board(title, columns, required, average)]


def _not_shown(runs: Sequence[Run], columns: Sequence[ColumnRuns]) -> list[LeftOut]:
    shown = {run for each in columns for run in each.runs.values()}
    by_task = {each.task: each for each in columns}
    return [
        LeftOut(str(run.result.path), by_task[run.task].why_not_shown(run))
        for run in runs
        if run not in shown and run.task in by_task
    ]
