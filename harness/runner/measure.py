"""Prediction samples to rows of numbers."""

import contextlib
import dataclasses
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from harness.api.errors import PLUGIN_FAILURES, RunError
from harness.api.metric import Measurement, Metric
from harness.api.options import significant
from harness.api.sample import Sample, copied
from harness.api.task import Prediction
from harness.data.rows import plain_data
from harness.digest import digest
from harness.runtime.columns_read import with_plain_row
from harness.runtime.memo import names_in, progress
from harness.runtime.metrics import BoundMetric
from harness.runtime.rows import checked, measured_as_json, measured_batches
from harness.runtime.session import Session
from harness.runtime.workers import MetricName

_MISSING = Measurement(None)
_FOR_EACH_DRAW = ("outputs", "programs", "transcripts", "tool_calls")


def measure(bound: BoundMetric, predictions: Sequence[Prediction], session: Session) -> list[Measurement]:
    """Return one measurement for each sample. That of a sample without an answer has no row."""
    return list(map(averaged, measure_draws(bound, predictions, session)))


def measure_draws(bound: BoundMetric, predictions: Sequence[Prediction], session: Session) -> list[list[Measurement]]:
    """Return each sample's measurements: one for each draw, or one of them all if the metric sets ``all_draws``."""
    metric = bound.metric
    if metric.rows_from_task:
        return [[] if each.is_missing else [_given(bound.label, each)] for each in predictions]
    predictions = [dataclasses.replace(each, sample=bound.columns_read.watching(each.sample)) for each in predictions]
    space = _prepared(bound, predictions)
    units = [_units(metric, each) for each in predictions]
    flat = [unit for some in units for unit in some]
    found = _directly(metric, flat) if space is None else _through_cache(bound, predictions, space, flat, session)
    if len(widths := {len(each.row) for each in found if each.row is not None}) > 1:
        raise RunError(f"its rows must have one length, not {sorted(widths)}")
    remaining = iter(found)
    return [[next(remaining) for _ in some] for some in units]


def _given(label: str, prediction: Prediction) -> Measurement:
    if label not in prediction.measurements:
        raise RunError(f"it has no `measure`, and the task gave it no row for {prediction.sample.id!r}")
    return checked(prediction.measurements[label])


def measure_ahead(systems: Sequence[tuple[BoundMetric, Sequence[Prediction]]], session: Session) -> None:
    """Cache one costly metric's rows for several systems, with their answers to each sample side by side.

    A model then meets a source or reference in one batch, and reads it once.
    """
    # An error comes again when its own system is measured, which records it.
    with contextlib.suppress(*PLUGIN_FAILURES):
        alike = defaultdict(list)
        for bound, predictions in systems:
            alike[_prepared(bound, predictions)].append((bound, predictions))
        for space, group in alike.items():
            if space is not None and len(group) > 1:
                (bound, *_), answers = zip(*group, strict=True)
                abreast = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*answers)))
                _through_cache(bound, answers[0], space, [u for e in abreast for u in _units(bound.metric, e)], session)


def _corpus(predictions: Sequence[Prediction]) -> list[Sample]:
    return [each.sample for each in predictions if not each.is_missing]


def _basis(metric: Metric, corpus: Sequence[Sample]) -> object:
    """Show the metric the corpus, and return the part of it that a costly one's rows depend on."""
    basis = metric.prepare(corpus)
    is_whole = metric.costly and basis is None and type(metric).prepare is not Metric.prepare
    return list(map(with_plain_row, corpus)) if is_whole else basis


def needs_the_corpus(metric: Metric, predictions: Sequence[Prediction]) -> bool:
    """Return whether its rows are costly, and would be of no use with other samples beside these."""
    return metric.costly and bool(_basis(metric, _corpus(predictions)))


def _prepared(bound: BoundMetric, predictions: Sequence[Prediction]) -> str | None:
    """Show the metric the corpus. For a costly one, return the key of all but the sample that decides a row."""
    metric = bound.metric
    basis = _basis(metric, _corpus(predictions))
    if not metric.costly:
        return None
    signatures = [plain_data(metric.signature(score.name)) for score in metric.scores()]
    options = significant(metric.options)
    return digest(
        ["metric", metric.name, metric.version, options, signatures, bound.models.frozen_keys(), basis, *bound.code]
    )


def _units(metric: Metric, prediction: Prediction) -> list[Sample]:
    return [prediction.sample] if metric.all_draws and not prediction.is_missing else each_draw(prediction)


def each_draw(prediction: Prediction) -> list[Sample]:
    """Return the sample once for each of its outputs, with that draw alone."""
    sample = prediction.sample
    if len(sample.outputs) < 2:
        return [] if prediction.is_missing else [sample]
    return [
        copied(sample, **{name: getattr(sample, name)[draw : draw + 1] for name in _FOR_EACH_DRAW})
        for draw in range(len(sample.outputs))
    ]


def _directly(metric: Metric, units: Sequence[Sample]) -> list[Measurement]:
    found: list[Measurement] = []
    with progress(metric.name, len(units)) as bar:
        for _, batch in measured_batches(metric, units):
            found += batch
            bar.update(len(batch))
    return found


def _through_cache(
    bound: BoundMetric, predictions: Sequence[Prediction], space: str, units: list[Sample], session: Session
) -> list[Measurement]:
    def compute(absent: list[Sample]) -> Iterator[dict[int, dict[str, Any]]]:
        if session.workers and bound.plugin and bound.models.can_be_on_workers and (task := bound.resources.task):
            return session.workers.rows(_name_for_workers(bound), task, _corpus(predictions), absent)
        return measured_as_json(bound.metric, absent)

    # Rows that come from the cache or from workers do not show which columns were read.
    units = list(map(with_plain_row, units))
    if not bound.is_bundled:
        bound.columns_read.add_all()
    names = names_in(space, units)
    stored = session.memo.compute(names, units, compute, label=bound.metric.name, keep=_has_row, is_sound=_has_row)
    return [Measurement(**each) for each in stored]


def _name_for_workers(bound: BoundMetric) -> MetricName:
    selector, models = bound.selector, bound.models
    under_test = next((client.name for client in models.every if client not in models.named), None)
    return MetricName(selector.name, selector.options, selector.origin.folder, under_test, bound.key)


def _has_row(stored: object) -> bool:
    return isinstance(stored, dict) and isinstance(stored.get("row"), list | tuple)


def averaged(draws: list[Measurement]) -> Measurement:
    """Draws of one sample are not independent, so they make one row."""
    if len(draws) < 2:
        return draws[0] if draws else _MISSING
    rows = [each.row for each in draws if each.row is not None]
    details = [each.details for each in draws]
    return Measurement(
        tuple(math.fsum(column) / len(rows) for column in zip(*rows, strict=True)) if rows else None,
        {"draws": details} if any(details) else None,
        sorted({flag for each in draws for flag in each.flags}),
    )
