"""`cache info` and `cache prune`: whose work the cache holds, and deleting some of it."""

import re
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from harness.api.errors import InputError, suggest
from harness.runtime.cache import NOTES, Cache

UNLABELLED = "(unlabelled)"
"""The owner of what the first release stored, which recorded neither an owner nor a time."""
_SECONDS = {"h": 3600, "d": 86_400, "w": 7 * 86_400}
_AGE = re.compile(r"(?i)\s*(\d{1,6}(?:\.\d+)?)\s*(?:(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?)?\s*")
# An entry belongs to the last batch that wrote it. One with no batch is at least as old as the first batch.
_LABEL_ENTRIES = """
CREATE TEMP TABLE labels AS
WITH latest AS MATERIALIZED (
    SELECT written.value AS key, owner, stored, max(batches.rowid)
    FROM batches, json_each(batches.keys) AS written GROUP BY written.value
)
SELECT entries.key, coalesce(owner, :unlabelled) AS owner, length(entries.key) + length(entries.value) AS size,
    coalesce(stored, (SELECT min(stored) FROM batches)) AS stored
FROM entries LEFT JOIN latest ON latest.key = entries.key
"""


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


def holdings(path: Path, models: Sequence[str] = (), age: float | None = None, *, prune: bool = False) -> list[Holding]:
    """Return what the cache holds, the largest first. Given ``models`` or an ``age`` in seconds, only what is of both.

    With ``prune``, that is deleted.
    """
    if not path.exists():
        return []
    before = time.time() - (age or 0)
    with closing(Cache(path)) as cache, cache.connected() as connection:
        with connection:
            # Under the write lock, no run can renew an entry between its being chosen and its deletion.
            connection.execute("BEGIN IMMEDIATE" if prune else "BEGIN")
            connection.execute(_LABEL_ENTRIES, {"unlabelled": UNLABELLED})
            owners = [owner for (owner,) in connection.execute("SELECT DISTINCT owner FROM labels")]
            if models or age is not None:
                # The notes are tiny, and some of them keep one model's answers from being taken for another's.
                owners = _named([each for each in owners if each != NOTES], models)
            query = (
                "SELECT owner, count(*), sum(size), min(stored), max(stored) FROM labels WHERE stored <= ? GROUP BY 1"
            )
            found = [Holding(*row) for row in connection.execute(query, [before]) if row[0] in owners]
            if prune:
                _delete(connection, [(each.owner, before) for each in found])
        if prune and found:
            connection.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
    return sorted(found, key=lambda each: -each.bytes)


def _named(owners: Sequence[str], models: Sequence[str]) -> list[str]:
    """Return the owners that the names stand for. A name may have wildcards, lack its adapter, or have options."""
    chosen = []
    for name in (each.partition(",")[0].strip() for each in models):
        spellings = {owner: (owner, owner.partition(":")[2]) for owner in owners}
        matches = [owner for owner, own in spellings.items() if any(e == name or fnmatchcase(e, name) for e in own)]
        if not (name and matches):
            raise InputError(f"the cache holds nothing of {name!r}. {suggest(name, owners)}")
        chosen += matches
    return chosen if models else list(owners)


def _delete(connection: sqlite3.Connection, owners_and_times: Sequence[tuple[str, float]]) -> None:
    chosen = "owner = ? AND stored <= ?"
    connection.executemany(
        f"DELETE FROM entries WHERE key IN (SELECT key FROM labels WHERE {chosen})", owners_and_times
    )
    connection.executemany(f"DELETE FROM batches WHERE {chosen}", owners_and_times)
