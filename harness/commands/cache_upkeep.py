"""`cache info` and `cache prune`: whose work the cache holds, and deleting some of it."""

import contextlib
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from harness.api.errors import InputError, suggest
from harness.runtime.cache import NOTES, Cache

UNLABELLED = "(unlabelled)"
"""The owner of what the first release stored, which recorded neither an owner nor a time."""
_SECONDS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}
_AGE = re.compile(r"(?i)\s*(\d{1,6}(?:\.\d+)?)\s*(?:(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?)?\s*")
# An entry belongs to the last batch that wrote it. One with no batch is dated as the first batch is.
_LABEL_ENTRIES = """
CREATE TEMP TABLE labels AS
WITH latest AS MATERIALIZED (
    SELECT written.value AS key, owner, stored, max(batches.rowid)
    FROM batches, json_each(batches.keys) AS written GROUP BY written.value
)
SELECT entries.key, length(entries.key) + length(entries.value) AS size,
    CASE WHEN entries.key IN notes THEN :notes ELSE coalesce(owner, :unlabelled) END AS owner,
    coalesce(stored, (SELECT min(stored) FROM batches)) AS stored
FROM entries LEFT JOIN latest ON latest.key = entries.key
"""
_SUM_UP = "SELECT owner, count(*), sum(size), min(stored), max(stored) FROM labels WHERE stored <= ? GROUP BY owner"


@dataclass(frozen=True)
class Holding:
    """The entries of one model or metric."""

    owner: str
    entries: int
    bytes: int
    oldest: float
    newest: float


def seconds_of(age: str) -> float:
    if not (found := _AGE.fullmatch(age)):
        raise InputError(f"an age is written in hours, days or weeks, such as 12h, 30d or 8w; not {age!r:.40}.")
    return float(found[1]) * _SECONDS[(found[2] or found[4] or "d").lower()]


def holdings(path: Path, models: Sequence[str] = (), age: float | None = None) -> list[Holding]:
    """Return what the cache holds, the largest first. Given ``models`` or an ``age`` in seconds, only what is so."""
    with _labelled(path, "BEGIN") as connection:
        return _chosen(connection, models, age, time.time())


def prune(path: Path, models: Sequence[str], age: float | None) -> list[Holding]:
    """Delete what ``holdings`` would return, and return it."""
    # Under the write lock, no run can renew an entry between its being chosen and its deletion.
    with _labelled(path, "BEGIN IMMEDIATE") as connection:
        found = _chosen(connection, models, age, now := time.time())
        chosen, values = "owner = ? AND stored <= ?", [(each.owner, now - (age or 0)) for each in found]
        connection.executemany(f"DELETE FROM entries WHERE key IN (SELECT key FROM labels WHERE {chosen})", values)
        connection.executemany(f"DELETE FROM batches WHERE {chosen}", values)
        connection.commit()
        if found:
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    return found


@contextlib.contextmanager
def _labelled(path: Path, begin: str) -> Iterator[sqlite3.Connection]:
    """Yield the cache's database within a transaction, with a table `labels` of each entry's owner, size and time."""
    with contextlib.closing(Cache(path if path.exists() else None)) as cache, cache.connected() as connection:
        connection.execute(begin)
        connection.execute(_LABEL_ENTRIES, {"unlabelled": UNLABELLED, "notes": NOTES})
        yield connection


def _chosen(connection: sqlite3.Connection, models: Sequence[str], age: float | None, now: float) -> list[Holding]:
    owners = [owner for (owner,) in connection.execute("SELECT DISTINCT owner FROM labels")]
    if models or age is not None:
        # The notes are tiny, and some of them keep one model's answers from being taken for another's.
        owners = _named([each for each in owners if each != NOTES], models)
    found = [Holding(*row) for row in connection.execute(_SUM_UP, [now - (age or 0)]) if row[0] in owners]
    return sorted(found, key=lambda each: -each.bytes)


def _named(owners: Sequence[str], models: Sequence[str]) -> list[str]:
    """Return the owners that the names stand for. A name may have wildcards, or lack its adapter."""
    chosen, spellings = [], {owner: (owner, owner.partition(":")[2]) for owner in owners}
    for name in models:
        matches = [owner for owner, own in spellings.items() if any(e == name or fnmatchcase(e, name) for e in own)]
        if not matches and "=" in name:
            raise InputError(
                f"the cache knows a model by its name alone. To delete all that it holds of {name.partition(',')[0]}, "
                "with any options and from any server, give just that."
            )
        if not (name and matches):
            raise InputError(f"the cache holds nothing of {name!r}. {suggest(name, owners)}")
        chosen += matches
    return chosen if models else list(owners)
