"""Hashes of values and files. Cache keys and fingerprints rest on these, so their output must not change."""

import dataclasses
import functools
import hashlib
import json
from pathlib import Path
from typing import Any


def digest(value: object) -> str:
    """Return the SHA-256 of JSON-like data, which may hold dataclasses."""
    return hashlib.sha256(_ENCODER.encode(value).encode()).hexdigest()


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


_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=changed_fields)
