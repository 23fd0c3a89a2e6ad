"""`rescore`: more metrics on a stored run, with no new generation."""

import dataclasses
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.api.metric import Measurement
from harness.commands.stored_run import checked_metrics, results_folder, sample_facts
from harness.folders import PathLike
from harness.result.read import load_run
from harness.result.schema import MetricRecord, Result
from harness.result.write import check_writable
from harness.runner.grade import MetricGrades
from harness.runner.outcome import check_max_missing, collect
from harness.runner.records import from_record
from harness.runner.steps import Header, Stopwatch, build_result, grade, store
from harness.runtime.metrics import MetricRef, choose
from harness.runtime.session import Session
from harness.runtime.stored_metrics import chosen_again


def rescore(
    result: Result | PathLike,
    metrics: MetricRef | Iterable[MetricRef],
    *,
    out: PathLike | None = None,
    cache: bool = True,
    allow: Collection[str] = (),
    max_missing: float | None = None,
) -> Result:
    """Measure a stored run's samples, and store a new result with its old scores and the new ones.

    A metric replaces one of the same name. The new result stands beside the old, unless ``out`` is given.
    ``max_missing`` is as in ``run``.
    """
    check_max_missing(max_missing)
    earlier = load_run(result, "rescore")
    task_folder = Path(earlier.task.source or ".").parent
    stored = [chosen_again(record, earlier, (), task_folder) for record in earlier.metrics if not record.derived_from]
    chosen = [each.after(stored) for each in choose(metrics)]
    if not chosen:
        raise InputError("name at least one metric. `harness list metrics` shows them.")
    folder = Path(out).expanduser() if out else results_folder(earlier)
    check_writable(folder)
    records, statistics = list(earlier.samples()), list(earlier.statistics())
    predictions = [from_record(record) for record in records]
    with Session(cache=cache, allow=allow) as session:
        bound = checked_metrics(session, chosen, earlier, predictions)
        labels = {each.label for each in bound}
        kept = [each for each in earlier.metrics if (each.derived_from or each.label) not in labels and not each.error]
        names = {each.shown(score.name) for each in bound for score in each.metric.scores()}
        if clash := names.intersection(name for each in kept for name in each.scores):
            raise InputError(f"the result already has a score {min(clash)!r}. Add `as=NAME` to the new metric.")
        stopwatch = Stopwatch(session)
        grades = grade(session, earlier.task, bound, predictions, sample_facts(statistics))
        carried = [_carried(metric, earlier, records, statistics) for metric in kept]
        grades = dataclasses.replace(grades, metrics=[*carried, *grades.metrics])
        header = Header(earlier.task, earlier.dataset, earlier.model, earlier.seeds)
        new = build_result(header, grades, stopwatch.circumstances(bound))
        amendments = {"rescored_from": earlier.path.parent.name, "versions": earlier.versions | new.versions}
        amendments["tags"] = earlier.tags
        return collect([store(new.model_copy(update=amendments), grades, folder)], max_missing)[0]


def _carried(
    metric: MetricRecord, result: Result, records: list[dict[str, Any]], statistics: list[dict[str, Any]]
) -> MetricGrades:
    label, names = metric.label, metric.scores
    return MetricGrades(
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
