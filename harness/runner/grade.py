"""One metric's part of a result."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.api.errors import PLUGIN_FAILURES, HarnessError, InputError, RunError, explain
from harness.api.metric import Measurement, Metric, Score
from harness.api.task import Prediction
from harness.data.rows import plain_data
from harness.digest import digest
from harness.result.redact import message_without_secrets, without_secrets
from harness.result.schema import Estimate, MetricRecord
from harness.runner.draws import OverDraws
from harness.runner.measure import averaged, measure_draws
from harness.runner.scripts import warn_of_unknown_script
from harness.runtime.metric_file import code_hash
from harness.runtime.metrics import BoundMetric
from harness.runtime.session import Session
from harness.scoring.summarize import Summary, finite, is_mean, values_of_each
from harness.stats import intervals

_LONGEST_FIELD = 120


@dataclass
class MetricGrades:
    record: MetricRecord
    scores: dict[str, Estimate] = field(default_factory=dict)
    groups: dict[str, dict[str, Estimate]] = field(default_factory=dict)
    measurements: Sequence[Measurement] = ()
    sample_scores: Sequence[Mapping[str, float | None]] = ()
    failure: HarnessError | None = None
    warnings: Mapping[str, str] = field(default_factory=dict)
    over_draws: "MetricGrades | None" = None
    """Its `maj@K` and `pass@K`, which a result stores as a metric of their own."""


def grade_metric(
    session: Session,
    bound: BoundMetric,
    predictions: Sequence[Prediction],
    fingerprint: str,
    clusters: Sequence[int | None] = (),
) -> MetricGrades:
    """A metric that raises or exits is recorded as failed, so that the other metrics' work is not lost with it."""
    try:
        return _grade(session, bound, predictions, fingerprint, clusters)
    except PLUGIN_FAILURES as error:
        kind = InputError if isinstance(error, InputError) else RunError
        failure = kind(f"the metric {bound.label} failed: {message_without_secrets(explain(error))}")
        failure.__cause__ = error
        return MetricGrades(metric_record(bound, scores=[], error=str(failure)), failure=failure)


def _grade(
    session: Session,
    bound: BoundMetric,
    predictions: Sequence[Prediction],
    fingerprint: str,
    clusters: Sequence[int | None],
) -> MetricGrades:
    metric = bound.metric
    warn_of_unknown_script(bound, [each.sample for each in predictions])
    draws = measure_draws(bound, predictions, session)
    measurements = list(map(averaged, draws))
    signed = functools.partial(_signature, bound, fingerprint=fingerprint)
    summaries = _Summaries(metric, measurements, predictions, clusters)
    whole = summaries.whole
    names = {score: bound.shown(score.name) for score in whole.scores}
    declared = {score.name for score in metric.scores()}
    details = {key: value for key, value in whole.values.items() if key not in declared} | dict(metric.describe())
    if dtypes := [dtype for client in bound.models.named if (dtype := client.describe().get("dtype"))]:
        details["model_dtype"] = " ".join(dtypes)
    flags = Counter(flag for one in measurements for flag in one.flags)
    record = metric_record(
        bound,
        scores=list(names.values()),
        details=plain_data(details),
        flags=flags,
        intervals_version=intervals.VERSION,
        columns=bound.columns_read.hashes([one.sample for one in predictions]),
    )
    graded = summaries.grades(record, names, {score: signed(score.name) for score in names})
    graded.warnings = metric.flag_warnings
    if (over := OverDraws(metric, predictions, draws)).bases:
        bases = dict(zip(over.scores(), itertools.product(over.bases, over.suffixes()), strict=True))
        names = {score: bound.shown(base) + suffix for score, (base, suffix) in bases.items()}
        signatures = {score: signed(base, suffix=suffix) for score, (base, suffix) in bases.items()}
        own = {"label": f"{bound.label}@draws", "scores": list(names.values()), "details": {}, "flags": {}}
        derived = record.model_copy(update=own | {"is_mean": True, "derived_from": bound.label})
        graded.over_draws = _Summaries(over, over.measurements(), predictions, clusters).grades(
            derived, names, signatures
        )
    if not any(estimate.value is not None for estimate in graded.scores.values()):
        errors = [*(one.error for one in predictions), *((one.details or {}).get("error") for one in measurements)]
        cause = next((f" The first error: {str(each).rstrip('.')}." for each in errors if each), "")
        cause = cause or (f" Samples are marked: {', '.join(flags)}." if flags else "")
        graded.failure = RunError(f"the metric {bound.label} has no value: nothing could be measured.{cause}")
    return graded


class _Summaries:
    """One metric's rows, summarized for the whole task and for each of its groups."""

    def __init__(
        self,
        metric: Metric,
        measurements: Sequence[Measurement],
        predictions: Sequence[Prediction],
        clusters: Sequence[int | None],
    ) -> None:
        self._measurements = measurements
        rows = [each.row for each in measurements]
        self._each = values_of_each(metric, rows)
        self.whole = Summary(metric, rows, clusters, each=self._each)
        members = defaultdict(list)
        for index, one in enumerate(predictions):
            if one.sample.group is not None:
                members[one.sample.group].append(index)
        self._groups = {
            group: Summary(
                metric,
                [rows[index] for index in indices],
                [clusters[index] for index in indices if clusters],
                each=[self._each[index] for index in indices],
            )
            for group, indices in members.items()
        }

    def grades(self, record: MetricRecord, names: Mapping[Score, str], signatures: Mapping[Score, str]) -> MetricGrades:
        def estimates(summary: Summary) -> dict[str, Estimate]:
            return {name: Estimate(**summary.estimate(s), signature=signatures[s]) for s, name in names.items()}

        groups = {group: estimates(summary) for group, summary in self._groups.items()}
        own = [{name: finite(values.get(score.name)) for score, name in names.items()} for values in self._each]
        return MetricGrades(record, estimates(self.whole), groups, self._measurements, own)


def metric_record(bound: BoundMetric, **outcome: Any) -> MetricRecord:
    metric = bound.metric
    options = without_secrets(metric.options.model_dump(mode="json", by_alias=True))
    return MetricRecord(
        name=metric.name,
        label=bound.label,
        version=metric.version,
        options=options,
        file=bound.selector.file,
        is_mean=is_mean(metric),
        **outcome,
    )


def _signature(bound: BoundMetric, score: str, fingerprint: str, suffix: str = "") -> str:
    return f"{metric_signature(bound, score, suffix)}|task:{fingerprint[:16]}"


def metric_signature(
    bound: BoundMetric, score: str, suffix: str = "", *, settings: Mapping[str, object] | None = None
) -> str:
    """Return a score's signature without its task. ``settings`` replace the metric's own, which may load a model."""
    metric = bound.metric
    fields: dict[str, Any] = {"metric": f"{metric.name}.v{metric.version}"}
    if score + suffix != metric.name:
        fields["score"] = score + suffix
    fields |= without_secrets(plain_data(metric.signature(score) if settings is None else settings))
    if code := code_hash(type(metric)):
        fields["code"] = code
    if bound.models.named:
        fields["model"] = " ".join(client.signature for client in bound.models.named)
    return "|".join(f"{key}:{value if key == 'model' else _short(value)}" for key, value in fields.items())


def _short(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list) and not any("," in str(item) for item in value):
        value = ",".join(map(_short, value))
    text = "none" if value is None else str(value)
    is_readable = len(text) <= _LONGEST_FIELD and text.isprintable() and "|" not in text
    return text if is_readable else f"#{digest(text)[:12]}"
