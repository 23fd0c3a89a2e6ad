"""What differs between the makings of two results, in words. Each function maps an ingredient to a phrase."""

from collections.abc import Mapping
from typing import Any

from harness.result.schema import Result
from harness.result.setting import variant

_PROMPT_KEYS = {
    *("system", "instruction", "prompt", "messages", "turns", "tools", "delimiter", "fewshot"),
    *("choices", "shuffle_choices", "answer_by", "continuation", "text"),
}
_NOT_ASKED = {"name", "version", "description", "licence", "citation", "score", "dataset"}


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    """Return a phrase for each key whose values differ."""
    pairs = {key: (old.get(key), new.get(key)) for key in {**old, **new}}
    return {key: f"{_brief(a)} against {_brief(b)}" for key, (a, b) in pairs.items() if a != b}


def _listed(changes: Mapping[str, str]) -> str:
    return "; ".join(f"{key} {change}" for key, change in changes.items())


def _brief(value: object) -> str:
    text = "none" if value is None else str(value)
    return text[:12] if len(text) in (40, 64) and text.isalnum() else text


def _with_a_phrase(phrases: Mapping[str, str]) -> dict[str, str]:
    return {ingredient: phrase for ingredient, phrase in phrases.items() if phrase}


def in_words(differences: Mapping[str, str]) -> str:
    return ", ".join(f"{ingredient.replace('_', ' ')} ({phrase})" for ingredient, phrase in differences.items())


def spec_differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, str]:
    keys = [key for key in _changes(old, new) if key not in _NOT_ASKED]
    return _with_a_phrase(
        {
            "prompt": ", ".join(f"the task's `{key}`" for key in keys if key in _PROMPT_KEYS),
            "settings": ", ".join(f"the task's `{key}`" for key in keys if key not in _PROMPT_KEYS),
        }
    )


def task_differences(old: Result, new: Result) -> dict[str, str]:
    """Return why their fingerprints differ, or nothing if they do not."""
    if old.task.fingerprint == new.task.fingerprint:
        return {}
    facts = [
        {
            "task_version": each.task.version,
            "limit": each.task.limit,
            "subset": each.task.subset,
            "prompt_format": each.model.prompt_format,
        }
        for each in (old, new)
    ]
    found = _changes(*facts)
    if (old.task.spec or {}).get("extract") == (new.task.spec or {}).get("extract"):
        found |= _changes(*({"extractor_version": each.task.extractor_version} for each in (old, new)))
    if old.task.name != new.task.name:
        return {"task": f"{old.task.name} against {new.task.name}"}
    files = [{file["name"]: file["sha256"] for file in each.dataset.files} for each in (old, new)]
    if list(files[0].values()) != list(files[1].values()):
        is_renamed = files[0].keys() != files[1].keys()
        names = " against ".join(", ".join(each) for each in files)
        found["data"] = names if is_renamed else f"the SHA-256 of {_listed(_changes(*files))}"
    elif old.dataset.rows != new.dataset.rows:
        found["data"] = f"{old.dataset.rows} rows against {new.dataset.rows}"
    if old.task.overrides != new.task.overrides:
        found |= _changes(*({"setting": ", ".join(variant(each))} for each in (old, new)))
    found |= spec_differences(old.task.spec or {}, new.task.spec or {})
    return found or {"samples": "what was asked, or how outputs were cut at stop strings"}


def signature_fields(signature: str) -> dict[str, str]:
    return {key: value for key, _, value in (field.partition(":") for field in signature.split("|"))}


def metric_differences(old: str, new: str) -> dict[str, str]:
    """Return how two signatures differ, apart from their tasks."""
    changes = _changes(signature_fields(old), signature_fields(new))
    changes.pop("task", None)
    return _with_a_phrase({"metric_version": changes.pop("metric", ""), "metric_settings": _listed(changes)})


def column_differences(old: Result, new: Result, score: str) -> dict[str, str]:
    """Name the columns of a task's data that the score's metric read through `Sample.row`, and that differ."""
    first, second = (next((m.columns for m in each.metrics if score in m.scores), None) for each in (old, new))
    # The rows of `score` are each system's own file, and differ by right.
    if not (old.task.spec and new.task.spec and (first or second)) or old.task.fingerprint != new.task.fingerprint:
        return {}
    if first is not None and second is not None:
        changed = [name for name in first if second.get(name, first[name]) != first[name]]
    else:  # One was stored before columns were recorded, and has only a hash of each whole row.
        rows = [[line.get("data") for line in each.statistics()] for each in (old, new)]
        changed = list(first or second or ()) if rows[0] != rows[1] else []
    return _with_a_phrase({"data": ", ".join(f"the column {name!r}, which the metric reads" for name in changed)})


def score_differences(old: Result, new: Result, score: str) -> dict[str, str]:
    """Return why two values of a score do not compare."""
    signatures = old.scores[score].signature, new.scores[score].signature
    return task_differences(old, new) | metric_differences(*signatures) | column_differences(old, new, score)


def model_differences(old: Result, new: Result) -> dict[str, str]:
    details = _changes(old.model.details, new.model.details)
    revision = _changes({"": old.model.revision}, {"": new.model.revision}).get("", "")
    options = _changes(old.model.variant, new.model.variant)
    options.pop("dtype", None)
    # Weights are known by their revision wherever they lie. Without one, there is only the name.
    names = [{"": None if each.model.revision else f"{each.model.adapter}:{each.model.name}"} for each in (old, new)]
    phrases = {
        "model": _changes(*names).get("", ""),
        "outputs_file" if old.model.holds_outputs else "model_revision": revision,
        "dtype": details.get("dtype", ""),
        "device": details.get("device", ""),
        "model_options": _listed(options),
    }
    if revision and not old.model.holds_outputs:
        phrases["model_revision"] += ", so the weights, tokenizer or configuration changed"
    return _with_a_phrase(phrases)


def software_differences(old: Result, new: Result) -> dict[str, str]:
    return _with_a_phrase({"library_version": _listed(_changes(old.versions, new.versions))})
