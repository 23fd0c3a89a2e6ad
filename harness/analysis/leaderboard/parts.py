"""What a leaderboard is made of. Its JSON form is these classes, field for field."""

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
    """What a result must have to count. None if no result is complete."""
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
    """Why it does not count, if it does not."""
    path: str
    provenance: Mapping[str, str]
    command: str
    """For a shell, to reproduce it."""
    note: str | None = None
    """What a reader must know of the value, even if it counts."""


@dataclass(frozen=True)
class BoardRow:
    system: str
    rank: tuple[int, int] | None
    """The best and the worst rank that the tests leave open to it. None if it is not ranked."""
    average: Span | None
    coverage: int
    """How many of its cells count."""
    reason: str | None
    """Why it is not ranked."""
    cells: Sequence[Cell | None]
    """One for each column."""


@dataclass(frozen=True)
class Board:
    title: str
    columns: Sequence[BoardColumn]
    formula: str
    higher_is_better: bool
    """Of the average."""
    rows: Sequence[BoardRow]
    """The ranked ones from the best down, then the others."""
    p_values: Sequence[Sequence[float]]
    """For each pair of ranked rows, adjusted for the number of pairs."""


@dataclass(frozen=True)
class LeftOut:
    path: str
    reason: str


@dataclass(frozen=True)
class Leaderboard:
    boards: Sequence[Board]
    left_out: Sequence[LeftOut]
    """Results that no board shows."""
