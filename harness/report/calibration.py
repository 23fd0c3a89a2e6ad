"""What `calibrate` prints, and the sheet that it writes for raters."""

import json
from pathlib import Path

from harness.analysis.calibrate import Calibration, Record, answered, shown_output
from harness.analysis.ratings_file import LONGEST_CELL
from harness.analysis.sample_scores import has_texts
from harness.api.errors import InputError
from harness.digest import digest
from harness.report.escapes import harmless
from harness.report.files import write_new
from harness.report.page_samples import PageSamples
from harness.report.spreadsheet import csv_text
from harness.report.terminal import interval, number, table
from harness.result.schema import SAMPLES, Result


def calibration_text(found: Calibration) -> str:
    alone = found.ratings_alone
    rows = [
        [f"With {found.score}", number(found.value), interval(found.low, found.high)],
        ["The ratings alone", number(alone["value"]), interval(alone["low"], alone["high"])],
    ]
    agreement = "" if found.correlation is None else f", with a correlation of {found.correlation:.2f},"
    worth = f"about {found.ratings_saved:,} more" if found.ratings_saved else "none"
    summary = f"{found.rated:,} of {found.samples:,} samples are rated. {found.score}{agreement} saved {worth}."
    return table(["Mean rating", "Value", "95% interval"], rows, numeric=("Value",)) + "\n\n" + harmless(summary)


def write_sheet(result: Result, path: Path, count: int) -> int:
    """Write some random samples in a random order, with no scores to sway the rater. Return how many there are.

    The order follows from the ids alone, so a longer sheet starts with a shorter one, and runs of one task share it.
    """
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path}: the sheet is a .csv file.")
    if not has_texts(result):
        raise InputError(f"{result.path} has no {SAMPLES} beside it, so there are no texts to rate.")
    converter, rows = PageSamples(result), []
    for record in sorted(answered(result), key=lambda record: digest(["rating sheet", record["id"]]))[:count]:
        calls = next(iter(record.get("tool_calls", ())), None)
        turns = next(iter(record.get("transcripts", ())), ())[:-1]
        conversation = "\n\n".join(f"{turn['role'].title()}: {turn['content']}" for turn in turns)
        texts = {
            "input": conversation or record.get("source") or converter.convert(record).get("question"),
            "context": record.get("context"),
            "reference": "\n".join(record["references"]),
            "tool_calls": calls and json.dumps(calls, ensure_ascii=False),
            "output": shown_output(result, record),
            "baseline": _baseline(record),
        }
        rows.append({"id": record["id"], **{name: _fitted(text or "") for name, text in texts.items()}, "rating": ""})
    if not any(row["output"].strip() or row["tool_calls"] for row in rows):
        raise InputError(f"{result.path} has no outputs to rate. Name a run in which the model writes its answers.")
    columns = [name for name in rows[0] if name in ("output", "rating") or any(row[name] for row in rows)]
    # Without the byte-order mark, Excel does not read the file as UTF-8.
    write_new(path, "\N{BYTE ORDER MARK}" + csv_text([columns, *([row[name] for name in columns] for row in rows)]))
    return len(rows)


def _baseline(record: Record) -> str | None:
    """Return the other system's output, if a judge compared this one with it."""
    details = (each for each in record.get("details", {}).values() if isinstance(each, dict))
    return next((each["baseline"] for each in details if isinstance(each.get("baseline"), str)), None)


def _fitted(text: str) -> str:
    return text if len(text) <= LONGEST_CELL else f"{text[:LONGEST_CELL]} [The rest does not fit a cell.]"
