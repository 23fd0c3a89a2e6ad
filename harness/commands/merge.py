"""`merge`: the shards of a run, as the result that one process would have written.

All samples are measured again, on the cache entries that the shards carry. So a metric that reads the whole corpus
sees all of it, and any other finds its costly work done.
"""

import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.api.metric import Metric
from harness.commands.shard import models_of
from harness.commands.stored_run import checked_metrics, results_folder, sample_facts
from harness.commands.suite import store_summary
from harness.digest import digest
from harness.folders import PathLike
from harness.registry import registry
from harness.result.kinds import ShardResult
from harness.result.read import load_result
from harness.result.schema import RESULT, Result, TimeRecord, expected_samples
from harness.result.search import Stored, stored_files
from harness.result.write import check_writable
from harness.runner.grade import grade_metric
from harness.runner.measure import needs_the_corpus
from harness.runner.outcome import Outcome, Results, attempt, check_max_missing, collect
from harness.runner.records import from_record
from harness.runner.steps import Header, Stopwatch, build_result, grade, store
from harness.runtime.metrics import BoundMetric, ChosenMetric, MetricRef, choose
from harness.runtime.session import Session
from harness.runtime.stored_metrics import chosen_again
from harness.spec.schema import Suite

_log = logging.getLogger(__name__)
_MOST_LISTED = 20


def merge(
    shards: Stored | Iterable[Stored],
    *,
    metrics: MetricRef | Iterable[MetricRef] = (),
    out: PathLike | None = None,
    cache: bool = True,
    allow: Collection[str] = (),
    custom_metrics: Iterable[type[Metric]] = (),
    max_missing: float | None = None,
) -> Results:
    """Join the shards in or below some paths into one result for each task, and average their suites.

    Shards that are missing, repeated or made with other settings are refused before anything is stored.
    ``metrics`` add to the shards' own, and replace those of the same name. ``max_missing`` is as in ``run``.
    """
    check_max_missing(max_missing)
    tasks: dict[str, list[ShardResult]] = defaultdict(list)
    for found in map(load_result, stored_files(shards, [RESULT])):
        if isinstance(found, ShardResult):
            tasks[found.task.name].append(found)
    if not tasks:
        raise InputError("none of these results is a shard. `run --shard I/N` makes them.")
    wholes = {name: _whole(own) for name, own in tasks.items()}
    suites = {digest(each): Suite.model_validate(each) for own in wholes.values() for each in own[0].shard.suites}
    for suite in suites.values():
        _check_members(suite, wholes)
    folder = Path(out).expanduser() if out else results_folder(next(iter(wholes.values()))[0])
    check_writable(folder)
    added, custom = choose(metrics), list(custom_metrics)
    with Session(cache=cache, allow=allow) as session:
        outcomes = [_merged(session, parts, _chosen(parts[0], added, custom), folder) for parts in wholes.values()]
    whole = {outcome.name: outcome.whole for outcome in outcomes if outcome.whole}
    summaries = [
        store_summary(suite, [whole[member.task] for member in suite.tasks], folder)
        for suite in suites.values()
        if all(member.task in whole for member in suite.tasks)
    ]
    return collect(outcomes, max_missing, summaries)


def _model(result: Result) -> list[object]:
    model = result.model
    return [model.adapter, model.revision or model.name, model.label, model.variant, model.details.get("dtype")]


def _settings(shard: ShardResult) -> dict[str, object]:
    return {
        "number of shards": shard.shard.count,
        "model or its files": _model(shard),
        "shots, overrides or subset": [shard.task.subset, shard.task.overrides],
        "task, data or limit": shard.shard.fingerprint,
        "seeds": shard.seeds,
        "rules for thinking and stop strings": shard.task.reply_rules_version,
        "plugins' versions": {each.distribution: shard.versions.get(each.distribution) for each in registry().plugins},
        "metrics": shard.shard.metrics,
        "metrics' models": {label: each.signatures for label, each in shard.shard.models.items()},
    }


def _whole(shards: Sequence[ShardResult]) -> list[ShardResult]:
    """Return one task's shards in order, unless some are missing, repeated or of another run."""
    first = shards[0]
    name, count, expected = first.task.name, first.shard.count, _settings(first)
    for other in shards:
        for key in (key for key, value in _settings(other).items() if value != expected[key]):
            raise InputError(f"{first.path} and {other.path} differ in their {key}. Name the shards of one run.")
    indices = Counter(each.shard.index for each in shards)
    for index in (index for index, times in indices.items() if times > 1):
        paths = " and ".join(str(each.path) for each in shards if each.shard.index == index)
        raise InputError(f"shard {index}/{count} of {name} is repeated, in {paths}. Delete all but one.")
    if lacking := count - len(indices):
        absent = itertools.islice((f"{n}/{count}" for n in range(1, count + 1) if n not in indices), _MOST_LISTED)
        raise InputError(f"{name} is missing {lacking} of its {count} shards: {', '.join(absent)}.")
    return sorted(shards, key=lambda each: each.shard.index)


def _check_members(suite: Suite, wholes: Mapping[str, Sequence[ShardResult]]) -> None:
    for name in (each.task for each in suite.tasks if each.task not in wholes):
        raise InputError(f"the suite {suite.name} is missing every shard of its task {name}.")
    if len({digest(_model(wholes[each.task][0])) for each in suite.tasks}) > 1:
        raise InputError(f"the tasks of the suite {suite.name} differ in their model. Name the shards of one run.")


def _chosen(shard: ShardResult, added: Sequence[ChosenMetric], custom: Sequence[type[Metric]]) -> list[ChosenMetric]:
    folder, replaced = Path(shard.task.source or "").parent, {each.label: each for each in added}
    own = {each.label: chosen_again(each, shard, custom, folder) for each in shard.shard.metrics}
    return list((own | replaced).values())


def _merged(session: Session, shards: Sequence[ShardResult], chosen: Sequence[ChosenMetric], out: Path) -> Outcome:
    first, stopwatch, cache = shards[0], Stopwatch(session), session.memo.cache
    predictions = [from_record(record) for each in shards for record in each.samples()]
    if not len(predictions) == len({each.sample.id for each in predictions}) == expected_samples(first):
        raise InputError(f"the shards of {first.task.name} do not hold each of its samples once.")
    facts = sample_facts(line for each in shards for line in each.statistics())
    task = first.task.model_copy(update={"fingerprint": first.shard.fingerprint})
    work = dict(entry for each in shards for entry in each._work())
    with cache.journalled(work):
        bound = checked_metrics(session, chosen, first, predictions)
        for each in bound:
            _check_unchanged(each, shards)
    # Apart from the shards' entries, so that this long work is cached.
    for each in bound:
        if needs_the_corpus(each.metric, predictions):
            grade_metric(session, each, predictions, task.fingerprint)

    def measure_and_store() -> Outcome:
        with cache.journalled(work):
            grades = grade(session, task, bound, predictions, facts)
        header = Header(task, first.dataset, first.model, first.seeds)
        result = build_result(header, grades, stopwatch.circumstances(bound))
        return store(result.model_copy(update=_circumstances(result, shards)), grades, out)

    return attempt(task.name, measure_and_store)


def _circumstances(result: Result, shards: Sequence[Result]) -> dict[str, Any]:
    """Return what a merged result ran on and cost, which is mostly its shards'."""
    time_taken = TimeRecord(
        started=min(shard.time.started for shard in shards),
        seconds=round(sum(each.time.seconds for each in (result, *shards)), 3),
        predict_seconds=round(sum(shard.time.predict_seconds for shard in shards), 3),
    )
    return {
        "versions": result.versions | shards[0].versions,
        "hardware": shards[0].hardware,
        "tags": {key: value for key, value in shards[0].tags.items() if all(e.tags.get(key) == value for e in shards)},
        "usage": result.usage | _summed(shard.usage for shard in shards),
        "cost": result.cost | _summed(shard.cost for shard in shards),
        "time": time_taken,
    }


def _summed(parts: Iterable[Mapping[str, Mapping[str, Any]]]) -> dict[str, dict[str, Any]]:
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for model, amounts in (item for part in parts for item in part.items()):
        totals[model].update(amounts)
    return {model: dict(amounts) for model, amounts in totals.items()}


def _check_unchanged(bound: BoundMetric, shards: Sequence[ShardResult]) -> None:
    here, name = models_of(bound), f"{shards[0].task.name}: {bound.label}"
    if not (theirs := [each.shard.models[bound.label] for each in shards if bound.label in each.shard.models]):
        return
    package = bound.plugin.distribution if bound.plugin else ""
    if (then := shards[0].versions.get(package)) and then != version(package):
        raise InputError(f"{name} is from {package} {version(package)}, and the shards had {then}. Install that one.")
    if here.signatures != theirs[0].signatures:
        raise InputError(
            f"{name} has the model {' '.join(here.signatures)} here, and had {' '.join(theirs[0].signatures)} in the "
            "shards. Merge in the folder where they ran, or name that model with --metric."
        )
    if any(each.key != here.key for each in theirs):
        _log.warning("%s is measured again, since a shard had another kind of device or other libraries", name)
