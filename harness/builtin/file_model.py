"""Outputs made elsewhere, as a model."""

import dataclasses
import functools
import logging
from collections.abc import Sequence
from pathlib import Path

from harness.api.errors import InputError, RunError, suggest
from harness.api.model import Identity, Model
from harness.api.options import Options
from harness.api.requests import Generation
from harness.api.resources import Resources
from harness.api.sample import Sample
from harness.api.thinking import Thinking
from harness.builtin.stops import Outputs, at_stops, warn_if_thinking_starts_open
from harness.data import conversation, pairing
from harness.data.align import fit
from harness.data.columns import NULL_OUTPUT, TextFile
from harness.data.spool import Lazy, Spool
from harness.digest import file_sha256

_log = logging.getLogger(__name__)
Cells = list[list[Generation]]
_CALLS = "tool_calls"


class FileOptions(Options):
    incidental = frozenset({"id_column", "stop", "encoding"})

    column: str | None = None
    id_column: str | None = None
    stop: bool = False
    """Cut the outputs at the task's stop strings."""
    encoding: str | None = None
    thinking_markers: tuple[str, str] | None = None
    thinking_open: bool = False


class FileModel(Model):
    spreads = False
    options: FileOptions

    @property
    def _path(self) -> Path:
        return Path(self.name).expanduser()

    @functools.cached_property
    def _sha256(self) -> str:
        return file_sha256(self._path)

    @property
    def _thinking(self) -> Thinking:
        return Thinking(self.options.thinking_markers, self.options.thinking_open)

    def identify(self, resources: Resources) -> Identity:
        return Identity({"sha256": self._sha256}, revision=self._sha256, thinking=self._thinking)

    def stored_outputs(self, samples: Sequence[Sample], wanted: Sequence[str], stop: Sequence[str]) -> Outputs:
        cells = self._cells(samples, wanted)
        sizes = set(map(len, cells))
        if len(sizes) > 1:
            _log.warning(
                "%s: samples have from %d to %d outputs. If a repeated id is a mistake, delete the repeat.",
                *(self.name, min(sizes), max(sizes)),
            )
        outputs = [self._unspooled(own) or [stored_output(None, self._thinking)] for own in cells]
        warn_if_thinking_starts_open(outputs, self.name)
        return at_stops(outputs, stop, self.name, is_asked=self.options.stop)

    @functools.cached_property
    def _spool(self) -> Spool:
        return Spool()

    def _unspooled(self, draws: list[Generation]) -> Sequence[Generation]:
        """Return the draws with texts in place of tickets. A long text is read from the disk each time."""
        spool = self._spool

        def whole(draw: Generation) -> Generation:
            return dataclasses.replace(draw, text=spool.get(draw.text)) if draw.text in spool else draw

        return Lazy(whole, draws) if any(draw.text in spool for draw in draws) else draws

    def close(self) -> None:
        self._spool.close()

    def _cells(self, samples: Sequence[Sample], wanted: Sequence[str]) -> Cells:
        """Return the texts of each wanted sample. A file may hold all the task's samples, or only those."""
        file, ids = self._read(), [sample.id for sample in samples]
        cells = self._replies(file, has_tools=any(sample.tools for sample in samples))
        if (given := self._sample_ids(file, ids, len(wanted), join_keys(samples))) is not None:
            return self._by_id(given, cells, ids, wanted)
        covered = ids if len(cells) >= len(ids) or (len(cells) != len(wanted) and not file.is_plain) else wanted
        if file.is_plain:
            lines = fit([own[0].text for own in cells], len(covered), self.name, "the task")
            cells = [[stored_output(text, self._thinking)] for text in lines]
        by_id = dict(zip(covered, fit(cells, len(covered), self.name, "the task"), strict=True))
        return [by_id[sample_id] for sample_id in wanted]

    def _replies(self, file: TextFile, *, has_tools: bool) -> Cells:
        """Return each row's outputs. In a task with tools, a row with a list of calls needs no text."""
        if not (has_tools and any(_CALLS in row for row in file.rows)):
            return [[stored_output(text, self._thinking) for text in own] for own in file.values("output")]
        [name] = file.columns("output") or ["output"]
        texts = file.with_nulls_in(name).values("output")
        cells = []
        for number, (row, own) in enumerate(zip(file.rows, texts, strict=True), 1):
            try:
                cells.append(self._with_calls(own or [None], row.get(_CALLS)))
            except InputError as error:
                raise InputError(f"{self.name}: item {number}: `{_CALLS}`: {error}") from None
        return cells

    def _with_calls(self, texts: Sequence[str | None], given: object) -> list[Generation]:
        if given is None:
            return [stored_output(text, self._thinking) for text in texts]
        lists = given if len(texts) > 1 else [given]
        if not (isinstance(lists, list) and len(lists) == len(texts)) or (len(texts) > 1 and dict in map(type, lists)):
            raise InputError(f"the row has {len(texts)} outputs. Give a list of calls for each of them.")
        calls = [list(map(conversation.call, conversation.objects([each], "{name, arguments}"))) for each in lists]
        return [
            Generation(text or "", thinking=self._thinking, tool_calls=own)
            for text, own in zip(texts, calls, strict=True)
        ]

    def _read(self) -> TextFile:
        chosen = {"output": self.options.column, "id": self.options.id_column}
        chosen_names = {role: name for role, name in chosen.items() if name}
        before = self._sha256 if self._path.is_file() else None
        file = TextFile(self._path, chosen_names, self.options.encoding, self._spool)
        if before != file_sha256(self._path):
            raise RunError(f"{self.name} changed while it was read. Run again when it is whole.")
        for name in chosen_names.values():
            if not any(name in row for row in file.rows):
                raise InputError(f"{self.name}: has no column {name!r}. {suggest(name, file.rows[0])}")
        return file

    def _sample_ids(self, file: TextFile, ids: Sequence[str], count: int, rows: pairing.Rows) -> list[str] | None:
        """Return the id of each row's sample, or None if nothing but their order pairs them."""
        if file.is_plain:
            return None
        given = file.ids()
        if given and ids == list(map(str, range(len(ids)))):
            self._check_ids_are_meant(file.columns("id")[0], given, ids, rows)
        if given and self.options.id_column:
            return _as_task_ids(given, ids) or _named(self.options.id_column, given, ids, count) or given
        shared = pairing.by_shared_column(
            file.rows, rows, self.name, [*file.columns("output"), *file.columns("id"), _CALLS]
        )
        if given and (known := _as_task_ids(given, ids)):
            if shared:
                self._check_they_agree(known, shared, ids)
            return known
        if shared:
            return [ids[sample] for sample in shared.samples]
        if given and file.columns("id") != ["doc_id"]:
            return given
        return self._by_other_ids(file, ids, count) or given

    def _check_they_agree(self, named: Sequence[str], shared: pairing.Pairing, ids: Sequence[str]) -> None:
        numbers = {sample_id: number for number, sample_id in enumerate(ids)}
        for item, (sample_id, sample) in enumerate(zip(named, shared.samples, strict=True), 1):
            if shared.values[numbers[sample_id] : numbers[sample_id] + 1] != [shared.values[sample]]:
                raise InputError(
                    f"{self.name}: item {item} has the id {sample_id!r}, but its {shared.column!r} is that of the "
                    f"sample {ids[sample]!r}. Delete the column that is wrong."
                )

    def _by_other_ids(self, file: TextFile, ids: Sequence[str], count: int) -> list[str] | None:
        """Pair by a column such as `custom_id` or `idx`, which holds the task's ids or counts its rows."""
        columns = dict(pairing.id_columns(file.rows))
        pairings = {name: found for name, values in columns.items() if (found := _named(name, values, ids, count))}
        if len({tuple(found) for found in pairings.values()}) > 1:
            raise InputError(
                f"{self.name}: its columns {' and '.join(map(repr, pairings))} give the rows to different samples. "
                "Name the right one with id_column=NAME."
            )
        for name in () if pairings else (name for name, values in columns.items() if pairing.is_in_no_order(values)):
            message = f"{self.name}: its column {name!r} holds neither the task's ids nor its row numbers"
            if name == "custom_id":  # A batch's answers come back in any order.
                raise InputError(f"{message}. Its ids run from {ids[0]!r} to {ids[-1]!r}.")
            _log.warning("%s, so the rows are paired with the samples in their order.", message)
        return next(iter(pairings.values()), None)

    def _check_ids_are_meant(self, column: str, given: list[str], ids: Sequence[str], rows: pairing.Rows) -> None:
        """The data's own ids can look like row numbers, and would then pair outputs with the wrong rows."""
        own = [str(row.get(column)).strip() for row in rows]
        if own != ids and set(given) <= set(own):
            raise InputError(
                f"{self.name}: its ids are those of the data's column {column!r}, but the task numbers its rows. "
                f'Add `id: "{{{{ {column} }}}}"` to the task.'
            )

    def _by_id(self, given: list[str], outputs: Cells, ids: Sequence[str], wanted: Sequence[str]) -> Cells:
        found: dict[str, list[Generation]] = {each: [] for each in ids}
        for each, cells in zip(given, outputs, strict=True):
            if each not in found:
                raise InputError(
                    f"{self.name}: the task has no sample with the id {each!r}. "
                    f"Its ids run from {ids[0]!r} to {ids[-1]!r}."
                )
            found[each] += cells or [stored_output(None, self._thinking)]
        if absent := [each for each in wanted if not found[each]]:
            raise InputError(
                f"{self.name}: has no output for the id {absent[0]!r} ({len(absent)} of {len(wanted)} are absent). "
                "Add them, with null for one that failed, or use --limit."
            )
        return [found[sample_id] for sample_id in wanted]


def _named(column: str, values: Sequence[str], ids: Sequence[str], count: int) -> list[str] | None:
    """Return the id of the sample that each of a column's values stands for, if they tell the samples apart."""
    # A column such as `run_id` has a few values. Numbers from 1 that do not cover the task may be ids that lack 0.
    if len(set(values)) not in (len(ids), count) and len(set(values)) < len(values):
        return None
    numbers = pairing.row_numbers(values)
    counted = [ids[number] for number in numbers] if numbers and len(set(numbers)) in (len(ids), count) else None
    if pairing.counts_rows(column) or (counted and ids[0] == "0" and not set(values) <= set(ids[: len(set(values))])):
        return counted or _as_task_ids(values, ids)
    return _as_task_ids(values, ids) or counted


def _as_task_ids(given: Sequence[str], ids: Sequence[str]) -> list[str] | None:
    """Return the task's ids that these are. One side may have a prefix that the other lacks, as `Mbpp/2` has."""
    if set(given) <= set(ids):
        return list(given)
    own, theirs = pairing.numbers_in(given), pairing.numbers_in(ids)
    if not (own and theirs and set(own) <= set(theirs) and len(set(theirs)) == len(ids)):
        return None
    by_number = dict(zip(theirs, ids, strict=True))
    return [by_number[number] for number in own] if given[0].isdigit() or ids[0].isdigit() else None


def stored_output(text: str | None, thinking: Thinking) -> Generation:
    return Generation("", error=NULL_OUTPUT) if text is None else Generation(text, thinking=thinking)


def join_keys(samples: Sequence[Sample]) -> pairing.Rows:
    """Return what a file may repeat of each sample: its row, and the source or prompt that the templates made of it.

    The references are left out, because a question may equal another sample's reference, as in a set of opposites.
    """
    rendered = [sample for sample in samples if sample.references]
    names = rendered[0].row if rendered else ()
    references = {name for name in names if all(str(each.row.get(name)) in each.references for each in rendered)}
    rows = ({"the source": each.source, "the prompt": each.prompt or None, **each.row} for each in samples)
    return [{name: value for name, value in row.items() if name not in references} for row in rows]
