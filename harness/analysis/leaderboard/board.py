"""Ranking the systems of some columns in one table."""

from collections.abc import Sequence

import numpy as np

from harness.analysis.leaderboard.average import Average, Term
from harness.analysis.leaderboard.column_runs import ColumnRuns
from harness.analysis.leaderboard.evidence import Evidence
from harness.analysis.leaderboard.parts import Board, BoardColumn, BoardRow
from harness.result.setting import setting
from harness.stats import paired
from harness.stats.intervals import Array


def make_board(
    title: str, columns: Sequence[ColumnRuns], required: Sequence[ColumnRuns], average: Average | None
) -> Board:
    """Build one ranked table. A system is ranked only if it counts in every ``required`` column."""
    systems = sorted({system for each in columns for system in each.runs})
    reasons = {system: _why_unranked(system, required) for system in systems}
    spans = {system: average.of(system) for system in systems if average and not reasons[system]}
    sign = -1 if average is None or average.higher_is_better else 1
    ranked = sorted(spans, key=lambda system: sign * (spans[system].value or 0))
    p_values = np.ones((len(ranked), len(ranked)))
    if average and len(ranked) > 1:
        p_values = _p_values(average, ranked, np.array([spans[system].value for system in ranked]))
    beats = np.triu(p_values < paired.LEVEL)
    ranks = {
        system: (1 + int(beats[:, index].sum()), len(ranked) - int(beats[index].sum()))
        for index, system in enumerate(ranked)
    }
    coverage = {system: sum(each.counts(system) for each in columns) for system in systems}
    others = sorted((system for system in systems if system not in spans), key=lambda system: -coverage[system])
    rows = [
        BoardRow(
            system,
            ranks.get(system),
            spans.get(system),
            coverage[system],
            reasons[system],
            [each.cell(system) for each in columns],
        )
        for system in ranked + others
    ]
    shares = {term.column_runs: term.share for term in (average.terms if average else ())}
    headings = [_column(each, shares.get(each, 0.0)) for each in columns]
    return Board(title, headings, average.formula if average else "none", sign < 0, rows, p_values.tolist())


def _column(column_runs: ColumnRuns, share: float) -> BoardColumn:
    example = column_runs.example
    direction, bounds = (example.higher_is_better, example.bounds) if example else (True, None)
    signature = example.signature if example and column_runs.standard else None
    settings = [setting(run.result).split(", ") for name, run in column_runs.runs.items() if column_runs.counts(name)]
    words = ", ".join(word for word in next(iter(settings), []) if all(word in other for other in settings))
    return BoardColumn(column_runs.task, column_runs.score, direction, bounds, share, signature, words)


def _why_unranked(system: str, required: Sequence[ColumnRuns]) -> str | None:
    absent = list(dict.fromkeys(each.task for each in required if system not in each.runs))
    reasons = [f"it has no result for {', '.join(absent)}"] if absent else []
    failing = [each for each in required if system in each.runs and not each.counts(system)]
    reasons += [f"{each.task}: {each.why_not_shown(each.runs[system])}" for each in failing]
    return "; ".join(dict.fromkeys(reasons)) or None


def _p_values(average: Average, systems: Sequence[str], averages: Array) -> Array:
    variances, differing = np.zeros((2, len(systems), len(systems)))
    for terms in average.by_task():
        deviations = [np.sqrt(_variances(term, systems)) for term in terms]
        variances += np.sum(deviations, axis=0) ** 2
        marks = [np.array([each.marks for each in _evidence(term, systems)]) for term in terms]
        differing += np.max([[(own != row).sum(axis=1) for row in own] for own in marks], axis=0)
    step = min(_step(term, systems) for term in average.terms)
    return paired.holm(paired.normal_p_values(averages, variances, step, differing))


def _evidence(term: Term, systems: Sequence[str]) -> list[Evidence]:
    return [term.column_runs.runs[system].evidence[term.column_runs.score] for system in systems]


def _variances(term: Term, systems: Sequence[str]) -> Array:
    values = np.array([term.estimate(system).value for system in systems])
    influences = np.array([each.influence for each in _evidence(term, systems)])
    count = len(_evidence(term, systems)[0].marks)
    return paired.swap_variances(values, influences, count) * (term.share / term.unit) ** 2


def _step(term: Term, systems: Sequence[str]) -> float:
    """Return what one sample adds to the average if the score is a proportion, and otherwise 0."""
    estimates = [term.estimate(system) for system in systems]
    bottom, top = estimates[0].bounds or (0, 1)
    is_proportion = all(each.interval == "wilson" for each in estimates)
    return term.share * (top - bottom) / abs(term.unit) / estimates[0].n if is_proportion else 0.0
