"""`compare`: the paired difference between two runs."""

import itertools
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.analysis.sample_scores import has_texts
from harness.api.errors import InputError, suggest
from harness.api.metric import Metric
from harness.folders import PathLike
from harness.result.caveats import unfinished_note
from harness.result.differences import column_differences, in_words, metric_differences, task_differences
from harness.result.read import load_run
from harness.result.reply_rules import reading_differences
from harness.result.schema import Result
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.paired import Difference, differences
from harness.scoring.recompute import Line, StoredMetric, value_problem
from harness.scoring.summarize import Row, finite, values_of_each

_log = logging.getLogger(__name__)
Pairs = Sequence[tuple[Line, Line]]


@dataclass(frozen=True)
class Comparison:
    first: Result
    second: Result
    scores: Mapping[str, Difference]
    left_out: Mapping[str, str]
    """The reason why each of their other scores is not compared."""
    samples_by: str
    """The score by which ``samples`` are chosen."""
    samples: Sequence[Mapping[str, Any]]
    """The samples that differ most, with `id`, `first`, `second`, `difference`, and their texts if those are stored."""
    notes: Sequence[str] = ()
    """Notes on what may explain a difference, besides the systems themselves."""
    gained: int = 0
    lost: int = 0
    """The numbers of samples on which the first is better, and worse, in ``samples_by``."""


def compare(
    first: Result | PathLike,
    second: Result | PathLike,
    *,
    score: str | None = None,
    top: int = 5,
    shared_samples: bool = False,
    custom_metrics: Iterable[type[Metric]] = (),
) -> Comparison:
    """Test ``score``, or every score that two runs of one task share, sample by sample.

    With ``shared_samples`` the runs may differ in prompt or limit, and are compared on the data rows that both have.
    """
    if top < 0:
        raise InputError(f"top must be 0 or more, not {top}.")
    one, other = load_run(first, "compare"), load_run(second, "compare")
    lines = list(one.statistics()), list(other.statistics())
    pairs = _paired_lines(one, other, lines, shared_samples)
    names, left_out = _shared_scores(one, other, score, shared_samples)
    metrics = StoredMetrics(custom_metrics)
    for name, (result, own_lines) in itertools.product(names, zip((one, other), lines, strict=True)):
        if problem := value_problem(result, own_lines, metrics.of_score(result, name), name):
            raise InputError(f"{result.path}: {problem}. It was edited, or its metric has changed: `rescore` it.")
    for name in [each for each in names if not metrics.of_score(one, each).scores[each].has_interval]:
        values = " against ".join(f"{each.scores[name].value:g}" for each in (one, other))
        left_out[name] = f"it is {values}, but has no value for each sample by which to test that"
        names.remove(name)
    stored = {name: metrics.of_score(one, name) for name in names}
    found: dict[str, Difference] = {}
    clusters = {a["id"]: a.get("cluster", b.get("cluster")) for a, b in pairs}
    for label, metric in {each.label: each for each in stored.values()}.items():
        own = [name for name in names if stored[name].label == label]
        rows = _paired_rows(metric, metrics.of_score(other, own[0]), pairs)
        sides = [a for a, _ in rows.values()], [b for _, b in rows.values()]
        tested = differences(metric.metric, *sides, [clusters[sample_id] for sample_id in rows])
        found |= {name: tested[metric.scores[name].name] for name in own if metric.scores[name].name in tested}
    left_out |= {name: "it has no value on the samples that both measured" for name in names if name not in found}
    if not found:
        raise InputError(f"{one.path} and {other.path} share no score that compares. {_reasons(left_out)}")
    main = one.main_score if one.main_score in found else next(iter(found))
    rows = _paired_rows(stored[main], metrics.of_score(other, main), pairs)
    if len(rows) < len(pairs):
        _log.warning(
            "%s: %d of %d samples are missing in a run, and left out", main, len(pairs) - len(rows), len(pairs)
        )
    notes = [f"{each.model.title}: {note}." for each in (one, other) if (note := unfinished_note(each))]
    notes += [f"the runs differ in {in_words(causes)}."] if (causes := reading_differences(one, other)) else []
    for note in notes:
        _log.warning("%s", note)
    differing = _most_different(stored[main], main, rows)
    gained = sum((sample["difference"] > 0) == found[main].higher_is_better for sample in differing)
    samples = _with_texts(differing[:top], one, other)
    return Comparison(one, other, found, left_out, main, samples, notes, gained, len(differing) - gained)


def _reasons(left_out: Mapping[str, str]) -> str:
    return " ".join(f"{name}: {reason}." for name, reason in left_out.items())


def _paired_lines(one: Result, other: Result, lines: Sequence[Sequence[Line]], shared_samples: bool) -> Pairs:
    causes = task_differences(one, other)
    if causes and not shared_samples:
        raise InputError(
            f"{one.path} and {other.path} do not compare, for they differ in {in_words(causes)}. "
            "To test that very difference on the data rows that both have, add --shared-samples."
        )
    for score in one.scores.keys() & other.scores.keys() if shared_samples and not causes else ():
        causes |= column_differences(one, other, score)
    # Equal fingerprints vouch for the samples, even if the rows hold other columns too.
    first, second = ({(line["id"], line["data"] if causes else None): line for line in own} for own in lines)
    pairs = [(line, second[key]) for key, line in first.items() if key in second]
    if not pairs:
        raise InputError(f"{one.path} and {other.path} share no sample: no id has the same data row in both.")
    if causes:
        _log.warning("the runs differ in %s, and share %d samples", in_words(causes), len(pairs))
    return pairs


def _shared_scores(
    one: Result, other: Result, score: str | None, shared_samples: bool
) -> tuple[list[str], dict[str, str]]:
    for result in (one, other):
        if score and score not in result.scores:
            raise InputError(f"{result.path}: has no score {score!r}. {suggest(score, result.scores)}")
    names, left_out = [], {}
    for name in [score] if score else {**one.scores, **other.scores}:
        if name not in one.scores or name not in other.scores:
            left_out[name] = "only one run has it; `harness rescore` adds it to the other"
        elif (causes := metric_differences(one.scores[name].signature, other.scores[name].signature)) or (
            not shared_samples and (causes := column_differences(one, other, name))
        ):
            left_out[name] = f"the runs differ in {in_words(causes)}"
        else:
            names.append(name)
    return names, left_out


def _paired_rows(one: StoredMetric, other: StoredMetric, pairs: Pairs) -> dict[str, tuple[Row, Row]]:
    if list(one.scores.values()) != list(other.scores.values()):
        raise InputError(
            f"{one.label} has other options in each run, so its rows cannot be paired. "
            "Give both the same with `harness rescore`."
        )
    rows = {a["id"]: (a["rows"][one.label], b["rows"][other.label]) for a, b in pairs}
    return {key: pair for key, pair in rows.items() if None not in pair}


def _most_different(stored: StoredMetric, name: str, rows: Mapping[str, tuple[Row, Row]]) -> list[dict[str, Any]]:
    found = []
    for sample_id, pair in rows.items():
        first, second = (finite(own.get(stored.scores[name].name)) for own in values_of_each(stored.metric, pair))
        if first is not None and second is not None and first != second:
            found.append({"id": sample_id, "first": first, "second": second, "difference": first - second})
    return sorted(found, key=lambda sample: -abs(sample["difference"]))


def _with_texts(samples: list[dict[str, Any]], one: Result, other: Result) -> list[dict[str, Any]]:
    by_id = {sample["id"]: sample for sample in samples}
    for side, result in {"second": other, "first": one}.items():
        for record in result.samples() if by_id and has_texts(result) else ():
            if sample := by_id.get(record["id"]):
                sample |= {"prompt": record["prompt"], "references": record["references"]}
                sample[f"{side}_outputs"] = record["outputs"]
    return samples
