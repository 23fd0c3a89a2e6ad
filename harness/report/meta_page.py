"""The page of `meta` results."""

from collections.abc import Sequence
from typing import Any

from harness.analysis.sample_scores import scored_samples
from harness.report.agreement import STAR_NOTE, Grid, coefficient_text
from harness.report.html import page
from harness.result.kinds import MetaResult


def meta_page(results: Sequence[MetaResult], *, has_texts: bool = True, in_site: bool = False) -> str:
    """Return the HTML page, on which each point leads to its rated text unless those are left out."""
    data = {"home": "agreement", "sets": [_data(each, has_texts) for each in results]}
    return page(
        "meta", ["plot", "meta"], data, in_site=in_site, grids=[Grid(each) for each in results], star_note=STAR_NOTE
    )


def _data(result: MetaResult, has_texts: bool) -> dict[str, Any]:
    lines, records = list(result.statistics()), list(scored_samples(result))
    aspects, numbers = Grid(result).aspects, dict[str, int]()

    def numbered(record: dict[str, Any]) -> dict[str, int]:
        """Many outputs share a source, so each text is kept once."""
        texts = {key: record.get(key) for key in ("source", "context")} | {"output": record["outputs"][0]}
        return {key: numbers.setdefault(text, len(numbers)) for key, text in texts.items() if text is not None}

    return {
        "ids": [line["id"] for line in lines],
        "outputs": list(map(numbered, records)) if has_texts and "outputs" in records[0] else None,
        "texts": list(numbers),
        "is_pairs": result.task.kind == "preferences",
        "systems": [line.get("system") for line in lines],
        "human": {aspect: [line["human"][aspect] for line in lines] for aspect in aspects},
        "scores": {name: [each["scores"][name] for each in records] for name in result.scores},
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
