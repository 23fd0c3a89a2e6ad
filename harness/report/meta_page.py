"""The page of `meta` results."""

from collections.abc import Sequence
from typing import Any

from harness.report.agreement import STAR_NOTE, Grid, coefficient_text
from harness.report.html import page
from harness.result.kinds import MetaResult


def meta_page(results: Sequence[MetaResult]) -> str:
    """Return the HTML page, which holds numbers and names but none of the rated texts."""
    return page("meta", [_data(each) for each in results], grids=[Grid(each) for each in results], star_note=STAR_NOTE)


def _data(result: MetaResult) -> dict[str, Any]:
    lines, scores = list(result.statistics()), [record["scores"] for record in result.samples()]
    aspects = Grid(result).aspects
    return {
        "is_pairs": result.task.kind == "preferences",
        "systems": [line.get("system") for line in lines],
        "human": {aspect: [line["human"][aspect] for line in lines] for aspect in aspects},
        "scores": {name: [each[name] for each in scores] for name in result.scores},
        "facts": {name: {aspect: _facts(result, name, aspect) for aspect in aspects} for name in result.scores},
    }


def _facts(result: MetaResult, score: str, aspect: str) -> list[tuple[str, str]]:
    facts = [
        (f"{name.capitalize()}, {entry.level}", coefficient_text(found))
        for entry in result.agreement
        if (entry.score, entry.aspect) == (score, aspect)
        for name in ("accuracy", "pearson", "spearman", "kendall")
        if (found := getattr(entry, name))
    ]
    return [*facts, ("Signature", result.scores[score].signature)]
