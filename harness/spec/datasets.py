"""A task's `dataset` to rows, with a record of where they came from."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api.errors import DataError, HarnessError, InputError, RunError, explain
from harness.data.fetch import fetch, public_url
from harness.data.rows import STRUCTURED, Row, plain_data, read_rows
from harness.data.text import file_format
from harness.digest import digest, file_sha256
from harness.folders import data_folder
from harness.registry import registry
from harness.spec.schema import Dataset, File


@dataclass(frozen=True)
class Rows:
    rows: list[Row]
    label: str
    """Names the data in messages."""
    files: list[dict[str, Any]]
    """The name and hash of each source, for the result."""


def load_dataset(spec: Dataset, folder: Path, columns: Collection[str], place: str) -> Rows:
    try:
        loaded = _from_hub(spec) if spec.hub else _from_files(spec, folder, columns)
    except HarnessError as error:
        raise type(error)(f"{place}: {error}") from error
    if not loaded.rows:
        raise InputError(f"{place}: {loaded.label} has no rows.")
    return loaded


def _from_files(spec: Dataset, folder: Path, columns: Collection[str]) -> Rows:
    files: Mapping[str, File] = spec.files or {"data": spec}
    paths = {name: _locate(file, folder) for name, file in files.items()}
    records = [
        {"name": paths[name].name, "sha256": file.sha256 or file_sha256(paths[name])}
        | ({"url": public_url(file.url)} if file.url else {})
        for name, file in files.items()
    ]
    if spec.reader:
        return Rows(_read_with(spec.reader, paths), f"the reader {spec.reader!r}", records)
    rows = read_rows(paths["data"], columns)
    if file_format(paths["data"]) not in STRUCTURED:
        rows = [row for row in rows if row["text"].strip()]
    return Rows(rows, paths["data"].name, records)


def _locate(file: File, folder: Path) -> Path:
    if file.url and file.sha256:
        return fetch(file.url, file.sha256, file.path)
    name = os.path.expanduser(file.path or "")  # noqa: PTH111 - `Path.expanduser` raises on an unknown user.
    path = next((place / name for place in (folder, data_folder()) if (place / name).exists()), None)
    if path is None:
        raise DataError(f"there is no file {name} in {folder}, nor in the data folder {data_folder()}.")
    if not path.is_file():
        raise DataError(f"{path} is not a file. Name a file in it, or several with `files`.")
    if file.sha256 and (actual := file_sha256(path)) != file.sha256:
        raise DataError(f"{path} has the SHA-256 {actual}, not the pinned one. Restore it, or update `sha256`.")
    return path


def _read_with(reader: str, paths: dict[str, Path]) -> list[Row]:
    read = registry().find("readers", reader).load()
    try:
        return [plain_data(dict(row)) for row in read(paths)]
    except HarnessError:
        raise
    except Exception as error:
        raise RunError(f"the reader {reader!r} failed: {explain(error)}") from error


def _from_hub(spec: Dataset) -> Rows:
    import datasets

    try:
        table = datasets.load_dataset(spec.hub, spec.config, split=spec.split, revision=spec.revision)
    except Exception as error:
        raise DataError(f"cannot load {spec.hub} from the hub: {explain(error)}") from error
    rows = [plain_data(row) for row in table.to_list()]
    return Rows(rows, str(spec.hub), [{"name": spec.hub, "sha256": digest(rows)}])
