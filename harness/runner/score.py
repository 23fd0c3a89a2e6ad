"""`score`: metrics on texts that already exist."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api.errors import HarnessError, InputError
from harness.api.metric import TaskInfo
from harness.digest import digest
from harness.folders import PathLike
from harness.result.schema import DatasetRecord, ModelRecord, Result, TaskRecord
from harness.result.write import check_writable
from harness.runner.cluster.driver import attach
from harness.runner.finish import Clock, Draft, finish
from harness.runner.measure import measure_ahead
from harness.runner.metrics import Chosen, MetricRef, bind, check, choose
from harness.runner.outcome import Results, check_max_missing, conclude
from harness.runner.session import Session
from harness.runner.texts import Column, Texts, join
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
) -> Result:
    """Score one system's outputs as they are, and store the result under ``out``.

    Each of ``outputs``, ``references`` and ``sources`` is a file's path, or a list with one item for each
    sample; a sample's references may be a list. Several reference files are a list of ``Path`` objects.
    ``columns`` says which column of a table plays a role, as in ``{"output": "summary"}``, and ``encoding`` names
    the files' encoding if it is not UTF-8. ``max_missing`` is as in ``run``.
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
) -> Results:
    """As ``score``, for several systems' outputs. What they share, such as a loaded model, is made once."""
    chosen, columns, folder = choose(metrics), columns or {}, Path(out).expanduser()
    if not chosen:
        raise InputError("name at least one metric. `harness list metrics` shows them.")
    check_max_missing(max_missing)
    check_writable(folder)
    with Session(cache=cache, allow=allow) as session:
        attach(session, workers, scheduler)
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
    session: Session, chosen: Sequence[Chosen], texts: ScoredTexts, folder: Path, max_missing: float | None = None
) -> Results:
    columns, encoding = texts.columns, texts.encoding
    shared = [Column(each, "references", columns, encoding) for each in texts.references]
    source = None if texts.sources is None else Column(texts.sources, "source", columns, encoding)
    results = Results()
    failures: dict[str, HarnessError] = {}
    checked = []
    for system in texts.systems:
        bound = bind(session, chosen, None)
        outputs = Column(system, "output", columns, encoding)
        answered, fields = join(outputs, shared, source, columns)
        draws = min(len(each.raw) for each in answered)
        check(bound, TaskInfo("generate", [each.sample for each in answered], draws), fields)
        checked.append((outputs, answered, bound))
    clock = Clock(session)
    for number in range(len(chosen) if len(checked) > 1 else 0):
        measure_ahead([(bound[number], answered) for _, answered, bound in checked], session.memo)
    for outputs, answered, bound in checked:
        others = [*shared, *([source] if source else [])]
        hashes = [digest(asked(each.sample)) for each in answered]
        draft = Draft(
            TaskRecord(name="score", version=1, kind="generate", fingerprint=digest(hashes)),
            DatasetRecord(rows=len(answered), files=[each.record() for each in others or [outputs]]),
            _system_record(outputs, texts),
            answered,
            [{"data": each[:SHORT_HASH]} for each in hashes],
            clock,
        )
        result, failure = finish(session, draft, bound, folder)
        results += [result] if result else []
        failures |= {outputs.name: failure} if failure else {}
        clock = Clock(session)
    return conclude(results, failures, max_missing)


def _reference_sets(given: Any) -> list[Texts]:
    if given is None:
        return []
    is_files = isinstance(given, list | tuple) and all(isinstance(each, os.PathLike) for each in given)
    return list(given) if is_files else [given]


def _system_record(outputs: Column, texts: ScoredTexts) -> ModelRecord:
    columns = dict(texts.columns)
    options = {name: value for name, value in {"columns": columns, "encoding": texts.encoding}.items() if value}
    variant = {"column": columns["output"]} if "output" in columns else {}
    name, revision = outputs.name if outputs.file else "outputs", outputs.record()["sha256"]
    return ModelRecord(adapter="file", name=name, revision=revision, options=options, variant=variant)
