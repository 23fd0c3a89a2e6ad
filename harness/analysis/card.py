"""A model card's table: tasks as rows and models as columns, from the results in some folders."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from harness.api.errors import InputError
from harness.result import caveats
from harness.result.differences import column_differences, in_words, score_differences
from harness.result.names import system_names
from harness.result.read import load_result, load_suite
from harness.result.schema import SUITE, Estimate, Result
from harness.result.search import age, stored_files
from harness.result.setting import setting
from harness.result.suite import SuiteSummary

_log = logging.getLogger(__name__)
Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class CardCell:
    value: float | None
    low: float | None
    high: float | None
    note: str = ""
    """Why the value is less than a whole measurement."""
    path: str = ""


@dataclass(frozen=True)
class CardRow:
    """Scores that compare with each other. Any that would not are in a row of their own."""

    task: str
    score: str
    setting: str
    bounds: tuple[float, float] | None
    higher_is_better: bool
    is_partial: bool
    """Whether it is of a subset of the task, or of its first samples."""
    cells: dict[str, CardCell]
    note: str = ""


@dataclass(frozen=True)
class Card:
    models: list[str]
    rows: list[CardRow]


def card(folders: Iterable[Path], *, all_scores: bool = False) -> Card:
    """Return the table of each model's newest run of each task and setting, and of the suites that those complete."""
    files = stored_files(folders)
    suites = [found for file in files if file.name == SUITE and (found := _readable(load_suite, file))]
    loaded = [_readable(load_result, file) for file in files if file.name != SUITE]
    every = {each.path.resolve(): each for each in [*loaded, *(r for _, own in suites for r in own)] if each}
    results = sorted((each for each in every.values() if type(each) is Result), key=age)
    if not results:
        raise InputError("there is no result of `run` or `score` here. Shards must be joined with `merge` first.")
    models = dict(zip((each.path.resolve() for each in results), system_names([e.model for e in results]), strict=True))
    newest = {(models[each.path.resolve()], *_place(each)): each for each in results}
    by_place: defaultdict[tuple[str, ...], dict[str, Result]] = defaultdict(dict)
    for (model, *place), result in newest.items():
        by_place[tuple(place)][model] = result
    # Rows stand in the order of the suites' tasks, and the others after those by name.
    order = list(dict.fromkeys(member.task for summary, _ in suites for member in summary.tasks))
    places = sorted(by_place, key=lambda place: (order.index(place[0]) if place[0] in order else len(order), place))
    rows = [row for place in places for row in _rows(by_place[place], all_scores)]
    named = [(summary, own, models[own[0].path.resolve()]) for summary, own in suites if own]
    return Card(sorted(set(models.values())), rows + _averages(named, newest))


def _readable(load: Callable[[Path], Loaded], file: Path) -> Loaded | None:
    try:
        return load(file)
    except InputError as error:
        _log.warning("left out: %s", error)
        return None


def _place(result: Result) -> tuple[str, str, str]:
    """Return the task and the setting. Every result of `score` has one name, so there the references are the task."""
    words = ", ".join(filter(None, [setting(result), f"first {result.task.limit}" if result.task.limit else ""]))
    return result.task.name, words, "" if result.task.spec else result.task.fingerprint


def _rows(results: dict[str, Result], all_scores: bool) -> Iterator[CardRow]:
    """Yield the rows of one task and setting: one for each score, or more where its results do not compare."""
    main = [each.main_score for each in results.values()]
    others = [name for each in results.values() for name in each.scores if all_scores]
    for score in filter(None, dict.fromkeys([*main, *others])):
        groups: list[dict[str, Result]] = []
        for model, result in (pair for pair in results.items() if score in pair[1].scores):
            alike = next((group for group in groups if _compare(result, _first(group), score)), None)
            if alike is None:
                groups.append(alike := {})
            alike[model] = result
        for group in groups:
            result, estimate = _first(group), _first(group).scores[score]
            causes = in_words(score_differences(result, _first(groups[0]), score)) or "its signature"
            yield CardRow(
                result.task.name,
                score,
                _place(result)[1],
                estimate.bounds,
                estimate.higher_is_better,
                bool(result.task.subset or result.task.limit),
                {model: _cell(each, each.scores[score]) for model, each in group.items()},
                "" if group is groups[0] else f"this row differs from the first of its setting in {causes}",
            )


def _first(group: dict[str, Result]) -> Result:
    return next(iter(group.values()))


def _compare(first: Result, second: Result, score: str) -> bool:
    is_signed_alike = first.scores[score].signature == second.scores[score].signature
    return is_signed_alike and not column_differences(first, second, score)


def _cell(result: Result, estimate: Estimate) -> CardCell:
    counts = {"are missing": estimate.missing, "ended inside their thinking": caveats.unfinished(result)}
    notes = [f"{count} of {result.counts['samples']} samples {words}" for words, count in counts.items() if count]
    return CardCell(estimate.value, estimate.low, estimate.high, ", and ".join(notes), str(result.path))


def _averages(
    suites: Sequence[tuple[SuiteSummary, list[Result], str]], shown: dict[tuple[str, str, str, str], Result]
) -> list[CardRow]:
    """Return a row for each suite whose average is that of the very scores in the table."""
    rows: dict[object, CardRow] = {}
    for summary, results, model in suites:
        pairs = list(zip(summary.tasks, results, strict=True))
        scores = [result.scores.get(member.score) for member, result in pairs]
        current = [shown[model, *_place(result)].scores.get(member.score) for member, result in pairs]
        weighted = [score for score, member in zip(scores, summary.tasks, strict=True) if score and member.weight]
        if summary.value is None or not weighted or scores != current:
            continue
        key = (
            summary.name,
            *((score and score.signature, member.weight) for score, member in zip(scores, summary.tasks, strict=True)),
        )
        shared = set.intersection(*(set(_place(result)[1].split(", ")) for result in results))
        words = [each for each in _place(results[0])[1].split(", ") if each in shared]
        is_partial = any(each.task.subset or each.task.limit for each in results)
        row = CardRow(
            summary.name, "average", ", ".join(words), weighted[0].bounds, weighted[0].higher_is_better, is_partial, {}
        )
        is_whole = not any(score.missing for score in weighted) and not any(map(caveats.unfinished, results))
        note = "" if is_whole else "some of its samples are missing or unfinished"
        rows.setdefault(key, row).cells[model] = CardCell(summary.value, summary.low, summary.high, note)
    return list(rows.values())
