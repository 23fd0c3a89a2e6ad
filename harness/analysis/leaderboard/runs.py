"""A stored result as a leaderboard sees it: whose it is, of which task, and whether its statistics bear it out."""

import functools
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.analysis.leaderboard.evidence import Evidence
from harness.analysis.leaderboard.parts import Cell
from harness.api.errors import InputError
from harness.digest import digest
from harness.result.caveats import unfinished, unfinished_note
from harness.result.names import shortest, system_names, variant_text
from harness.result.schema import Result
from harness.result.search import age
from harness.result.setting import setting, variant
from harness.runtime.stored_metrics import StoredMetrics
from harness.scoring.recompute import value_problem
from harness.scoring.summarize import by_cluster


@dataclass(frozen=True, eq=False)
class Run:
    result: Result
    system: str
    task: str
    """The name of its task, with its setting if the task was run in several."""
    task_name: str
    evidence: dict[str, Evidence] = field(default_factory=dict)
    """Of each complete score that has been checked."""

    @functools.cached_property
    def age(self) -> tuple[object, ...]:
        return age(self.result)

    @property
    def quoted_path(self) -> str:
        """The result's path as one argument of a shell command."""
        path = str(self.result.path)
        return shlex.quote(f"./{path}" if path.startswith("-") else path)

    def incompleteness(self, score: str) -> str | None:
        result = self.result
        if (estimate := result.scores.get(score)) is None:
            return f"it has no score {score}"
        if result.task.limit:
            return f"it was run with --limit, on {result.task.limit} of {result.dataset.rows} samples"
        if lacking := max(estimate.missing, result.counts.get("failed", 0)):
            return f"{lacking} of its {result.counts['samples']} samples failed or could not be measured"
        if 2 * unfinished(result) > result.counts["samples"]:  # The score then measures the token limit.
            return unfinished_note(result)
        return "its score is undefined" if estimate.value is None else None

    def check(self, score: str, metrics: StoredMetrics) -> None:
        """Raise if the statistics do not bear the score out."""
        if score in self.evidence or score not in self.result.scores:
            return
        lines = sorted(self.result.statistics(), key=lambda line: line["id"])
        stored = metrics.of_score(self.result, score)
        if problem := value_problem(self.result, lines, stored, score):
            raise InputError(problem)
        if not self.incompleteness(score):
            rows = [row for row in stored.rows(lines) if row is not None]
            ids = [line["id"] for line in lines]
            metric, units = by_cluster(stored.metric, rows, [line.get("cluster") for line in lines])
            self.evidence[score] = Evidence.of(metric, stored.scores[score], ids, units)

    def columns_read(self, score: str) -> tuple[tuple[str, str], ...]:
        """Return the name and hash of each column of the data that the score's metric read."""
        return tuple(
            item for each in self.result.metrics if score in each.scores for item in (each.columns or {}).items()
        )

    def terms(self, score: str) -> tuple[object, ...]:
        """Return all that complete runs must share to be ranked together. A signature alone could be forged."""
        estimate = self.result.scores[score]
        return estimate.signature, estimate.higher_is_better, estimate.bounds, self.evidence[score].samples

    def cell(self, score: str, reason: str | None) -> Cell:
        result, model = self.result, self.result.model
        estimate = result.scores.get(score)
        facts = {
            "model": f"{model.adapter}:{model.name}" + variant_text(model),
            "revision": model.revision,
            "dtype": model.details.get("dtype"),
            "task": f"{result.task.name}, version {result.task.version}",
            "setting": setting(result),
            "samples": ", ".join(f"{count} {name}" for name, count in result.counts.items() if count),
            "signature": estimate and estimate.signature,
            "started": result.time.started,
            "software": ", ".join(f"{name} {version}" for name, version in result.versions.items()),
        }
        numbers = (estimate.value, estimate.low, estimate.high, estimate.n) if estimate else (None, None, None, 0)
        return Cell(
            *numbers,
            reason,
            str(result.path),
            {key: str(fact) for key, fact in facts.items() if fact},
            f"harness reproduce {self.quoted_path}",
            unfinished_note(result),
        )


def named_runs(results: Sequence[Result]) -> list[Run]:
    """Each system and task gets the shortest name that tells it from the others."""
    systems = system_names([each.model for each in results])
    tasks = shortest({_task_key(each): _task_names(each) for each in results})
    names = [tasks[_task_key(each)] for each in results]
    # An override that changes nothing, such as the task's own number of tokens, makes no other setting.
    fewest = {each.task.fingerprint: variant(each) for each in sorted(results, key=lambda each: -len(variant(each)))}
    variants = [fewest[each.task.fingerprint] for each in results]
    counts = Counter(name for name, _ in set(zip(names, variants, strict=True)))
    return [
        Run(each, system, f"{name} ({', '.join(words)})" if counts[name] > 1 and words else name, name)
        for each, system, name, words in zip(results, systems, names, variants, strict=True)
    ]


def _task_key(result: Result) -> str:
    """Every result of `score` has the same task name, so there the references are the task."""
    return digest([result.task.name, result.task.spec is None and result.task.fingerprint])


def _task_names(result: Result) -> list[str]:
    name, files = result.task.name, result.dataset.files
    on = (", ".join(str(file.get(key, file["name"])) for file in files) for key in ("name", "path"))
    return [name] if result.task.spec else [name, *(f"{name} on {each}" for each in on)]
