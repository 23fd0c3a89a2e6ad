"""Each sample's own scores, also for a result that was published without its samples."""

from collections.abc import Iterator
from typing import Any

from harness.result.schema import SAMPLES, Result
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.summarize import finite, values_of_each


def has_texts(result: Result) -> bool:
    return result.path.with_name(SAMPLES).exists()


def scored_samples(result: Result) -> Iterator[dict[str, Any]]:
    """Yield the records of `samples.jsonl`, or else the lines of the statistics with the `scores` that they give."""
    if has_texts(result):
        yield from result.samples()
        return
    lines, metrics, columns = list(result.statistics()), StoredMetrics(), dict[str, list[float | None]]()
    for record in (each for each in result.metrics if each.scores):
        stored = metrics.of(result, record)
        own = values_of_each(stored.metric, stored.rows(lines), record.intervals_version)
        columns |= {name: [finite(each.get(stored.scores[name].name)) for each in own] for name in record.scores}
    for index, line in enumerate(lines):
        yield line | {"scores": {name: values[index] for name, values in columns.items()}}
