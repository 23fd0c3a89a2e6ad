"""One task with its model and metrics. `Job.run` is the way from its samples to a stored result."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.api.errors import InputError, RunError, suggest
from harness.api.metric import TaskInfo
from harness.api.resources import ModelClient
from harness.api.sample import Sample
from harness.api.task import Prediction
from harness.api.thinking import RULES_VERSION
from harness.digest import digest
from harness.result.schema import DatasetRecord, ModelRecord, TaskRecord
from harness.runner.baselines import Baselines
from harness.runner.draws import DERIVED
from harness.runner.outcome import Outcome
from harness.runner.steps import Header, Stopwatch, build_result, grade, store
from harness.runner.subset import subset_of
from harness.runner.task import Provenance, RunnableTask
from harness.runtime import metrics
from harness.runtime.client import Client
from harness.runtime.metrics import ChosenMetric
from harness.runtime.session import Session

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Loaded:
    """The samples that a job will run, checked against its metrics."""

    samples: Sequence[Sample]
    provenance: Provenance
    size: int
    """How many samples the whole task has."""
    limit: int | None = None
    subset: int | None = None


class Job:
    """Making one checks the task and its metrics, and ``load`` checks them against the data. Neither loads a model."""

    def __init__(self, session: Session, task: RunnableTask, model: Client | None, added: Sequence[ChosenMetric]):
        self.session, self.task, self.model = session, task, model
        own, self._added_labels = task.chosen_metrics(), {metric.label for metric in added}
        if foreign := next((each for each in added if each.find_class(session.permissions)[0].rows_from_task), None):
            raise InputError(f"{foreign.label} only summarizes the rows of its own tasks, and cannot be added to one.")
        chosen = self._not_replaced(own) + [metric.after(own) for metric in added]
        if not chosen:
            raise InputError(f"{task.place('metrics')}: the task has no metric. Add one, or pass --metric.")
        self.metrics = metrics.bind(session, chosen, self._model_under_test)
        self._scores_over_draws: dict[str, str] = {}
        self.check_score(task.score, task.place("score"))

    @property
    def grades_itself(self) -> bool:
        """Whether the task gives some metric's rows along with its predictions."""
        return any(each.metric.rows_from_task for each in self.metrics)

    def _not_replaced(self, own: Sequence[ChosenMetric]) -> list[ChosenMetric]:
        return [metric for metric in own if metric.label not in self._added_labels]

    def _renew_summarizing_metrics(self) -> None:
        """Bind again the metrics whose rows the task gives, since grading may have shown it other scores."""
        own = self._not_replaced(self.task.chosen_metrics())
        own = [each for each in own if each.find_class(self.session.permissions)[0].rows_from_task]
        summarizing = metrics.bind(self.session, own, None)
        self.metrics = summarizing + [each for each in self.metrics if not each.metric.rows_from_task]

    def load(self, limit: int | None = None, subset: int | None = None) -> Loaded:
        corpus = self.task.load()
        samples = self.task.render(subset_of(corpus, subset) if subset else corpus[:limit])
        provenance = self.task.provenance(samples)
        for score, place in self._scores_over_draws.items():
            if provenance.draws == 1 or not score.endswith(f"@{provenance.draws}"):
                raise InputError(f"{place}: {score} needs as many draws, and the task has {provenance.draws}.")
        baselines = Baselines(samples, self.task.spec(), corpus)
        metrics.check(self.metrics, TaskInfo(self.task.kind, samples, provenance.draws), provenance.fields, baselines)
        is_part = len(samples) < len(corpus)
        return Loaded(samples, provenance, len(corpus), limit if is_part else None, subset if is_part else None)

    def run(self, loaded: Loaded, out: Path) -> Outcome:
        """Predict, measure and summarize, and store the result."""
        assert self.model
        stopwatch = Stopwatch(self.session)
        predictions = self.predict(loaded.samples)
        stopwatch.note_end_of_predicting()
        if self.grades_itself:
            self._renew_summarizing_metrics()
        header = self.header(loaded, predictions)
        lines, is_uncached = loaded.provenance.lines, not self.session.is_cached
        grades = grade(self.session, header.task, self.metrics, predictions, lines, are_only_copy=is_uncached)
        result = build_result(header, grades, stopwatch.circumstances(self.metrics, self.model))
        return store(result, grades, out, warnings=self.model.model.flag_warnings)

    def predict(self, samples: Sequence[Sample]) -> Sequence[Prediction]:
        assert self.model
        self.model.warn_as_model_under_test()
        kind = self.task.kind
        # A metric that has the model read the text itself, in other windows, has no use for the task's own reading.
        if kind == "likelihood" and not any("likelihoods" in each.metric.needs(kind) for each in self.metrics):
            return [Prediction(sample) for sample in samples]
        predictions = self.task.predict(samples, self.model)
        if [each.sample.id for each in predictions] != [sample.id for sample in samples]:
            raise RunError(f"{self.task.name} must give one prediction for each sample, in their order.")
        return predictions

    def header(self, loaded: Loaded, predictions: Sequence[Prediction]) -> Header:
        task, provenance, model = self.task, loaded.provenance, self._model_record(loaded, predictions)
        record = TaskRecord(
            name=task.name,
            version=task.version,
            kind=task.kind,
            fingerprint=digest([task.version, provenance.content, model.prompt_format, provenance.is_uncut]),
            limit=loaded.limit,
            subset=loaded.subset,
            source=task.source,
            spec=dict(task.spec()),
            reply_rules_version=RULES_VERSION,
            **provenance.record,
        )
        files = [dict(file) for file in provenance.files]
        return Header(record, DatasetRecord(rows=loaded.size, files=files), model, provenance.seeds)

    def check_score(self, score: str | None, place: str) -> None:
        names = [each.shown(declared.name) for each in self.metrics for declared in each.metric.scores()]
        if score and score not in names and DERIVED.sub("", score) in names:
            self._scores_over_draws[score] = place  # A file of outputs has yet to show how many draws there are.
        elif score and score not in names:
            raise InputError(f"{place}: {self.task.name} has no score {score!r}. {suggest(score, names)}")

    def _model_under_test(self, capability: str) -> ModelClient:
        if self.model:
            self.model.require(capability)
        # With no model, the task is only being validated, and nothing will be asked of it.
        return self.model  # type: ignore[return-value]

    def _model_record(self, loaded: Loaded, predictions: Sequence[Prediction]) -> ModelRecord:
        """Return the model's record. Only its replies can tell which of the task's settings it did not take."""
        assert self.model
        record = self.model.record(self.task.kind, has_tools="tools" in loaded.provenance.fields)
        dropped = sorted({setting for each in predictions for setting in each.dropped_settings})
        if not dropped:
            return record
        _log.warning(
            "%s: %s did not take the task's %s, so the scores get another signature, and compare only with runs "
            "that lack the same settings. To compare with every model, change the task's `generation` settings.",
            *(self.task.name, self.model.label, " or ".join(dropped)),
        )
        prompt_format = ", ".join([record.prompt_format, *(f"{setting}=null" for setting in dropped)])
        return record.model_copy(update={"prompt_format": prompt_format})
