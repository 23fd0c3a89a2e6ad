"""`rescore`: more metrics on a stored run, with no new generation."""

import dataclasses
import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.api.errors import InputError, RunError
from harness.api.metric import Measurement, TaskInfo
from harness.api.sample import Sample
from harness.folders import PathLike
from harness.result.read import load_run
from harness.result.schema import HASHES, MetricRecord, Result
from harness.result.write import check_writable, slug
from harness.runner.client import Client
from harness.runner.finish import Clock, Draft, finish
from harness.runner.grade import Graded
from harness.runner.metrics import MetricRef, bind, check, choose
from harness.runner.outcome import Results, conclude
from harness.runner.records import from_record
from harness.runner.rivals import Rivals
from harness.runner.session import Session


def rescore(
    result: Result | PathLike,
    metrics: MetricRef | Iterable[MetricRef],
    *,
    out: PathLike | None = None,
    cache: bool = True,
    allow: Collection[str] = (),
) -> Result:
    """Measure a stored run's samples, and store a new result with its old scores and the new ones.

    A metric replaces one of the same name. The new result stands beside the old, unless ``out`` is given.
    """
    earlier = load_run(result, "rescore")
    chosen = choose(metrics)
    if not chosen:
        raise InputError("name at least one metric. `harness list metrics` shows them.")
    folder = Path(out).expanduser() if out else results_folder(earlier)
    check_writable(folder)
    records, statistics = list(earlier.samples()), list(earlier.statistics())
    answered = [from_record(record) for record in records]
    samples = [each.sample for each in answered]
    with Session(cache=cache, allow=allow) as session:
        subject: Any = StoredSubject(session, earlier)
        bound = bind(session, chosen, None if earlier.model.adapter == "file" else lambda _: subject)
        draws = max(1, min(len(each.raw) for each in answered))
        check(bound, TaskInfo(earlier.task.kind, samples, draws), fields_of(samples), stored_rivals(earlier, samples))
        labels = {each.label for each in bound}
        kept = [each for each in earlier.metrics if each.label not in labels and not each.error]
        names = {each.shown(score.name) for each in bound for score in each.metric.scores()}
        if clash := names.intersection(name for each in kept for name in each.scores):
            raise InputError(f"the result already has a score {min(clash)!r}. Add `as=NAME` to the new metric.")
        hashes, clock = [{key: line[key] for key in HASHES if key in line} for line in statistics], Clock(session)
        draft = Draft(
            earlier.task, earlier.dataset, earlier.model, answered, hashes, clock, None, earlier.seeds, earlier
        )
        carried = [_carried(each, earlier, records, statistics) for each in kept]
        stored, failure = finish(session, draft, bound, folder, carried)
    results = Results()
    results += [stored] if stored else []
    return conclude(results, {earlier.task.name: failure} if failure else {})[0]


def results_folder(result: Result) -> Path:
    """The `<out>` of `<out>/<model>/<task>/<run>/`; the default one for a run that was moved elsewhere."""
    parents = result.path.absolute().parents
    in_place = len(parents) > 3 and parents[1].name == slug(result.task.name)
    return parents[3] if in_place else Path("results")


def stored_rivals(result: Result, samples: Sequence[Sample]) -> Rivals:
    # The ids past a limit are not stored. Row numbers are right for any task that has no `id`.
    ids = [*(each.id for each in samples), *map(str, range(len(samples), result.dataset.rows))]
    return Rivals(samples, result.task.spec, ids)


def fields_of(samples: Sequence[Sample]) -> set[str]:
    names = [field.name for field in dataclasses.fields(Sample)]
    return {name for name in names if any(getattr(sample, name) not in (None, ()) for sample in samples)}


def _carried(
    metric: MetricRecord, result: Result, records: list[dict[str, Any]], statistics: list[dict[str, Any]]
) -> Graded:
    label, names = metric.label, metric.scores
    return Graded(
        metric,
        {name: result.scores[name] for name in names},
        {group: {name: scores[name] for name in names} for group, scores in result.groups.items()},
        [
            Measurement(
                line["rows"][label],
                record.get("details", {}).get(label),
                record.get("metric_flags", {}).get(label, ()),
            )
            for record, line in zip(records, statistics, strict=True)
        ],
        [{name: record["scores"][name] for name in names} for record in records],
    )


class StoredSubject:
    """The model under test, which is found again only if a metric has something new to ask of it."""

    def __init__(self, session: Session, result: Result) -> None:
        self._session = session
        self._result = result

    def describe(self) -> Mapping[str, Any]:
        return self._result.model.details

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    @functools.cached_property
    def _client(self) -> Client:
        client = self._session.stored_client(self._result.model, self._result.path, Path())
        if client.identity.revision != self._result.model.revision:
            raise RunError(f"{client.label} has changed since this run, so its answers would not belong to it.")
        return client
