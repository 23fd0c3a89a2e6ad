"""One score of one task: which signature sets the standard, and which run stands for each system."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from harness.analysis.leaderboard.parts import Cell
from harness.analysis.leaderboard.runs import Run
from harness.registry import registry
from harness.result.differences import column_differences, in_words, score_differences
from harness.result.schema import Estimate
from harness.spec.task import TaskFile


def usual_score(runs: Sequence[Run]) -> str:
    """Return the main score of most systems' complete runs."""
    runs = [run for run in runs if not run.incompleteness(run.result.main_score or "")] or runs
    votes = dict.fromkeys((run.system, run.result.main_score) for run in sorted(runs, key=lambda run: run.age))
    return next((score for score, _ in Counter(score for _, score in votes).most_common() if score), "score")


@dataclass(frozen=True)
class ColumnSpec:
    """A column that is asked for."""

    task: str
    score: str
    weight: float = 1.0
    file: TaskFile | None = None
    """The task as a suite defines it."""


class ColumnRuns:
    def __init__(self, spec: ColumnSpec, runs: Sequence[Run]) -> None:
        self.spec, self.task, self.score, self.weight = spec, spec.task, spec.score, spec.weight
        self.task_name = runs[0].task_name if runs else spec.task
        self.is_subset = any(run.result.task.subset for run in runs)
        self.standard = self._standard([run for run in runs if not self._unfitness(run)])
        """A run whose signature the others must have."""
        # The last of a system's runs stays: one that counts if there is any, and of those the newest.
        self.runs = {run.system: run for run in sorted(runs, key=lambda run: (not self.exclusion_reason(run), run.age))}
        examples = [run.result.scores.get(self.score) for run in ([self.standard] if self.standard else runs)]
        self.example: Estimate | None = next(filter(None, examples), None)
        """Gives the direction, the bounds and the size."""

    def counts(self, system: str) -> bool:
        return system in self.runs and not self.exclusion_reason(self.runs[system])

    def cell(self, system: str) -> Cell | None:
        run = self.runs.get(system)
        return run.cell(self.score, self.exclusion_reason(run)) if run else None

    def why_not_shown(self, run: Run) -> str:
        return self.exclusion_reason(run) or f"{run.system} has a newer run of {self.task}"

    def _standard(self, complete: Sequence[Run]) -> Run | None:
        """Choose by the suite's own task, then most systems, a later task version, a bundled task and a newer run."""
        file = self.spec.file
        wanted = [form.resolved() for form in (file, file.form_for_chat)] if file else []
        by_signature = defaultdict(list)
        for run in complete:
            by_signature[run.terms(self.score)].append(run)

        def support(runs: Sequence[Run]) -> tuple[object, ...]:
            is_bundled = any(run.result.task.source in registry().names("tasks") for run in runs)
            systems = {run.system for run in runs}
            is_wanted = any(run.result.task.spec in wanted for run in runs)
            return is_wanted, len(systems), runs[0].result.task.version, is_bundled, max(run.age for run in runs)

        if not by_signature:
            return None
        alike = max(by_signature.values(), key=support)
        # Equal signatures can hide an edit of a column that the metric reads. Then most runs' data is the standard.
        usual = Counter(run.columns_read(self.score) for run in alike if run.columns_read(self.score)).most_common(1)
        return next(run for run in alike if not usual or run.columns_read(self.score) == usual[0][0])

    def _unfitness(self, run: Run) -> str | None:
        version, file = run.result.task.version, self.spec.file
        if file and version != file.spec.version:
            return f"it is of version {version} of the task, and the suite has version {file.spec.version}"
        return run.incompleteness(self.score)

    def exclusion_reason(self, run: Run) -> str | None:
        if (reason := self._unfitness(run)) or not self.standard:
            return reason
        is_alike = run.terms(self.score) == self.standard.terms(self.score)
        if is_alike and not column_differences(run.result, self.standard.result, self.score):
            return None
        causes = in_words(score_differences(run.result, self.standard.result, self.score))
        return f"it differs from the column's standard in {causes or 'its direction, bounds or samples'}"
