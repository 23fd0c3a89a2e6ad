"""The parts of a leaderboard. Its JSON form is these classes, field for field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class BoardColumn:
    task: str
    score: str
    higher_is_better: bool
    bounds: tuple[float, float] | None
    weight: float
    """Its share of the average."""
    signature: str | None
    """The signature that a result must have to count. It is None if no result is complete."""
    setting: str = ""
    """The shots, chat mode, draws and overrides of the results that count."""


@dataclass(frozen=True)
class Span:
    """A value with its 95% interval."""

    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Cell(Span):
    n: int
    reason: str | None
    """The reason why the cell does not count, or None if it counts."""
    path: str
    provenance: Mapping[str, str]
    command: str
    """The shell command that reproduces the result."""
    note: str | None = None
    """A caveat that a reader must know of, even if the value counts."""


@dataclass(frozen=True)
class BoardRow:
    system: str
    rank: tuple[int, int] | None
    """The best and the worst rank that the paired tests allow, or None if the system is not ranked."""
    average: Span | None
    coverage: int
    """The number of the row's cells that count."""
    reason: str | None
    """The reason why the system is not ranked, or None if it is."""
    cells: Sequence[Cell | None]
    """One cell for each column, or None where the system has no result."""


@dataclass(frozen=True)
class Board:
    title: str
    columns: Sequence[BoardColumn]
    formula: str
    higher_is_better: bool
    """Whether a higher average is better."""
    rows: Sequence[BoardRow]
    """The ranked rows from the best down, and then the unranked ones."""
    p_values: Sequence[Sequence[float]]
    """The p-value for each pair of ranked rows, adjusted for the number of pairs by Holm's method."""


@dataclass(frozen=True)
class LeftOut:
    path: str
    reason: str


@dataclass(frozen=True)
class Leaderboard:
    boards: Sequence[Board]
    left_out: Sequence[LeftOut]
    """Results that no board shows."""
