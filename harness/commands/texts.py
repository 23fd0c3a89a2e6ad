"""The texts that `score` is given, as samples."""

import copy
import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, TypeAlias

from harness.api.errors import InputError, suggest
from harness.api.sample import Sample, real_references
from harness.api.task import Prediction
from harness.api.thinking import Thinking
from harness.data import pairing
from harness.data.align import fit
from harness.data.columns import NULL_OUTPUT, TextFile
from harness.data.rows import DataRow, plain_data
from harness.digest import digest, file_sha256

_log = logging.getLogger(__name__)
Texts: TypeAlias = str | os.PathLike[str] | Sequence[str | Sequence[str] | None]
"""A file's path, or one item for each sample. A pandas DataFrame is read as a file's table is."""
Cells = list[list[str | None]]


class TextColumn:
    """One role's texts, from a file or a list."""

    def __init__(self, given: Texts, role: str, columns: Mapping[str, str], encoding: str | None = None) -> None:
        self.role = role
        path = Path(given).expanduser() if isinstance(given, str | os.PathLike) else None
        self.file = TextFile(path, columns, encoding) if path else None
        if hasattr(given, "columns") and hasattr(given, "notna"):
            self.file = TextFile(Path(f"the {role} DataFrame"), columns, rows=_frame_rows(given))
        if self.file:
            self.name, self.cells, self.ids = str(self.file.path), self.file.values(role), self.file.ids()
        else:
            self.name, self.cells, self.ids = role, _listed(given, role), None
        for repeated, count in Counter(self.ids or ()).items():
            if count > 1:
                raise InputError(f"{self.name}: the id {repeated!r} is repeated. Each sample has one item.")

    def record(self) -> dict[str, Any]:
        if self.file and self.file.is_in_memory:
            return {"name": self.role, "sha256": digest(self.file.rows), "role": self.role}
        if self.file:
            path = self.file.path
            return {"name": path.name, "sha256": file_sha256(path), "role": self.role, "path": str(path)}
        return {"name": self.name, "sha256": digest(self.cells), "role": self.role}

    def filled(self) -> int:
        """Return the number of items, not counting the blank lines that end a text file."""
        if not (self.file and self.file.is_plain):
            return len(self.cells)
        return max((n for n, cells in enumerate(self.cells, 1) if (cells[0] or "").strip()), default=0)

    @property
    def rows(self) -> Sequence[Mapping[str, Any]]:
        """Each item's columns. A line or an item of a list has one, which is named after its role."""
        if self.file and not self.file.is_plain:
            return self.file.rows
        return [{self.role: next(iter(cells), None)} for cells in self.cells]

    def reorder(self, samples: Sequence[int]) -> None:
        """Put the items in the order of their samples' numbers."""
        assert self.file
        order = sorted(range(len(samples)), key=samples.__getitem__)
        self.file.rows = [self.file.rows[index] for index in order]
        self.cells, self.ids = self.file.values(self.role), self.file.ids()

    def with_role(self, role: str) -> "TextColumn":
        """Return another role's texts from the same file, in the same order."""
        assert self.file
        other = copy.copy(self)
        other.role, other.cells = role, self.file.values(role)
        return other

    def aligned(self, leader: "TextColumn", count: int) -> Cells:
        if self.ids and leader.ids:
            if odd := set(self.ids) ^ set(leader.ids):
                having, lacking = (self, leader) if min(odd) in self.ids else (leader, self)
                raise InputError(f"the id {min(odd)!r} is in {having.name}, but not in {lacking.name}.")
            by_id = dict(zip(self.ids, self.cells, strict=True))
            return [by_id[each] for each in leader.ids]
        if self.file and self.file.is_plain:
            return [[text] for text in fit([cells[0] for cells in self.cells], count, self.name, leader.name)]
        return list(fit(self.cells, count, self.name, leader.name))


def _frame_rows(frame: Any) -> list[DataRow]:
    """Return a pandas DataFrame's rows, with null for each missing value, and with its index if that has a name."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    if frame.columns.has_duplicates:
        raise InputError(f"the DataFrame has two columns named {frame.columns[frame.columns.duplicated()][0]!r}.")
    # pandas turns whole numbers into floats where one is missing, and 2 would then be read as the text "2.0".
    with_gaps = frame.select_dtypes("float").loc[:, lambda floats: floats.isna().any()].convert_dtypes()
    frame = frame.astype(with_gaps.dtypes.to_dict())
    return [plain_data(row) for row in frame.astype(object).where(frame.notna(), None).to_dict("records")]


def _listed(given: Any, role: str) -> Cells:
    if isinstance(given, Mapping | Set) or hasattr(given, "columns") or not isinstance(given, Iterable):
        raise InputError(f"{role}: expected a path, or a list with one item a sample, not a {type(given).__name__}.")
    cells = [[item] if isinstance(item, str | None) else item for item in given]
    for number, some in enumerate(cells, 1):
        if not (isinstance(some, list | tuple) and all(isinstance(text, str | None) for text in some)):
            raise InputError(f"{role}: item {number} must be text or a list of texts, not {some!r:.80}.")
    if not cells:
        raise InputError(f"{role}: there are no texts.")
    if role == "output" and len({len(some) for some in cells}) > 1:
        _log.warning("outputs: each item of a list is scored as a draw of its own. If they are tokens, join them.")
    return [list(some) for some in cells]


def join(
    outputs: TextColumn, references: Sequence[TextColumn], sources: TextColumn | None, columns: Mapping[str, str]
) -> tuple[list[Prediction], set[str]]:
    """Join the texts into samples, and return those with the fields that they have.

    The outputs' file supplies any field that no other file does.
    """
    given = [*references, *([sources] if sources else []), outputs]
    _check_columns(given, columns)
    if len({bool(each.ids) for each in given}) > 1 and len({tuple(each.ids) for each in given if each.ids}) > 1:
        raise InputError("some files have ids, in different orders, and others none. Give ids in all of them.")
    if not all(each.ids for each in given):
        _put_in_one_order(given)
    leader = next((each for each in given if each.ids), None) or max(given, key=TextColumn.filled)
    # A blank last line is an empty text if every file has it, and otherwise an editor's doing.
    count = max(leader.filled(), min(len(each.cells) for each in given))
    count = len(outputs.cells) if len(given) == 1 else count
    fields: dict[str, Cells] = {"outputs": outputs.aligned(leader, count)}
    if references:
        streams = [each.aligned(leader, count) for each in references]
        fields["references"] = [[text for cells in row for text in cells] for row in zip(*streams, strict=True)]
    if sources:
        fields["source"] = sources.aligned(leader, count)
    for each in reversed(given):
        for role in ("references", "source", "context", "group"):
            if role not in fields and each.file and each.file.has(role):
                fields[role] = each.with_role(role).aligned(leader, count)
    rows = _rows(outputs, leader, count)
    ids = leader.ids or map(str, range(count))
    predictions = [
        _answered(each, rows[index], {role: cells[index] for role, cells in fields.items()})
        for index, each in enumerate(ids)
    ]
    # A column of contexts that are all null or empty lists is a retrieval that found nothing.
    has_contexts = any(each.file and each.file.columns("context") for each in given)
    return predictions, {*fields, "id", "row", *(["context"] if has_contexts else [])}


def _put_in_one_order(given: Sequence[TextColumn]) -> None:
    """Reorder the files that a shared column, such as the question, shows to be in another order than the first."""
    first, *others = given
    known, is_placed = _without_references(first), _is_in_order(first)
    for column in others:
        texts = column.file.columns("output") if column.file else ()
        is_table = column.file is not None and not column.file.is_plain and len(column.rows) == len(known)
        shared = pairing.by_shared_column(column.rows, known, column.name, texts) if is_table else None
        if shared and len(set(shared.samples)) == len(known):
            column.reorder(shared.samples)
        elif not (is_placed and _is_in_order(column)):
            odd, other = (column, first) if is_placed else (first, column)
            raise InputError(
                f"{odd.name}: its column {_shuffled_numbers(odd)!r} numbers the rows in another order than they stand, "
                f"and {other.name} has no such column. Sort the rows by it, or give every file an `id`."
            )
        known = [{**own, **row} for row, own in zip(known, _without_references(column), strict=False)]


def _without_references(column: TextColumn) -> list[dict[str, Any]]:
    """Return the rows without their references, which must not be used to pair rows.

    A question may equal another sample's reference, as in a set of opposites.
    """
    names = {"references", "text", *(column.file.columns("references") if column.file else ())}
    return [{name: value for name, value in row.items() if name not in names} for row in column.rows]


def _shuffled_numbers(column: TextColumn) -> str | None:
    """Return the name of a column that numbers the rows, if they do not stand in its order."""
    for name, values in pairing.id_columns(column.rows):
        if pairing.is_in_no_order(values) and (name == "custom_id" or pairing.row_numbers(values)):
            return name
    return None


def _is_in_order(column: TextColumn) -> bool:
    return _shuffled_numbers(column) is None


def _check_columns(given: Sequence[TextColumn], columns: Mapping[str, str]) -> None:
    known = {name for each in given if each.file for row in each.file.rows for name in row}
    for name in columns.values():
        if name not in known:
            raise InputError(f"no file has the column {name!r}. {suggest(name, known)}")


def _rows(outputs: TextColumn, leader: TextColumn, count: int) -> list[dict[str, Any]]:
    if not outputs.file or outputs.file.is_plain:
        return [{} for _ in range(count)]
    if outputs.ids and leader.ids:
        by_id = dict(zip(outputs.ids, outputs.file.rows, strict=True))
        return [by_id[each] for each in leader.ids]
    return outputs.file.rows


def _answered(sample_id: str, row: dict[str, Any], cells: Mapping[str, list[str | None]]) -> Prediction:
    raw = tuple(cells["outputs"] or [None])
    outputs = tuple(text for text in raw if text is not None)
    references = [text for text in cells.get("references", ()) if text is not None]
    if "references" in cells and not references:
        raise InputError(f"the sample {sample_id!r} has no reference: it is null. Fill it in, or delete it.")
    single = {role: "\n".join(filter(None, cells[role])) for role in ("source", "context", "group") if role in cells}
    sample = Sample(
        id=sample_id,
        row=row,
        outputs=outputs,
        references=real_references(references),
        source=single.get("source"),
        context=single.get("context"),
        group=single.get("group"),
    )
    checks = {
        "empty_output": not all(text.strip() for text in outputs),
        "scored_thinking": any(Thinking().answer(text) != text for text in outputs),
    }
    flags = tuple(flag for flag, holds in checks.items() if holds)
    if None in raw:
        return Prediction(sample, raw, (*flags, "failed"), NULL_OUTPUT)
    return Prediction(sample, raw, flags)
