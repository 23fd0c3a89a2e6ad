"""A stored result as a leaderboard sees it: whose it is, of which task, and whether its statistics bear it out."""

import math
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.analysis.leaderboard.parts import Cell
from harness.analysis.stored import StoredMetrics, is_same
from harness.analysis.verify import count_problems
from harness.api.errors import InputError
from harness.api.metric import Metric
from harness.digest import digest
from harness.result.schema import ModelRecord, Result
from harness.runner.summarize import Row, column, finite, is_additive, resampled, values_of
from harness.stats.intervals import Array


@dataclass(frozen=True, eq=False)
class Run:
    result: Result
    system: str
    task: str

    @property
    def age(self) -> tuple[str, bool, str]:
        """Sorts from the oldest."""
        return self.result.time.started, bool(self.result.rescored_from), self.result.path.parent.name

    def incompleteness(self, score: str) -> str | None:
        result = self.result
        if (estimate := result.scores.get(score)) is None:
            return f"it has no score {score}"
        if result.task.limit:
            return f"it was run with --limit, on {result.task.limit} of {result.dataset.rows} samples"
        if lacking := max(estimate.missing, result.counts.get("failed", 0)):
            return f"{lacking} of its {result.counts['samples']} samples failed or could not be measured"
        return "its score is undefined" if estimate.value is None else None

    def cell(self, score: str, reason: str | None) -> Cell:
        result, model = self.result, self.result.model
        estimate = result.scores.get(score)
        facts = {
            "Model": f"{model.adapter}:{model.name}" + _options(model),
            "Revision": model.revision,
            "Precision": model.details.get("dtype"),
            "Task": f"{result.task.name}, version {result.task.version}",
            "Samples": ", ".join(f"{count} {name}" for name, count in result.counts.items() if count),
            "Signature": estimate and estimate.signature,
            "Run": result.time.started,
            "Software": ", ".join(f"{name} {version}" for name, version in result.versions.items()),
        }
        numbers = (estimate.value, estimate.low, estimate.high, estimate.n) if estimate else (None, None, None, 0)
        path = str(result.path)
        command = shlex.join(["harness", "reproduce", f"./{path}" if path.startswith("-") else path])
        return Cell(*numbers, reason, path, {key: str(fact) for key, fact in facts.items() if fact}, command)


def named_runs(results: Sequence[Result]) -> list[Run]:
    """Each system and task gets the shortest name that tells it from the others."""
    systems = _shortest({_system_key(each.model): _system_names(each.model) for each in results})
    tasks = _shortest({_task_key(each): _task_names(each) for each in results})
    return [Run(each, systems[_system_key(each.model)], tasks[_task_key(each)]) for each in results]


def _system_key(model: ModelRecord) -> str:
    # One system's outputs for several tasks are several files, which only a label can unite.
    if model.adapter == "file" and model.label:
        return digest(["file", model.label])
    return digest([model.adapter, model.title, model.revision, model.variant])


def _system_names(model: ModelRecord) -> list[str]:
    name = model.label or model.name + _options(model)
    short = Path(model.name).name + _options(model) if model.adapter == "file" and not model.label else name
    at = f"@{model.revision[:8]}" if model.revision else ""
    return [short, name, f"{name}{at}", f"{model.adapter}:{model.title}{at}{_options(model)}"]


def _options(model: ModelRecord) -> str:
    return "".join(f",{key}={value}" for key, value in model.variant.items())


def _task_key(result: Result) -> str:
    """Every result of `score` has the same task name, so there the references are the task."""
    return digest([result.task.name, result.task.spec is None and result.task.fingerprint])


def _task_names(result: Result) -> list[str]:
    name, files = result.task.name, ", ".join(file["name"] for file in result.dataset.files)
    return [name] if result.task.spec else [name, f"{name} on {files}"]


def _shortest(names: dict[str, list[str]]) -> dict[str, str]:
    uses = Counter(name for own in names.values() for name in set(own))
    return {key: next((name for name in own if uses[name] == 1), f"{own[-1]} #{key[:6]}") for key, own in names.items()}


def influences(run: Run, scores: Iterable[str], metrics: StoredMetrics) -> dict[str, Array]:
    """For each complete score, what each sample adds to it. Raises if the statistics give another value."""
    result, lines = run.result, list(run.result.statistics())
    for problem in count_problems(result, lines):
        raise InputError(problem)
    found = {}
    for name in (name for name in scores if name in result.scores):
        stored, claim = metrics.of_score(result, name), result.scores[name]
        score, rows = stored.scores[name], [row for row in stored.rows(lines) if row is not None]
        value = finite(values_of(stored.metric, rows).get(score.name))
        if not is_same(claim.value, value):
            raise InputError(f"{name} is {claim.value}, but the statistics give {value}")
        if (claim.n, claim.missing, claim.higher_is_better) != (
            len(rows),
            len(lines) - len(rows),
            score.higher_is_better,
        ):
            raise InputError(f"the counts or the direction of {name} are not those of its statistics")
        if not (claim.low or -math.inf) - 1e-6 <= (value or 0) <= (claim.high or math.inf) + 1e-6:
            raise InputError(f"the interval of {name} does not hold its value")
        if not run.incompleteness(name):
            found[name] = influence(stored.metric, score.name, rows)
    return found


def influence(metric: Metric, score: str, rows: Sequence[Row]) -> Array:
    """Numbers whose squares add up to the score's variance, in an order that pairs any two systems."""
    if not is_additive(metric):
        replicates = column(resampled(metric, rows), score)
        is_defined = np.isfinite(replicates)
        centre = replicates[is_defined].mean() if is_defined.any() else 0
        return np.where(is_defined, replicates - centre, 0) / math.sqrt(max(1, is_defined.sum()))
    table = np.array(rows, dtype=float)
    totals, steps = table.sum(axis=0), np.abs(table).sum(axis=0) * 1e-6
    # The delta method: the score's slope along each column of the totals.
    up, down = (
        column([values_of(metric, [moved]) for moved in (totals + sign * np.diag(steps)).tolist()], score)
        for sign in (1, -1)
    )
    slopes = np.divide(up - down, 2 * steps, out=np.zeros_like(steps), where=np.isfinite(up - down) & (steps > 0))
    effects: Array = (table - table.mean(axis=0)) @ slopes
    return effects
