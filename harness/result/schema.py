"""The contents of `result.json`. docs/results.md describes them; `harness/schemas` is generated from here."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, PrivateAttr, field_validator

from harness.api.errors import InputError
from harness.digest import file_sha256

SCHEMA_VERSION = 1
RESULT, SAMPLES, STATISTICS, SUITE = "result.json", "samples.jsonl", "statistics.jsonl", "suite.json"
OUTPUTS_ADAPTER = "file"
"""What a result of `score` gives as its adapter."""
SAMPLE_FACTS = ("data", "prompt", "cluster")
"""Keys of a line of statistics: short hashes of the sample's row and of its prompt, and its `resample_by` cluster."""
Tag = bool | int | float | str


def is_chat_format(prompt_format: str) -> bool:
    return prompt_format.startswith("chat")


class Part(BaseModel):
    # Keys that a later release adds within one schema version are kept, not refused.
    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False, defer_build=True)


class Interval(Part):
    value: float | None
    low: float | None
    high: float | None


class Estimate(Interval):
    """A score with its 95% interval. Null stands for a value that is undefined or not finite."""

    n: int
    missing: int
    higher_is_better: bool
    signature: str
    bounds: tuple[float, float] | None = None
    interval: str | None = None


class TaskRecord(Part):
    name: str
    version: int
    kind: str
    fingerprint: str
    limit: int | None = None
    subset: int | None = None
    source: str | None = None
    """The bundled name, or the task file's path as it was given."""
    spec: dict[str, Any] | None = None
    extractor_version: int = 1
    reply_rules_version: int = 1
    """Of the rules for thinking and stop strings by which the outputs were read. It is in no signature."""
    overrides: dict[str, Any] = {}
    """The keys that the command or a suite changed, by their dotted paths. ``spec`` has the changes made."""
    extended: dict[str, Any] = {}
    """The settings that its file changes in the task that it `extends`, likewise."""
    draws: int | None = None
    """The fewest draws that any sample has. Null if that was not recorded."""
    provider: str | None = None
    """The prefix of the task provider that made it."""

    @property
    def is_by_letter(self) -> bool:
        return (self.spec or {}).get("answer_by") == "letter"

    @field_validator("spec")
    @classmethod
    def _names_a_score(cls, spec: dict[str, Any] | None) -> dict[str, Any] | None:
        if not isinstance((spec or {}).get("score", ""), str):
            raise ValueError("its `score` must be a name")
        return spec


class DatasetRecord(Part):
    rows: int
    files: list[dict[str, Any]]

    @field_validator("files")
    @classmethod
    def _are_named_and_hashed(cls, files: list[dict[str, Any]]) -> list[dict[str, Any]]:
        if not all(isinstance(file.get(key), str) for file in files for key in ("name", "sha256")):
            raise ValueError("each needs a `name` and a `sha256`")
        return files


class ModelRecord(Part):
    adapter: str
    name: str
    label: str | None = None
    """What `as=` calls it."""
    revision: str | None = None
    options: dict[str, Any] = {}
    variant: dict[str, Any] = {}
    """Those of the options that make it another entry on a leaderboard."""
    pinned: dict[str, Any] = {}
    """Options that select this very revision again."""
    prompt_format: str = "plain"
    details: dict[str, Any] = {}
    is_stored: bool = False
    """It is outputs that were made elsewhere, and its name is their file's. Read ``holds_outputs``."""

    @property
    def holds_outputs(self) -> bool:
        """Whether it is outputs that were made elsewhere. The first release said so only by the adapter's name."""
        return self.is_stored or self.adapter == OUTPUTS_ADAPTER

    @property
    def is_chat(self) -> bool:
        return is_chat_format(self.prompt_format)

    @property
    def title(self) -> str:
        return self.label or self.name


class MetricRecord(Part):
    name: str
    label: str
    """Its key in the statistics file: the name, or what `as=` made it."""
    version: int
    options: dict[str, Any]
    file: str | None = None
    """The Python file that defines it, if it was named as `FILE.py:FUNCTION`."""
    scores: list[str]
    is_mean: bool = False
    """A row is one value for each score, then 1. Such rows can be summarized without the metric's plugin."""
    details: dict[str, Any] = {}
    flags: dict[str, int] = {}
    intervals_version: int = 1
    """Of the methods by which its intervals, and each sample's own scores, follow from the statistics."""
    columns: dict[str, str] | None = None
    """A hash of each column of the task's data that it read through `Sample.row`. Null if that was not recorded."""
    derived_from: str | None = None
    """The label of the metric whose verdicts on each draw gave these scores, as they give `maj@K`."""
    error: str | None = None


class TimeRecord(Part):
    started: str
    seconds: float
    predict_seconds: float


class Result(Part):
    """One model's scores on one task."""

    schema_version: Literal[1]
    kind: Literal["run"]
    task: TaskRecord
    dataset: DatasetRecord
    model: ModelRecord
    scores: dict[str, Estimate]
    groups: dict[str, dict[str, Estimate]] = {}
    metrics: list[MetricRecord]
    counts: dict[str, int]
    seeds: dict[str, int]
    cache: dict[str, int]
    usage: dict[str, dict[str, int]] = {}
    """For each served model, the tokens of its answers, and of those that were not in the cache."""
    cost: dict[str, dict[str, float]] = {}
    """For each served model with prices, the `total` cost of its answers, and that of the `new` ones."""
    versions: dict[str, str]
    hardware: dict[str, Any]
    time: TimeRecord
    files: dict[str, str] = {}
    rescored_from: str | None = None
    tags: dict[str, Tag] = {}
    """What the user said of the run, such as its `step`. Tags are in no signature."""
    _path: Path = PrivateAttr(Path(RESULT))

    @property
    def path(self) -> Path:
        """Its `result.json`."""
        return self._path

    @property
    def main_score(self) -> str | None:
        """The one that the task names, or else the first."""
        return score_for(self, (self.task.spec or {}).get("score"))

    def to_dict(self) -> dict[str, float | None]:
        """Return each score's value under a flat name such as `gsm8k/numeric_match`, as experiment trackers take it."""
        return {f"{self.task.name}/{name}": score.value for name, score in self.scores.items()}

    def to_dataframe(self) -> Any:
        """Return a pandas DataFrame with a row for each score, and a column for each tag."""
        return scores_frame([self])

    def samples(self) -> Iterator[dict[str, Any]]:
        """Yield the records of `samples.jsonl`, in the dataset's order."""
        return self._records(SAMPLES)

    def statistics(self) -> Iterator[dict[str, Any]]:
        """Yield the records of `statistics.jsonl`."""
        return self._records(STATISTICS)

    def _records(self, name: str) -> Iterator[dict[str, Any]]:
        path = self.path.with_name(name)
        if not path.is_file():
            raise InputError(f"{path} is absent. This needs the whole folder that the run wrote.")
        if file_sha256(path) != self.files.get(name):
            raise InputError(f"{path} has changed since the run wrote it. Restore it, or run again.")
        with path.open("rb") as file:
            # One call for many lines takes half the time of one for each.
            while lines := file.readlines(2**20):
                yield from json.loads(b"[" + b",".join(lines) + b"]")


def scores_frame(results: Iterable[Result]) -> Any:
    import pandas

    rows = []
    for result in results:
        for name, score in result.scores.items():
            row = {"model": result.model.title, "task": result.task.name, "score": name}
            row |= score.model_dump(include={"value", "low", "high", "n", "missing"}) | {"path": str(result.path)}
            rows.append(row | {f"tag_{key}" if key in row else key: value for key, value in result.tags.items()})
    return pandas.DataFrame(rows)


def score_for(result: Result, named: str | None) -> str | None:
    """Return the score that a task or suite means. By letter, the first stands for those that need likelihoods."""
    is_replaced = not named or (result.task.is_by_letter and named not in result.scores and "@" not in named)
    return next(iter(result.scores), None) if is_replaced else named


def expected_samples(result: Result) -> int:
    """Return how many samples the run has if it is whole."""
    return result.task.subset or result.task.limit or result.dataset.rows
