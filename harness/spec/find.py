"""What a TASK argument names: a bundled task, a task file, or a suite of them."""

import os
from dataclasses import dataclass
from pathlib import Path

from harness.api.errors import InputError, suggest
from harness.registry import registry
from harness.spec.schema import Suite
from harness.spec.task import TaskFile
from harness.spec.yaml_file import Document, load_yaml


@dataclass(frozen=True)
class SuiteFile:
    document: Document
    spec: Suite
    tasks: list[TaskFile]


def find(name: str | os.PathLike[str]) -> TaskFile | SuiteFile:
    document = load_yaml(_path(os.fspath(name), Path()))
    if "human" in document.data:
        raise InputError(f"{name} is a set of human judgements. Use it with `harness meta`.")
    if "tasks" not in document.data:
        return TaskFile(document, os.fspath(name))
    suite = document.parse(Suite)
    tasks: list[TaskFile] = []
    for index, member in enumerate(suite.tasks):
        place = document.place("tasks", index)
        try:
            inner = load_yaml(_path(member.task, document.path.parent))
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        if "tasks" in inner.data:
            raise InputError(f"{place}: {member.task} is a suite. List its tasks instead.")
        task = TaskFile(inner, str(inner.path) if is_path(member.task) else member.task)
        if any(task.spec.name == other.spec.name for other in tasks):
            raise InputError(f"{place}: the suite already has a task named {task.spec.name!r}.")
        tasks.append(task)
    return SuiteFile(document, suite, tasks)


def is_path(name: str) -> bool:
    """A name with a YAML extension or a folder in it is a path; a stray file never shadows a bundled task."""
    return name.lower().endswith((".yaml", ".yml")) or Path(name).name != name


def _path(name: str, folder: Path) -> Path:
    if is_path(name):
        return folder / name
    if name not in registry().names("tasks"):
        nearby = [path.name for path in folder.glob("*.y*ml")]
        raise InputError(f"there is no task {name!r}. {suggest(name, registry().names('tasks') + nearby)}")
    return registry().find("tasks", name).path()
