"""`calibrate`: the mean rating that people would give a whole run, from its scores and their ratings of a few."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness.analysis.ratings_file import ratings_of, read_ratings
from harness.analysis.sample_scores import scored_samples
from harness.api.errors import InputError, suggest
from harness.folders import PathLike
from harness.result.read import load_run
from harness.result.replies import split_reply
from harness.result.schema import Result
from harness.stats import regression
from harness.stats.intervals import Array

_log = logging.getLogger(__name__)
FEWEST_RATINGS, _FEW_RATINGS = 10, 30
_FEWEST_DISSENTS = 5
_UNLIKELY = 0.005
"""Four traits are tested, so a random choice of samples is warned of at most one time in fifty."""
Record = Mapping[str, Any]


@dataclass(frozen=True)
class Calibration:
    value: float
    low: float | None
    high: float | None
    """The estimated mean rating, with its 95% interval."""
    score: str
    samples: int
    rated: int
    ratings_alone: Mapping[str, float | None]
    """The `value`, `low` and `high` that the ratings give without the score."""
    correlation: float | None
    """Pearson's r between the score and the ratings."""
    ratings_saved: int
    """How many more ratings would give as narrow an interval without the score."""
    warnings: Sequence[str]


def calibrate(
    result: Result | PathLike,
    ratings: PathLike | Mapping[str, float | None],
    *,
    score: str | None = None,
    encoding: str | None = None,
) -> Calibration:
    """Estimate the mean rating of a run by prediction-powered inference. It is valid however biased the score is.

    ``ratings`` is a table with the columns `id` and `rating`, or a mapping between those. The rated samples must be
    a random choice. ``score`` is the run's main one unless it is named.
    """
    run = load_run(result, "calibrate")
    name = score or run.main_score or ""
    if name not in run.scores:
        raise InputError(f"{run.path}: has no score {name!r}. {suggest(name, run.scores)}")
    records = answered(run)
    outputs = {record["id"]: shown_output(run, record) if "outputs" in record else None for record in records}
    if isinstance(ratings, Mapping):
        given = ratings_of([{"id": key, "rating": value} for key, value in ratings.items()], outputs, "the ratings")
    else:
        given = read_ratings(Path(ratings).expanduser(), outputs, encoding)
    if len(given) < FEWEST_RATINGS:
        raise InputError(f"{len(given)} samples are rated, and {FEWEST_RATINGS} is the least. About 100 serve well.")
    rated = np.array([place for place, record in enumerate(records) if record["id"] in given])
    values = np.array([given[records[place]["id"]] for place in rated])
    scores = np.array([record["scores"].get(name) for record in records], dtype=float)
    # Any guess keeps the estimate valid, so a sample that the metric could not measure still counts.
    scores[np.isnan(scores)] = np.nanmean(scores) if np.isfinite(scores).any() else 0
    effect = _design_effect(run)
    helped, alone = (regression.mean_rating(each, rated, values, effect) for each in (scores, np.zeros(len(scores))))
    lengths = np.array([len(outputs[record["id"]] or "") for record in records])
    warnings = list(_warnings(run, records, {name: scores, "length": lengths}, rated))
    if _hardly_vary(values):
        warnings.append("nearly all ratings are the same, so the interval cannot allow for a rare, very different one.")
    for warning in warnings:
        _log.warning("%s", warning)
    return Calibration(
        *(helped.value, helped.low, helped.high, name, len(records), len(rated)),
        {"value": alone.value, "low": alone.low, "high": alone.high},
        float(np.corrcoef(scores[rated], values)[0, 1]) if np.ptp(scores[rated]) and np.ptp(values) else None,
        max(0, round(len(rated) * (alone.variance / helped.variance - 1))) if helped.variance else 0,
        warnings,
    )


def answered(run: Result) -> list[dict[str, Any]]:
    """Return the samples that have something to rate."""
    return [record for record in scored_samples(run) if set(record.get("outputs", ())) != {None}]


def shown_output(run: Result, record: Record) -> str:
    """Return what a rater reads: the first reply without its thinking, or the text of a task that has no reply."""
    reply = next((each for each in record["outputs"] if each is not None), record.get("text", ""))
    is_cut = "unfinished_thinking" in record.get("flags", ()) and record.get("extracted", [""])[0] == ""
    return split_reply(run, reply, may_be_unfinished=is_cut)[0]


def _hardly_vary(ratings: Array) -> bool:
    """Ratings of 0 and 1 show their whole scale, so Wilson's interval holds however rare one of them is."""
    levels, counts = np.unique(ratings, return_counts=True)
    return not set(levels.tolist()) <= {0, 1} and len(ratings) - counts.max() < _FEWEST_DISSENTS


def _design_effect(run: Result) -> float:
    """Return the most by which the task's clusters can raise the variance of its mean, which is if each agrees."""
    sizes = np.array(list(Counter(line.get("cluster", line["id"]) for line in run.statistics()).values()))
    return float(sizes @ sizes / sizes.sum())


def _warnings(run: Result, records: Sequence[Record], measures: Mapping[str, Array], rated: Any) -> Iterator[str]:
    if len(rated) < _FEW_RATINGS:
        yield f"with under {_FEW_RATINGS} ratings, the interval is only approximate."
    if failed := run.counts["samples"] - len(records):
        yield f"{failed} samples have no output, so the estimate is for the other {len(records)}."
    is_rated = np.isin(np.arange(len(records)), rated)
    traits: dict[str, Any] = {
        **measures,
        "place in the run": np.arange(len(records)),
        "groups": np.unique([record.get("group", "") for record in records], return_inverse=True)[1],
    }
    unlike = [
        name
        for name, values in traits.items()
        if not is_rated.all() and regression.unlikeness(values[is_rated], values[~is_rated]) < _UNLIKELY
    ]
    if unlike:
        yield (
            f"the rated samples are unlike the rest in their {' and '.join(unlike)}. The estimate holds only if they "
            "were chosen at random, as --export chooses them."
        )
