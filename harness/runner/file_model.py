"""Outputs made elsewhere, as a model."""

import logging
from collections.abc import Sequence
from pathlib import Path

from harness.api.errors import InputError, suggest
from harness.api.model import Identity, Model
from harness.api.options import Options
from harness.api.requests import Generation
from harness.api.resources import Resources
from harness.data.align import fit
from harness.data.columns import TextFile
from harness.digest import file_sha256
from harness.spec.task import LoadedTask

_log = logging.getLogger(__name__)


class FileOptions(Options):
    incidental = frozenset({"id_column", "stop"})

    column: str | None = None
    id_column: str | None = None
    stop: bool = False
    """Cut the outputs at the task's stop strings."""


class FileModel(Model):
    spreads = False
    options: FileOptions

    def identify(self, resources: Resources) -> Identity:
        sha256 = file_sha256(Path(self.name).expanduser())
        return Identity({"sha256": sha256}, revision=sha256)

    def answers(self, ids: Sequence[str], count: int, task: LoadedTask | None = None) -> list[list[Generation]]:
        """The draws of the first ``count`` of these samples."""
        chosen = {"output": self.options.column, "id": self.options.id_column}
        file = TextFile(Path(self.name).expanduser(), {role: name for role, name in chosen.items() if name})
        for role, name in chosen.items():
            if name and file.columns(role) != [name]:
                raise InputError(f"{self.name}: has no column {name!r}. {suggest(name, file.rows[0])}")
        outputs = file.values("output")
        if (given := file.ids()) is not None:
            if task:
                self._check_ids_are_meant(file.columns("id")[0], given, task)
            outputs = self._by_id(given, outputs, ids, count)
        elif file.is_plain:
            wanted = len(ids) if len(outputs) >= len(ids) else count
            outputs = [[text] for text in fit([cells[0] for cells in outputs], wanted, self.name, "the task")]
        elif len(outputs) != count:
            fit(outputs, len(ids), self.name, "the task")
        sizes = {len(cells) for cells in outputs[:count]}
        if len(sizes) > 1:
            _log.warning(
                "%s: samples have from %d to %d outputs. If a repeated id is a mistake, delete the repeat.",
                *(self.name, min(sizes), max(sizes)),
            )
        return [[stored_output(text) for text in cells or [None]] for cells in outputs[:count]]

    def _check_ids_are_meant(self, column: str, given: list[str], task: LoadedTask) -> None:
        """The data's own ids can look like row numbers, and would then pair outputs with the wrong rows."""
        if task.file.spec.id is not None:
            return
        own = [str(view.row.get(column)).strip() for view in task.views]
        if own != task.ids and set(given) <= set(own):
            raise InputError(
                f"{self.name}: its ids are those of the data's column {column!r}, but the task numbers its rows. "
                f'Add `id: "{{{{ {column} }}}}"` to the task.'
            )

    def _by_id(
        self, given: list[str], outputs: list[list[str | None]], ids: Sequence[str], count: int
    ) -> list[list[str | None]]:
        found: dict[str, list[str | None]] = {each: [] for each in ids}
        for each, cells in zip(given, outputs, strict=True):
            if each not in found:
                raise InputError(
                    f"{self.name}: the task has no sample with the id {each!r}. "
                    f"Its ids run from {ids[0]!r} to {ids[-1]!r}."
                )
            found[each] += cells or [None]
        if absent := [each for each in ids[:count] if not found[each]]:
            raise InputError(
                f"{self.name}: has no output for the id {absent[0]!r} ({len(absent)} of {count} are absent). "
                "Add them, with null for one that failed, or use --limit."
            )
        return list(found.values())


def stored_output(text: str | None) -> Generation:
    return Generation("", error="the output is null") if text is None else Generation(text)
