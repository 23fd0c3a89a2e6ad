"""Changes to a task file's keys: `--set`, a suite's `set:`, and a file that `extends:` another."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.api.errors import InputError
from harness.data.rows import plain_data
from harness.spec.schema import takes_key
from harness.spec.yaml_file import MAX_DEPTH, Document, Location, Source, parse_yaml, warn_of_backslash_n

_SHORT_FORMS = {"fewshot": "count", "extract": "method", "dataset": "path"}
_REPLACED_WHOLE = {"model", "metrics", "tools", "messages"}
"""Under these keys a mapping is one item, such as a metric with its options, and does not merge."""
_HUB = ("hub", "config", "split", "revision")
_DISPLACED = {
    "path": ("url", "sha256", "files", "each", *_HUB),
    "url": ("path", "sha256", "files", "each", *_HUB),
    "hub": ("path", "url", "sha256", "files", "each", "reader", "encoding", *_HUB),
    "files": ("path", "url", "sha256", *_HUB),
    "temperature": ("group_temperatures",),
    "method": ("regex", "match"),
    "regex": ("method",),
    "prompt": ("messages", "turns"),
    "messages": ("prompt", "turns"),
    "turns": ("prompt", "messages"),
}
"""Each key is an alternative to these, so that giving it removes them."""
_IS_YAML = re.compile(r"""[-+.\w]+|\[.*\]|\{(?![{%]).*\}|".*"|'.*'""", re.DOTALL)


def parse_override(text: str) -> tuple[str, Any]:
    """Read `KEY=VALUE`. A number, a word, a list, a mapping or a quotation is YAML, and anything else is text."""
    key, equals, value = text.partition("=")
    if not (equals and (key := key.strip())):
        raise InputError(f"--set takes KEY=VALUE, such as generation.temperature=0.6; not {text!r}.")
    if re.fullmatch(r"[-+.\w]+(,[.\w]+=[^,]*)+", value):
        raise InputError(f"--set takes one KEY=VALUE. Give it once for each of those in {text!r}.")
    if re.fullmatch(r"\d+(\.\d*)?[eE][-+]?\d+", value):  # YAML reads 1e-3 as text.
        return key, float(value)
    # A template such as `[INST] {{ question }} [/INST]` only looks like a list.
    if _IS_YAML.fullmatch(value) and value != "-" and not re.match(r"""\[[^"']*\{[{%]""", value):
        return key, parse_yaml(f"value: {value}", Path(f"--set {key}")).data["value"]
    if "regex" not in key:
        warn_of_backslash_n(value, f"--set {key}")
    return key, value


def as_document(overrides: Mapping[str, Any], source: Source) -> Document:
    """Return overrides, whose keys may be dotted paths, as the document of a task's changed keys."""
    data: dict[str, Any] = {}
    for path, value in dotted(overrides).items():
        *parents, last = keys = path.split(".")
        if not all(keys) or len(keys) > MAX_DEPTH or keys[0] in ("model", "extends"):
            remedy = " Use --model." if keys[0] == "model" else ""
            raise InputError(f"{source.label}: {path!r:.80} is not a key that can be set.{remedy}")
        inner = data
        for key in parents:
            inner[key] = _expanded(key, inner.get(key, {}))
            if not isinstance(inner := inner[key], dict):
                raise InputError(f"{source.label}: {path} is set, and so is {key} as a whole. Keep one.")
        if isinstance(inner.get(last), dict) and last not in _SHORT_FORMS:
            raise InputError(f"{source.label}: {path} is set as a whole, and so is a key in it. Keep one.")
        inner[last] = inner[last] | _expanded(last, value) if last in inner and value is not None else value
    return Document(Path(source.label), data, sources={(): source})


def dotted(overrides: Mapping[str, Any], depth: int = 0) -> dict[str, Any]:
    """Return overrides with every nested mapping spelt as dotted paths, which is how a result stores them."""
    if depth > MAX_DEPTH:
        raise InputError(f"the overrides are nested more than {MAX_DEPTH} deep.")
    flat: dict[str, Any] = {}
    for key, value in overrides.items():
        if isinstance(value, Mapping) and value and key not in _REPLACED_WHOLE:
            flat |= {f"{key}.{inner}": each for inner, each in dotted(value, depth + 1).items()}
        else:
            flat[str(key)] = os.fspath(value) if isinstance(value, Path) else plain_data(value)
    return flat


def taken_by(task: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return those of the dotted overrides that a task's kind has a use for."""
    kind, answer_by = (overrides.get(key, task.get(key)) for key in ("kind", "answer_by"))
    return {key: value for key, value in overrides.items() if takes_key(kind, answer_by, key.partition(".")[0])}


def changed(base: Document, changes: Document, path: Path) -> Document:
    """Return the task with the changes made, in its chat form too, as if it were written in the file ``path``."""
    old, new = (_with_data_from(each, path.parent) for each in (base, changes))
    own = {key: value for key, value in new.items() if key != "chat"}
    data = _merged(old, own)
    sources = base.every_source()
    _note_sources(changes, new, (), sources)
    if isinstance(old.get("chat"), dict):
        data["chat"] = _carried_into_chat(old["chat"], own)
        shared = data["chat"].keys() & own.keys()
        sources |= {("chat", *at): source for at, source in sources.items() if at[1:] and at[0] in shared}
    if "chat" in new:
        data["chat"] = _changed_chat(data, new["chat"])
    return Document(path, data, typed=base.typed | changes.typed, sources=sources)


def _carried_into_chat(chat: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return a chat form with those of the plain form's changes that it would otherwise hide.

    A key that it deletes comes back when the key is set. Shots come back only if a number of them is asked for.
    """
    restored = {key for key, value in changes.items() if value is not None and chat.get(key) is None}
    if not (isinstance(fewshot := _expanded("fewshot", changes.get("fewshot")), dict) and fewshot.get("count")):
        restored.discard("fewshot")
    removed = restored | _displaced_by(changes)
    hidden = {key: value for key, value in changes.items() if chat.get(key) is not None}
    return {key: value for key, value in _merged(chat, hidden).items() if key not in removed}


def _changed_chat(task: Mapping[str, Any], changes: object) -> object:
    """Return the chat form after changes to it alone. A key that it lacks starts from the plain form's value."""
    if not isinstance(changes, dict):
        return changes
    chat = task["chat"] if isinstance(task.get("chat"), dict) else {}
    inherited = {key: task[key] for key in changes if key in task and chat.get(key) is None}
    return _merged(chat | inherited, changes) | {key: None for key, value in changes.items() if value is None}


def _displaced_by(changes: Mapping[str, Any]) -> set[str]:
    return {other for key, value in changes.items() if value is not None for other in _DISPLACED.get(key, ())}


def _merged(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, a null deletes its key, and any other value replaces the old one."""
    displaced = _displaced_by(new)
    merged = {key: value for key, value in old.items() if key not in displaced}
    for key, value in new.items():
        before = _expanded(key, merged.pop(key, None))
        after = value if key == "dataset" or before is None else _expanded(key, value)
        if isinstance(after, dict) and key not in _REPLACED_WHOLE:
            merged[key] = _merged(before if isinstance(before, dict) else {}, after)
        elif value is not None:
            merged[key] = value
    return merged


def _expanded(key: str, value: Any) -> Any:
    return {_SHORT_FORMS[key]: value} if key in _SHORT_FORMS and not isinstance(value, dict | None) else value


def _note_sources(changes: Document, value: object, location: Location, sources: dict[Location, Source]) -> None:
    """Note, in ``sources``, that the changed value at a location was written where the changes were."""
    if isinstance(value, dict) and value and _REPLACED_WHOLE.isdisjoint(location):
        sources.setdefault(location, changes.source(*location))
        for key, inner in value.items():
            _note_sources(changes, inner, (*location, key), sources)
        return
    for stale in [each for each in sources if each[: len(location)] == location and each]:
        del sources[stale]
    sources |= {at: source for at, source in changes.every_source().items() if at[: len(location)] == location and at}
    sources.setdefault(location, changes.source(*location))


def _with_data_from(document: Document, folder: Path) -> dict[str, Any]:
    """Return a document's data, with the paths of its data files spelt so that they are found from ``folder``."""

    def moved(value: Any, location: tuple[str, ...]) -> Any:
        if isinstance(value, list) and location[-1] == "files":
            return [moved(each, (*location, str(index))) for index, each in enumerate(value)]
        if isinstance(value, dict):
            return value if "url" in value else {key: moved(each, (*location, key)) for key, each in value.items()}
        if not (isinstance(value, str) and "dataset" in location):
            return value
        if location[-1] not in ("dataset", "path") and location[-2:-1] != ("files",):
            return value
        start = document.source(*location).folder
        if start == folder or not ((start or Path()) / value.partition("{name}")[0]).exists():
            return value
        is_relative = start is not None and not Path(value).is_absolute()
        return os.path.relpath((start or Path()) / value, folder) if is_relative else str(Path(value).absolute())

    return dict(moved(document.data, ()))
