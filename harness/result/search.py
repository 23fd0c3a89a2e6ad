"""Finding the stored results in and below some paths."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from harness.api.errors import InputError
from harness.folders import PathLike
from harness.result.schema import RESULT, SUITE, Result

_log = logging.getLogger(__name__)
Stored: TypeAlias = Result | PathLike


def stored_files(paths: Stored | Iterable[Stored], names: Sequence[str] = (RESULT, SUITE)) -> list[Path]:
    """Return the named files and the result files below the named folders, each once."""
    listed = [paths] if isinstance(paths, str | os.PathLike | Result) else paths
    given = [each.path if isinstance(each, Result) else Path(each).expanduser() for each in listed]
    below = {path: [path] if path.is_file() else sorted(f for f in _walk(path) if f.name in names) for path in given}
    for path in (path for path in given if not below[path]):
        if not (path.exists() and any(below.values())):
            raise InputError(f"there is no {RESULT} in or below {path}. Name a folder that runs were written to.")
        _log.warning("there is no %s in or below %s", RESULT, path)
    return list({os.path.realpath(file): file for files in below.values() for file in files}.values())


def _walk(folder: Path) -> Iterable[Path]:
    """Yield every file below a folder. Links are followed, since that is how many people's folders are gathered."""
    seen = set()
    for parent, children, files in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            children.clear()
            continue
        seen.add(real)
        yield from (Path(parent, name) for name in files)


def _refuse_unreadable(error: OSError) -> None:
    if isinstance(error, PermissionError):
        raise InputError(f"cannot read the folder {error.filename}: {error.strerror}. Allow it, or move it away.")
