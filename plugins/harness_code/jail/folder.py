"""Empties and removes the private folder in which programs run."""

import os
from pathlib import Path


def empty(folder: Path) -> None:
    """Delete everything in the folder.

    Subfolders are moved to the top first, since `shutil.rmtree` fails on a tree that is very deep or unreadable.
    """
    pending = [folder]
    while pending:
        current = pending.pop()
        for path in list(current.iterdir()):
            if path.is_symlink() or not path.is_dir():
                path.unlink()
            else:
                path.chmod(0o700)
                pending.append(path.rename(folder / os.urandom(8).hex()))
        if current != folder:
            current.rmdir()


def remove(folder: Path) -> None:
    if folder.exists():
        empty(folder)
        folder.rmdir()
