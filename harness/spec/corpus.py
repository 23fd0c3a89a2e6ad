"""Texts to train on: a rated set, a task's samples, or a plain file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api.errors import InputError, suggest
from harness.api.sample import Sample
from harness.data.columns import TextFile
from harness.digest import digest, file_sha256
from harness.folders import PathLike
from harness.registry import registry
from harness.spec.find import find, is_path
from harness.spec.rated import Rated, RatedSet, RatedSpec, split_name
from harness.spec.schema import Task
from harness.spec.task import TaskFile
from harness.spec.yaml_file import load_yaml


@dataclass(frozen=True)
class Corpus:
    name: str
    items: Sequence[Rated]
    terms: Mapping[str, Any]
    """Its name, licence, citation and hashes, for a card."""
    is_pairs: bool = False
    """Whether the items are preferences, in which case each two neighbours are a pair."""


def read_corpus(name: PathLike) -> Corpus:
    """Read a set of human judgements (or ``SET:training``, its training part), a task, or a file of texts.

    A file has the columns that ``score`` reads. Its lines, or its column ``text``, are sources.
    """
    whole, _ = split_name(os.fspath(name))
    path, sets = Path(whole).expanduser(), registry().names("sets")
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    if whole in sets or (is_yaml and "human" in load_yaml(path).data):
        rated = RatedSet(name)
        items, files = rated.load()
        return _corpus(rated.name, items, rated.spec, files)
    if is_yaml or whole in registry().names("tasks"):
        return _of_task(os.fspath(name))
    if not (path.suffix or is_path(whole) or path.exists()):
        raise InputError(f"there is no file, set or task {whole!r}. {suggest(whole, sets + registry().names('tasks'))}")
    return _of_file(Path(name).expanduser())


def _corpus(name: str, items: list[Rated], spec: Task | RatedSpec | None, files: Sequence[Mapping[str, Any]]) -> Corpus:
    terms = {"name": name, "licence": spec and spec.licence, "citation": spec and spec.citation, "files": files}
    return Corpus(name, items, terms | {"content": digest(items)}, bool(spec and spec.kind == "preferences"))


def _unrated(samples: Sequence[Sample]) -> list[Rated]:
    return [Rated(sample, number, None, {}) for number, sample in enumerate(samples)]


def _of_task(name: str) -> Corpus:
    file = find(name)
    if not isinstance(file, TaskFile):
        raise InputError(f"{name} is a suite. Name its tasks instead.")
    task = file.load(None)
    return _corpus(file.spec.name, _unrated([item.sample for item in task.items]), file.spec, task.files)


def _of_file(path: Path) -> Corpus:
    file = TextFile(path)
    roles = [role for role in ("output", "references", "source", "context", "group") if file.has(role)]
    if "source" not in roles and ("text" in file.rows[0] or not {"output", "references"} & {*roles}):
        roles.append("source")
    columns = {role: file.values(role) for role in roles}
    samples = []
    for number, row in enumerate(file.rows):
        own = {role: tuple(text for text in cells[number] if text and text.strip()) for role, cells in columns.items()}
        single = {role: "\n".join(own.get(role, ())) or None for role in ("source", "context", "group")}
        outputs, references = own.get("output", ()), own.get("references", ())
        if any(own.values()):
            samples.append(Sample(id=str(number), row=row, outputs=outputs, references=references, **single))  # type: ignore[arg-type]
    return _corpus(path.name, _unrated(samples), None, [{"name": path.name, "sha256": file_sha256(path)}])
