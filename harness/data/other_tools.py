"""Outputs as other tools write them: lm-eval's logged samples, OpenAI's batch output and EvalPlus's samples."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.data.rows import DataRow

_log = logging.getLogger(__name__)


def with_outputs(rows: list[DataRow], path: Path, chosen: str | None) -> tuple[list[DataRow], str | None]:
    """Return the rows with each raw reply in one column, and that column's name. ``chosen`` is the user's choice."""
    if all(row.keys() >= {"doc_id", "resps"} for row in rows):
        return _lm_eval(rows, path, chosen)
    if chosen:
        return rows, chosen
    if all("custom_id" in row and row.keys() & {"response", "error"} for row in rows) and any(map(_is_batch, rows)):
        return [_batch_row(row, path, number) for number, row in enumerate(rows, 1)], "output"
    # In most data `solution` is the reference, so it is an output only where nothing else could be.
    if all({key for key in row if not key.startswith("_")} == {"task_id", "solution"} for row in rows):
        return rows, "solution"
    return rows, None


def _lm_eval(rows: list[DataRow], path: Path, chosen: str | None) -> tuple[list[DataRow], str | None]:
    """Read lm-eval's logged samples.

    The file has a row for each sample and filter, and all rows of a sample hold the same raw replies.
    """
    samples = list({str(row["doc_id"]): row for row in rows}.values())
    if chosen not in (None, "resps") and (len(samples) == len(rows) or chosen != "filtered_resps"):
        return samples, chosen
    if chosen == "filtered_resps":
        _log.warning("%s: has a row for each of several filters, so the raw replies in `resps` are scored.", path)
    raw = {str(row["doc_id"]): row["resps"] for row in samples}
    for row in rows:
        requests = row["resps"]
        is_generated = isinstance(requests, list) and len(requests) == 1 and isinstance(requests[0], list)
        if not (is_generated and all(isinstance(reply, str | None) for reply in requests[0])):
            raise InputError(f"{path}: doc_id {row['doc_id']} holds log-likelihoods, and no generated text to score.")
        if requests != raw[str(row["doc_id"])]:
            raise InputError(f"{path}: doc_id {row['doc_id']} has two different replies. Give one task's run a file.")
    return [row | {"output": row["resps"][0]} for row in samples], "output"


def _is_batch(row: DataRow) -> bool:
    return isinstance(row.get("response"), dict) or str(row.get("id")).startswith("batch_req")


def _batch_row(row: DataRow, path: Path, number: int) -> DataRow:
    """Convert one line of OpenAI's batch output to a row.

    The line's `id` is the request's own, and means nothing to a task. A request that failed has no output.
    """
    try:
        body = (row.get("response") or {}).get("body") or {}
        replies = [_reply(choice) for choice in body.get("choices") or ()]
        messages = [item for item in body.get("output") or () if item["type"] == "message"]
        replies += ["".join(_text(message["content"]) for message in messages)] if body.get("output") else []
    except (AttributeError, LookupError, TypeError):
        raise InputError(f"{path}: item {number} is not a line of a batch's output.") from None
    return {"custom_id": row["custom_id"], "output": replies or None}


def _reply(choice: Mapping[str, Any]) -> str:
    message = choice.get("message") or {"content": choice["text"]}
    content = _text(message.get("content")) or message.get("refusal") or ""
    thinking = message.get("reasoning_content") or message.get("reasoning")
    return f"<think>{thinking}" + (f"</think>{content}" if content else "") if thinking else content


def _text(content: str | Sequence[Mapping[str, Any]] | None) -> str:
    if isinstance(content, str | None):
        return content or ""
    return "".join(part.get("text") or part.get("refusal") or "" for part in content if not _is_thinking(part))


def _is_thinking(part: Mapping[str, Any]) -> bool:
    return bool(part.get("thought")) or str(part.get("type")).startswith(("think", "reasoning"))
