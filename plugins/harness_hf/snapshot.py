"""Notices when a model's folder has changed since its files were hashed."""

import contextlib
import re
from pathlib import Path

from harness import RunError

# Logs and results may be written beside a checkpoint while it runs, so only the files that a loader reads count.
_MODEL_FILE = re.compile(
    r".*(\.(safetensors|bin|pt|pth|gguf|model|spm|tiktoken|vocab|codes|jinja|py|index\.json)|config\.json)"
    r"|(.*[-_])?(tokenizer|vocab|merges|tokens|dict|tekken|modules|chat_template)([-_.].*)?\.(json|txt)"
)
# A training checkpoint's own state is large, and changes no answer.
_TRAINING_STATE = ("optimizer", "scheduler", "rng_state", "trainer_state", "training_args", "events.", "README")


def hashed_files(folder: Path) -> dict[str, Path]:
    """Return the files that make up a folder's version, by their names in its hash."""
    files = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", *_TRAINING_STATE))]
    pooling = {path.parent.name: path for path in folder.glob("*_Pooling/config.json")}
    return {path.name: path for path in files} | pooling


class Snapshot:
    """Records the state of a folder's model files. Take it before hashing them, and check it after each use."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()
        self._stamps = self._current()
        self._changed: list[str] = []

    def check(self, *, may_vanish: bool = False) -> None:
        """Raise if a file has been written, replaced or added, now or at an earlier check.

        Trainers delete their old checkpoints. That harms no model which is loaded, so ``may_vanish`` allows it.
        """
        current = self._current()
        names = current.keys() if may_vanish else current.keys() | self._stamps.keys()
        self._changed = self._changed or sorted(name for name in names if current.get(name) != self._stamps.get(name))
        if self._changed:
            raise RunError(
                f"{self._folder / self._changed[0]} changed during the run, so the answers could be another model's. "
                "None of those was stored. Run again when the folder is complete, or evaluate a copy of it."
            )

    def _current(self) -> dict[str, tuple[int, ...]]:
        stamps: dict[str, tuple[int, ...]] = {}
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            for name, path in hashed_files(self._folder).items():
                if _MODEL_FILE.fullmatch(path.name):
                    with contextlib.suppress(FileNotFoundError):
                        # A copy can carry an old modification time along, but not the time of the inode's change.
                        stat = path.stat()
                        stamps[name] = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        return stamps
