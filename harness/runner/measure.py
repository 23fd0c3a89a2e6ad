"""Answered samples to rows of numbers."""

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
from harness.api.sample import Sample
from harness.data.rows import plain_data
from harness.digest import changed_fields, digest
from harness.runner.columns_read import with_plain_row
from harness.runner.memo import Memo, progress
from harness.runner.metrics import Bound
from harness.runner.predict import Answered

_MISSING = Measurement(None)


def measure(bound: Bound, answered: Sequence[Answered], memo: Memo) -> list[Measurement]:
    """One measurement for each sample; that of a sample without an answer has no row."""
    metric = bound.metric
    answered = [dataclasses.replace(each, sample=bound.columns_read.watching(each.sample)) for each in answered]
    space = _prepared(bound, answered)
    units = [_units(metric, each) for each in answered]
    flat = [unit for some in units for unit in some]
    found = _directly(metric, flat) if space is None else _through_cache(bound, answered, space, flat, memo)
    if len(widths := {len(each.row) for each in found if each.row is not None}) > 1:
        raise RunError(f"its rows must have one length, not {sorted(widths)}")
    remaining = iter(found)
    return [_averaged([next(remaining) for _ in some]) for some in units]


def measure_ahead(systems: Sequence[tuple[Bound, Sequence[Answered]]], memo: Memo) -> None:
    """Cache one costly metric's rows for several systems, with their answers to each sample side by side.

    A model then meets a source or reference in one batch, and reads it once.
    """
    # An error comes again when its own system is measured, which records it.
    with contextlib.suppress(*PLUGIN_FAILURES):
        alike = defaultdict(list)
        for bound, answered in systems:
            alike[_prepared(bound, answered)].append((bound, answered))
        for space, group in alike.items():
            if space is not None and len(group) > 1:
                (bound, *_), answers = zip(*group, strict=True)
                abreast = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*answers)))
                _through_cache(bound, answers[0], space, [u for e in abreast for u in _units(bound.metric, e)], memo)


def _corpus(answered: Sequence[Answered]) -> list[Sample]:
    return [each.sample for each in answered if not each.is_missing]


def _basis(metric: Metric, corpus: Sequence[Sample]) -> object:
    """Shows the metric the corpus, and gives the part of it that a costly one's rows depend on."""
    basis = metric.prepare(corpus)
    is_whole = metric.costly and basis is None and type(metric).prepare is not Metric.prepare
    return list(map(with_plain_row, corpus)) if is_whole else basis


def needs_the_corpus(metric: Metric, answered: Sequence[Answered]) -> bool:
    """Whether its rows are costly, and would be of no use with other samples beside these."""
    return metric.costly and bool(_basis(metric, _corpus(answered)))


def _prepared(bound: Bound, answered: Sequence[Answered]) -> str | None:
    """Shows the metric the corpus. For a costly one, gives the key of all but the sample that decides a row."""
    metric = bound.metric
    basis = _basis(metric, _corpus(answered))
    if not metric.costly:
        return None
    signatures = [plain_data(metric.signature(score.name)) for score in metric.scores()]
    options = significant(metric.options)
    return digest(["metric", metric.name, metric.version, options, signatures, bound.lender.seal(), basis, *bound.code])


def _units(metric: Metric, answered: Answered) -> list[Sample]:
    sample = answered.sample
    if answered.is_missing:
        return []
    if metric.all_draws or len(sample.outputs) < 2:
        return [sample]
    return [
        dataclasses.replace(sample, outputs=(output,), programs=sample.programs[draw : draw + 1])
        for draw, output in enumerate(sample.outputs)
    ]


def _batches(metric: Metric, units: Sequence[Sample]) -> Iterator[tuple[int, list[Measurement]]]:
    for start in range(0, len(units), metric.batch_size):
        yield start, measured(metric, units[start : start + metric.batch_size])


def measured(metric: Metric, batch: Sequence[Sample]) -> list[Measurement]:
    found = [_checked(each) for each in metric.measure(batch)]
    if len(found) != len(batch):
        raise RunError(f"it gave {len(found)} rows for {len(batch)} samples")
    return found


def _directly(metric: Metric, units: Sequence[Sample]) -> list[Measurement]:
    found: list[Measurement] = []
    with progress(metric.name, len(units)) as bar:
        for _, batch in _batches(metric, units):
            found += batch
            bar.update(len(batch))
    return found


def measured_rows(metric: Metric, units: Sequence[Sample]) -> Iterator[dict[int, dict[str, Any]]]:
    """As JSON, batch by batch."""
    for start, batch in _batches(metric, units):
        yield dict(enumerate(map(changed_fields, batch), start))


def _through_cache(
    bound: Bound, answered: Sequence[Answered], space: str, units: list[Sample], memo: Memo
) -> list[Measurement]:
    def compute(absent: list[Sample]) -> Iterator[dict[int, dict[str, Any]]]:
        if (cluster := bound.lender.session.cluster) and bound.plugin and bound.lender.is_portable:
            return cluster.rows(bound, _corpus(answered), absent)
        return measured_rows(bound.metric, absent)

    # Rows that come from the cache or from workers do not show which columns were read.
    units = list(map(with_plain_row, units))
    if not bound.is_bundled:
        bound.columns_read.add_all()
    stored = memo.compute(space, units, compute, label=bound.metric.name, keep=_has_row, is_sound=_has_row)
    return [Measurement(**each) for each in stored]


def _has_row(stored: object) -> bool:
    return isinstance(stored, dict) and isinstance(stored.get("row"), list | tuple)


def _checked(given: Sequence[float] | Measurement | None) -> Measurement:
    """A row of plain numbers. One NaN would spoil every total, so such a row is missing instead."""
    found = given if isinstance(given, Measurement) else Measurement(given)
    details, flags = plain_data(found.details), tuple(found.flags)
    if found.row is None:
        return Measurement(None, details, flags)
    row = tuple(int(value) if isinstance(value, int) else float(value) for value in found.row)
    if not all(map(math.isfinite, row)):
        return Measurement(None, details, (*flags, "not_finite"))
    return Measurement(row, details, flags)


def _averaged(draws: list[Measurement]) -> Measurement:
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
