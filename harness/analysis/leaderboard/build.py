"""`leaderboard`: folders of results to boards."""

import dataclasses
import logging
import os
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
from harness.result.read import load_result, load_suite
from harness.result.schema import RESULT, SUITE, Result, score_for
from harness.result.search import Stored, stored_files
from harness.result.write import slug
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.recompute import fault
from harness.spec.find import ProvidedName, SuiteFile, find
from harness.spec.schema import Member, Suite
from harness.spec.task import TaskFile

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
    folders = [folders] if isinstance(folders, str | os.PathLike | Result) else list(folders)
    definition = _suite(suite, folders) if suite else None
    gathered = _Gathered(stored_files(folders, [RESULT]))
    metrics = StoredMetrics(custom_metrics)
    # A run that turns out to be corrupt has no say in the choice of columns.
    while not gathered.check(specs := _column_specs(gathered, definition, named), metrics):
        pass
    columns = [ColumnRuns(spec, gathered.of(spec.task)) for spec in specs]
    if definition:
        boards = _boards(columns, definition.spec.average, title=definition.spec.name, is_asked=True)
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
        """Drop the runs that are not sound, and return whether all were."""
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


@dataclasses.dataclass(frozen=True)
class _StoredSuite:
    """A provider's suite, as its stored summary lists it. The provider itself need not be installed."""

    spec: Suite
    tasks: Sequence[ProvidedName]


def _suite(name: PathLike, folders: Iterable[Stored]) -> SuiteFile | _StoredSuite:
    found = find(name)
    if isinstance(found, TaskFile):
        raise InputError(f"{name} is a task, not a suite. Name it with --task.")
    if isinstance(found, SuiteFile):
        return found
    files = [file for file in stored_files(folders) if file.name == SUITE]
    own = [file for file in files if file.parent.parent.name == slug(str(found))]
    if not (stored := own and load_suite(max(own, key=lambda file: file.parent.name))):
        names = sorted({other[0].name for file in files if (other := load_suite(file))})
        remedy = f"These are: {', '.join(names[:10])}." if names else "If it is one task, name it with --task."
        raise InputError(f"no run of the suite {found} is stored there. {remedy}")
    summary = stored[0]
    weights = [1 if summary.average == "micro" else each.weight for each in summary.tasks]
    members = [Member(task=e.task, score=e.score, weight=w) for e, w in zip(summary.tasks, weights, strict=True)]
    spec = Suite.model_validate({"name": summary.name, "tasks": members, "average": summary.average})
    return _StoredSuite(spec, [dataclasses.replace(found, name=each.task.partition(":")[2]) for each in members])


def _column_specs(
    gathered: _Gathered, suite: SuiteFile | _StoredSuite | None, named: Sequence[str]
) -> list[ColumnSpec]:
    known = sorted({run.task for run in gathered.runs})
    names = sorted({run.task_name for run in gathered.runs})
    if suite:
        members = zip(suite.tasks, suite.spec.tasks, strict=True)
        specs = [_member_spec(gathered, name, *pair) for pair in members for name in _task_names(gathered, pair[0])]
        if not any(spec.task in known for spec in specs):
            raise InputError(f"no result is of a task in {suite.spec.name}. They are of {', '.join(names)}.")
        return specs
    specs = []
    for given in named or known:
        is_whole = given in known or given in names or ":" not in given
        task, _, score = (given, "", "") if is_whole else given.rpartition(":")
        runs = [run for run in gathered.runs if run.task == task or (named and run.task_name == task)]
        if not runs:
            raise InputError(f"no result is of the task {task!r}. {suggest(task, known)}")
        scores = {name for run in runs for name in run.result.scores}
        if score and score not in scores:
            raise InputError(f"no result of {task} has the score {score!r}. {suggest(score, scores)}")
        settings = sorted({run.task for run in runs if not score or score in run.result.scores})
        specs += [ColumnSpec(each, score or usual_score(gathered.of(each))) for each in settings]
    return list(dict.fromkeys(specs))


def _task_names(gathered: _Gathered, task: TaskFile | ProvidedName) -> list[str]:
    """Return the names of a suite's member in results. A provider may have given several tasks for it."""
    if isinstance(task, TaskFile):
        return [task.spec.name]
    return sorted({run.task_name for run in gathered.runs if run.result.task.source == str(task)}) or [str(task)]


def _member_spec(gathered: _Gathered, name: str, task: TaskFile | ProvidedName, member: Member) -> ColumnSpec:
    """Return a suite's column. It is of the suite's own setting, or else of the one that most systems were run in."""
    file = task if isinstance(task, TaskFile) else None
    wanted = [form.resolved() for form in (file, file.form_for_chat)] if file else []

    def support(label: str) -> tuple[bool, int, bool]:
        complete = [run for run in gathered.of(label) if not run.incompleteness(run.result.main_score or "")]
        records = [run.result.task for run in complete]
        is_wanted = any(each.spec in wanted if file else each.overrides == task.overrides for each in records)
        return is_wanted, len({run.system for run in complete}), not any(each.subset for each in records)

    label = max(sorted({run.task for run in gathered.runs if run.task_name == name}), key=support, default=name)
    runs, score = gathered.of(label), member.score or (file and file.spec.score)
    score = score_for(runs[0].result, score) if runs and score else score
    return ColumnSpec(label, score or usual_score(runs), member.weight, file)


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
    required = _usual_settings(columns if is_asked else [each for each in columns if each.standard] or columns)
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


def _usual_settings(columns: Sequence[ColumnRuns]) -> list[ColumnRuns]:
    """Return each task's setting that most systems completed, and any other whole one that all of those did too."""
    systems = {each: {system for system in each.runs if each.counts(system)} for each in columns}
    ordered = sorted(columns, key=lambda each: (len(systems[each]), not each.is_subset))
    usual = {each.task_name: each for each in ordered}

    def is_required(column: ColumnRuns, main: ColumnRuns) -> bool:
        return column.task == main.task or (not column.is_subset and systems[column] >= systems[main])

    return [each for each in columns if is_required(each, usual[each.task_name])]


def _not_shown(runs: Sequence[Run], columns: Sequence[ColumnRuns]) -> list[LeftOut]:
    shown = {run for each in columns for run in each.runs.values()}
    by_task = {each.task: each for each in columns}
    by_name = {each.task_name: each for each in columns}
    return [
        LeftOut(
            str(run.result.path),
            by_task[run.task].why_not_shown(run)
            if run.task in by_task
            else f"it is of {run.task}, and the column is of {by_name[run.task_name].task}",
        )
        for run in runs
        if run not in shown and run.task_name in by_name
    ]
