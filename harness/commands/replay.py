"""Running a stored result's task again, with its model and metrics, past the cache."""

import copy
import dataclasses
import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.api.errors import HarnessError, InputError, RunError
from harness.api.metric import Metric
from harness.api.model import Model
from harness.api.options import ModelRef
from harness.commands.score import ScoredTexts, score_chosen
from harness.data.fetch import find_pinned
from harness.digest import file_sha256
from harness.folders import PathLike, data_folder
from harness.registry import registry
from harness.result.differences import in_words, spec_differences
from harness.result.schema import Result
from harness.runner.job import Job
from harness.runner.provided_task import provided_tasks
from harness.runner.task import RunnableTask
from harness.runner.yaml_task import YamlTask
from harness.runtime.client import Client
from harness.runtime.metrics import ChosenMetric
from harness.runtime.session import Session
from harness.runtime.stored_metrics import chosen_again
from harness.spec.find import Overrides, SuiteFile, find
from harness.spec.selector import Origin
from harness.spec.task import TaskFile
from harness.spec.yaml_file import Document, Source


@dataclass(frozen=True)
class Replacements:
    """What the user gives in place of, or beyond, what the result holds."""

    task: PathLike | None
    model: ModelRef | Model | None
    custom_metrics: Sequence[type[Metric]]
    allow: Collection[str]


class Replay:
    def __init__(self, result: Result, given: Replacements) -> None:
        self._result = result
        self._given = given
        self._home = _home(result)

    def run(self, out: Path) -> Result:
        result, given = self._result, self._given
        # A task file's paths start in its own folder, and those of --metric where the command was given.
        folders = {
            ChosenMetric(each).label: each.origin.folder for each in (self._today.metrics if self._today else ())
        }
        metrics = [
            chosen_again(each, result, given.custom_metrics, folders.get(each.label) or self._home)
            for each in result.metrics
            if each.scores and not each.derived_from
        ]
        if result.task.spec is None:
            return self._score(metrics, out)
        with Session(cache=False, allow=given.allow) as session:
            model = self._model(session)
            task = self._task(session, model)
            # A stored spec has no metrics. A task that has its own keeps them, so that they can be made in Python.
            own = {each.label for each in task.chosen_metrics() if given.task or each.metric_class}
            others = (each for each in metrics if each.label not in own)
            added = [each for each in others if not each.find_class(session.permissions)[0].rows_from_task]
            job = Job(session, task, model, added)
            outcome = job.run(job.load(result.task.limit, result.task.subset), out)
        if not outcome.whole:
            raise outcome.error or RunError("nothing was measured.")
        return outcome.whole

    def task_file_note(self) -> str | None:
        """The stored task is what runs, which would surprise someone who has just edited its file."""
        if self._given.task or not self._today:
            return None
        if not (changes := spec_differences(self._result.task.spec or {}, self._today.resolved())):
            return None
        source = self._source()
        return f"the stored task was run. {source} has since changed in {in_words(changes)}; --task runs that one."

    @functools.cached_property
    def _today(self) -> TaskFile | None:
        """The task as its file now has it."""
        if self._result.task.provider or not (source := self._source()) or self._result.task.spec is None:
            return None
        try:
            found = find(source, self._overrides)
        except HarnessError:
            return None
        if not isinstance(found, TaskFile):
            return None
        return found.form_for_chat if self._result.model.is_chat else found

    def _source(self) -> str | None:
        """Return the bundled name or the path of the task's file, if it is here."""
        source = self._result.task.source
        if not source or source in registry().names("tasks"):
            return source
        return str(self._home / source) if (self._home / source).is_file() else None

    @property
    def _overrides(self) -> Overrides:
        """They may be a stranger's, and are trusted no more than a task file."""
        return Overrides(self._result.task.overrides, Source(f"{self._result.path}: overrides", self._home))

    def _task(self, session: Session, model: Client) -> RunnableTask:
        record = self._result.task
        if not (self._given.task or record.provider):
            return YamlTask(self._stored_task_file(), model)
        found = find(self._given.task or record.source or "", self._overrides)
        if isinstance(found, TaskFile):
            return YamlTask(found, model)
        if isinstance(found, SuiteFile):
            raise InputError(f"{self._given.task} is a suite. Name one task.")
        if record.overrides or not self._given.task:
            found = dataclasses.replace(found, origin=Origin(lambda *_: str(self._result.path), self._home))
        tasks = provided_tasks(session, found, model)
        if task := next((each for each in tasks if each.name == record.name or len(tasks) == 1), None):
            return task
        raise InputError(f"{self._result.path}: {found} no longer gives the task {record.name}.")

    def _stored_task_file(self) -> TaskFile:
        source = self._result.task.source or ""
        is_bundled = source in registry().names("tasks")
        folder = (registry().find("tasks", source).path() if is_bundled else self._home / source).parent
        spec = copy.deepcopy(self._result.task.spec or {})
        for file in _data_files(spec):
            if _has_changed(file, folder):
                # Running on it shows which rows changed, where a refusal could name only the file.
                file["sha256"] = file["url"] = None
        record = self._result.task
        return TaskFile(
            Document(self._result.path, spec, {(): 1}),
            source or None,
            folder,
            record.overrides,
            extended=record.extended,
        )

    def _model(self, session: Session) -> Client:
        if self._given.model is not None:
            return session.client(self._given.model, Origin.user("model"))
        record = self._result.model
        if record.adapter not in registry().names("models"):
            raise InputError(
                f"{self._result.path}: its model's adapter, {record.adapter}, is not installed. "
                "Install it, or name the model with --model."
            )
        if record.holds_outputs:
            record = record.model_copy(update={"name": str(self._file(record.name, record.revision))})
        return session.stored_client(record, self._result.path, self._home)

    def _file(self, name: str, sha256: str | None) -> Path:
        path = self._home / Path(name).expanduser()
        if found := path if path.is_file() else find_pinned(Path(name), sha256 or ""):
            return found
        raise InputError(
            f"{self._result.path}: it was made from {name}, which is neither here nor in the data folder "
            f"{data_folder()}. Run this where that path leads to the file."
        )

    def _score(self, metrics: Sequence[ChosenMetric], out: Path) -> Result:
        result = self._result
        if self._given.task or self._given.model:
            raise InputError(f"{result.path}: `score` made it, so there is no task or model to replace.")
        is_unnamed = result.model.name == "outputs" and not (self._home / "outputs").is_file()
        if is_unnamed or any("path" not in file for file in result.dataset.files):
            raise InputError(f"{result.path}: its texts were given in memory. `harness rescore` measures them again.")
        references, sources = (
            [self._file(file["path"], file["sha256"]) for file in result.dataset.files if file["role"] == role]
            for role in ("references", "source")
        )
        outputs = self._file(result.model.name, result.model.revision)
        with Session(cache=False, allow=self._given.allow) as session:
            columns, encoding = result.model.options.get("columns", {}), result.model.options.get("encoding")
            texts = ScoredTexts([outputs], references, next(iter(sources), None), columns, encoding)
            return score_chosen(session, metrics, texts, out)[0]


def _home(result: Result) -> Path:
    """Return the folder above the result in which the run's relative paths lead somewhere, or else this one."""
    names = [name for name in (result.task.source, result.model.name) if name and not Path(name).is_absolute()]
    places = [Path() if each == Path.cwd() else each for each in result.path.absolute().parents] + [Path()]

    def holds(place: Path, name: str) -> bool:
        # Folders of results are named after their models, and so after files of outputs too.
        if result.model.holds_outputs:
            return (place / name).is_file()
        return (place / name).exists() and not result.path.absolute().is_relative_to((place / name).absolute())

    return next((place for place in places if any(holds(place, name) for name in names)), Path())


def _data_files(spec: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for dataset in (spec.get("dataset"), spec.get("fewshot", {}).get("dataset")):
        if dataset:
            yield from (dataset, *dataset.get("files", {}).values())


def _has_changed(file: dict[str, Any], folder: Path) -> bool:
    """Return whether a pinned file is here, but with other contents."""
    if not (file.get("sha256") and file.get("path")):
        return False
    places = [data_folder()] if file.get("url") else [folder, data_folder()]
    path = next((place / file["path"] for place in places if (place / file["path"]).is_file()), None)
    if path is None or file_sha256(path) == file["sha256"]:
        return False
    return not (file.get("url") and find_pinned(Path(file["path"]), file["sha256"]))
