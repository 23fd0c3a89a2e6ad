"""`arena`: a judge's verdicts on every two of several runs, as Bradley-Terry ratings."""

import dataclasses
import itertools
import logging
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.api.metric import TaskInfo
from harness.api.options import options_type
from harness.api.task import Prediction
from harness.digest import digest
from harness.folders import PathLike
from harness.meta_evaluation.ratings import concluded
from harness.result.kinds import ArenaResult, Entrant
from harness.result.names import system_names
from harness.result.read import load_run
from harness.result.schema import SAMPLES, ModelRecord, Result
from harness.result.write import check_writable, result_folder, write_result
from harness.runner.baselines import PAIR, Baselines
from harness.runner.grade import MetricGrades, grade_metric
from harness.runner.records import fields_of, from_record
from harness.runner.steps import Grades, Header, Stopwatch, build_result
from harness.runtime.metrics import BoundMetric, ChosenMetric, MetricRef, bind, check, choose
from harness.runtime.session import Session

_log = logging.getLogger(__name__)
_WIN_RATE = "win_rate"
"""By public contract, a pairwise metric has a score whose name ends in this suffix."""


def arena(
    results: Iterable[Result | PathLike],
    metric: MetricRef,
    *,
    out: PathLike = "results",
    cache: bool = True,
    allow: Collection[str] = (),
) -> ArenaResult:
    """Have a judge compare every two runs of one task on every sample, and store the systems' ratings under ``out``.

    ``metric`` is `judge`, or another with the option `baseline` and a score that ends in `win_rate`.
    """
    runs, folder = [load_run(each, "arena") for each in results], Path(out).expanduser()
    names = system_names([each.model for each in runs])
    predictions = _same_samples(runs, names)
    chosen = _against_a_baseline(metric)
    check_writable(folder)
    pairs = list(itertools.combinations(range(len(runs)), 2))
    with Session(cache=cache, allow=allow) as session:
        stopwatch = Stopwatch(session)
        judges = [_checked(session, chosen, predictions[first], predictions[second]) for first, second in pairs]
        graded = []
        for (first, second), judge in zip(pairs, judges, strict=True):
            _log.info("%s against %s", names[first], names[second])
            graded.append(match := grade_metric(session, judge, predictions[first], runs[0].task.fingerprint))
            if match.failure and (match.record.error or len(graded) == 1):
                raise match.failure
        record = graded[0].record.model_copy(update={"scores": [], "details": {}, "flags": {}})
        header = Header(runs[0].task, runs[0].dataset, ModelRecord(adapter="runs", name="arena"))
        result = build_result(header, Grades((), (), [MetricGrades(record)], None), stopwatch.circumstances(judges))
    lines, records = _records(predictions[0], [(names[a], names[b]) for a, b in pairs], graded, judges[0])
    systems = [
        Entrant(name=name, path=str(run.path), samples_sha256=run.files[SAMPLES])
        for name, run in zip(names, runs, strict=True)
    ]
    amendments = {"kind": "arena", "counts": {"samples": len(lines)}, "systems": systems}
    rated = ArenaResult.model_validate(dict(result) | amendments | concluded(names, lines, _signature(graded[0], runs)))
    for pair in rated.matches:
        if pair.missing:
            _log.warning("%s against %s: %d samples have no verdict", pair.first, pair.second, pair.missing)
    return write_result(result_folder(folder, rated.model, rated.task.name), rated, records, lines)


def _same_samples(runs: Sequence[Result], names: Sequence[str]) -> list[list[Prediction]]:
    if len(runs) < 2:
        raise InputError("an arena needs the results of two systems or more.")
    if len(set(names)) < len(names):
        raise InputError(f"two of the results are of {max(names, key=names.count)}. Give each system once.")
    if other := next((each for each in runs if each.task.kind != "generate"), None):
        raise InputError(f"{other.path}: a {other.task.kind} task has no outputs to judge.")
    predictions = [[from_record(record) for record in run.samples()] for run in runs]
    if any(len(each.sample.outputs) > 1 for own in predictions for each in own):
        raise InputError("an arena takes one output for each sample. Run with `generation.samples: 1`.")
    asked = [
        [(x.sample.id, x.sample.source or x.sample.prompt, x.sample.context, x.sample.references) for x in each]
        for each in predictions
    ]
    for run, own in zip(runs, asked, strict=True):
        if own != asked[0]:
            raise InputError(f"{runs[0].path} and {run.path} differ in their samples, prompts or limit.")
    return predictions


def _against_a_baseline(metric: MetricRef) -> ChosenMetric:
    [chosen] = choose([metric])
    selector = chosen.selector
    made, _ = chosen.find_class()
    if "baseline" not in options_type(made).model_fields:
        raise InputError(f"{selector.name} does not compare two outputs. Use `judge`, or `harness leaderboard`.")
    if "baseline" in selector.options:
        raise InputError("in an arena the runs are each other's baseline. Delete that option.")
    return ChosenMetric(
        dataclasses.replace(selector, options={**selector.options, "baseline": PAIR}), chosen.metric_class
    )


def _checked(
    session: Session, chosen: ChosenMetric, own: Sequence[Prediction], other: Sequence[Prediction]
) -> BoundMetric:
    samples = [each.sample for each in own]
    baselines = Baselines(samples, paired={each.sample.id: next(iter(each.sample.outputs), None) for each in other})
    [judge] = bind(session, [chosen], None)
    if not any(score.name.endswith(_WIN_RATE) for score in judge.metric.scores()):
        raise InputError(f"{judge.label} has no score that ends in `win_rate`.")
    check([judge], TaskInfo("generate", samples), fields_of(samples), baselines)
    return judge


def _records(
    predictions: Sequence[Prediction],
    pairs: Sequence[tuple[str, str]],
    graded: Sequence[MetricGrades],
    judge: BoundMetric,
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Return the lines of the statistics and of the samples, each with an item for every pair of systems."""
    scores = judge.metric.scores()
    win_rate = next(judge.shown(score.name) for score in scores if score.name.endswith(_WIN_RATE))
    diagnostic = next((judge.shown(score.name) for score in scores if score.is_diagnostic), "")
    lines, records = [], []
    for index, one in enumerate(predictions):
        wins, biases = ([each.sample_scores[index].get(name) for each in graded] for name in (win_rate, diagnostic))
        lines.append({"id": one.sample.id, "outcomes": wins, "position_bias": biases})
        matches = [
            {"first": first, "second": second, "outcome": outcome, "details": each.measurements[index].details}
            for (first, second), outcome, each in zip(pairs, wins, graded, strict=True)
        ]
        records.append({"id": one.sample.id, "prompt": one.sample.source or one.sample.prompt, "matches": matches})
    return lines, records


def _signature(graded: MetricGrades, runs: Sequence[Result]) -> str:
    """Return the ratings' signature. It covers all the runs, because a rating holds only among these opponents."""
    *fields, task = next(iter(graded.scores.values())).signature.split("|")
    kept = [each for each in fields if not each.startswith(("score:", "baseline:"))]
    field = digest(sorted(run.files[SAMPLES] for run in runs))[:12]
    return "|".join([*kept, f"arena:{field}", task])
