"""What a TASK argument names: a bundled task, a task file, a provider's task, or a suite of them."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api.errors import InputError, suggest
from harness.registry import registry
from harness.spec.overrides import as_document, changed, dotted, taken_by
from harness.spec.schema import Suite
from harness.spec.selector import Origin
from harness.spec.task import TaskFile
from harness.spec.yaml_file import Document, Source, load_yaml

_MOST_BASES = 16
_SETTINGS = {"system", "generation", "shuffle_choices"}
"""A file that extends another has these keys shown beside its scores. Its other keys make it another task."""
_USER = Source("--set")


@dataclass(frozen=True)
class Overrides:
    """Changes to some keys of a task, by their dotted paths."""

    values: Mapping[str, Any]
    source: Source = _USER


@dataclass(frozen=True)
class ProvidedName:
    """`PREFIX:NAME`, which a task provider turns into tasks."""

    prefix: str
    name: str
    overrides: Mapping[str, Any]
    origin: Origin

    def __str__(self) -> str:
        return f"{self.prefix}:{self.name}"


@dataclass(frozen=True)
class SuiteFile:
    document: Document
    spec: Suite
    tasks: list[TaskFile | ProvidedName]


def find(name: str | os.PathLike[str], *overrides: Overrides) -> TaskFile | SuiteFile | ProvidedName:
    """Return what a name stands for, with the overrides that its kind of task takes. Later ones win."""
    name = os.fspath(name)
    if provided := _provided(name, overrides, Origin.user(name)):
        return provided
    document = load_yaml(_path(name, Path()))
    if "human" in document.data:
        raise InputError(f"{name} is a set of human judgements. Use it with `harness meta`.")
    return _suite(document, overrides) if "tasks" in document.data else _task(document, name, overrides)


def _provided(name: str, overrides: tuple[Overrides, ...], origin: Origin) -> ProvidedName | None:
    prefix, colon, rest = name.partition(":")
    if not (colon and prefix in registry().names("providers")):
        return None
    if origin.folder and is_path(rest) and os.path.lexists(origin.folder / rest):
        rest = os.path.join(os.curdir, origin.folder / rest)  # noqa: PTH118 - A `Path` would lose the leading dot.
    return ProvidedName(prefix, rest, {k: v for each in overrides for k, v in dotted(each.values).items()}, origin)


def _suite(document: Document, overrides: tuple[Overrides, ...]) -> SuiteFile:
    suite = document.parse(Suite)
    tasks: list[TaskFile | ProvidedName] = []
    for index, member in enumerate(suite.tasks):
        place = document.place("tasks", index)
        of_member = Overrides(member.set, document.source("tasks", index, "set"))
        own = (Overrides(suite.set, document.source("set")), of_member, *overrides)
        origin = Origin(lambda *_, place=place: place, document.path.parent)
        if provided := _provided(member.task, own, origin):
            tasks.append(provided)
            continue
        inner = _load_task(member.task, document, place, "List its tasks instead.")
        task = _task(inner, str(inner.path) if is_path(member.task) else member.task, own)
        check_taken(of_member, [task])
        tasks.append(task)
    check_taken(Overrides(suite.set, document.source("set")), tasks)
    return SuiteFile(document, suite, tasks)


def _task(document: Document, source: str, overrides: tuple[Overrides, ...]) -> TaskFile:
    document, extended = _with_base(document, 0)
    layers = [(dotted(each.values), each.source) for each in overrides]
    taken = taken_by(document.data, {key: value for values, _ in layers for key, value in values.items()})
    for values, origin in layers:
        if own := {key: value for key, value in values.items() if key in taken}:
            document = changed(document, as_document(own, origin), document.path)
    return TaskFile(document, source, overrides=taken, extended=extended)


def _with_base(document: Document, depth: int) -> tuple[Document, dict[str, Any]]:
    """Return a task file with the keys of the one that it `extends`, and the settings that it changes there."""
    if (name := document.data.get("extends")) is None:
        return document, {}
    place = document.place("extends")
    if not isinstance(name, str):
        raise InputError(f"{place}: expected the name or the path of one task, such as `extends: gsm8k`.")
    if depth == _MOST_BASES:
        raise InputError(f"{place}: files extend each other in a circle, or more than {_MOST_BASES} deep.")
    base, extended = _with_base(_load_task(name, document, place, "Only a task can be extended."), depth + 1)
    own = {"name": document.path.stem} | {key: value for key, value in document.data.items() if key != "extends"}
    extended |= dotted({key: value for key, value in own.items() if key in _SETTINGS})
    return changed(base, Document(document.path, own, document.lines, document.typed), document.path), extended


def _load_task(name: str, within: Document, place: str, if_suite: str) -> Document:
    try:
        document = load_yaml(_path(name, within.path.parent))
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    if "tasks" in document.data:
        raise InputError(f"{place}: {name} is a suite. {if_suite}")
    return document


def check_taken(overrides: Overrides, tasks: list[TaskFile | ProvidedName]) -> None:
    """Refuse an override that would change nothing, because every task is of a kind that lacks its key."""
    for key in dotted(overrides.values):
        top = key.partition(".")[0]
        if top != "answer_by" and not any(key in task.overrides for task in tasks):
            kinds = " or ".join(sorted({task.spec.kind for task in tasks if isinstance(task, TaskFile)}))
            remedy = ", or add --answer-by letter" if top in ("generation", "extract") and "choice" in kinds else ""
            raise InputError(
                f"{overrides.source.label}: {key}: a {kinds} task does not have this key. Leave it out{remedy}."
            )


def is_path(name: str) -> bool:
    """A name with a YAML extension or a folder in it is a path; a stray file never shadows a bundled task."""
    return name.lower().endswith((".yaml", ".yml")) or Path(name).name != name


def _path(name: str, folder: Path) -> Path:
    if (
        (prefix := re.match(r"([\w-]{2,}):", name))
        and name not in registry().names("tasks")
        and not os.path.lexists(folder / name)
    ):
        raise InputError(f"there is no task provider {prefix[1]!r}. `harness list providers` shows those installed.")
    if is_path(name):
        return folder / name
    if name not in registry().names("tasks"):
        nearby = [path.name for path in folder.glob("*.y*ml")]
        raise InputError(f"there is no task {name!r}. {suggest(name, registry().names('tasks') + nearby)}")
    return registry().find("tasks", name).path()
