"""Loading a task's `dataset` into rows, with a record of where they came from."""

import inspect
import json
import logging
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harness.api.errors import PLUGIN_FAILURES, DataError, HarnessError, InputError, RunError, explain
from harness.data.fetch import UNPACKED, fetch, find_stored, named_folder, public_url, store
from harness.data.rows import STRUCTURED, DataRow, plain_data, read_rows
from harness.data.text import file_format
from harness.digest import digest, file_sha256
from harness.folders import data_folder
from harness.registry import registry
from harness.spec.schema import Dataset, File
from harness.spec.templates import Template

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rows:
    rows: list[DataRow]
    label: str
    """The name of the data in messages."""
    files: list[dict[str, Any]]
    """The name and hash of each source, for the result."""
    folder: Path | None = None
    """The folder of its first file."""


def load_dataset(spec: Dataset, folder: Path, columns: Collection[str], place: str) -> Rows:
    where = None if spec.where is None else Template(spec.where, f"{place}.where")
    try:
        wanted = {*columns, *(where.names if where else ())}
        loaded = _from_hub(spec) if spec.hub and not spec.files else _from_files(spec, folder, wanted)
        loaded = _filtered(loaded, where) if where else loaded
    except HarnessError as error:
        raise type(error)(f"{place}: {error}") from error
    if not loaded.rows:
        raise InputError(f"{place}: {loaded.label} has no rows.")
    return loaded


def fetch_dataset(spec: Dataset, folder: Path) -> list[Path]:
    """Download a dataset if necessary, and return the files that a run will read with no network."""
    if spec.hub and not spec.files:
        name = _hub_copy(spec)
        copy = find_stored(name) if spec.revision else None
        return [copy or store(name, "".join(json.dumps(row) + "\n" for row in _download_rows(spec)))]
    return list(_paths(spec, folder).values())


def _filtered(data: Rows, where: Template) -> Rows:
    kept = []
    for number, row in enumerate(data.rows, 1):
        try:
            if not isinstance(holds := where.value(row), bool):
                raise InputError(
                    f"{holds!r:.80} is not true or false. Write one test, as in `{{{{ level == 'hard' }}}}`."
                )
        except InputError as error:
            raise InputError(f"`where`, in row {number} of {data.label}: {error}") from None
        kept += [row] if holds else []
    return Rows(kept, f"{data.label} after `where`", data.files, data.folder)


def _files(spec: Dataset) -> Mapping[str, File]:
    return spec.files or {"data": spec}


def _paths(spec: Dataset, folder: Path) -> dict[str, Path]:
    return {name: _hub_file(spec, file) if spec.hub else locate(file, [folder]) for name, file in _files(spec).items()}


def _hub_file(spec: Dataset, file: File) -> Path:
    """Return one file of a dataset on the hub. As for `datasets`, OWNER/NAME in the working folder stands for it."""
    assert spec.hub
    assert file.path
    copy = named_folder(f"hub/{spec.hub}" + (f"+{quote(spec.revision, safe='')}" if spec.revision else ""))
    folder = Path(spec.hub).absolute() if Path(spec.hub).is_dir() else copy
    if folder == copy and not (copy / file.path).is_file():
        from huggingface_hub import hf_hub_download

        try:
            hf_hub_download(spec.hub, file.path, repo_type="dataset", revision=spec.revision, local_dir=copy)
        except Exception as error:
            raise DataError(
                f"cannot download {file.path} of {spec.hub} from the hub: {explain(error).rstrip('.')}. "
                f"If you have it, put it in {copy}."
            ) from error
    return locate(file.model_copy(update={"path": str((folder / file.path).absolute())}), [folder])


def _from_files(spec: Dataset, folder: Path, columns: Collection[str]) -> Rows:
    files = _files(spec)
    paths = _paths(spec, folder)
    first_folder = next(iter(paths.values())).parent
    records = [
        {"name": paths[name].name, "sha256": file.sha256 or file_sha256(paths[name])}
        | ({"url": public_url(file.url)} if file.url else {})
        for name, file in files.items()
    ]
    if spec.reader:
        return Rows(_read_with(spec.reader, paths), f"the reader {spec.reader!r}", records, first_folder)
    rows = read_rows(paths["data"], columns, encoding=spec.encoding)
    if file_format(paths["data"]) not in STRUCTURED:
        rows = [row for row in rows if row["text"].strip()]
    return Rows(rows, paths["data"].name, records, first_folder)


def locate(file: File, folders: Sequence[Path]) -> Path:
    """Return a pinned file, downloaded if need be, or else the first that one of the folders or the data has."""
    if file.url and file.sha256:
        return fetch(file.url, file.sha256, file.path)
    name = os.path.expanduser(file.path or "")  # noqa: PTH111 - `Path.expanduser` raises on an unknown user.
    path = next((place / name for place in (*folders, data_folder()) if (place / name).exists()), None)
    if not (path := path or find_stored(Path(name))):
        raise DataError(f"there is no file {name} in {folders[0]}, nor in the data folder {data_folder()}.")
    if not path.is_file():
        raise DataError(f"{path} is not a file. Name a file in it, or several with `files`.")
    if file.sha256 and (actual := file_sha256(path)) != file.sha256:
        raise DataError(f"{path} has the SHA-256 {actual}, not the pinned one. Restore it, or update `sha256`.")
    return path


def _read_with(reader: str, paths: dict[str, Path]) -> list[DataRow]:
    read = registry().find("readers", reader).load()
    try:
        return [plain_data(dict(row)) for row in read(paths, **_folder_for(read, reader))]
    except HarnessError:
        raise
    except PLUGIN_FAILURES as error:
        raise RunError(f"the reader {reader!r} failed: {explain(error)}") from error


def _folder_for(read: Any, reader: str) -> dict[str, Path]:
    """Return the argument `folder`, if the reader requires one."""
    _, *others = inspect.signature(read).parameters.values()
    if not any(each.name == "folder" and each.default is each.empty for each in others):
        return {}
    folder = named_folder(f"{UNPACKED}/{reader}")
    folder.mkdir(parents=True, exist_ok=True)
    return {"folder": folder}


def _hub_copy(spec: Dataset) -> Path:
    parts = (spec.hub, spec.config, spec.split, spec.revision)
    return Path("hub", "+".join(quote(part or "", safe="") for part in parts) + ".jsonl")


def _from_hub(spec: Dataset) -> Rows:
    copy = find_stored(_hub_copy(spec))
    if copy and not spec.revision:
        _log.warning("%s has no `revision`, and is read from %s. `harness fetch` renews that copy.", spec.hub, copy)
    rows = read_rows(copy) if copy else _download_rows(spec)
    return Rows(rows, str(spec.hub), [{"name": spec.hub, "sha256": digest(rows)}])


def _download_rows(spec: Dataset) -> list[DataRow]:
    import datasets

    try:
        table = datasets.load_dataset(spec.hub, spec.config, split=spec.split, revision=spec.revision)
    except Exception as error:
        # The hub answers a stranger's request for a gated or private set as it answers one for no set at all.
        raise DataError(
            f"cannot load {spec.hub} from the hub: {explain(error).rstrip('.')}. If the set is gated, ask for access "
            f"at https://huggingface.co/datasets/{spec.hub}, and then run `hf auth login` or set HF_TOKEN."
        ) from error
    return [plain_data(row) for row in table.to_list()]
