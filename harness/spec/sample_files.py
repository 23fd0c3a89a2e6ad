"""The files that single samples name: a database, or tests that are too large for a row."""

import contextlib
import os
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.api.errors import InputError
from harness.data.fetch import UNPACKED
from harness.digest import digest, file_sha256
from harness.folders import data_folder
from harness.spec.datasets import locate
from harness.spec.schema import File

_LONGEST_PATH = 1000


class SampleFile(NamedTuple):
    name: str
    """Its path within the data folder if it is there, so that a result can move to another machine. Else its own."""
    path: Path
    sha256: str


class SampleFiles:
    """Finds and hashes each file once. A relative path starts in one of ``folders``, or else in the data folder."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._files: dict[str, SampleFile] = {}
        self._schemas: dict[str, str] = {}

    def find(self, name: str) -> SampleFile:
        if not name.strip() or "\n" in name or len(name) > _LONGEST_PATH:
            raise InputError(f"expected the path of a file, not {name!r:.80}.")
        if name not in self._files:
            self._files[name] = self._found(name)
        return self._files[name]

    def _found(self, name: str) -> SampleFile:
        if Path(name).parts[:1] == (UNPACKED,) and ".." not in name:
            # These can take gigabytes, and their bytes depend on the compressor. A reader names them by their source.
            return SampleFile(name, locate(File(path=name), [data_folder()]), digest(name))
        path, data = Path(os.path.abspath(locate(File(path=name), self._folders))), data_folder().absolute()  # noqa: PTH100
        return SampleFile(str(path.relative_to(data) if path.is_relative_to(data) else path), path, file_sha256(path))

    def schema(self, name: str) -> str:
        """Return the statements that made a database's tables and views."""
        if name not in self._schemas:
            self._schemas[name] = _schema(self.find(name).path)
        return self._schemas[name]


def _schema(path: Path) -> str:
    if (log := path.with_name(f"{path.name}-wal")).is_file() and log.stat().st_size:
        raise InputError(
            f"some of the rows of {path} may still be in {log.name}, which is not read. Close the programs that use "
            "it, and run `sqlite3 FILE 'PRAGMA wal_checkpoint(TRUNCATE)'`."
        )
    query = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND substr(name, 1, 7) != 'sqlite_'"
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as database:
            statements = [sql.strip() + ";" for (sql,) in database.execute(f"{query} ORDER BY rowid")]
    except sqlite3.Error as error:
        raise InputError(f"{path} is no SQLite database: {error}. Make one with `sqlite3 FILE < dump.sql`.") from None
    if not statements:
        raise InputError(f"{path} has no tables.")
    return "\n\n".join(statements).replace("\r\n", "\n")
