"""`run` and `validate`."""

import logging
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from harness.api.errors import DataError, HarnessError, InputError, RunError
from harness.api.model import Model
from harness.api.options import ModelRef
from harness.folders import PathLike, several
from harness.result.schema import Result
from harness.result.write import check_writable, task_folder
from harness.runner.client import Client
from harness.runner.cluster.driver import attach
from harness.runner.job import Job
from harness.runner.metrics import Chosen, MetricRef, choose
from harness.runner.outcome import Results, check_max_missing, conclude
from harness.runner.session import Session
from harness.runner.shard import ShardNumber
from harness.runner.suite import store_average
from harness.spec.find import SuiteFile, find
from harness.spec.schema import Suite
from harness.spec.selector import Origin
from harness.spec.task import LoadedTask, TaskFile, origin_in

_log = logging.getLogger(__name__)


def run(
    tasks: PathLike | Iterable[PathLike],
    model: ModelRef | Model | None = None,
    *,
    metrics: MetricRef | Iterable[MetricRef] = (),
    limit: int | None = None,
    out: PathLike = "results",
    cache: bool = True,
    allow: Collection[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    shard: str | None = None,
    max_missing: float | None = None,
) -> Results:
    """Run tasks and suites on a model, and store one result for each task under ``out``.

    ``metrics`` add to each task's own, and replace those of the same name. Every task is checked before any
    model loads. If some then fail, the others still run, and ``PartialRunError`` carries their results.
    ``workers`` starts local processes, and ``scheduler`` is the address of a Dask cluster. ``shard`` is ``"I/N"``:
    only that part of each task runs, for ``merge``. A score that lacks more than the share ``max_missing`` of its
    samples is stored, and is then a failure too.
    """
    check_max_missing(max_missing)
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be 1 or more, not {limit}.")
    folder = Path(out).expanduser()
    check_writable(folder)
    part = None if shard is None else ShardNumber.named(shard)
    with Session(cache=cache, allow=allow) as session:
        attach(session, workers, scheduler)
        plan = _Plan(session, tasks, model, choose(metrics))
        for job in plan.jobs:
            if not job.model:
                raise InputError(f"{job.name}: no model is named. Pass --model, such as hf:distilbert/distilgpt2.")
        failures: dict[Job, HarnessError] = {}
        loaded: dict[Job, LoadedTask] = {}
        for job in plan.jobs:
            try:
                with session.memo.cache.journalled({}) as checks:
                    loaded[job] = job.load(limit)
                if part:
                    suites = [_by_name(suite) for suite, own in plan.suites if job in own]
                    job.shard = part.of(loaded[job], suites, checks)
            except (DataError, RunError) as error:
                failures[job] = error
        stored = _run_each(loaded, folder, failures)
    results = Results()
    results.extend(stored.values())
    for suite, jobs in plan.suites:
        if not (part or failures.keys() & set(jobs)):
            results.suites.append(store_average(suite.spec, [stored[job] for job in jobs], folder))
    return conclude(results, {job.name: error for job, error in failures.items()}, max_missing)


def validate(
    tasks: PathLike | Iterable[PathLike],
    model: ModelRef | Model | None = None,
    *,
    metrics: MetricRef | Iterable[MetricRef] = (),
    allow: Collection[str] = (),
) -> list[tuple[str, int]]:
    """Make every check that ``run`` makes before it loads a model. Returns each task's name and size."""
    with Session(cache=False, allow=allow) as session:
        jobs = _Plan(session, tasks, model, choose(metrics)).jobs
        sizes = [(job.name, len(job.load(None).items)) for job in jobs]
        for job in jobs:
            if job.file.for_chat and not job.model:
                job.file.for_chat.load(None)
        return sizes


def _by_name(suite: SuiteFile) -> Suite:
    """With its tasks' own names in place of their paths."""
    members = zip(suite.spec.tasks, suite.tasks, strict=True)
    return suite.spec.model_copy(update={"tasks": [m.model_copy(update={"task": t.spec.name}) for m, t in members]})


def _run_each(loaded: dict[Job, LoadedTask], out: Path, failures: dict[Job, HarnessError]) -> dict[Job, Result]:
    stored = {}
    for number, (job, task) in enumerate(loaded.items(), 1):
        assert job.model
        if len(loaded) > 1:
            _log.info("%s (%d of %d)", job.name, number, len(loaded))
        try:
            check_writable(task_folder(out, job.model.adapter, job.model.alias or job.model.model.name, job.name))
            result, failure = job.run(task, job.model, out)
        except HarnessError as error:
            result, failure = None, error
        if result:
            stored[job] = result
        if failure:
            failures[job] = failure
    return stored


class _Plan:
    """The jobs that some TASK arguments stand for. A task that is named twice runs once."""

    def __init__(
        self,
        session: Session,
        tasks: PathLike | Iterable[PathLike],
        model: ModelRef | Model | None,
        added: Sequence[Chosen],
    ) -> None:
        self._session = session
        self._added = added
        self._model = None if model is None else session.client(model, Origin.user("model"))
        self._jobs: dict[tuple[Path, Client | None], Job] = {}
        self.suites: list[tuple[SuiteFile, list[Job]]] = []
        for name in several(tasks):
            found = find(name)
            if isinstance(found, TaskFile):
                self._job(found, self._model)
                continue
            shared = self._model or self._named_in(found)
            jobs = [self._job(task, shared) for task in found.tasks]
            for index, (member, job) in enumerate(zip(found.spec.tasks, jobs, strict=True)):
                job.check_score(member.score, found.document.place("tasks", index, "score"))
            self.suites.append((found, jobs))
        self.jobs = list(self._jobs.values())

    def _named_in(self, file: TaskFile | SuiteFile) -> Client | None:
        if file.spec.model is None:
            return None
        return self._session.client(file.spec.model, origin_in(file.document, "model"))

    def _job(self, file: TaskFile, model: Client | None) -> Job:
        model = model or self._named_in(file)
        key = (file.document.path.resolve(), model)
        if key not in self._jobs:
            self._jobs[key] = Job(self._session, file, model, self._added)
        return self._jobs[key]
