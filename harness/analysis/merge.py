"""`merge`: the shards of a run, as the result that one process would have written.

All samples are measured again, on the cache entries that the shards carry. So a metric that reads the whole corpus
sees all of it, and any other finds its costly work done.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.analysis.stored import Stored, chosen_again, stored_files
from harness.api.errors import HarnessError, InputError
from harness.api.metric import Metric, TaskInfo
from harness.digest import digest
from harness.folders import PathLike
from harness.result.kinds import ShardResult
from harness.result.read import load_result
from harness.result.schema import HASHES, RESULT, Result
from harness.result.write import check_writable
from harness.runner.finish import Clock, Draft, finish
from harness.runner.metrics import bind, check
from harness.runner.outcome import Results, conclude
from harness.runner.records import from_record
from harness.runner.rescore import StoredSubject, fields_of, results_folder, stored_rivals
from harness.runner.session import Session
from harness.runner.suite import store_average
from harness.spec.schema import Suite


def merge(
    shards: Stored | Iterable[Stored],
    *,
    out: PathLike | None = None,
    cache: bool = True,
    allow: Collection[str] = (),
    custom_metrics: Iterable[type[Metric]] = (),
) -> Results:
    """Join the shards in or below some paths into one result for each task, and average their suites.

    Shards that are missing, repeated or made with other settings are refused before anything is stored.
    """
    tasks: dict[str, list[ShardResult]] = defaultdict(list)
    for found in map(load_result, stored_files(shards, [RESULT])):
        if isinstance(found, ShardResult):
            tasks[found.task.name].append(found)
    if not tasks:
        raise InputError("none of these results is a shard. `run --shard I/N` makes them.")
    wholes = {name: _whole(own) for name, own in tasks.items()}
    suites = {digest(each): Suite.model_validate(each) for own in wholes.values() for each in own[0].shard.suites}
    folder = Path(out).expanduser() if out else results_folder(next(iter(wholes.values()))[0])
    check_writable(folder)
    results, failures, custom = Results(), dict[str, HarnessError](), list(custom_metrics)
    with Session(cache=cache, allow=allow) as session:
        for name, own in wholes.items():
            result, failure = _merged(session, own, custom, folder)
            results += [result] if result else []
            failures |= {name: failure} if failure else {}
    by_name = {each.task.name: each for each in results if each.task.name not in failures}
    for suite in suites.values():
        members = [by_name[each.task] for each in suite.tasks if each.task in by_name]
        if len(members) == len(suite.tasks) and len({digest(_model(each)) for each in members}) == 1:
            results.suites.append(store_average(suite, members, folder))
    return conclude(results, failures)


def _model(result: Result) -> list[object]:
    model = result.model
    return [model.adapter, model.revision or model.name, model.label, model.variant, model.details.get("dtype")]


def _settings(shard: ShardResult) -> dict[str, object]:
    return {
        "number of shards": shard.shard.count,
        "model": _model(shard),
        "task, data or limit": shard.shard.fingerprint,
        "seeds": shard.seeds,
        "metrics": shard.shard.metrics,
    }


def _whole(shards: Sequence[ShardResult]) -> list[ShardResult]:
    """One task's shards, in order."""
    first = shards[0]
    name, count, expected = first.task.name, first.shard.count, _settings(first)
    for other in shards:
        for key in (key for key, value in _settings(other).items() if value != expected[key]):
            raise InputError(f"{first.path} and {other.path} differ in their {key}. Name the shards of one run.")
    indices = Counter(each.shard.index for each in shards)
    for index in (index for index, times in indices.items() if times > 1):
        paths = " and ".join(str(each.path) for each in shards if each.shard.index == index)
        raise InputError(f"shard {index}/{count} of {name} is repeated, in {paths}. Keep one.")
    if absent := next((index for index in range(1, count + 1) if index not in indices), None):
        raise InputError(
            f"{name} is missing {count - len(indices)} of its {count} shards, first of all {absent}/{count}."
        )
    return sorted(shards, key=lambda each: each.shard.index)


def _merged(
    session: Session, shards: Sequence[ShardResult], custom: Sequence[type[Metric]], out: Path
) -> tuple[Result | None, HarnessError | None]:
    first, clock = shards[0], Clock(session)
    answered = [from_record(record) for each in shards for record in each.samples()]
    samples = [each.sample for each in answered]
    if not len(samples) == len({each.id for each in samples}) == (first.task.limit or first.dataset.rows):
        raise InputError(f"the shards of {first.task.name} do not hold each of its samples once.")
    hashes = [{key: line[key] for key in HASHES if key in line} for each in shards for line in each.statistics()]
    task = first.task.model_copy(update={"fingerprint": first.shard.fingerprint})
    draft = Draft(task, first.dataset, first.model, answered, hashes, clock, None, first.seeds, parts=shards)
    # The entries may be a stranger's, so they are not copied into the cache.
    with session.memo.cache.journalled(dict(entry for each in shards for entry in each.work())):
        subject: Any = StoredSubject(session, first)
        chosen = [chosen_again(each, first, custom, Path()) for each in first.shard.metrics]
        bound = bind(session, chosen, None if first.model.adapter == "file" else lambda _: subject)
        draws = max(1, min(len(each.raw) for each in answered))
        check(bound, TaskInfo(task.kind, samples, draws), fields_of(samples), stored_rivals(first, samples))
        return finish(session, draft, bound, out)
