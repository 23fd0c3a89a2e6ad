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
from harness.digest import digest
from harness.folders import PathLike
from harness.judging.ratings import concluded
from harness.result.kinds import ArenaResult, Entrant
from harness.result.names import system_names
from harness.result.read import load_run
from harness.result.schema import SAMPLES, ModelRecord, Result
from harness.result.write import check_writable, task_folder, write_result
from harness.runner.finish import Clock
from harness.runner.grade import Graded, grade
from harness.runner.metrics import Bound, Chosen, MetricRef, bind, check, choose
from harness.runner.predict import Answered
from harness.runner.records import from_record
from harness.runner.rivals import PAIR, Rivals
from harness.runner.session import Session, find_entry
from harness.runner.stored_run import fields_of
from harness.stats import intervals

_log = logging.getLogger(__name__)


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
    answered = _same_samples(runs, names)
    chosen = _against_a_rival(metric)
    check_writable(folder)
    pairs = list(itertools.combinations(range(len(runs)), 2))
    with Session(cache=cache, allow=allow) as session:
        clock = Clock(session)
        judges = [_checked(session, chosen, answered[first], answered[second]) for first, second in pairs]
        graded = []
        for (first, second), judge in zip(pairs, judges, strict=True):
            _log.info("%s against %s", names[first], names[second])
            graded.append(found := grade(judge, answered[first], runs[0].task.fingerprint, session.memo))
            if found.failure and (found.record.error or len(graded) == 1):
                raise found.failure
        facts = {
            "model": ModelRecord(adapter="runs", name="arena"),
            "metrics": [graded[0].record.model_copy(update={"scores": [], "details": {}, "flags": {}})],
            "counts": {"samples": len(answered[0])},
            "seeds": {"bootstrap": intervals.SEED},
            **clock.circumstances(judges, None, 0),
            "systems": [
                Entrant(name=name, path=str(run.path), samples_sha256=run.files[SAMPLES])
                for name, run in zip(names, runs, strict=True)
            ],
        }
    lines, records = _records(answered[0], [(names[a], names[b]) for a, b in pairs], graded)
    known = {key: getattr(runs[0], key) for key in ("schema_version", "task", "dataset")} | {"kind": "arena"} | facts
    result = ArenaResult.model_validate(known | concluded(names, lines, _signature(graded[0], runs)))
    for match in (each for each in result.matches if each.missing):
        _log.warning("%s against %s: %d samples have no verdict", match.first, match.second, match.missing)
    return write_result(task_folder(folder, "", "arena", result.task.name), result, records, lines)


def _same_samples(runs: Sequence[Result], names: Sequence[str]) -> list[list[Answered]]:
    if len(runs) < 2:
        raise InputError("an arena needs the results of two systems or more.")
    if len(set(names)) < len(names):
        raise InputError(f"two of the results are of {max(names, key=names.count)}. Give each system once.")
    if other := next((each for each in runs if each.task.kind != "generate"), None):
        raise InputError(f"{other.path}: a {other.task.kind} task has no outputs to judge.")
    answered = [[from_record(record) for record in run.samples()] for run in runs]
    if any(len(each.sample.outputs) > 1 for own in answered for each in own):
        raise InputError("an arena takes one output for each sample. Run with `generation.samples: 1`.")
    asked = [
        [(x.sample.id, x.sample.source or x.sample.prompt, x.sample.context, x.sample.references) for x in each]
        for each in answered
    ]
    for run, own in zip(runs, asked, strict=True):
        if own != asked[0]:
            raise InputError(f"{runs[0].path} and {run.path} differ in their samples, prompts or limit.")
    return answered


def _against_a_rival(metric: MetricRef) -> Chosen:
    [chosen] = choose([metric])
    selector = chosen.selector
    made = chosen.made or find_entry("metrics", selector.name, selector.origin).load()
    if "baseline" not in options_type(made).model_fields:
        raise InputError(f"{selector.name} does not compare two outputs. Use `judge`, or `harness leaderboard`.")
    if "baseline" in selector.options:
        raise InputError("in an arena the runs are each other's baseline. Delete that option.")
    return Chosen(dataclasses.replace(selector, options={**selector.options, "baseline": PAIR}), chosen.made)


def _checked(session: Session, chosen: Chosen, own: Sequence[Answered], other: Sequence[Answered]) -> Bound:
    samples = [each.sample for each in own]
    rivals = Rivals(samples, paired={each.sample.id: next(iter(each.sample.outputs), None) for each in other})
    [judge] = bind(session, [chosen], None)
    if not any(score.name.endswith("win_rate") for score in judge.metric.scores()):
        raise InputError(f"{judge.label} has no score that ends in `win_rate`.")
    check([judge], TaskInfo("generate", samples), fields_of(samples), rivals)
    return judge


def _records(
    answered: Sequence[Answered], pairs: Sequence[tuple[str, str]], graded: Sequence[Graded]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The lines of the statistics and of the samples, each with an item for every pair of systems."""
    lines, records = [], []
    for index, one in enumerate(answered):
        own = [each.sample_scores[index] for each in graded]
        wins, biases = (
            [next((v for k, v in x.items() if k.endswith(end)), None) for x in own]
            for end in ("win_rate", "position_bias")
        )
        lines.append({"id": one.sample.id, "outcomes": wins, "position_bias": biases})
        matches = [
            {"first": first, "second": second, "outcome": outcome, "details": each.measurements[index].details}
            for (first, second), outcome, each in zip(pairs, wins, graded, strict=True)
        ]
        records.append({"id": one.sample.id, "prompt": one.sample.source or one.sample.prompt, "matches": matches})
    return lines, records


def _signature(graded: Graded, runs: Sequence[Result]) -> str:
    """A rating holds only among these opponents."""
    *fields, task = next(iter(graded.scores.values())).signature.split("|")
    kept = [each for each in fields if not each.startswith(("score:", "baseline:"))]
    field = digest(sorted(run.files[SAMPLES] for run in runs))[:12]
    return "|".join([*kept, f"arena:{field}", task])
