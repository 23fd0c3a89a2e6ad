"""`meta`: metrics on outputs that people have judged, and how well the two agree."""

import functools
import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from harness.api.errors import InputError, suggest
from harness.api.metric import TaskInfo, metric
from harness.api.task import Prediction
from harness.digest import digest
from harness.folders import PathLike, several
from harness.meta_evaluation.agreement import Panel, agreement_of
from harness.meta_evaluation.fit import fitted
from harness.meta_evaluation.fit_request import BASELINE, FitRequest
from harness.result.blend import write_blend
from harness.result.kinds import MetaResult
from harness.result.schema import DatasetRecord, ModelRecord, Result, TaskRecord
from harness.result.write import check_writable
from harness.runner.baselines import Baselines
from harness.runner.outcome import Outcome, Results, attempt, collect
from harness.runner.steps import Header, Stopwatch, build_result, grade, store
from harness.runtime.metrics import BoundMetric, ChosenMetric, MetricRef, bind, check, choose
from harness.runtime.session import Session
from harness.spec.rated import Rated, RatedSet, share_inputs
from harness.spec.task import SHORT_HASH, asked
from harness.stats.correlations import COEFFICIENTS

_log = logging.getLogger(__name__)
MOST_OUTPUTS = 50_000


@metric
def length(output: str) -> float:
    """Count the characters. A metric that agrees with people no more than this baseline does has shown little."""
    return len(output.strip())


def meta(
    sets: PathLike | Iterable[PathLike],
    metrics: MetricRef | Iterable[MetricRef],
    *,
    level: str | None = None,
    coefficient: str | None = None,
    limit: int | None = None,
    out: PathLike = "results",
    cache: bool = True,
    allow: Collection[str] = (),
    fit: PathLike | None = None,
    parts: str | Iterable[str] = (),
    aspect: str | None = None,
) -> list[MetaResult]:
    """Measure how well metrics agree with people on each rated set, and store one result for each under ``out``.

    Every level and coefficient is computed. ``level`` and ``coefficient`` replace the set's own choice of those by
    which metrics are tested against each other. ``limit`` keeps the outputs of the first inputs.

    ``fit`` is a file to which a blend of the scores is written, for the metric `blend`, with its agreement on outputs
    that it was not fitted to. ``parts`` name the scores to blend, and ``aspect`` the one to fit; the default is all.
    """
    if (parts or aspect) and fit is None:
        raise InputError("--part and --aspect are for --fit.")
    chosen = with_length(metrics, limit)
    with Session(cache=cache, allow=allow) as session:
        studies = [Study(session, RatedSet(name), chosen, limit, level, coefficient) for name in several(sets)]
        request = None
        if fit is not None:
            named = [parts] if isinstance(parts, str) else list(parts)
            request = FitRequest.checked(Path(fit).expanduser(), studies, named, aspect)
        results = [each for each in run_each(studies, out) if isinstance(each, MetaResult)]
    if request:
        write_blend(fitted(results, request), request.path)
    return results


class Runnable(Protocol):
    name: str

    def run(self, out: Path) -> Outcome: ...


def run_each(studies: Iterable[Runnable], out: PathLike) -> Results:
    """Run every study and return the results. A study that fails does not stop the others."""
    check_writable(folder := Path(out).expanduser())
    return collect([attempt(study.name, functools.partial(study.run, folder)) for study in studies])


def with_length(metrics: MetricRef | Iterable[MetricRef], limit: int | None) -> list[ChosenMetric]:
    """Check the metrics and the limit that the user asked for, and return the metrics with the length baseline."""
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be 1 or more, not {limit}.")
    if not (chosen := choose(metrics)):
        raise InputError("name at least one metric. `harness list metrics` shows them.")
    return chosen + ([] if any(each.label == BASELINE for each in chosen) else choose(length))


class Study:
    """One set with its metrics. Making one checks them, and loads no model."""

    def __init__(
        self,
        session: Session,
        rated_set: RatedSet,
        chosen: Sequence[ChosenMetric],
        limit: int | None,
        level: str | None,
        coefficient: str | None,
    ) -> None:
        self._session, self._set, self.name = session, rated_set, rated_set.name
        self._is_pairs = rated_set.spec.kind == "preferences"
        self.level = level or rated_set.spec.level
        self._coefficient = coefficient or ("accuracy" if self._is_pairs else rated_set.spec.coefficient)
        whole, files = rated_set.load()
        self._dataset = DatasetRecord(rows=len(whole), files=files)
        self._rated = [each for each in whole if limit is None or each.input < limit]
        if len(self._rated) > MOST_OUTPUTS:
            raise InputError(f"{self.name} has over {MOST_OUTPUTS:,} outputs. Take some, with --limit or `where`.")
        self._lines = [_line(each) for each in self._rated]
        self.panel = Panel(self._lines, is_pairs=self._is_pairs)
        self._check_level_and_coefficient()
        self.samples = samples = [each.sample for each in self._rated]
        paired = {each.id: samples[n ^ 1].output for n, each in enumerate(samples)} if self._is_pairs else None
        self.metrics: list[BoundMetric] = bind(session, chosen, None)
        try:
            check(self.metrics, TaskInfo("generate", samples), rated_set.fields, Baselines(samples, paired=paired))
        except InputError as error:
            raise InputError(f"in the set {self.name}: {error}") from error
        warn_if_trained_on(self.name, files, self.metrics)

    def _check_level_and_coefficient(self) -> None:
        coefficients = ("accuracy", "kendall") if self._is_pairs else COEFFICIENTS
        if self.level not in self.panel.levels:
            raise InputError(
                f"{self.name} has no level {self.level!r}, only {', '.join(self.panel.levels)}. The level `input` "
                "needs several outputs for one `input`, and `system` three values of `system`."
            )
        if self._coefficient not in coefficients:
            raise InputError(
                f"{self.name} has no coefficient {self._coefficient!r}. {suggest(self._coefficient, coefficients)}"
            )

    def run(self, out: Path) -> Outcome:
        spec, count = self._set.spec, len(self._rated)
        task = TaskRecord(
            name=self.name,
            version=spec.version,
            kind=spec.kind,
            fingerprint=digest([spec.version, self._lines]),
            limit=count if count < self._dataset.rows else None,
            source=self._set.source,
            spec=self._set.resolved(),
        )
        predictions = [Prediction(each.sample, each.sample.outputs) for each in self._rated]
        stopwatch = Stopwatch(self._session)
        grades = grade(self._session, task, self.metrics, predictions, self._lines)
        header = Header(task, self._dataset, ModelRecord(adapter="set", name="meta"))
        result = build_result(header, grades, stopwatch.circumstances(self.metrics))
        for record in (each for each in result.metrics if "fitted_to" in each.details):
            sets = record.details["fitted_to"]
            card = {"corpora": sets, "trained_on": [each["name"] for each in sets]}
            _warn_if_seen(self.name, self._dataset.files, f"{record.label} was fitted to", card)
        diagnostics = {b.shown(s.name) for b in self.metrics for s in b.metric.scores() if s.is_diagnostic}
        values = {name: own for name, own in grades.sample_scores().items() if name not in diagnostics}
        return store(concluded(self.panel, self.level, self._coefficient, result, values), grades, out)


def warn_if_trained_on(name: str, files: Sequence[Mapping[str, Any]], metrics: Sequence[BoundMetric]) -> None:
    for bound in metrics:
        for client in bound.models.named:
            _warn_if_seen(name, files, f"{bound.label} was trained on", client.card)


def _warn_if_seen(name: str, files: Sequence[Mapping[str, Any]], subject: str, card: Mapping[str, Any]) -> None:
    """Warn if a metric has learnt from this corpus. Its card shows that by the name, or by a file that both read."""
    own, whole = {file["sha256"] for file in files}, name.partition(":")[0]
    others = (each for each in card.get("corpora", ()) if not share_inputs(each["name"], whole))
    by_file = [each["name"] for each in others if own & {file.get("sha256") for file in each["files"]}]
    for seen in by_file + [each for each in card.get("trained_on", ()) if share_inputs(each, name)]:
        unseen = f"{whole}:held_out" if seen.endswith(":training") else "another set"
        _log.warning("%s: %s %s, so its figures here are likely too high. Judge it on %s.", name, subject, seen, unseen)


def _line(rated: Rated) -> dict[str, Any]:
    """Return what the statistics keep of an output, besides its rows."""
    system = {} if rated.system is None else {"system": rated.system}
    data = digest([asked(rated.sample), rated.sample.outputs])[:SHORT_HASH]
    return {"data": data, "input": rated.input, **system, "human": rated.human}


def concluded(
    panel: Panel, level: str, coefficient: str, result: Result, values: Mapping[str, Sequence[float | None]]
) -> MetaResult:
    oriented = {
        name: np.array(values[name], dtype=float) * (1 if score.higher_is_better else -1)
        for name, score in result.scores.items()
        if name in values
    }
    agreement, tests = agreement_of(panel, oriented, level, coefficient)
    found = {"kind": "meta", "level": level, "coefficient": coefficient, "agreement": agreement, "tests": tests}
    return MetaResult.model_validate(dict(result) | found)
