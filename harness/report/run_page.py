"""The data behind the page of one run: a summary for lists and charts, and the rest for when it is opened."""

from collections.abc import Iterable, Sequence
from typing import Any

from harness.analysis.leaderboard.runs import Run, named_runs
from harness.analysis.sample_scores import scored_samples
from harness.digest import digest
from harness.report.html import page
from harness.report.page_samples import PageSamples, Record, without_texts
from harness.report.terminal import result_facts
from harness.result.caveats import unfinished_note
from harness.result.names import variant_text
from harness.result.schema import SAMPLES, Result
from harness.result.setting import setting

SCRIPTS = ("sample", "samples", "run")
_BYTES_WITH_ALL_DRAWS = 100 * 2**20
_DRAWS_OF_A_LARGE_RUN = 4
_ESTIMATE = {"value", "low", "high", "n", "missing"}


def run_page(result: Result, records: Sequence[Record]) -> str:
    """Return one file that shows these samples of a result."""
    summary = run_summary(named_runs([result])[0])
    details, total = _details(result) | _with_texts(result, records), result.counts["samples"]
    if len(records) < total:
        details["note"] = f"The scores are those of all {total} samples, and a selection of {len(records)} is shown."
    data = {"home": "run", "runs": [summary], "details": details}
    return page("run", SCRIPTS, data, title=f"{result.model.title} on {result.task.name}")


def run_id(result: Result) -> str:
    """Return a name that stays the same when the result is moved, or others join it."""
    return digest([result.model.title, result.task.name, result.time.started, result.files])[:12]


def run_summary(run: Run) -> dict[str, Any]:
    result = run.result
    limit = f"first {result.task.limit}" if result.task.limit else ""
    return {
        "id": run_id(result),
        "system": run.system,
        "model": result.model.title + variant_text(result.model),
        "task": result.task.name,
        "setting": ", ".join(filter(None, [setting(result), limit])),
        "tags": list(result.tags.items()),
        "started": result.time.started,
        "path": run.quoted_path,
        "main": result.main_score,
        "scores": [
            {"name": name, **score.model_dump(include={*_ESTIMATE, "higher_is_better", "bounds", "signature"})}
            for name, score in result.scores.items()
        ],
    }


def run_details(result: Result, *, has_texts: bool) -> dict[str, Any]:
    """Return all that the page of a run shows. Without its samples file, the statistics give each sample's scores."""
    lines, file = list(result.statistics()), result.path.with_name(SAMPLES)
    if not file.exists():
        found: dict[str, Any] = {"samples": list(map(without_texts, scored_samples(result)))}
        found["note"] = f"The result has no {SAMPLES}, so its samples have scores and no texts."
    elif not has_texts:
        found = {"samples": list(map(without_texts, result.samples())), "note": "This site leaves the texts out."}
    elif (result.task.draws or 1) > _DRAWS_OF_A_LARGE_RUN and file.stat().st_size > _BYTES_WITH_ALL_DRAWS:
        found = _with_texts(result, result.samples(), _DRAWS_OF_A_LARGE_RUN)
        found["note"] = f"The first {_DRAWS_OF_A_LARGE_RUN} draws of each sample are shown. {SAMPLES} has them all."
    else:
        found = _with_texts(result, result.samples())
    return _details(result, has_texts=has_texts) | found | {"rows": [line.get("data") for line in lines]}


def _details(result: Result, *, has_texts: bool = True) -> dict[str, Any]:
    facts = result_facts(result) | {name: score.signature for name, score in result.scores.items()}
    # An error may quote a sample.
    errors = [each.error if has_texts else f"The metric {each.label} failed." for each in result.metrics if each.error]
    return {
        "facts": list(facts.items()),
        "warnings": list(filter(None, [unfinished_note(result), *errors])),
        "fingerprint": result.task.fingerprint,
        "draws": result.task.draws or 1,
        "groups": [
            [group, {name: score.model_dump(include=_ESTIMATE) for name, score in scores.items()}]
            for group, scores in result.groups.items()
        ],
    }


def _with_texts(result: Result, records: Iterable[Record], most_draws: int | None = None) -> dict[str, Any]:
    converter = PageSamples(result, most_draws)
    return {"samples": list(map(converter.convert, records)), "paragraphs": converter.paragraphs}
