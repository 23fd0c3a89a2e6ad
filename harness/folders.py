"""The cache and data folders, and helpers for writing files."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import platformdirs

PathLike: TypeAlias = str | os.PathLike[str]


def several(given: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def cache_folder() -> Path:
    return _from_environment("HARNESS_CACHE") or _platform_cache()


def data_folder() -> Path:
    return _from_environment("HARNESS_DATA") or _platform_cache() / "data"


def nearest_existing(path: Path) -> Path:
    """Return the path itself if it exists, or else the ancestor in which it would be created."""
    path = path.absolute()
    return next(place for place in (path, *path.parents) if place.exists())


def replace_file(path: Path, text: str) -> None:
    """Write a file atomically, so that a reader sees either the old file or the whole new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.getpid()}.partial")
    try:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _from_environment(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(value).expanduser() if value else None


def _platform_cache() -> Path:
    return platformdirs.user_cache_path("metric-harness")
