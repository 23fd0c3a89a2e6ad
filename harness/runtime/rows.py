"""Calling a metric's `measure` in batches, on the driver or on a worker."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from harness.api.errors import RunError
from harness.api.metric import Measurement, Metric
from harness.api.sample import Sample
from harness.data.rows import plain_data
from harness.digest import changed_fields


def measured(metric: Metric, batch: Sequence[Sample]) -> list[Measurement]:
    measurements = [checked(each) for each in metric.measure(batch)]
    if len(measurements) != len(batch):
        raise RunError(f"it gave {len(measurements)} rows for {len(batch)} samples")
    return measurements


def measured_batches(metric: Metric, samples: Sequence[Sample]) -> Iterator[tuple[int, list[Measurement]]]:
    """Yield the index of each batch's first sample, with the batch's measurements."""
    for start in range(0, len(samples), metric.batch_size):
        yield start, measured(metric, samples[start : start + metric.batch_size])


def measured_as_json(metric: Metric, samples: Sequence[Sample]) -> Iterator[dict[int, dict[str, Any]]]:
    """Yield each batch as the cache takes it."""
    for start, batch in measured_batches(metric, samples):
        yield dict(enumerate(map(changed_fields, batch), start))


def checked(given: Sequence[float] | Measurement | None) -> Measurement:
    """Return a row of plain numbers. One NaN would spoil every total, so such a row is missing instead."""
    measurement = given if isinstance(given, Measurement) else Measurement(given)
    details, flags = plain_data(measurement.details), tuple(measurement.flags)
    if measurement.row is None:
        return Measurement(None, details, flags)
    row = tuple(int(value) if isinstance(value, int) else float(value) for value in measurement.row)
    if not all(map(math.isfinite, row)):
        return Measurement(None, details, (*flags, "not_finite"))
    return Measurement(row, details, flags)
