"""The setting in which a task was run, in the few words that stand beside its scores."""

import json
from collections.abc import Mapping
from typing import Any

from harness.digest import digest
from harness.result.schema import ModelRecord, Result

_SAID_IN_WORDS = {"fewshot", "fewshot.count", "answer_by", "generation.samples", "name", "score", "metrics"}
_LONGEST_VALUE = 24
_LONGEST_FORMAT = 60


def setting(result: Result) -> str:
    """Return such words as `5-shot, chat, 8 draws`. A result of `score` has none."""
    if result.task.spec is None:
        return ""
    mode = [] if result.model.holds_outputs else [_mode(result.model)]
    shots, others = _shots(result), _others(result, result.task.draws)
    return ", ".join([*shots, *mode, *others])


def variant(result: Result) -> tuple[str, ...]:
    """Return the words of the setting that the task and the command decide, whatever the model is."""
    if result.task.spec is None:
        return ()
    asks_for_draws = _part(result, "generation").get("samples", 1) != 1
    return (*_shots(result), *_others(result, result.task.draws if asks_for_draws else 1))


def _mode(model: ModelRecord) -> str:
    """Return the prompt format, such as `chat, tools in system`. A long one is told from others by a hash."""
    if len(model.prompt_format) <= _LONGEST_FORMAT:
        return model.prompt_format
    return f"{'chat' if model.is_chat else 'plain'} #{digest(model.prompt_format)[:4]}"


def _shots(result: Result) -> list[str]:
    fewshot = _part(result, "fewshot")
    return [] if result.task.provider and not fewshot else [f"{fewshot.get('count', 0)}-shot"]


def _others(result: Result, draws: int | None) -> list[str]:
    task, draws = result.task, draws or _part(result, "generation").get("samples", 1)
    said = {key for key in _SAID_IN_WORDS if not task.provider or ("fewshot" in key and _part(result, "fewshot"))}
    changes = task.extended | task.overrides
    words = [
        "by letter" if task.is_by_letter else "",
        f"{draws} draws" if draws != 1 else "",
        *(f"{key}={_brief(value)}" for key, value in sorted(changes.items()) if key not in said),
        f"subset {task.subset}" if task.subset else "",
    ]
    return list(filter(None, words))


def _part(result: Result, key: str) -> Mapping[str, Any]:
    part = (result.task.spec or {}).get(key)
    return part if isinstance(part, dict) else {}


def _brief(value: object) -> str:
    """Return a value as JSON. A long one is cut, and ends in a hash that tells it from others."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 8]}...#{digest(value)[:4]}"
