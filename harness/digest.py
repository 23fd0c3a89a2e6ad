"""Hashes of values and files. Cache keys and fingerprints rest on these, so their output must not change."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def digest(value: object) -> str:
    """Return the SHA-256 of JSON-like data, which may hold dataclasses."""
    return hashlib.sha256(_ENCODER.encode(value).encode()).hexdigest()


def digests(values: Iterable[Sequence[object]]) -> list[str]:
    """Return the ``digest`` of each list.

    A dataclass's field is not encoded again while it is the same object as in the list before, as a prompt is for
    each of its choices, and as shots are for many prompts.
    """
    latest: dict[tuple[type, str], tuple[object, str]] = {}

    def encoded(value: Any) -> str:
        kind: Any = type(value)
        if kind is tuple and value and dataclasses.is_dataclass(value[0]):
            return f"[{','.join(map(encoded, value))}]"
        if (fields := _sorted_defaults(kind)) is None:
            return _ENCODER.encode(value)
        members = []
        for name, default in fields:
            item = getattr(value, name)
            if item is default or item == default:
                continue
            known = latest.get((kind, name))
            if known is None or known[0] is not item:
                known = latest[kind, name] = item, f"{_ENCODER.encode(name)}:{encoded(item)}"
            members.append(known[1])
        return f"{{{','.join(members)}}}"

    return [hashlib.sha256(f"[{','.join(map(encoded, value))}]".encode()).hexdigest() for value in values]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def changed_fields(value: Any) -> dict[str, Any]:
    """Return a dataclass's fields that differ from their defaults, so that a field added later alters no stored key."""
    kind: Any = type(value)
    return {name: item for name, default in _defaults(kind) if (item := getattr(value, name)) != default}


@functools.cache
def _defaults(kind: Any) -> list[tuple[str, object]]:
    return [(field.name, field.default) for field in dataclasses.fields(kind)]


@functools.cache
def _sorted_defaults(kind: Any) -> list[tuple[str, object]] | None:
    """Return None for a type that JSON encodes by itself."""
    is_record = not issubclass(kind, str | int | float | list | tuple | dict) and dataclasses.is_dataclass(kind)
    return sorted(_defaults(kind), key=lambda field: field[0]) if is_record else None


_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=changed_fields)
