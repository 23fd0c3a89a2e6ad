"""One task with its model and metrics: checked first, then run."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path

from harness.api.errors import HarnessError, InputError, suggest
from harness.api.metric import TaskInfo
from harness.api.requests import Generation
from harness.api.resources import ModelClient
from harness.api.thinking import RULES_VERSION
from harness.digest import digest
from harness.result.schema import DatasetRecord, ModelRecord, Result, TaskRecord
from harness.runner import metrics, predict, stored_outputs
from harness.runner.client import Client
from harness.runner.file_model import FileModel, join_keys
from harness.runner.finish import Clock, Draft, finish
from harness.runner.metrics import Chosen
from harness.runner.rivals import Rivals
from harness.runner.session import Session
from harness.runner.shard import Shard
from harness.spec.extract import extractor_version
from harness.spec.task import LoadedTask, TaskFile

_log = logging.getLogger(__name__)


class Job:
    """Making one checks the spec; ``load`` checks it against the data. Neither loads a model."""

    def __init__(self, session: Session, file: TaskFile, model: Client | None, added: Sequence[Chosen]) -> None:
        if file.for_chat and model and model.prompt_format(file.spec.kind).startswith("chat"):
            file = file.for_chat
        self.session = session
        self.file = file
        self.name = file.spec.name
        self.model = model
        replaced = {each.label for each in added}
        chosen = [each for each in map(Chosen, file.metrics) if each.label not in replaced] + list(added)
        if not chosen:
            raise InputError(f"{file.document.place('metrics')}: the task has no metric. Add one, or pass --metric.")
        self.metrics = metrics.bind(session, chosen, self._subject)
        self.check_score(file.spec.score, file.document.place("score"))
        self._stored: list[list[Generation]] | None = None
        self._is_uncut = False
        self.shard: Shard | None = None
        kind = file.spec.kind
        if model and not (kind == "generate" and isinstance(model.model, FileModel)):
            model.require("generate" if kind == "generate" else "loglikelihood")

    def check_score(self, score: str | None, place: str) -> None:
        names = [each.shown(declared.name) for each in self.metrics for declared in each.metric.scores()]
        if score and score not in names:
            raise InputError(f"{place}: {self.name} has no score {score!r}. {suggest(score, names)}")

    def _subject(self, capability: str) -> ModelClient:
        if self.model:
            self.model.require(capability)
        # With no model, the task is only being validated, and nothing will be asked of it.
        return self.model  # type: ignore[return-value]

    def load(self, limit: int | None) -> LoadedTask:
        task = self.file.load(limit)
        task.content  # noqa: B018 - Renders the program template, which may be wrong too.
        draws = self.file.spec.generation.samples
        if self.model and isinstance(self.model.model, FileModel):
            self._stored = self._from_file(self.model.model, task)
            draws = min(map(len, self._stored))
        info = TaskInfo(self.file.spec.kind, [item.sample for item in task.items], draws)
        metrics.check(self.metrics, info, self.file.fields, Rivals(info.samples, self.file.resolved(), task.ids))
        return task

    def _from_file(self, file: FileModel, task: LoadedTask) -> list[list[Generation]]:
        rows = join_keys([item.sample for item in task.items], [view.row for view in task.views[len(task.items) :]])
        whole = file.answers(task.ids, len(task.items), rows, are_row_numbers=task.file.spec.id is None)
        stored_outputs.warn_if_thinking_starts_open(whole, file.name)
        cut = stored_outputs.at_stops(task, whole, file.name, is_asked=file.options.stop)
        self._is_uncut = not file.options.stop and cut != whole
        return cut if file.options.stop else whole

    def run(self, task: LoadedTask, model: Client, out: Path) -> tuple[Result | None, HarnessError | None]:
        clock, spec = Clock(self.session), self.file.spec
        places = self.shard.places if self.shard else slice(None)
        own = dataclasses.replace(task, items=task.items[places], views=task.views[places])
        answered = self._predict(own, model, self._stored and self._stored[places])
        subject = self._model_record(model, answered)
        record = TaskRecord(
            name=spec.name,
            version=spec.version,
            kind=spec.kind,
            fingerprint=digest([spec.version, task.content, subject.prompt_format, self._is_uncut]),
            limit=len(task.items) if len(task.items) < len(task.ids) else None,
            source=self.file.source,
            spec=self.file.resolved(),
            extractor_version=extractor_version(spec.extract),
            reply_rules_version=RULES_VERSION,
        )
        seeds = {"generation": spec.generation.seed} if spec.kind == "generate" else {}
        seeds |= {"fewshot": spec.fewshot.seed} if spec.fewshot else {}
        dataset = DatasetRecord(rows=len(task.ids), files=task.files)
        draft = Draft(record, dataset, subject, answered, task.lines()[places], clock, model, seeds)
        return (self.shard.finish if self.shard else finish)(self.session, draft, self.metrics, out)

    def _model_record(self, model: Client, answered: Sequence[predict.Answered]) -> ModelRecord:
        """Return the model's record. Only its replies can tell which of the task's settings it did not take."""
        record = model.record(self.file.spec.kind)
        dropped = sorted({setting for each in answered for setting in each.dropped_settings})
        if not dropped:
            return record
        _log.warning(
            "%s: %s did not take the task's %s, so the scores get another signature, and compare only with runs "
            "that lack the same settings. To compare with every model, change the task's `generation` settings.",
            *(self.name, model.label, " or ".join(dropped)),
        )
        prompt_format = ", ".join([record.prompt_format, *(f"{setting}=null" for setting in dropped)])
        return record.model_copy(update={"prompt_format": prompt_format})

    def _predict(
        self, task: LoadedTask, model: Client, stored: list[list[Generation]] | None
    ) -> list[predict.Answered]:
        kind = self.file.spec.kind
        if kind == "generate":
            return predict.with_outputs(task, stored or predict.generate(task, model), model.reader.is_chat)
        if kind == "choice" or any("likelihoods" in each.metric.needs(kind) for each in self.metrics):
            return predict.with_likelihoods(task, model)
        return [predict.Answered(item.sample) for item in task.items]
