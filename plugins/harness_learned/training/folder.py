"""Manages the folder of one training, which holds a checkpoint until the training ends, and a model after that."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from harness import InputError, Recipe, RunError

_WORK, _SETTINGS = ".unfinished", "settings.json"
_CONFIGS = ("config.json", "adapter_config.json")


class Folder:
    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        """Open the folder, unless it is another training's.

        ``settings`` is the part of the card that is known before training.
        """
        self.path = path
        self._work = path / _WORK
        self._settings = json.loads(json.dumps(settings))
        self.checkpoint = self._work / "checkpoint.pt"
        self.draft = self._work / "model"
        """The model is written here before it moves into place."""
        self.inner = self._work / "inner"
        """A training that this one depends on is run in this folder."""
        card = path / Recipe.card_file
        has_files = path.is_file() or (path.exists() and bool({file.name for file in path.iterdir()} - {_WORK}))
        is_begun = (self._work / _SETTINGS).exists() and (has_files or self.checkpoint.exists())
        if is_begun or card.exists():
            self._refuse_another(self._work / _SETTINGS if is_begun else card)
        elif has_files:
            raise InputError(f"{path} holds other files. Choose a new or empty folder with --out.")
        self.is_finished = any((path / name).exists() for name in _CONFIGS) and not self.checkpoint.exists()

    def _refuse_another(self, file: Path) -> None:
        try:
            earlier = dict(json.loads(file.read_bytes()))
        except (OSError, ValueError, TypeError):
            raise InputError(f"{file} cannot be read. Choose another folder with --out.") from None
        ours, theirs = ({**card, **card.get("options", {})} for card in (self._settings, earlier))
        if differing := [key for key in ours if key != "options" and ours[key] != theirs.get(key)]:
            key = differing[0]
            then = f" (it was {json.dumps(theirs.get(key))})" if key in self._settings["options"] else ""
            raise InputError(
                f"{self.path} holds a training that differs in `{key}`{then}. "
                "Choose another folder with --out, or delete this one."
            )

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        try:
            self._work.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self._work / "lock", timeout=0):
                yield
        except filelock.Timeout:
            raise InputError(f"another process is training into {self.path}. Wait, or choose another --out.") from None
        if self.is_finished:  # Only now, since Windows deletes no open file, and the lock is one.
            shutil.rmtree(self._work, ignore_errors=True)

    def begin(self) -> None:
        with atomic_write(self._work / _SETTINGS) as draft:
            draft.write_text(json.dumps(self._settings))

    def part(self, name: str) -> Path:
        """Return the path for an intermediate file, and mark the folder as this training's, as a checkpoint does."""
        self.begin()
        return self.path / name

    def finish(self, outcome: Mapping[str, Any]) -> None:
        with atomic_write(self.path / Recipe.card_file) as draft:
            draft.write_text(json.dumps(self._settings | dict(outcome), indent=2, allow_nan=False) + "\n")
        # A configuration is what makes a folder loadable, so it comes last.
        for file in sorted(self.draft.iterdir(), key=lambda file: file.name in _CONFIGS):
            _move(file, self.path / file.name)
        self.checkpoint.unlink()
        self.is_finished = True

    def keep_inner(self, name: str) -> None:
        """Make the inner training's model, if there is one, a part of the folder."""
        if self.inner.exists():
            try:
                self.inner.replace(self.part(name))
            except PermissionError:  # Windows moves no folder while the weights in it are loaded.
                shutil.copytree(self.inner, self.part(name), dirs_exist_ok=True)


def _move(draft: Path, path: Path) -> None:
    with draft.open("r+b") as file:  # Windows flushes only a file that is open for writing.
        os.fsync(file.fileno())
    draft.replace(path)


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, which replaces ``path`` once it is complete."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        yield draft
        _move(draft, path)
    except (OSError, RuntimeError) as error:  # torch reports a full disk as the second.
        draft.unlink(missing_ok=True)
        raise RunError(f"cannot write {path}: {error}. Free some space, and the same command goes on.") from error
