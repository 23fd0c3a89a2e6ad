"""Which files a model's name stands for. Nothing here imports torch, so a cached run never pays for it."""

import hashlib
import importlib.util
import json
from dataclasses import dataclass
from pathlib import Path

from harness import InputError, Resources, RunError

_CONFIG, _ADAPTER_CONFIG = "config.json", "adapter_config.json"
# A training checkpoint's own state is large, and changes no answer.
_TRAINING_STATE = ("optimizer", "scheduler", "rng_state", "trainer_state", "training_args", "events.", "README")


@dataclass(frozen=True)
class Source:
    location: str
    """A folder or a name on the hub."""
    commit: str | None
    version: str
    """The commit, or a hash of the folder's files."""
    base: "Source | None" = None
    """The model that a PEFT adapter modifies."""

    @property
    def versions(self) -> list[str]:
        return [self.version, *(self.base.versions if self.base else [])]

    def file(self, name: str) -> Path | None:
        if not self.commit:
            return path if (path := Path(self.location, name)).is_file() else None
        from huggingface_hub import errors, hf_hub_download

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
    return Source(source.location, source.commit, source.version, base)


def find_files(name: str, revision: str | None, resources: Resources, marks: tuple[str, ...]) -> tuple[Source, Path]:
    """A folder or hub repository, with the first of the ``marks`` that it holds."""
    folder = _in_a_package(name) or Path(name).expanduser()
    if not folder.exists():
        if name.startswith((".", "/", "~")) or name.count("/") > 1 or ":" in name:
            raise InputError(f"there is no folder {folder}.")
        mark = _from_hub(name, revision, marks)
        return Source(name, mark.parent.name, mark.parent.name), mark
    found = next((folder / mark for mark in marks if (folder / mark).is_file()), None)
    if found is None:
        raise InputError(
            f"{folder} has no {marks[0]}. Name the folder that `save_pretrained` wrote, or if `harness train` "
            "stopped in it, repeat that command."
        )
    if revision:
        raise InputError(f"{folder} is a folder, and only a model on the hub has a `revision`.")
    files = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", *_TRAINING_STATE))]
    digests = {path.name: resources.file_digest(path) for path in files}
    digests |= {path.parent.name: resources.file_digest(path) for path in folder.glob("*_Pooling/config.json")}
    return Source(str(folder), None, hashed(digests)), found


def _in_a_package(name: str) -> Path | None:
    """`PACKAGE:FOLDER` is the same name on every machine. The package is found, and not imported."""
    package, _, folder = name.partition(":")
    spec = importlib.util.find_spec(package) if folder and package.isidentifier() else None
    return Path(spec.submodule_search_locations[0], folder) if spec and spec.submodule_search_locations else None


def _from_hub(name: str, revision: str | None, marks: tuple[str, ...]) -> Path:
    """The downloaded file, whose folder is named after the commit."""
    from huggingface_hub import errors, hf_hub_download

    failures: list[Exception] = []
    for mark in marks:
        try:
            return Path(hf_hub_download(name, mark, revision=revision))
        except (errors.EntryNotFoundError, errors.HFValidationError, OSError) as error:
            failures.append(error)
    at = f" at the revision {revision}" if revision else ""
    reason = str(failures[0]).strip().splitlines()[0]
    raise (RunError if isinstance(failures[0], errors.LocalEntryNotFoundError) else InputError)(
        f"{name} is no folder here, and the hub does not serve it{at}. Check the name and the connection, "
        f"and for a gated model log in with `hf auth login`. The hub said: {reason}"
    )
