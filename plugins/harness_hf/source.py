"""Finds the files that a model's name stands for. Nothing here imports torch, so a cached run never pays for it."""

import dataclasses
import hashlib
import importlib.util
import json
from dataclasses import dataclass
from pathlib import Path

from harness import InputError, Resources, RunError
from harness_hf.snapshot import Snapshot, hashed_files

_CONFIG, _ADAPTER_CONFIG = "config.json", "adapter_config.json"


@dataclass(frozen=True)
class Source:
    location: str
    """A folder or a name on the hub."""
    commit: str | None
    version: str
    """The commit, or a hash of the folder's files."""
    base: "Source | None" = None
    """The model that a PEFT adapter modifies."""
    snapshot: Snapshot | None = None
    """The state of a folder when it was hashed. A commit on the hub cannot change."""

    @property
    def weights(self) -> "Source":
        """The source that holds the configuration and the full weights."""
        return self.base or self

    @property
    def tokenizer(self) -> "Source":
        """The source that holds the tokenizer. An adapter has its own only if it was saved with one."""
        return self.base if self.base and not self.file("tokenizer_config.json") else self

    def adapts_a_language_model_within(self) -> bool:
        """Return whether this is an adapter that was trained on a whole vision-language model."""
        if not (self.base and (path := self.file("adapter_model.safetensors"))):
            return False
        from safetensors import safe_open

        with safe_open(path, "numpy") as file:
            names = file.keys()
            return any(".language_model." in name for name in names)

    def file(self, name: str) -> Path | None:
        if not self.commit:
            return path if (path := Path(self.location, name)).is_file() else None
        from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

        # The hub's cache also remembers that a commit lacks a file, which spares a cached run the request.
        if known := try_to_load_from_cache(self.location, name, revision=self.commit):
            return Path(known) if isinstance(known, str) else None
        try:
            return Path(hf_hub_download(self.location, name, revision=self.commit))
        except errors.EntryNotFoundError:
            return None


def hashed(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def find_model(name: str, revision: str | None, resources: Resources) -> Source:
    source, config = find_files(name, revision, resources, (_CONFIG, _ADAPTER_CONFIG))
    adapter_config = config.with_name(_ADAPTER_CONFIG)
    if not adapter_config.is_file():
        return source
    if not (source.commit or any(adapter_config.parent.glob("adapter_model.*"))):  # PEFT would ask the hub.
        raise InputError(f"{adapter_config.parent} has no adapter_model.safetensors. Copy the whole folder.")
    settings = json.loads(adapter_config.read_bytes())
    if not settings.get("base_model_name_or_path"):
        raise InputError(f"{adapter_config}: names no base model. Fill in `base_model_name_or_path`.")
    base, _ = find_files(settings["base_model_name_or_path"], settings.get("revision"), resources, (_CONFIG,))
    return dataclasses.replace(source, base=base)


def find_files(
    name: str, revision: str | None, resources: Resources, required_files: tuple[str, ...]
) -> tuple[Source, Path]:
    """Return a folder or hub repository, and the path of the first of ``required_files`` that it holds."""
    folder = _package_folder(name) or Path(name).expanduser()
    if not folder.exists():
        if name.startswith((".", "/", "~")) or name.count("/") > 1 or ":" in name:
            raise InputError(f"there is no folder {folder}.")
        required_file = _from_hub(name, revision, required_files)
        return Source(name, required_file.parent.name, required_file.parent.name), required_file
    config_path = next(
        (folder / required_file for required_file in required_files if (folder / required_file).is_file()), None
    )
    if config_path is None:
        raise InputError(
            f"{folder} has no {required_files[0]}. Name the folder that `save_pretrained` wrote, or if "
            "`harness train` stopped in it, repeat that command."
        )
    if revision:
        raise InputError(f"{folder} is a folder, and only a model on the hub has a `revision`.")
    snapshot = Snapshot(folder)
    digests = {name: resources.file_digest(path) for name, path in hashed_files(folder).items()}
    return Source(str(folder), None, hashed(digests), snapshot=snapshot), config_path


def _package_folder(name: str) -> Path | None:
    """Resolve `PACKAGE:FOLDER`, which is the same name on every machine, without importing the package."""
    package, _, folder = name.partition(":")
    spec = importlib.util.find_spec(package) if folder and package.isidentifier() else None
    return Path(spec.submodule_search_locations[0], folder) if spec and spec.submodule_search_locations else None


def _from_hub(name: str, revision: str | None, required_files: tuple[str, ...]) -> Path:
    """Download the first of the files that exists, and return its path, whose folder is named after the commit."""
    from huggingface_hub import errors, hf_hub_download

    failures: list[Exception] = []
    for required_file in required_files:
        try:
            return Path(hf_hub_download(name, required_file, revision=revision))
        except (errors.EntryNotFoundError, errors.HFValidationError, OSError) as error:
            failures.append(error)
    at = f" at the revision {revision}" if revision else ""
    reason = str(failures[0]).strip().splitlines()[0]
    raise (RunError if isinstance(failures[0], errors.LocalEntryNotFoundError) else InputError)(
        f"{name} is no folder here, and the hub does not serve it{at}. Check the name and the connection, "
        f"and for a gated model log in with `hf auth login`. The hub said: {reason}"
    )
