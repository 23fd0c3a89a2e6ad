"""A task file with its data: checked, rendered and fingerprinted."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api.errors import DataError, InputError
from harness.api.sample import Sample, copied
from harness.data.fetch import public_url
from harness.digest import digest, digests
from harness.extract import brace_program
from harness.extract.code import CodeContext, ends_in_a_function, with_future_imports_first
from harness.registry import registry
from harness.spec.datasets import Rows, load_dataset
from harness.spec.extract import extractor_version
from harness.spec.fewshot import Shots
from harness.spec.languages import labels_of
from harness.spec.lint import (
    lint_choices,
    lint_group_temperatures,
    lint_references,
    lint_repeats,
    lint_templates,
    lint_tools,
    warn_of_shots_from_the_test_set,
)
from harness.spec.render import Item, RowView, Templates
from harness.spec.sample_files import SampleFiles
from harness.spec.schema import Dataset, Extract, Task
from harness.spec.selector import Origin, Selector, metric_selector
from harness.spec.yaml_file import Document

SHORT_HASH = 8
_ANY_OUTPUT = "\N{OBJECT REPLACEMENT CHARACTER}"


class TaskFile:
    """All that can be known and checked without the data."""

    def __init__(
        self,
        document: Document,
        source: str | None,
        folder: Path | None = None,
        overrides: Mapping[str, Any] | None = None,
        *,
        extended: Mapping[str, Any] | None = None,
        is_for_chat: bool = False,
    ) -> None:
        self.document = document
        self.overrides = dict(overrides or {})
        """The changes that ``document`` already holds, by their dotted keys."""
        self.extended = dict(extended or {})
        """The settings that its file changes in the task that it `extends`."""
        self.source = source
        """The bundled name or the path by which it was found."""
        self.folder = folder or document.path.parent
        """Where its data's relative paths start."""
        self.spec = document.parse(Task)
        if self.spec.answer_by:
            self.spec = _with_letter_defaults(self.spec, is_for_chat)
        if self.spec.io_tests and self.spec.program is None:
            self.spec = self.spec.model_copy(update={"program": "{{ output }}"})
        self.templates = Templates(self.spec, document, is_for_chat=is_for_chat)
        self.metrics: list[Selector] = [
            metric_selector(given, origin_in(document, "metrics", index))
            for index, given in enumerate(self.spec.metrics)
        ]
        spec = self.spec
        if spec.fewshot and spec.shots and spec.kind == "generate" and not (spec.references or spec.fewshot.answer):
            raise InputError(f"{document.place('fewshot')}: shots need `references`, or `fewshot.answer`.")
        if spec.program is not None and "output" not in self.templates.by_key["program"][0].names:
            raise InputError(f"{document.place('program')}: the program must use `{{{{ output }}}}`.")
        if spec.resample_by is not None and not self.templates.by_key["resample_by"][0].names:
            raise InputError(
                f"{document.place('resample_by')}: this is the same text for every row. "
                f'For a column, write "{{{{ {spec.resample_by} }}}}".'
            )
        self.form_for_chat: TaskFile = self
        if (spec.chat or spec.answer_by) and not is_for_chat:
            self.form_for_chat = TaskFile(
                document.overlaid("chat"), source, folder, overrides, extended=extended, is_for_chat=True
            )

    @property
    def fields(self) -> set[str]:
        """The fields of ``Sample`` that its samples will have."""
        spec = self.spec
        implied = {
            "outputs": spec.run_kind == "generate",
            "likelihoods": spec.run_kind != "generate",
            "programs": spec.program,
            "language": spec.language,
            "transcripts": spec.messages or spec.turns,
            "tool_calls": spec.tools,
            "choices": spec.kind == "choice",
            "answers": spec.kind == "choice",
            "references": spec.answer_by,
        }
        given = {key for key in self.templates.by_key if key != "answer"}
        return given | {field for field, is_there in implied.items() if is_there} | {"id", "row"}

    def resolved(self) -> dict[str, Any]:
        """Return the spec with its defaults, for the result. The model and metrics that ran are recorded apart."""
        spec = self.spec.model_dump(mode="json", exclude_none=True, exclude={"chat", "model", "metrics"})
        if self.spec.run_kind != "generate":
            del spec["generation"]
        if self.spec.kind == "likelihood":
            del spec["delimiter"]
        return dict(without_credentials(spec))

    def load(self, limit: int | None) -> "RenderedTask":
        """Read the data, and render its first samples."""
        data = self.read()
        return data.render([sample.id for sample in data.outline[:limit]])

    def read(self) -> "TaskData":
        data = self._rows(self.spec.dataset, "dataset")
        lint_templates(self.templates, data.rows[0])
        lint_tools(self.templates, data.rows)
        views = self._views(data)
        ids = [view.id() for view in views]
        if len(set(ids)) < len(ids):
            repeated = Counter(ids).most_common(1)[0][0]
            first, second, *_ = (number for number, each in enumerate(ids, 1) if each == repeated)
            raise InputError(
                f"{self.document.place('id')}: rows {first} and {second} of {data.label} share the id "
                f"{repeated!r}. Make the ids distinct, or delete `id` to number the rows."
            )
        lint_group_temperatures(self.spec, self.document.place("generation", "group_temperatures"), views)
        shots, more_files = self._shots(views)
        return TaskData(self, dict(zip(ids, views, strict=True)), shots, data.files + more_files)

    def _shots(self, views: list[RowView]) -> tuple[Shots | None, list[dict[str, Any]]]:
        """Return the shots, with the files that they come from, if those are not the task's own."""
        fewshot, place = self.spec.fewshot, self.document.place("fewshot")
        if not (fewshot and fewshot.count):
            return None, []
        is_as_bundled = self.source in registry().names("tasks") and not self.overrides
        if fewshot.dataset in (None, self.spec.dataset) and not is_as_bundled:
            warn_of_shots_from_the_test_set(self.spec.name)
        if not fewshot.dataset:
            return Shots(fewshot, views, place), []
        other = self._rows(fewshot.dataset, "fewshot", "dataset")
        return Shots(fewshot, self._views(other), place), other.files

    def _rows(self, dataset: Dataset, *location: str) -> Rows:
        columns = self.templates.columns - {"row"}
        try:
            return load_dataset(dataset, self.folder, columns, self.document.place(*location))
        except DataError as error:
            # A bundled task that cannot download its data says in its description where to get it.
            if dataset.path and not dataset.url and self.spec.description and self.source in registry().names("tasks"):
                raise DataError(f"{error} The task says: {self.spec.description}") from error
            raise

    def _views(self, data: Rows) -> list[RowView]:
        files = SampleFiles([self.folder, *filter(None, [data.folder])])
        return [RowView(self.templates, data, index, files) for index in range(len(data.rows))]


@dataclass(frozen=True)
class TaskData:
    """A task's rows, before its prompts are rendered."""

    file: TaskFile
    views: dict[str, RowView]
    """By their samples' ids, in the data's order."""
    shots: Shots | None
    files: list[dict[str, Any]]

    @functools.cached_property
    def outline(self) -> list[Sample]:
        """Every sample, with only its id, group and row."""
        return [Sample(id=sample_id, group=view.text("group"), row=view.row) for sample_id, view in self.views.items()]

    def render(self, ids: Sequence[str]) -> "RenderedTask":
        """Render some samples, which are in the data's order. Each gets the shots that it has in a whole run."""
        wanted, items = set(ids), list[Item]()
        for sample_id, view in self.views.items():
            if len(items) == len(wanted):
                break
            is_drawn = self.shots and (sample_id in wanted or self.shots.is_random)
            shots = self.shots.draw(view) if self.shots and is_drawn else ()
            if sample_id in wanted:
                items.append(view.item(shots))
        lint_choices(self.file.templates, items)
        lint_references(self.file.templates, items)
        if not self.file.spec.resample_by:
            lint_repeats(self.file.document.place("dataset"), items)
        return RenderedTask(self.file, items, [self.views[sample_id] for sample_id in ids], self.files)


@dataclass(frozen=True)
class RenderedTask:
    """The samples of a task that will be run, with their prompts."""

    file: TaskFile
    items: list[Item]
    views: list[RowView]
    files: list[dict[str, Any]]

    def only(self, ids: Collection[str]) -> "RenderedTask":
        wanted = set(ids)
        kept = [index for index, item in enumerate(self.items) if item.sample.id in wanted]
        return dataclasses.replace(self, items=[self.items[i] for i in kept], views=[self.views[i] for i in kept])

    def program(self, index: int, output: str) -> str:
        program = self.views[index].text("program", output=output) or ""
        spec, tests = self.file.spec, self.items[index].sample.tests
        if not (spec.extract and spec.extract.method == "code") or output == _ANY_OUTPUT:
            return program
        if not spec.language:
            return with_future_imports_first(program, output)
        before, _, after = self.program(index, _ANY_OUTPUT).partition(_ANY_OUTPUT)
        is_plain = tests and program == before + output + after
        return brace_program.program(before, output, after, tests or "") if is_plain else program

    def code_context(self, index: int) -> CodeContext:
        """Return what the task tells of the code that it wants for one sample."""
        return code_context(self.items[index].sample, self.program(index, _ANY_OUTPUT).partition(_ANY_OUTPUT)[0])

    @functools.cached_property
    def _questions(self) -> list[str]:
        return digests(
            [asked(item.sample), item.prompts, self.program(index, _ANY_OUTPUT), *item.later_turns]
            for index, item in enumerate(self.items)
        )

    @functools.cached_property
    def clusters(self) -> list[int]:
        """Each sample's cluster under `resample_by`, numbered from 0 so that no text enters the statistics."""
        numbers: dict[str | None, int] = {}
        return [numbers.setdefault(view.text("resample_by"), len(numbers)) for view in self.views]

    def lines(self) -> list[dict[str, str | int]]:
        """Return what the statistics say of each sample before it is measured.

        The hashes of its row, and of what the templates made of it, show which samples two runs share.
        """
        lines: list[dict[str, str | int]] = [
            {"data": digest(item.sample.row)[:SHORT_HASH], "prompt": question[:SHORT_HASH]}
            for item, question in zip(self.items, self._questions, strict=True)
        ]
        if self.file.spec.resample_by:
            return [line | {"cluster": cluster} for line, cluster in zip(lines, self.clusters, strict=True)]
        return lines

    @functools.cached_property
    def content(self) -> str:
        """A hash of what is asked and how it is marked: equal for any file or template that gives the same."""
        spec = self.file.spec
        settings = [
            spec.kind,
            spec.generation.model_dump(exclude_defaults=True, exclude={"seed"}),
            spec.extract and spec.extract.model_dump(exclude_defaults=True),
        ]
        # What the first format lacked is added only where it applies, so that other tasks keep their fingerprints.
        later: dict[str, object] = {"extractor": version} if (version := extractor_version(spec.extract)) > 1 else {}
        later |= {"clusters": digest(self.clusters)} if spec.resample_by else {}
        return digest([settings, self._questions, *([later] if later else [])])


def _with_letter_defaults(spec: Task, is_for_chat: bool) -> Task:
    """Give a task by letter room for a chat model to reason, or a stop for a base model, unless it says otherwise."""
    is_worked = spec.fewshot and spec.fewshot.answer
    defaults = {"max_tokens": 1024} if is_for_chat else {"stop": ["\n\n" if is_worked else "\n"]}
    unset = {key: value for key, value in defaults.items() if key not in spec.generation.model_fields_set}
    generation = spec.generation.model_copy(update=unset)
    return spec.model_copy(update={"generation": generation, "extract": spec.extract or Extract(method="letter")})


def code_context(sample: Sample, before: str) -> CodeContext:
    """Return what `extract: code` needs to know. ``before`` is the text that precedes the output in the program."""
    if not sample.language:
        return CodeContext(sample.tests or "", sample.entry_point, ends_in_a_function(before))
    continues_prompt, labels = bool(brace_program.open_names(before)), labels_of(sample.language)
    return CodeContext(sample.tests or "", None, continues_prompt, language=sample.language, labels=labels)


def asked(sample: Sample) -> Sample:
    """Return a sample without what is no part of a fingerprint: the answers, the raw row and the paths of files."""
    io_tests = tuple({} if "file" in test else test for test in sample.io_tests)
    return copied(
        sample,
        row={},
        prompt="",
        prompt_with_shots=None,
        outputs=(),
        programs=(),
        likelihoods=(),
        database=None,
        io_tests=io_tests,
    )


def origin_in(document: Document, *location: str | int) -> Origin:
    return Origin(functools.partial(document.place, *location), document.source(*location).folder)


def without_credentials(spec: Any) -> Any:
    """Return task keys, which may be dotted paths, without the users and passwords of their URLs."""
    if isinstance(spec, list):
        return list(map(without_credentials, spec))
    if not isinstance(spec, dict):
        return spec
    urls = {key for key, value in spec.items() if key.rpartition(".")[2] == "url" and isinstance(value, str)}
    return {key: public_url(value) if key in urls else without_credentials(value) for key, value in spec.items()}
