"""The tables of `meta` and `arena`."""

from dataclasses import dataclass

from harness.report.escapes import harmless
from harness.report.terminal import table
from harness.result.kinds import Agreement, ArenaResult, MetaResult
from harness.result.schema import Estimate, Interval
from harness.stats.paired import LEVEL

LEVELS = {
    "pooled": "over all outputs at once",
    "input": "among the outputs for one input, averaged over the inputs on which neither side is constant",
    "system": "between the systems' means",
}
_NAMES = {"pearson": "Pearson's r", "spearman": "Spearman's rho", "kendall": "Kendall's tau-b"}
_PAIR_NAMES = {
    "accuracy": "The share of pairs in which a score prefers what people did, with half for a tie",
    "kendall": "WMT's tau over the pairs, in which a tie counts against a score",
}
STAR_NOTE = "* is the best, or cannot be told from it (paired bootstrap over inputs, false discovery rate 5%)."


@dataclass(frozen=True)
class Grid:
    """A `meta` result at the level and by the coefficient that it was tested at."""

    result: MetaResult

    @property
    def aspects(self) -> list[str]:
        return list(dict.fromkeys(each.aspect for each in self.result.agreement))

    @property
    def scores(self) -> dict[str, Estimate]:
        return {each.score: self.result.scores[each.score] for each in self.result.agreement}

    @property
    def notes(self) -> list[str]:
        others = {name: each.value for name, each in self.result.scores.items() if name not in self.scores}
        return [f"{name} is {value:.0%}." for name, value in others.items() if value is not None]

    @property
    def definition(self) -> str:
        if self.result.task.kind == "preferences":
            return _PAIR_NAMES[self.result.coefficient]
        return f"{_NAMES[self.result.coefficient]} with people, {LEVELS[self.result.level]}"

    def entry(self, score: str, aspect: str) -> Agreement:
        wanted = (score, aspect, self.result.level)
        return next(each for each in self.result.agreement if (each.score, each.aspect, each.level) == wanted)

    def cell(self, score: str, aspect: str) -> Interval:
        found: Interval = getattr(self.entry(score, aspect), self.result.coefficient)
        return found

    def leaders(self, aspect: str) -> set[str]:
        tested = {name: cell.value or 0 for name in self.scores if (cell := self.cell(name, aspect)).low is not None}
        best = max(tested, key=lambda name: tested[name], default=None)
        tests = (each for each in self.result.tests if each.aspect == aspect and best in (each.first, each.second))
        return {name for each in tests if each.q_value >= LEVEL for name in (each.first, each.second)} | (
            {best} if best else set()
        )


def coefficient_text(found: Interval) -> str:
    if found.value is None:
        return "-"
    return f"{found.value:.4f}" + ("" if found.low is None else f" [{found.low:.2f}, {found.high:.2f}]")


def meta_text(result: MetaResult) -> str:
    grid, rows = Grid(result), []
    leaders = {aspect: grid.leaders(aspect) for aspect in grid.aspects}
    for name, score in grid.scores.items():
        cells = [coefficient_text(grid.cell(name, each)) + " *" * (name in leaders[each]) for each in grid.aspects]
        counts = sorted({grid.entry(name, each).n for each in grid.aspects})
        label = name + ("" if score.higher_is_better else " (negated)")
        rows.append([label, *cells, "-".join(map(str, dict.fromkeys([counts[0], counts[-1]])))])
    part = f" (the first {result.task.limit} of {result.dataset.rows} outputs)" if result.task.limit else ""
    heading = harmless(f"{result.task.name}{part}. {grid.definition}, with 95% intervals.")
    return "\n\n".join(
        [
            heading,
            table(["Score", *grid.aspects, "n"], rows, numeric=("n",)),
            harmless(" ".join([STAR_NOTE, *grid.notes])),
        ]
    )


def arena_text(result: ArenaResult) -> str:
    def span(low: float | None, high: float | None) -> str:
        return f"[{low:.0f}, {high:.0f}]"

    ratings = (
        [name, f"{each.value:.0f}", span(each.low, each.high), str(each.n)] for name, each in result.scores.items()
    )
    header = ["First", "Second", "Wins", "Ties", "Losses", "Missing", "Position bias"]
    matches = (
        [
            each.first,
            each.second,
            *map(str, (each.wins, each.ties, each.losses, each.missing)),
            "-" if each.position_bias is None else f"{each.position_bias:.0%}",
        ]
        for each in result.matches
    )
    parts = [
        table(["System", "Rating", "95% interval", "Verdicts"], ratings, numeric=("Rating", "Verdicts")),
        table(header, matches, numeric=header[2:]),
        harmless(next(iter(result.scores.values())).signature),
    ]
    return "\n\n".join(parts)
