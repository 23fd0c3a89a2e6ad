"""The names of lm-eval's tasks, groups and tags, found by reading its YAML files and importing nothing.

lm-eval's own index gives the same names, but takes several times as long and is built anew by every run.
"""

import functools
import hashlib
import os
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

import yaml

from harness import InputError, Resources

SERIES = "0.4"
"""lm-eval's numbers move between its series, so this is part of every signature."""
_OLDEST_PATCH = 13
_INSTALL = "pip install 'metric-harness[lm-eval]'"
_NAMING_KEYS = ("task", "group", "tag", "class", "output_type", "dataset_path")
_MOST_INCLUDES = 32
_LARGEST_FILE = 10_000_000


class Entry(TypedDict):
    kind: Literal["task", "group", "tag"]
    path: str | None
    members: list[str]
    """The names in a tag or a group."""
    summary: str


Catalogue: TypeAlias = dict[str, Entry]


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Reads `!function` as text, and so runs nothing."""


_Loader.add_constructor("!function", lambda loader, node: loader.construct_scalar(node))


def installed(resources: Resources) -> Catalogue:
    """Return lm-eval's own catalogue. It is cached until one of its files changes, as they do in a checkout."""
    spec = find_spec("lm_eval")
    if not (spec and spec.origin):
        raise InputError(f"lm-eval's tasks need lm-eval itself. Install it with: {_INSTALL}")
    series, _, patch = ".".join(version("lm_eval").split(".")[:3]).rpartition(".")
    if series != SERIES or not (patch.isdigit() and int(patch) >= _OLDEST_PATCH):
        raise InputError(
            f"lm-eval {version('lm_eval')} is installed, and this needs {SERIES}.{_OLDEST_PATCH} or a later {SERIES}. "
            f"Install it with: {_INSTALL}"
        )
    folder = Path(spec.origin).with_name("tasks")
    stamps = [(file, os.stat(file).st_mtime_ns) for file in _files(folder)]  # noqa: PTH116 - There are 15,000.
    key = hashlib.sha256(repr(stamps).encode()).hexdigest()

    def one_batch(missing_keys: list[str]) -> list[dict[int, Catalogue]]:
        return [{0: _installed(folder, key)}]

    (catalogue,) = resources.cached("lm-eval's catalogue, 1", [key], one_batch)
    return dict(catalogue)


@functools.lru_cache(maxsize=1)
def _installed(folder: Path, key: str) -> Catalogue:
    return below(folder)


def below(folder: Path, *, is_strict: bool = False) -> Catalogue:
    """Return what the files in and below a folder define. Unless ``is_strict``, a faulty file is passed over."""
    catalogue: Catalogue = {}
    included: dict[Path, dict[str, Any]] = {}
    for file in (Path(each) for each in _files(folder) if each.endswith(".yaml")):
        try:
            repeated = _add(catalogue, file, _naming_keys(file, included))
        except InputError:
            if is_strict:
                raise
        else:
            if repeated and is_strict:
                raise InputError(f"{file}: {catalogue[repeated]['path']} also defines {repeated!r}. Rename one.")
    return catalogue


def of_file(file: Path) -> Catalogue:
    catalogue: Catalogue = {}
    _add(catalogue, file, _naming_keys(file, {}))
    return catalogue


def _files(folder: Path) -> list[str]:
    found = []
    for parent, children, names in os.walk(folder):
        children[:] = [each for each in children if each != "__pycache__" and not each.startswith(".")]
        found += [parent + os.sep + name for name in names]
    return sorted(found)


def _naming_keys(file: Path, included: dict[Path, dict[str, Any]], depth: int = 0) -> dict[str, Any]:
    """Return the keys that name and describe a task, with those of the files that it includes."""
    if depth > _MOST_INCLUDES:
        raise InputError(f"{file}: files include each other in a circle, or more than {_MOST_INCLUDES} deep.")
    try:
        if file.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{file} is over {_LARGEST_FILE:,} bytes, which is too large for a task file.")
        with file.open("rb") as stream:
            config = yaml.load(stream, _Loader)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(config, dict):
        raise InputError(f"{file}: expected a mapping with the key `task` or `group`.")
    keys: dict[str, Any] = {}
    for path in (file.parent / name for name in _names(config.get("include"))):
        if path not in included:
            if not path.exists():
                raise InputError(f"{file} includes {path}, which does not exist.")
            included[path] = _naming_keys(path, included, depth + 1)
        keys |= included[path]
    return keys | {key: config[key] for key in _NAMING_KEYS if key in config}


def _names(value: object) -> Iterator[str]:
    """Yield the names in a value that is one name, or a list of names and of inline tasks and groups."""
    for each in value if isinstance(value, list) else [value]:
        if isinstance(each, dict):
            yield from _names([each.get("group"), *_names(each.get("task"))])
        elif isinstance(each, str):
            yield each


def _add(catalogue: Catalogue, file: Path, keys: dict[str, Any]) -> str | None:
    """Add what a file defines. If its name is taken, the earlier file holds, and the name is returned."""
    is_group = "group" in keys and "class" not in keys
    name = keys.get("group" if is_group else "task")
    if not isinstance(name, str):
        return None
    if name in catalogue:
        return name
    if is_group:
        members = list(_names(keys.get("task")))
        catalogue[name] = Entry(kind="group", path=str(file), members=members, summary="")
        return None
    kind = "a Python class" if "class" in keys else keys.get("output_type", "generate_until")
    summary = f"{kind}, on {keys['dataset_path']}" if keys.get("dataset_path") else str(kind)
    catalogue[name] = Entry(kind="task", path=str(file), members=[], summary=summary)
    for tag in _names(keys.get("tag")):
        entry = catalogue.setdefault(tag, Entry(kind="tag", path=None, members=[], summary=""))
        entry["members"] += [name] if entry["kind"] == "tag" else []
    return None


def names_within(catalogue: Catalogue, name: str) -> set[str]:
    """Return every name in a group or tag, at any depth."""
    found, pending = set[str](), [name]
    while pending:
        entry = catalogue.get(pending.pop())
        new = set(entry["members"] if entry else ()) - found
        found |= new
        pending += new
    return found


def summary_of(catalogue: Catalogue, name: str) -> str:
    entry = catalogue[name]
    if entry["kind"] == "task":
        return entry["summary"]
    count = sum(catalogue[each]["kind"] == "task" for each in names_within(catalogue, name) if each in catalogue)
    return f"a {entry['kind']} of {count} task{'s' * (count != 1)}" if count else f"a {entry['kind']}"
