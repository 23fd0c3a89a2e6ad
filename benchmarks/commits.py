"""Calling a function in a fresh interpreter, with the harness of this checkout or of an earlier commit."""

import atexit
import functools
import io
import os
import pickle
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

RELEASE = "2f904e7"
ROOT = Path(__file__).parents[1]
_CALL = """
import pathlib, pickle, sys
path = pathlib.Path(sys.argv[1])
function, arguments = pickle.loads(path.read_bytes())
path.write_bytes(pickle.dumps(function(*arguments)))
"""


@functools.cache
def _installed(commit: str) -> Path:
    """A folder that holds the commit's packages and entry points, as an installation would."""
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "source", filter="data")
    project = tomllib.loads((folder / "source/pyproject.toml").read_text())
    for package, path in project["tool"]["setuptools"]["package-dir"].items():
        (folder / "source" / path).rename(folder / package)
    (about := folder / "metric_harness-0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: metric-harness\nVersion: 0\n")
    points = project["project"]["entry-points"]["harness"]
    (about / "entry_points.txt").write_text("[harness]\n" + "".join(f"{k} = {v}\n" for k, v in points.items()))
    return folder


def at_commit(commit: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
    """None stands for this checkout."""
    paths = [*([_installed(commit)] if commit else []), ROOT, ROOT / "tests"]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "call")).write_bytes(pickle.dumps((function, arguments)))
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
        subprocess.run([sys.executable, "-c", _CALL, path], cwd=folder, env=environment, check=True)
        return pickle.loads(path.read_bytes())


def peak_mb() -> float:
    """The process's peak memory. Unlike ``getrusage``, this does not count what its parent held."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
