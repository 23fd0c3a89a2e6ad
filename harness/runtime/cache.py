"""Finished work, in one SQLite file that several runs can share.

Each batch is one transaction, so a killed run loses at most the batch in flight.
"""

import contextlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from harness.api.errors import RunError
from harness.folders import cache_folder

FORMAT_VERSION = 1
NOTES = "(notes)"
"""The owner of what is no answer or measurement, such as a file's hash or what a server has said of itself."""
_TIMEOUT_SECONDS = 120
_KEYS_PER_QUERY = 500
_ENCODER = json.JSONEncoder(separators=(",", ":"))


def cache_file() -> Path:
    return cache_folder() / "cache.sqlite"


class Cache:
    """JSON values by key. With no path it lives in memory, and still keeps one run from repeating itself."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._journal: dict[str, Any] | None = None
        self._is_isolated = False
        with self._explained():
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path or ":memory:", timeout=_TIMEOUT_SECONDS)
            self._prepare()

    def _prepare(self) -> None:
        (version,) = self._connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise RunError(f"the cache {self.path} is from a later release. Upgrade, or set HARNESS_CACHE.")
        self._use_write_ahead_log()
        self._connection.execute("PRAGMA synchronous = NORMAL")
        # Keys are hashes, so each batch touches pages all over the index. These keep them from being written often.
        self._connection.executescript("PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 8192")
        if version == 0:
            self._connection.executescript(
                "BEGIN IMMEDIATE;"
                "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
                f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
            )
        if not self._connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'notes'").fetchone():
            # They say whose each entry is, and from when. The first release ignores them, so the format is still 1.
            self._connection.executescript(
                "BEGIN IMMEDIATE;"
                "CREATE TABLE IF NOT EXISTS batches (owner TEXT NOT NULL, stored REAL NOT NULL, keys TEXT NOT NULL);"
                "CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY);"
                f"INSERT INTO batches VALUES ('', {time.time()}, '[]'); COMMIT"
            )

    def _use_write_ahead_log(self) -> None:
        """Switch to write-ahead logging, retrying while the file is busy.

        SQLite does not wait for the lock that this switch takes, and two new runs may race for it.
        """
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
            else:
                return

    def get(self, keys: Sequence[str], is_sound: Callable[[Any], bool] = lambda value: True) -> dict[str, Any]:
        """Return the values of those keys that are stored. ``is_sound`` tells a value from a damaged one."""
        found: dict[str, Any] = {}
        damaged, ordered = [], sorted(keys)  # In this order the index is read from end to end.
        with self._explained():
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                batch = ordered[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, CAST(value AS BLOB) FROM entries WHERE key IN ({','.join('?' * len(batch))})"
                for key, text in self._connection.execute(query, batch):
                    try:
                        found[key] = json.loads(text.decode())
                    except (ValueError, TypeError):
                        damaged.append(key)
        if damaged := damaged + [key for key, value in found.items() if not is_sound(value)]:
            self._discard(damaged)
        if self._journal is not None:
            found |= {key: self._journal[key] for key in keys if key in self._journal}
            self._journal |= found
        return found

    def _discard(self, damaged: Sequence[str]) -> NoReturn:
        with self._explained(), self._connection:
            self._connection.executemany("DELETE FROM entries WHERE key = ?", [(key,) for key in damaged])
        raise RunError(
            f"the cache {self.path} held {len(damaged)} damaged values, which are now deleted. Run again to compute "
            "them anew. If its disk may have damaged others, move the file away first, or pass --no-cache."
        )

    def put(self, entries: Mapping[str, Any], owner: str = NOTES) -> None:
        if self._journal is not None:
            self._journal |= entries
        if self._is_isolated or not entries:
            return
        rows = [(key, _ENCODER.encode(entries[key])) for key in sorted(entries)]
        with self._explained(), self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?)", rows)
            if owner == NOTES:
                self._connection.executemany("INSERT OR IGNORE INTO notes VALUES (?)", [(key,) for key in entries])
            else:
                batch = owner.encode(errors="backslashreplace").decode(), time.time(), _ENCODER.encode(list(entries))
                self._connection.execute("INSERT INTO batches VALUES (?, ?, ?)", batch)

    @contextlib.contextmanager
    def connected(self) -> Iterator[sqlite3.Connection]:
        """Yield the database itself, for its upkeep."""
        with self._explained():
            yield self._connection

    @contextlib.contextmanager
    def journalled(self, journal: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """Within this context, read ``journal`` before the file, and record in it all that is read or written.

        What it holds at the start may be a stranger's, so nothing that is computed from that reaches the file.
        """
        self._journal, self._is_isolated = journal, bool(journal)
        try:
            yield journal
        finally:
            self._journal, self._is_isolated = None, False

    def close(self) -> None:
        self._connection.close()

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                remedy = "It is damaged: move it away, or pass --no-cache."
            elif code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                remedy = "The disk may be full. Free some space and run again: what it holds is kept."
            else:
                remedy = "Set HARNESS_CACHE to a folder that you can write, or pass --no-cache."
            reason = getattr(error, "strerror", None) or error
            raise RunError(f"cannot use the cache {self.path}: {reason}. {remedy}") from error
