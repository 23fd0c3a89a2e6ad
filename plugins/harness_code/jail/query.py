"""Runs an SQL query in the child."""

import json
import sqlite3
from urllib.parse import quote

from .messages import ERROR, Outcome

_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_FOR_VIRTUAL_TABLES = ((sqlite3.SQLITE_UPDATE, "sqlite_master"), (sqlite3.SQLITE_PRAGMA, "data_version"))
"""SQLite asks for these itself when it opens `json_each` or a full-text table. Neither writes."""


def _authorize(action: int, name: str | None, *_: object) -> int:
    is_allowed = action in _READING or (action, name) in _FOR_VIRTUAL_TABLES
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def failure(path: str, query: str, most_rows: int) -> Outcome | None:
    """Print a query's first rows as JSON, in which a blob is a list that holds its hexadecimal digits."""
    database = sqlite3.connect(f"file:{quote(path)}?mode=ro&immutable=1", uri=True)
    database.execute("PRAGMA temp_store = MEMORY")
    database.text_factory = lambda text: text.decode(errors="ignore")  # As in Spider's grader: its data needs that.
    database.set_authorizer(_authorize)
    try:
        cursor = database.execute(query)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_AUTH:
            raise
        return Outcome(ERROR, "it does more than read the database")
    if cursor.description is None:
        return Outcome(ERROR, "there is no query")
    with open(1, "w", closefd=False) as output:
        output.write(json.dumps(cursor.fetchmany(most_rows), default=lambda blob: [blob.hex()]))
    return None
