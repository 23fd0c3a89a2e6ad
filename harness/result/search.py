"""Finding the stored results in and below some paths."""

import logging
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from harness.api.errors import InputError
from harness.folders import PathLike
from harness.result.schema import RESULT, SUITE, Result

_log = logging.getLogger(__name__)
_RUN_FOLDER = re.compile(r"\d{8}T\d{6}Z-")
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


def one_run(path: Path) -> Path | None:
    """Return the run that a path names, or the newest in a task's or suite's folder. Any other folder names none."""
    if not path.is_dir() or any((path / name).exists() for name in (RESULT, SUITE)):
        return path
    runs = [file.parent for name in (RESULT, SUITE) for file in path.glob(f"*/{name}")]
    is_of_a_task = runs and all(_RUN_FOLDER.match(run.name) for run in runs)
    return max(runs, key=time_written) if is_of_a_task else None


def age(result: Result) -> tuple[object, ...]:
    """Return a key that sorts results from the oldest."""
    return result.time.started, bool(result.rescored_from), *time_written(result.path.parent), result.path.parent.name


def time_written(run: Path) -> tuple[str, int]:
    """A folder's name gives the second, and survives a copy. Its file's time decides within that second."""
    return run.name.partition("-")[0], max((file.stat().st_mtime_ns for file in run.glob("*.json")), default=0)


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
