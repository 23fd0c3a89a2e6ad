"""A file of texts, such as outputs or references: plain lines, or named columns."""

import copy
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.api.errors import InputError, suggest
from harness.data.layouts import check_layout
from harness.data.other_tools import with_outputs
from harness.data.rows import STRUCTURED, DataRow, stream_rows
from harness.data.spool import Spool
from harness.data.table import INDEX
from harness.data.text import file_format

_log = logging.getLogger(__name__)
NULL_OUTPUT = "the output is null"
_LOOKS_LIKE_JSON = re.compile(r"""\s*(\{".*\}|\[["'].*["']\])\s*""", re.DOTALL)
# The column that plays each role, by preference.
NAMES = {
    "id": ("id", "task_id", "doc_id"),
    "output": ("output", "outputs", "completion", "prediction", "hypothesis"),
    "references": ("references", "reference"),
    "source": ("source", "sources"),
    "context": ("context",),
    "group": ("group",),
}


class TextFile:
    def __init__(
        self,
        path: Path,
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        spool: Spool | None = None,
        rows: list[DataRow] | None = None,
    ) -> None:
        """With a ``spool``, each long output of a JSON Lines file goes there, and its ticket stands in the row.

        A table in memory is given as its ``rows``, and ``path`` then only names it.
        """
        self.path, self.is_in_memory = path, rows is not None
        self._chosen, self._can_choose = dict(columns or {}), columns is not None
        for role in self._chosen.keys() - NAMES.keys():
            raise InputError(f"a column cannot be chosen for {role!r}. {suggest(role, NAMES)}")
        wanted = [*(name for names in NAMES.values() for name in names), "text", INDEX, *self._chosen.values()]
        read = stream_rows(path, wanted, encoding) if rows is None else rows
        if spool and not isinstance(read, list):
            outputs = {*NAMES["output"], "resps", "filtered_resps", self._chosen.get("output")}
            read = ({name: spool.put(cell) if name in outputs else cell for name, cell in row.items()} for row in read)
        self.rows = list(read)
        self.is_plain = rows is None and file_format(path) not in STRUCTURED
        if not self.rows:
            raise InputError(f"{path}: has no texts.")
        self.rows, output = with_outputs(self.rows, path, self._chosen.get("output"))
        self._chosen |= {"output": output} if output else {}
        self._columns = list(dict.fromkeys(name for row in self.rows for name in row))

    def with_nulls_in(self, column: str) -> "TextFile":
        """Return the file with a null in each row that lacks the column."""
        file = copy.copy(self)
        file.rows = [{column: None} | row for row in self.rows]
        file._columns = list(dict.fromkeys([*self._columns, column]))
        return file

    def columns(self, role: str) -> list[str]:
        """Return the columns that play a role. There is at most one, except for numbered references."""
        if self._chosen.get(role) in self._columns:
            return [self._chosen[role]]
        if role == "references":
            return [name for name in self._columns if re.fullmatch(r"(?i)ref(erence)?s?[ _-]?\d*", name)]
        folded = {name.casefold(): name for name in self._columns}
        return [folded[name] for name in NAMES[role] if name in folded][:1]

    def has(self, role: str) -> bool:
        names = self.columns(role)
        return any(row.get(name) not in (None, []) for name in names for row in self.rows)

    def values(self, role: str) -> list[list[str | None]]:
        """Return each row's texts for a role. A file with no such column may have one named `text` instead."""
        names = self.columns(role) or [name for name in self._columns if name == "text"]
        if not names:
            choice = (
                f", or choose it: --column {role}=NAME, or column=NAME for a `file:` model" if self._can_choose else ""
            )
            raise InputError(
                f"{self.path}: has no column {self._chosen.get(role, NAMES[role][0])!r}; its columns are "
                f"{', '.join(map(repr, self._columns[:20]))}. Rename one{choice}."
            )
        if self.is_plain:
            check_layout(self.path, [row["text"] for row in self.rows], role)
        found = [self._cells(row, names, number) for number, row in enumerate(self.rows, 1)]
        has_lists = self.is_in_memory or "json" in file_format(self.path)
        if not has_lists and all(_LOOKS_LIKE_JSON.fullmatch(c[0] or "") for c in found if c):
            _log.warning(
                "%s: its texts look like JSON or lists, but are read as text. Use .jsonl for those.", self.path
            )
        return found

    def texts(self, role: str) -> list[str | None]:
        found = self.values(role)
        for number, cells in enumerate(found, 1):
            if len(cells) != 1:
                raise InputError(f"{self.path}: item {number} has {len(cells)} texts as its {role}; expected one.")
        return [cells[0] for cells in found]

    def ids(self) -> list[str] | None:
        if not self.has("id"):
            return None
        ids = [(each or "").strip() for each in self.texts("id")]
        if "" in ids:
            raise InputError(f"{self.path}: item {ids.index('') + 1} has no id. Give every item one, or none.")
        return ids

    def _cells(self, row: Mapping[str, Any], names: list[str], number: int) -> list[str | None]:
        if not any(name in row for name in names):
            raise InputError(f"{self.path}: item {number} has no {names[0]!r}.")
        cells = [row.get(name) for name in names]
        flat = [item for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
        if any(isinstance(item, dict | list) for item in flat):
            raise InputError(
                f"{self.path}: item {number}: {names[0]!r} must be text, not an object. Keep only the object's text."
            )
        return [None if item is None else str(item) for item in flat]
