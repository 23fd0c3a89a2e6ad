"""`run` and `validate`."""

import functools
import logging
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from harness.api.errors import DataError, InputError, RunError
from harness.api.model import Model
from harness.api.options import ModelRef
from harness.commands.plan import Plan
from harness.commands.shard import Shard, ShardNumber
from harness.commands.suite import store_provided_summaries, store_summary
from harness.commands.windows import check_windows
from harness.folders import PathLike
from harness.result.tags import checked_tags
from harness.result.write import check_writable, result_folder
from harness.runner.job import Job, Loaded
from harness.runner.outcome import Outcome, Results, attempt, check_max_missing, collect
from harness.runtime.cluster.driver import cluster_for
from harness.runtime.metrics import MetricRef, choose
from harness.runtime.session import Session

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
    overrides: Mapping[str, Any] | None = None,
    subset: int | None = None,
    tags: Mapping[str, Any] | None = None,
) -> Results:
    """Run tasks and suites on a model, and store one result for each task under ``out``.

    ``metrics`` add to each task's own, and replace those of the same name. Every task is checked before any
    model loads. If some then fail, the others still run, and ``PartialRunError`` carries their results.
    ``workers`` starts local processes, and ``scheduler`` is the address of a Dask cluster. ``shard`` is ``"I/N"``:
    only that part of each task runs, for ``merge``. A score that lacks more than the share ``max_missing`` of its
    samples is stored, and is then a failure too. ``overrides`` change the tasks' keys by their dotted paths, as
    ``{"fewshot.count": 0}`` does. ``subset`` takes a fixed random sample of each task, and ``limit`` its first rows.
    ``tags`` are stored in each result, such as ``{"step": 500}``.
    """
    check_max_missing(max_missing)
    check_sizes(limit, subset)
    tags = checked_tags(tags)
    folder = Path(out).expanduser()
    check_writable(folder)
    part = None if shard is None else ShardNumber.named(shard)
    with Session(cache=cache, allow=allow, workers=cluster_for(workers, scheduler, allow)) as session:
        session.tags = tags
        plan = checked_plan(session, tasks, model, metrics, overrides, is_shard=part is not None)
        loads = {job: functools.partial(plan.load, job, limit, subset) for job in plan.jobs}
        work = {job: rest for job, load in loads.items() if (rest := _loaded(job, load, part, plan, folder))}
        return run_jobs(plan, work, folder, max_missing, is_shard=part is not None)


def checked_plan(
    session: Session,
    tasks: PathLike | Iterable[PathLike],
    model: ModelRef | Model | None,
    metrics: MetricRef | Iterable[MetricRef],
    overrides: Mapping[str, Any] | None,
    *,
    is_shard: bool,
) -> Plan:
    plan = Plan(session, tasks, model, choose(metrics), overrides)
    if unnamed := next((job for job in plan.jobs if not job.model), None):
        raise InputError(f"{unnamed.task.name}: no model is named. Pass --model, such as hf:distilbert/distilgpt2.")
    if is_shard and (whole := next((job for job in plan.jobs if job.grades_itself), None)):
        raise InputError(
            f"{whole.task.name} grades all its answers together, so it cannot run in shards. "
            "Use --workers or --scheduler, or run other tasks on each machine."
        )
    check_windows(plan)
    return plan


def check_sizes(limit: int | None, subset: int | None) -> None:
    for name, size in (("limit", limit), ("subset", subset)):
        if size is not None and size < 1:
            raise InputError(f"the {name} must be 1 or more, not {size}.")
    if limit and subset:
        raise InputError("give --limit for a task's first samples, or --subset for a random choice of them; not both.")


def run_jobs(
    plan: Plan,
    work: Mapping[Job, Callable[[], Outcome]],
    folder: Path,
    max_missing: float | None,
    *,
    is_shard: bool = False,
) -> Results:
    """Do each job's work, and store the summaries of the suites that are whole."""
    outcomes = {}
    for number, (job, run_job) in enumerate(work.items(), 1):
        if len(work) > 1:
            _log.info("%s (%d of %d)", job.task.name, number, len(work))
        outcomes[job] = attempt(job.task.name, run_job)
    summaries = []
    for suite in () if is_shard else plan.suites:
        results = [result for job in suite.jobs if (result := outcomes[job].whole)]
        if len(results) == len(suite.jobs):
            summaries.append(store_summary(suite.spec, results, folder))
    for jobs in () if is_shard else plan.namings:
        summaries += store_provided_summaries([(job.task, outcomes.get(job)) for job in jobs], folder)
    return collect(outcomes.values(), max_missing, summaries)


def _loaded(
    job: Job, load: Callable[[], Loaded | None], part: ShardNumber | None, plan: Plan, out: Path
) -> Callable[[], Outcome] | None:
    """Load a job's data, and return the work that is left, if any. Data that cannot be had fails this job alone."""
    try:
        with job.session.memo.cache.journalled({}) as checks:
            loaded = load()
    except (DataError, RunError) as error:
        return functools.partial(Outcome, job.task.name, error=error)
    if loaded is None:
        return None
    places = part and part.places(job.task.name, len(loaded.samples))

    def work() -> Outcome:
        assert job.model
        suites = [suite.spec for suite in plan.suites if job in suite.jobs]
        shard = Shard(part, places, suites, checks) if part and places else None
        check_writable(result_folder(out, job.model.named_record(), job.task.name))
        return shard.run(job, loaded, out) if shard else job.run(loaded, out)

    return work


def validate(
    tasks: PathLike | Iterable[PathLike],
    model: ModelRef | Model | None = None,
    *,
    metrics: MetricRef | Iterable[MetricRef] = (),
    allow: Collection[str] = (),
    overrides: Mapping[str, Any] | None = None,
) -> list[tuple[str, int]]:
    """Make every check that ``run`` makes before it loads a model. Returns each task's name and size."""
    with Session(cache=False, allow=allow) as session:
        plan = Plan(session, tasks, model, choose(metrics), overrides)
        check_windows(plan)
        sizes = [(job.task.name, loaded.size) for job in plan.jobs if (loaded := plan.load(job))]
        for job, file in plan.files.items():
            if file.form_for_chat is not file and not job.model:
                file.form_for_chat.load(None)
        return sizes
