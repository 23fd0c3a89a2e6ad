"""`score`: metrics on texts that already exist."""

import functools
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.api.metric import TaskInfo
from harness.api.task import Prediction
from harness.commands.texts import TextColumn, Texts, join
from harness.digest import digest
from harness.folders import PathLike
from harness.result.schema import OUTPUTS_ADAPTER, DatasetRecord, ModelRecord, Result, TaskRecord
from harness.result.tags import checked_tags
from harness.result.write import check_writable
from harness.runner.baselines import Baselines
from harness.runner.measure import measure_ahead
from harness.runner.outcome import Outcome, Results, attempt, check_max_missing, collect
from harness.runner.steps import Header, Stopwatch, build_result, grade, store
from harness.runtime.cluster.driver import cluster_for
from harness.runtime.metrics import BoundMetric, ChosenMetric, MetricRef, bind, check, choose
from harness.runtime.session import Session
from harness.spec.task import SHORT_HASH, asked


def score(
    outputs: Texts,
    references: Texts | Sequence[Path] | None = None,
    *,
    metrics: MetricRef | Iterable[MetricRef],
    sources: Texts | None = None,
    columns: Mapping[str, str] | None = None,
    out: PathLike = "results",
    cache: bool = True,
    allow: Collection[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    encoding: str | None = None,
    max_missing: float | None = None,
    tags: Mapping[str, Any] | None = None,
) -> Result:
    """Score one system's outputs as they are, and store the result under ``out``.

    Each of ``outputs``, ``references`` and ``sources`` is a file's path, a pandas DataFrame, or a list with one
    item for each sample; a sample's references may be a list. Several reference files are a list of ``Path``
    objects.
    ``columns`` says which column of a table plays a role, as in ``{"output": "summary"}``, and ``encoding`` names
    the files' encoding if it is not UTF-8. ``max_missing`` and ``tags`` are as in ``run``.
    """
    return score_systems(
        [outputs],
        references,
        metrics=metrics,
        sources=sources,
        columns=columns,
        out=out,
        cache=cache,
        allow=allow,
        workers=workers,
        scheduler=scheduler,
        encoding=encoding,
        max_missing=max_missing,
        tags=tags,
    )[0]


def score_systems(
    systems: Sequence[Texts],
    references: Texts | Sequence[Path] | None = None,
    *,
    metrics: MetricRef | Iterable[MetricRef],
    sources: Texts | None = None,
    columns: Mapping[str, str] | None = None,
    out: PathLike = "results",
    cache: bool = True,
    allow: Collection[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    encoding: str | None = None,
    max_missing: float | None = None,
    tags: Mapping[str, Any] | None = None,
) -> Results:
    """Score several systems' outputs as ``score`` does. What they share, such as a loaded model, is made once."""
    chosen, columns, folder = choose(metrics), columns or {}, Path(out).expanduser()
    if not chosen:
        raise InputError("name at least one metric. `harness list metrics` shows them.")
    check_max_missing(max_missing)
    check_writable(folder)
    with Session(cache=cache, allow=allow, workers=cluster_for(workers, scheduler, allow)) as session:
        session.tags = checked_tags(tags)
        texts = ScoredTexts(systems, _reference_sets(references), sources, columns, encoding)
        return score_chosen(session, chosen, texts, folder, max_missing)


@dataclass(frozen=True)
class ScoredTexts:
    """The texts that `score` is given, and how their files are read."""

    systems: Sequence[Texts]
    references: Sequence[Texts]
    sources: Texts | None
    columns: Mapping[str, str]
    encoding: str | None


def score_chosen(
    session: Session, chosen: Sequence[ChosenMetric], texts: ScoredTexts, folder: Path, max_missing: float | None = None
) -> Results:
    columns, encoding = texts.columns, texts.encoding
    shared = [TextColumn(each, "references", columns, encoding) for each in texts.references]
    source = None if texts.sources is None else TextColumn(texts.sources, "source", columns, encoding)
    systems = []
    for system in texts.systems:
        metrics = bind(session, chosen, None)
        outputs = TextColumn(system, "output", columns, encoding)
        predictions, fields = join(outputs, shared, source, columns)
        samples, draws = [each.sample for each in predictions], min(len(each.raw) for each in predictions)
        check(metrics, TaskInfo("generate", samples, draws), fields, Baselines(samples))
        systems.append(_System(outputs, predictions, metrics))
    stopwatches = [Stopwatch(session)]
    for number in range(len(chosen) if len(systems) > 1 else 0):
        measure_ahead([(system.metrics[number], system.predictions) for system in systems], session)
    files = [column.record() for column in (*shared, source) if column]

    def score_system(system: _System) -> Outcome:
        # What was measured ahead counts towards the first system.
        stopwatch = stopwatches.pop() if stopwatches else Stopwatch(session)
        hashes = [digest(asked(each.sample)) for each in system.predictions]
        task = TaskRecord(name="score", version=1, kind="generate", fingerprint=digest(hashes))
        dataset = DatasetRecord(rows=len(hashes), files=files or [system.outputs.record()])
        grades = grade(session, task, system.metrics, system.predictions, [{"data": h[:SHORT_HASH]} for h in hashes])
        header = Header(task, dataset, _system_record(system.outputs, texts))
        return store(build_result(header, grades, stopwatch.circumstances(system.metrics)), grades, folder)

    outcomes = [attempt(system.outputs.name, functools.partial(score_system, system)) for system in systems]
    return collect(outcomes, max_missing)


@dataclass(frozen=True)
class _System:
    outputs: TextColumn
    predictions: Sequence[Prediction]
    metrics: Sequence[BoundMetric]


def _reference_sets(given: Any) -> list[Texts]:
    if given is None:
        return []
    is_files = isinstance(given, list | tuple) and all(isinstance(each, os.PathLike) for each in given)
    return list(given) if is_files else [given]


def _system_record(outputs: TextColumn, texts: ScoredTexts) -> ModelRecord:
    columns = dict(texts.columns)
    options = {name: value for name, value in {"columns": columns, "encoding": texts.encoding}.items() if value}
    variant = {"column": columns["output"]} if "output" in columns else {}
    record = outputs.record()
    name, revision = outputs.name if "path" in record else "outputs", record["sha256"]
    return ModelRecord(adapter=OUTPUTS_ADAPTER, name=name, revision=revision, options=options, variant=variant)
