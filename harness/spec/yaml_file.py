"""A YAML file as data that remembers its lines."""

import logging
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from harness.api.errors import InputError
from harness.data.text import read_text

_log = logging.getLogger(__name__)
MAX_BYTES = 2**20
MAX_DEPTH = 32
MAX_NODES = 20_000
Location = tuple[str | int, ...]
Parsed = TypeVar("Parsed", bound=BaseModel)


@dataclass(frozen=True)
class Source:
    """Where a value was written."""

    label: str
    """It is `file:line`, or the name of an option."""
    folder: Path | None = None
    """Where its relative paths start. It is None for the user's own command, which may set what no file can."""


@dataclass
class Document:
    path: Path
    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    typed: dict[Location, str] = field(default_factory=dict)
    """Each scalar as it was typed."""
    sources: dict[Location, Source] = field(default_factory=dict)
    """They stand in place of ``lines`` in a document that was put together from several."""

    def source(self, *location: str | int) -> Source:
        """Return where a location was written, or else the nearest of its parents that was."""
        parents = (location[:n] for n in range(len(location), -1, -1))
        known = next(each for each in parents if each in self.sources or each in self.lines)
        return self.sources.get(known) or Source(f"{self.path}:{self.lines[known]}", self.path.parent)

    def every_source(self) -> dict[Location, Source]:
        return {location: self.source(*location) for location in (*self.lines, *self.sources)}

    def place(self, *location: str | int) -> str:
        """Return ``file:line: dotted.key``, for a message."""
        key = ".".join(part for part in location if isinstance(part, str))
        return self.source(*location).label + (f": {key}" if key else "")

    def overlaid(self, key: str) -> "Document":
        """Return the document in which the mapping under ``key`` replaces the top level's keys. A null deletes one."""
        data = {name: value for name, value in (self.data | (self.data.get(key) or {})).items() if name != key}
        sources = self.every_source()
        moved = {location[1:]: each for location, each in sources.items() if location[:1] == (key,)}
        kept = {location: each for location, each in sources.items() if location[:1] not in moved}
        kept_data = {name: value for name, value in data.items() if value is not None}
        return Document(self.path, kept_data, sources=kept | moved)

    def parse(self, schema: type[Parsed]) -> Parsed:
        try:
            return schema.model_validate(self.data)
        except ValidationError as error:
            raise InputError("\n".join(map(self._explain, error.errors()[:10]))) from None

    def _explain(self, error: Any) -> str:
        context = error.get("ctx", {})
        location = (*error["loc"], *context.get("within", ()))
        message = context.get("message") or error["msg"].removeprefix("Value error, ")
        if error["type"] == "missing":
            message = "this key is required"
        elif error["type"] == "model_type":
            message = "expected indented `key: value` lines here"
        elif error["type"] == "string_type":
            message = self._not_text(location, error["input"])
        return f"{self.place(*location)}: {message if message[1].isupper() else message[0].lower() + message[1:]}"

    def _not_text(self, location: Location, value: object) -> str:
        typed = self.typed.get(location) or self.typed.get(location[:-1])
        if not typed:
            return "expected text here."
        return f'YAML reads a bare {typed} as {value!r}, but text is expected. Put it in quotes: "{typed}".'


def load_yaml(path: Path) -> Document:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: is over {MAX_BYTES >> 20} MiB. Keep the data in a file of its own.")
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, path: Path) -> Document:
    try:
        _check_depth(text, path)
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path}:1: expected `key: value` lines, such as `name: my_task`.")
        document = Document(path, lines={(): root.start_mark.line + 1})
        document.data = _Builder(document, loader).build(root, ())
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}:{line}: not valid YAML: {error.problem}. Indent with spaces, and put double quotes "
            "round any text that holds `: ` or starts with `{{`."
        ) from None
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    return document


def warn_of_backslash_n(text: str, place: str) -> None:
    if "\\n" in re.sub(r"\{[{%][^{}]*[%}]\}", "", text):
        _log.warning(
            "%s: outside double quotes, \\n is a backslash and an n, not a line break. "
            'Write "\\n" in double quotes if you mean a line break.',
            place,
        )


def _check_depth(text: str, path: Path) -> None:
    """Refuse deep nesting. This reads the flat stream of events, because composing it would overflow the stack."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.SafeLoader)):
        if count > 2 * MAX_NODES:
            raise InputError(f"{path}: has over {MAX_NODES:,} values. Keep the data in a file of its own.")
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH and event.start_mark:
            raise InputError(f"{path}:{event.start_mark.line + 1}: nested more than {MAX_DEPTH} deep.")


class _Builder:
    def __init__(self, document: Document, loader: yaml.SafeLoader) -> None:
        self.document = document
        self.loader = loader
        self.nodes = self.characters = 0

    def build(self, node: yaml.Node, location: Location) -> Any:
        self.nodes += 1
        self.characters += len(node.value) if isinstance(node, yaml.ScalarNode) else 0
        self.document.lines.setdefault(location, node.start_mark.line + 1)
        if self.nodes > MAX_NODES or self.characters > MAX_BYTES or len(location) > MAX_DEPTH:
            raise InputError(
                f"{self.document.path}: with its aliases expanded it has over {MAX_NODES:,} values or "
                f"{MAX_BYTES >> 20} MiB, or is nested more than {MAX_DEPTH} deep."
            )
        if not node.tag.startswith("tag:yaml.org,2002:"):
            raise InputError(
                f"{self.document.place(*location)}: the tag {node.tag} is not read. A task file holds no "
                "Python: use a template, or a reader from a plugin."
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*location, index)) for index, item in enumerate(node.value)]
        return self._scalar(node, location)

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, Any]:
        found: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            place = f"{self.document.path}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(f"{place}: a value that starts with `{{{{` needs double quotes round it.")
            if key.value in found:
                first = self.document.lines[(*location, key.value)]
                raise InputError(f"{place}: the key {key.value!r} is repeated (first on line {first}). Keep one.")
            self.document.lines[(*location, key.value)] = key.start_mark.line + 1
            built = self.build(value, (*location, key.value))
            if key.value == "<<" and isinstance(built, dict):
                merged |= built
            else:
                found[key.value] = built
        return merged | found

    def _scalar(self, node: Any, location: Location) -> Any:
        self.document.typed[location] = node.value
        if node.style in ("'", None) and "\\n" in node.value and not any("regex" in str(key) for key in location):
            warn_of_backslash_n(node.value, self.document.place(*location))
        # Dates stay as typed, and so do 010 and 1:30, which YAML would read as 8 and 90.
        if node.tag.endswith(":timestamp") or re.fullmatch(r"0\d+|[\d:]+:\d+", node.value):
            return node.value
        return self.loader.construct_object(node)
