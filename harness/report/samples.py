"""Samples as a table, or as a file."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.report.files import write_new
from harness.report.spreadsheet import csv_text
from harness.report.terminal import brief, number, table
from harness.result.kinds import ArenaResult, MetaResult
from harness.result.schema import Result
from harness.result.write import json_text

_log = logging.getLogger(__name__)
Records = Sequence[Mapping[str, Any]]


def text_of(record: Mapping[str, Any]) -> str:
    """Return the text that was scored: the first output with its calls, a likelihood task's text, or the prompt."""
    if record["outputs"]:
        output = next((str(each) for each in record["outputs"] if each is not None), "")
        calls = next(iter(record.get("tool_calls", ())), None)
        return f"{output} {json.dumps(calls, ensure_ascii=False)}".lstrip() if calls else output
    return str(record.get("text", record["prompt"]))


def samples_table(records: Records, score: str) -> str:
    rows = ([record["id"], number(record["scores"].get(score)), brief(text_of(record))] for record in records)
    return table(["Id", score, "Text"], rows, numeric=(score,))


def export(result: Result, records: Records, path: Path) -> None:
    match path.suffix.lower():
        case ".jsonl":
            content = "".join(json_text(record) + "\n" for record in records)
        case _ if isinstance(result, ArenaResult):
            raise InputError(f"{path}: an arena's verdicts are exported to a .jsonl file.")
        case ".html" if isinstance(result, MetaResult):
            from harness.report.meta_page import meta_page

            content = meta_page([result])
        case ".csv":
            content = _csv(records, list(result.scores))
        case ".html":
            from harness.report.run_page import run_page

            content = run_page(result, records)
        case ".txt":
            if broken := next((record for record in records if "\n" in text_of(record)), None):
                raise InputError(f"{path}: the sample {broken['id']!r} spans lines. Export to .jsonl or .csv.")
            content = "".join(text_of(record) + "\n" for record in records)
        case _:
            raise InputError(f"{path}: samples are exported to a .jsonl, .csv, .txt or .html file.")
    write_new(path, content)
    _log.info("wrote %d samples to %s", len(records), path)


def _csv(records: Records, scores: Sequence[str]) -> str:
    rows = [["id", "text", *scores]]
    rows += [[record["id"], text_of(record), *map(record["scores"].get, scores)] for record in records]
    return csv_text(rows)
