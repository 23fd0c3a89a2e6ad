"""Samples as a table, or as a file."""

import csv
import io
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.report.terminal import number, table
from harness.result.write import json_text

_log = logging.getLogger(__name__)
Records = Sequence[Mapping[str, Any]]
_SHOWN_CHARACTERS = 80


def text_of(record: Mapping[str, Any]) -> str:
    """What was scored: the first output, or a likelihood task's text, or else the prompt."""
    outputs = [each for each in record["outputs"] if each is not None]
    return str(outputs[0] if outputs else record.get("text", record["prompt"]))


def samples_table(records: Records, score: str) -> str:
    def brief(text: str) -> str:
        text = " ".join(text.split())
        return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."

    rows = ([record["id"], number(record["scores"].get(score)), brief(text_of(record))] for record in records)
    return table(["Id", score, "Text"], rows, numeric=(score,))


def spreadsheet_cell(value: object) -> object:
    """A spreadsheet would run a text that starts like a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value


def export(records: Records, scores: Sequence[str], path: Path) -> None:
    match path.suffix.lower():
        case ".jsonl":
            content = "".join(json_text(record) + "\n" for record in records)
        case ".csv":
            content = _csv(records, scores)
        case ".txt":
            if broken := next((record for record in records if "\n" in text_of(record)), None):
                raise InputError(f"{path}: the sample {broken['id']!r} spans lines. Export to .jsonl or .csv.")
            content = "".join(text_of(record) + "\n" for record in records)
        case _:
            raise InputError(f"{path}: samples are exported to a .jsonl, .csv or .txt file.")
    try:
        with path.open("x", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.write(content)
    except FileExistsError:
        raise InputError(f"{path} exists. Delete it, or choose another name.") from None
    except OSError as error:
        path.unlink(missing_ok=True)
        raise InputError(f"cannot write {path}: {error.strerror}.") from None
    _log.info("wrote %d samples to %s", len(records), path)


def _csv(records: Records, scores: Sequence[str]) -> str:
    rows = [["id", "text", *scores]]
    rows += [[record["id"], text_of(record), *map(record["scores"].get, scores)] for record in records]
    content = io.StringIO()
    csv.writer(content).writerows(map(spreadsheet_cell, row) for row in rows)
    return content.getvalue()
