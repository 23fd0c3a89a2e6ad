"""A model card's table: tasks as rows and models as columns, from the results in some folders."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
from harness.result.suite import SuiteMember, SuiteSummary

_log = logging.getLogger(__name__)
Loaded = TypeVar("Loaded")
Place = tuple[str, str, str]
_NOTED_SHARE = 0.05
"""Some replies loop until `max_tokens` whatever it is, so only more than this share of them are noted."""


@dataclass(frozen=True)
class CardCell:
    value: float | None
    low: float | None
    high: float | None
    caveats: dict[str, str]
    """Why the value is less than a whole measurement: what befell some samples, and how many, as `3 of 20`."""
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
    if results and any(getattr(each, "kind", "") == "shard" for each in every.values()):
        _log.warning("shards are left out. They have scores once `merge` has joined them.")
    if not results:
        raise InputError("there is no result of `run` or `score` here. Shards must be joined with `merge` first.")
    models = dict(zip((each.path.resolve() for each in results), system_names([e.model for e in results]), strict=True))
    by_place: defaultdict[Place, dict[str, list[Result]]] = defaultdict(dict)
    for result in results:
        by_place[_place(result)].setdefault(models[result.path.resolve()], []).append(result)
    # Rows stand in the order of the suites' tasks, and the others after those by name.
    order = list(dict.fromkeys(member.task for summary, _ in suites for member in summary.tasks))
    places = sorted(by_place, key=lambda place: (order.index(place[0]) if place[0] in order else len(order), place))
    shown = {place: _newest(by_place[place], all_scores) for place in places}
    rows = [row for own in shown.values() for (score, by), results in own.items() for row in _rows(results, score, by)]
    if not rows:
        raise InputError("no result here has a score, since every metric failed. `harness show RESULT` says why.")
    named = [(summary, own, models[own[0].path.resolve()]) for summary, own in suites if own]
    return Card(sorted({model for row in rows for model in row.cells}), rows + _averages(named, by_place))


def _readable(load: Callable[[Path], Loaded], file: Path) -> Loaded | None:
    try:
        return load(file)
    except InputError as error:
        _log.warning("left out: %s", error)
        return None


def _place(result: Result) -> Place:
    """Return the task and the setting. Every result of `score` has one name, so there the references are the task."""
    words = ", ".join(filter(None, [setting(result), f"first {result.task.limit}" if result.task.limit else ""]))
    return result.task.name, words.replace("generation.", ""), "" if result.task.spec else result.task.fingerprint


def _newest(runs: dict[str, list[Result]], all_scores: bool) -> dict[tuple[str, str], list[tuple[str, Result]]]:
    """Return the models' newest runs of one task and setting, by the score and the model that scored it.

    An older run adds a score that the newest lacks or measures with other options, unless the task has changed since.
    """
    current = [(model, e) for model, own in runs.items() for e in own if e.task.fingerprint == own[-1].task.fingerprint]
    current.sort(key=lambda pair: age(pair[1]))
    wanted = [name for _, each in current for name in (each.main_score, *(each.scores if all_scores else ()))]
    found: defaultdict[tuple[str, str], dict[tuple[str, str], tuple[str, Result]]] = defaultdict(dict)
    for score in filter(None, dict.fromkeys(wanted)):
        for model, result in current:
            if (estimate := result.scores.get(score)) is not None:
                # A signature starts with the metric's version, and a later version replaces an earlier one.
                found[score, _scorer(estimate)][model, estimate.signature.partition("|")[2]] = (model, result)
    return {key: list(own.values()) for key, own in found.items()}


def _scorer(estimate: Estimate) -> str:
    """Return the name of the metric's own model, such as a judge, if it has one."""
    return found[1] if (found := re.search(r"\|model:([^|@,]+)", estimate.signature)) else ""


def _rows(results: Sequence[tuple[str, Result]], score: str, scorer: str) -> Iterator[CardRow]:
    """Yield one row for a score of one task and setting, or more if its results do not compare."""
    groups: list[dict[str, Result]] = []
    for model, result in results:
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
            ", ".join(filter(None, [_place(result)[1], scorer and f"scored by {scorer}"])),
            estimate.bounds,
            estimate.higher_is_better,
            bool(result.task.subset or result.task.limit),
            {model: _cell(each, each.scores[score]) for model, each in group.items()},
            "" if group is groups[0] else f"the marked row differs from the first of its setting in {causes}",
        )


def _first(group: dict[str, Result]) -> Result:
    return next(iter(group.values()))


def _compare(first: Result, second: Result, score: str) -> bool:
    is_signed_alike = first.scores[score].signature == second.scores[score].signature
    return is_signed_alike and not column_differences(first, second, score)


def _cell(result: Result, estimate: Estimate) -> CardCell:
    unfinished, cut = caveats.unfinished(result), result.counts.get("finish_length", 0)
    counts = {
        "are missing": estimate.missing,
        "were shortened to fit the window": result.counts.get("truncated", 0),
        "reached max_tokens": cut if cut - unfinished > _NOTED_SHARE * result.counts["samples"] else 0,
        "ended inside their thinking": unfinished,
    }
    shares = {words: f"{count} of {result.counts['samples']}" for words, count in counts.items() if count}
    return CardCell(estimate.value, estimate.low, estimate.high, shares, str(result.path))


def _averages(
    suites: Sequence[tuple[SuiteSummary, list[Result], str]], runs: Mapping[Place, Mapping[str, list[Result]]]
) -> list[CardRow]:
    """Return a row for each suite whose average is that of the very scores in the table."""
    rows: dict[object, CardRow] = {}
    for summary, results, model in suites:
        pairs = list(zip(summary.tasks, results, strict=True))
        scores = [result.scores.get(member.score) for member, result in pairs]
        weighted = [score for score, member in zip(scores, summary.tasks, strict=True) if score and member.weight]
        if summary.value is None or not weighted or not all(_is_current(*pair, runs, model) for pair in pairs):
            continue
        key = (summary.name, *(score and score.signature for score in scores), *(e.weight for e in summary.tasks))
        row = rows.get(key) or rows.setdefault(key, _average_row(summary.name, results, weighted[0], rows.values()))
        is_whole = not any(score.missing for score in weighted) and not any(map(caveats.unfinished, results))
        shares = {} if is_whole else {"are missing or unfinished": "some"}
        row.cells[model] = CardCell(summary.value, summary.low, summary.high, shares)
    return list(rows.values())


def _is_current(
    member: SuiteMember, result: Result, runs: Mapping[Place, Mapping[str, list[Result]]], model: str
) -> bool:
    """Return whether no later run has changed the task, or given the member's score another value."""
    own, estimate = runs[_place(result)][model], result.scores.get(member.score)
    repeats = [
        e for run in own if (e := run.scores.get(member.score)) and estimate and e.signature == estimate.signature
    ]
    return own[-1].task.fingerprint == result.task.fingerprint and repeats[-1:] == [estimate]


def _average_row(suite: str, results: Sequence[Result], scale: Estimate, earlier: Iterable[CardRow]) -> CardRow:
    """Return a suite's row with no cells yet. Its setting is what those of its tasks share."""
    first, *others = (_place(result)[1].split(", ") for result in results)
    words = ", ".join(word for word in first if all(word in other for other in others))
    is_partial = any(each.task.subset or each.task.limit for each in results)
    has_namesake = any((row.task, row.setting) == (suite, words) for row in earlier)
    note = "the marked row is the average of other tasks, settings or weights than the first" if has_namesake else ""
    return CardRow(suite, "average", words, scale.bounds, scale.higher_is_better, is_partial, {}, note)
