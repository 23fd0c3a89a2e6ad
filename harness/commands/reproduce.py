"""The `reproduce` command, which runs a stored result again and compares the two."""

import math
import tempfile
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.api.errors import InputError
from harness.api.metric import Metric
from harness.api.model import Model
from harness.api.options import ModelRef
from harness.commands.replay import Replacements, Replay
from harness.folders import PathLike
from harness.result import differences
from harness.result.read import load_run
from harness.result.reply_rules import reading_differences
from harness.result.schema import STATISTICS, Result
from harness.result.write import check_writable
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.recompute import Line, fault, run_problems
from harness.scoring.summarize import Row

TOLERANCE = 1e-4
# Rounding moves one sample more than it moves a mean, and may flip a near tie.
_SAMPLE_SLACK, _MAX_CHANGED_SHARE = 10, 0.01
# With any of these changed, equal scores would be a coincidence.
_DECISIVE = {"model", "model_revision", "outputs_file", "metric_version", "metric_settings"}


@dataclass(frozen=True)
class Reproduction:
    reproduced: bool
    """Whether the same samples were put to the same model and metrics, and the scores are within the tolerance."""
    tolerance: float
    scores: Mapping[str, tuple[float | None, float | None]]
    """The stored value and the new value of each score."""
    ingredients: Mapping[str, str]
    """The inputs that differ between the runs, such as `data`, `prompt`, `model_revision` or `dtype`, and how."""
    samples: Mapping[str, Sequence[str]]
    """The ids of the samples that differ, under `data`, `prompt`, `score`, `absent` or `new`."""
    notes: Sequence[str]
    path: Path | None
    """The new result, if it was kept."""


def reproduce(
    result: Result | PathLike,
    *,
    task: PathLike | None = None,
    model: ModelRef | Model | None = None,
    tolerance: float = TOLERANCE,
    out: PathLike | None = None,
    allow: Collection[str] = (),
    custom_metrics: Iterable[type[Metric]] = (),
) -> Reproduction:
    """Run a result's stored task, model and metrics again, bypassing the cache, and report what differs.

    ``task`` and ``model`` replace the stored ones. A score may move by ``tolerance``, times its size if that is
    over 1. The new result is kept only if ``out`` is given.
    """
    if not 0 <= tolerance < math.inf:
        raise InputError(f"the tolerance must be a number from 0 up, not {tolerance}.")
    old, custom = load_run(result, "reproduce"), list(custom_metrics)
    replay = Replay(old, Replacements(task, model, custom, allow))
    old_lines, problems = _stored_lines(old, StoredMetrics(custom))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(out or scratch).expanduser()
        check_writable(folder)
        new = replay.run(folder)
        samples = _differing_samples(old_lines, list(new.statistics()), _SAMPLE_SLACK * tolerance) if old_lines else {}
        causes = _input_differences(old, new, samples)
    scores = {
        name: (each.value, new.scores[name].value if name in new.scores else None) for name, each in old.scores.items()
    }
    reproduced = (
        bool(scores)
        and not (problems or causes.keys() & _DECISIVE)
        and old.task.fingerprint == new.task.fingerprint
        and all(_is_near(*pair, tolerance) for pair in scores.values())
        and len(samples.get("score", ())) <= _MAX_CHANGED_SHARE * len(old_lines)
    )
    notes = [f"the stored result fails `verify`: {problem.rstrip('.')}." for problem in problems]
    notes += [f"samples cannot be named without the run's {STATISTICS}."] * (not old_lines and not problems)
    notes += filter(None, [replay.task_file_note()])
    return Reproduction(reproduced, tolerance, scores, causes, samples, notes, new.path if out else None)


def _stored_lines(result: Result, metrics: StoredMetrics) -> tuple[list[Line], list[str]]:
    """Return the stored statistics if they can be read, and the problems of the stored files."""
    if not result.path.with_name(STATISTICS).exists():
        return [], []
    try:
        lines: list[Line] = list(result.statistics())
        return lines, list(run_problems(result, lines, metrics))
    except Exception as error:
        return [], [fault(error, result.path)]


def _is_near(stored: float | None, new: float | None, tolerance: float) -> bool:
    if stored is None or new is None:
        return stored is new
    return abs(stored - new) <= tolerance * max(1, abs(stored))


def _are_near(stored: Row | None, new: Row | None, tolerance: float) -> bool:
    if stored is None or new is None:
        return stored is new
    return len(stored) == len(new) and all(_is_near(*pair, tolerance) for pair in zip(stored, new, strict=True))


def _differing_samples(old: Sequence[Line], new: Sequence[Line], tolerance: float) -> dict[str, list[str]]:
    """Return the ids of the samples that differ, each under the earliest step at which it does."""
    unmatched = {line["id"]: line for line in new}
    found: dict[str, list[str]] = {"data": [], "prompt": [], "score": [], "absent": []}
    for line in old:
        if (again := unmatched.pop(line["id"], None)) is None:
            found["absent"].append(line["id"])
        elif step := next((key for key in ("data", "prompt") if line.get(key) != again.get(key)), None):
            found[step].append(line["id"])
        elif not all(_are_near(row, again["rows"].get(label), tolerance) for label, row in line["rows"].items()):
            found["score"].append(line["id"])
    return {step: ids for step, ids in (found | {"new": list(unmatched)}).items() if ids}


def _input_differences(old: Result, new: Result, samples: Mapping[str, Sequence[str]]) -> dict[str, str]:
    found = differences.task_differences(old, new)
    # The recorded specs can agree though what they render does not, as after an edit of the result file.
    if "samples" in found and "data" in samples:
        found = {"data": "rows have other contents"}
    elif "samples" in found and ("prompt" in samples or not samples):
        found = {"prompt": "the same data now gives other prompts, references or settings"}
    for name in old.scores.keys() & new.scores.keys():
        found |= differences.metric_differences(old.scores[name].signature, new.scores[name].signature)
        found |= differences.column_differences(old, new, name)
    found |= reading_differences(old, new)
    return found | differences.model_differences(old, new) | differences.software_differences(old, new)
