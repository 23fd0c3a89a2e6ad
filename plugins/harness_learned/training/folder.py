"""The folder of one training. It is a model only once the training has ended; until then it holds a checkpoint."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from harness import InputError, Recipe, RunError

_WORK = ".unfinished"


class Folder:
    def __init__(self, path: Path, settings: Mapping[str, Any]) -> None:
        """``settings`` is the part of the card that is known before training. Another training's folder is refused."""
        self.path = path
        self._work = path / _WORK
        self._settings = json.loads(json.dumps(settings))
        self.checkpoint = self._work / "checkpoint.pt"
        self.draft = self._work / "model"
        """Where the model is written before it moves into place."""
        card, begun = path / Recipe.card_file, self._work / "settings.json"
        if earlier := next((each for each in (begun, card) if each.is_file()), None):
            self._refuse_another(json.loads(earlier.read_bytes()))
        elif path.is_file() or (path.exists() and {each.name for each in path.iterdir()} - {_WORK}):
            raise InputError(f"{path} holds other files. Choose a new or empty folder with --out.")
        self.is_finished = card.is_file() and not self.checkpoint.exists()

    def _refuse_another(self, earlier: Mapping[str, Any]) -> None:
        ours, theirs = ({**each, **each.get("options", {})} for each in (self._settings, earlier))
        for key in (key for key in ours if key != "options" and ours[key] != theirs.get(key)):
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

    def begin(self) -> None:
        """From here on, there is work to lose, and other settings are refused."""
        with whole(self._work / "settings.json") as draft:
            draft.write_text(json.dumps(self._settings))

    def finish(self, outcome: Mapping[str, Any]) -> None:
        with whole(self.path / Recipe.card_file) as draft:
            draft.write_text(json.dumps(self._settings | dict(outcome), indent=2, allow_nan=False) + "\n")
        # A configuration is what makes a folder loadable, so it comes last.
        for file in sorted(self.draft.iterdir(), key=lambda file: file.name in ("config.json", "adapter_config.json")):
            file.replace(self.path / file.name)
        self.checkpoint.unlink()
        shutil.rmtree(self._work, ignore_errors=True)


@contextlib.contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of ``path`` once it is whole."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except (OSError, RuntimeError) as error:  # torch reports a full disk as the second.
        draft.unlink(missing_ok=True)
        raise RunError(f"cannot write {path}: {error}. Free some space, and the same command goes on.") from error
