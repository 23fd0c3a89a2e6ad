"""The jobs and suites that some TASK arguments stand for."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.api.errors import InputError, UnsupportedError
from harness.api.model import Model
from harness.api.options import ModelRef
from harness.digest import digest
from harness.folders import PathLike, several
from harness.runner.job import Job, Loaded
from harness.runner.provided_task import provided_tasks
from harness.runner.yaml_task import YamlTask
from harness.runtime.client import Client
from harness.runtime.metrics import ChosenMetric
from harness.runtime.session import Session
from harness.spec.find import Overrides, ProvidedName, SuiteFile, check_taken, find
from harness.spec.schema import Suite
from harness.spec.selector import Origin
from harness.spec.task import TaskFile, origin_in

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlannedSuite:
    spec: Suite
    """The suite, with its tasks' own names in place of their paths."""
    jobs: Sequence[Job]


class Plan:
    """Making one checks every task and suite. A task that is named twice runs once."""

    def __init__(
        self,
        session: Session,
        tasks: PathLike | Iterable[PathLike],
        model: ModelRef | Model | None,
        added: Sequence[ChosenMetric],
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self._session = session
        self._added = added
        self._model = None if model is None else session.client(model, Origin.user("model"))
        self._jobs: dict[tuple[str, Client | None], list[Job]] = {}
        self._required: set[Job] = set()
        self.suites: list[PlannedSuite] = []
        self.files: dict[Job, TaskFile] = {}
        changes = Overrides(overrides or {})
        named = [find(name, changes) for name in several(tasks)]
        every = [task for each in named for task in (each.tasks if isinstance(each, SuiteFile) else [each])]
        check_taken(changes, every)
        for found in named:
            if isinstance(found, SuiteFile):
                self._add_suite(found)
            else:
                self._required.update(self._jobs_of(found, self._model))
        self.namings = list(self._jobs.values())
        """The jobs that each name stands for. A provider's may stand for several."""
        self.jobs = [job for jobs in self.namings for job in jobs]

    def load(self, job: Job, limit: int | None = None, subset: int | None = None) -> Loaded | None:
        """Load a job, or return None if it is optional and the model cannot take it. Its suites are then dropped."""
        try:
            return job.load(limit, subset)
        except UnsupportedError as error:
            if job in self._required:
                raise
            _log.warning("%s The suite runs without this task, and has no average.", error)
            self.suites = [suite for suite in self.suites if job not in suite.jobs]
            return None

    def _add_suite(self, suite: SuiteFile) -> None:
        model = self._model or self._named_in(suite)
        jobs, members = list[Job](), []
        for index, (member, task) in enumerate(zip(suite.spec.tasks, suite.tasks, strict=True)):
            named = self._jobs_of(task, model)
            if len(named) > 1 and len(suite.tasks) > 1 and suite.spec.average != "none":
                _log.warning(
                    "%s: each of the %d tasks of %s counts in this suite's average, with its own main score and the "
                    "whole `weight`. The group's own average is stored apart.",
                    *(suite.document.place("tasks", index), len(named), member.task),
                )
            for job in named:
                if any(job.task.name == other.task.name for other in jobs):
                    place = suite.document.place("tasks", index)
                    raise InputError(
                        f"{place}: the suite already has a task named {job.task.name!r}. To run a task file in two "
                        "settings, give one another `name` in its `set`."
                    )
                job.check_score(member.score, suite.document.place("tasks", index, "score"))
                members.append(member.model_copy(update={"task": job.task.name}))
                jobs.append(job)
                if not member.optional:
                    self._required.add(job)
        self.suites.append(PlannedSuite(suite.spec.model_copy(update={"tasks": members}), jobs))

    def _named_in(self, file: TaskFile | SuiteFile) -> Client | None:
        if file.spec.model is None:
            return None
        return self._session.client(file.spec.model, origin_in(file.document, "model"))

    def _jobs_of(self, task: TaskFile | ProvidedName, model: Client | None) -> list[Job]:
        """Return the one job of a task file, or a job for each task that a provider gives."""
        model = model or (self._named_in(task) if isinstance(task, TaskFile) else None)
        key = (_identity(task), model)
        if key in self._jobs:
            return self._jobs[key]
        if isinstance(task, TaskFile):
            self._jobs[key] = [Job(self._session, YamlTask(task, model), model, self._added)]
            self.files[self._jobs[key][0]] = task
        else:
            provided = provided_tasks(self._session, task, model)
            self._jobs[key] = [Job(self._session, each, model, self._added) for each in provided]
        return self._jobs[key]


def _identity(task: TaskFile | ProvidedName) -> str:
    """Return what two namings of one task share. Equal overrides from two folders may lead to different files."""
    if isinstance(task, ProvidedName):
        return digest([str(task), task.overrides, str(task.origin.folder)])
    folders = [str(task.document.source(*key.split(".")).folder) for key in task.overrides]
    return digest([str(task.document.path.resolve()), task.overrides, folders])
