"""The setting in which a task was run, in the few words that stand beside its scores."""

import json
from collections.abc import Mapping
from typing import Any

from harness.digest import digest
from harness.result.schema import Result

_SAID_IN_WORDS = {"fewshot", "fewshot.count", "answer_by", "generation.samples", "name", "score", "metrics"}
_LONGEST_VALUE = 24


def setting(result: Result) -> str:
    """Return such words as `5-shot, chat, 8 draws`. A result of `score` has none."""
    if result.task.spec is None:
        return ""
    mode = [] if result.model.holds_outputs else ["chat" if result.model.is_chat else "plain"]
    shots, others = _shots(result), _others(result, result.task.draws)
    return ", ".join([*shots, *mode, *others])


def variant(result: Result) -> tuple[str, ...]:
    """Return the words of the setting that the task and the command decide, whatever the model is."""
    return () if result.task.spec is None else (*_shots(result), *_others(result, None))


def _shots(result: Result) -> list[str]:
    fewshot = _part(result, "fewshot")
    return [] if result.task.provider and not fewshot else [f"{fewshot.get('count', 0)}-shot"]


def _others(result: Result, draws: int | None) -> list[str]:
    task, draws = result.task, draws or _part(result, "generation").get("samples", 1)
    words = ["by letter"] * task.is_by_letter + [f"{draws} draws"] * (draws != 1)
    said = () if task.provider else _SAID_IN_WORDS
    words += [f"{key}={_brief(value)}" for key, value in sorted(task.overrides.items()) if key not in said]
    return words + [f"subset {task.subset}"] * bool(task.subset)


def _part(result: Result, key: str) -> Mapping[str, Any]:
    part = (result.task.spec or {}).get(key)
    return part if isinstance(part, dict) else {}


def _brief(value: object) -> str:
    """Return a value as JSON. A long one is cut, and ends in a hash that tells it from others."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 8]}...#{digest(value)[:4]}"
