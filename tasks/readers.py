"""Data files that are not rows as they stand."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness import InputError, read_rows


def aligned(files: Mapping[str, Path]) -> list[dict[str, Any]]:
    """Joins files item by item. A text file is the column of its name; a table brings its own columns."""
    tables = {name: read_rows(path) for name, path in files.items()}
    if len({len(rows) for rows in tables.values()}) > 1:
        sizes = ", ".join(f"{files[name]} has {len(rows)}" for name, rows in tables.items())
        raise InputError(f"the files must have equally many lines, but {sizes}.")
    columns = [
        [{name: row["text"]} if row.keys() == {"text"} else row for row in rows] for name, rows in tables.items()
    ]
    return [{key: value for part in parts for key, value in part.items()} for parts in zip(*columns, strict=True)]
