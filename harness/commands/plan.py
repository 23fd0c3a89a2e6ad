"""The jobs and suites that some TASK arguments stand for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.api.model import Model
from harness.api.options import ModelRef
from harness.folders import PathLike, several
from harness.runner.job import Job
from harness.runner.yaml_task import YamlTask
from harness.runtime.client import Client
from harness.runtime.metrics import ChosenMetric
from harness.runtime.session import Session
from harness.spec.find import SuiteFile, find
from harness.spec.schema import Suite
from harness.spec.selector import Origin
from harness.spec.task import TaskFile, origin_in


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
    ) -> None:
        self._session = session
        self._added = added
        self._model = None if model is None else session.client(model, Origin.user("model"))
        self._jobs: dict[tuple[Path, Client | None], Job] = {}
        self.suites: list[PlannedSuite] = []
        self.files: list[TaskFile] = []
        for name in several(tasks):
            found = find(name)
            if isinstance(found, SuiteFile):
                self._add_suite(found)
            else:
                self._job(found, self._model)
        self.jobs = list(self._jobs.values())

    def _add_suite(self, suite: SuiteFile) -> None:
        model = self._model or self._named_in(suite)
        jobs, members = [self._job(task, model) for task in suite.tasks], []
        for index, (member, job) in enumerate(zip(suite.spec.tasks, jobs, strict=True)):
            job.check_score(member.score, suite.document.place("tasks", index, "score"))
            members.append(member.model_copy(update={"task": job.task.name}))
        self.suites.append(PlannedSuite(suite.spec.model_copy(update={"tasks": members}), jobs))

    def _named_in(self, file: TaskFile | SuiteFile) -> Client | None:
        if file.spec.model is None:
            return None
        return self._session.client(file.spec.model, origin_in(file.document, "model"))

    def _job(self, file: TaskFile, model: Client | None) -> Job:
        model = model or self._named_in(file)
        key = (file.document.path.resolve(), model)
        if key not in self._jobs:
            self._jobs[key] = Job(self._session, YamlTask(file, model), model, self._added)
            self.files.append(file)
        return self._jobs[key]
