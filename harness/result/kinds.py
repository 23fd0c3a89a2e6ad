"""The other kinds of result: each is a run's, with what was concluded from it or what it is a part of."""

from collections.abc import Iterator
from typing import Any, Literal

from harness.result.schema import Interval, MetricRecord, Part, Result

WORK = "work.jsonl"


class Agreement(Part):
    """How well one score agrees with one aspect of people's ratings. A lower-is-better score is negated first."""

    score: str
    aspect: str
    level: str
    n: int
    """The number of outputs, inputs or systems, according to ``level``, or the number of pairs for preferences."""
    pearson: Interval | None = None
    spearman: Interval | None = None
    kendall: Interval | None = None
    accuracy: Interval | None = None
    """The accuracy on a set of preferences, which has only this and ``kendall``."""


class MetricTest(Part):
    """Whether one score agrees with people more than another does."""

    aspect: str
    first: str
    second: str
    difference: Interval
    p_value: float
    q_value: float
    """The p-value adjusted for all the pairs of this aspect, by the Benjamini-Hochberg method."""


class MetaResult(Result):
    """A result of `meta`. Its `scores` are each metric's mean over the rated outputs."""

    kind: Literal["meta"]  # type: ignore[assignment]
    level: str
    coefficient: str
    """``level`` and ``coefficient`` are those of the ``tests``, and of the table that is shown."""
    agreement: list[Agreement]
    tests: list[MetricTest]


class Reaction(Part):
    """How one score reacts to one perturbation of good texts."""

    score: str
    change: str
    harmless: bool
    n: int
    """The number of texts that the change applied to, and that were measured both before and after it."""
    noticed: Interval
    """The share of the texts that score worse after the change."""
    moved: Interval
    """The mean absolute difference."""


class StressResult(Result):
    """A result of `stress`. Its `scores` are each metric's mean over the good texts and their changed copies."""

    kind: Literal["stress"]  # type: ignore[assignment]
    reactions: list[Reaction]


class Entrant(Part):
    name: str
    path: str
    samples_sha256: str


class Match(Part):
    """The judge's verdicts on two systems, from the first's side."""

    first: str
    second: str
    wins: int
    ties: int
    losses: int
    missing: int
    position_bias: float | None


class ArenaResult(Result):
    """A result of `arena`. Its `scores` are the systems' ratings, from the best down."""

    kind: Literal["arena"]  # type: ignore[assignment]
    systems: list[Entrant]
    """The systems.

    A line of the statistics has an item for each pair, in the order 1 and 2, 1 and 3, ..., 2 and 3, ...
    """
    matches: list[Match]


class MetricModels(Part):
    signatures: list[str]
    key: str
    """A hash of all that decides the models' answers, the device and libraries included."""


class ShardRecord(Part):
    index: int
    """The shard's number, counted from 1."""
    count: int
    samples: int
    fingerprint: str
    """The fingerprint of the whole task. The shard's own scores have another."""
    metrics: list[MetricRecord]
    """All the metrics that were asked for, including those that wait for the whole corpus."""
    models: dict[str, MetricModels]
    """The models that each of those metrics uses, by the metric's label."""
    suites: list[dict[str, Any]]


class ShardResult(Result):
    kind: Literal["shard"]  # type: ignore[assignment]
    shard: ShardRecord

    def _work(self) -> Iterator[Any]:
        """Yield the keys and values of the cache entries that the shard's metrics used."""
        return self._records(WORK)
