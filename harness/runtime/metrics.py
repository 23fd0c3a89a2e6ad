"""Metrics as the user chose them, checked against a task before any model loads."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from harness.api.errors import PLUGIN_FAILURES, HarnessError, InputError, RunError, explain
from harness.api.metric import Metric, TaskInfo
from harness.api.options import options_type
from harness.digest import digest
from harness.registry import Plugin, code_key
from harness.runtime.columns_read import ColumnsRead
from harness.runtime.metric_file import code_hash, metric_in_file
from harness.runtime.resources import MetricResources, ModelsUsed, ModelUnderTest, OtherSystems
from harness.runtime.session import Session, find_entry
from harness.scoring.summarize import is_mean
from harness.spec.selector import Origin, Selector, metric_selector

MetricRef: TypeAlias = str | Mapping[str, Any] | type[Metric]
_HOW_TO_GIVE = {
    "outputs": "generated outputs, which only a task of kind `generate` has",
    "likelihoods": "log-likelihoods, which only a model run on a `choice` or `likelihood` task has",
    "references": "references: the task's `references`, or --references",
    "source": "the source texts: the task's `source`, or --sources",
    "context": "a context: the task's `context`, or a column of that name beside the outputs",
    "choices": "the choices of a task of kind `choice`",
    "transcripts": "a conversation: the task's `messages` or `turns`",
    "tool_calls": "the task's `tools`",
    "programs": "the task's `program`",
}


@dataclass(frozen=True)
class ChosenMetric:
    """A metric that is asked for. ``metric_class`` is set for a class that is passed in, and so has no entry point."""

    selector: Selector
    metric_class: type[Metric] | None = None
    earlier: Selector | None = None
    """The task's or result's own metric of the same name, from which it may inherit options."""

    @property
    def label(self) -> str:
        return str(self.selector.options.get("as") or self.selector.name)

    def after(self, earlier: Sequence["ChosenMetric"]) -> "ChosenMetric":
        """Return it with the one of a task's or result's metrics that it replaces or repeats."""
        namesakes = [each for each in earlier if each.selector.name == self.selector.name]
        closest = max(namesakes, key=lambda each: each.label == self.label, default=None)
        return dataclasses.replace(self, earlier=closest.selector if closest else None)

    def find_class(self, permissions: Collection[str] = ()) -> tuple[type[Metric], Plugin | None]:
        if self.selector.file and not self.metric_class:
            return metric_in_file(self.selector, permissions), None
        entry = None if self.metric_class else find_entry("metrics", self.selector.name, self.selector.origin)
        found = entry.load() if entry else self.metric_class
        if not (isinstance(found, type) and issubclass(found, Metric)):
            raise InputError(f"{self.selector.origin.place()}: not a metric. Subclass Metric, or use @harness.metric.")
        return found, entry.plugin if entry else None

    def whole_selector(self, metric_class: type[Metric]) -> Selector:
        """Return its selector with the options that it inherits."""
        if not self.earlier:
            return self.selector
        inherited = options_type(metric_class).inherited_options(_own(self.earlier), _own(self.selector))
        return dataclasses.replace(self.selector, options={**inherited, **self.selector.options})

    def inherited_folders(self, whole: Selector) -> dict[str, Path]:
        """Return the folder from which each inherited option comes, by the digest of the option's value."""
        folder = self.earlier.origin.folder if self.earlier else None
        inherited = (value for key, value in whole.options.items() if key not in self.selector.options)
        return dict.fromkeys(map(digest, inherited), folder) if folder else {}


def _own(selector: Selector) -> dict[str, Any]:
    """Return the options that are the metric's, and not the harness's."""
    return {key: value for key, value in selector.options.items() if key != "as"}


def choose(given: MetricRef | Iterable[MetricRef], folder: Path | None = None) -> list[ChosenMetric]:
    """Read the metrics that the user names, or that are named on behalf of a file in ``folder``."""
    chosen = []
    for each in [given] if isinstance(given, str | Mapping) or callable(given) else given:
        if isinstance(each, type):
            chosen.append(ChosenMetric(Selector(each.__name__, {}, Origin.user(each.__name__)), each))
        elif callable(each):
            raise InputError("a plain function is not a metric yet. Put @harness.metric above it.")
        else:
            name = each.get("name") if isinstance(each, Mapping) else str(each).partition(":")[0]
            origin = Origin(Origin.user(f"metric {name}").place, folder)
            chosen.append(ChosenMetric(metric_selector(each, origin)))
    return chosen


@dataclass(frozen=True)
class BoundMetric:
    metric: Metric
    label: str
    plugin: Plugin | None
    resources: MetricResources
    selector: Selector
    columns_read: ColumnsRead = dataclasses.field(default_factory=ColumnsRead)

    @property
    def models(self) -> ModelsUsed:
        return self.resources.models

    @property
    def is_bundled(self) -> bool:
        return self.plugin is not None and self.plugin.is_bundled

    @property
    def key(self) -> str:
        """A hash of the metric and its models. The metric can ask for no other models once this has been read."""
        return digest([self.metric.version, self.models.frozen_keys(), *self.code])

    @property
    def code(self) -> tuple[str, ...]:
        of_file = code_hash(type(self.metric))
        return (of_file,) if of_file else code_key(self.plugin, self.metric.__module__)

    def shown(self, score: str) -> str:
        """Return a score's name as it is reported, after any renaming by `as=`."""
        name = self.metric.name
        if self.label == name:
            return score
        if score == name or score.startswith(f"{name}."):
            return self.label + score.removeprefix(name)
        return f"{self.label}.{score}"


def bind(
    session: Session, chosen: Sequence[ChosenMetric], model_under_test: ModelUnderTest | None
) -> list[BoundMetric]:
    bound: list[BoundMetric] = []
    taken: set[str] = set()
    for each in chosen:
        metric_class, plugin = each.find_class(session.permissions)
        selector, origin = each.whole_selector(metric_class), each.selector.origin
        resources = MetricResources(session, origin, model_under_test, each.inherited_folders(selector))
        options = dataclasses.replace(selector, options=_own(selector)).options_for(metric_class)
        metric = metric_class(selector.name, options, resources)
        session.closers.append(metric.close)
        if selector.file and not is_mean(metric):
            raise InputError(
                f"{origin.place()}: it summarizes its own rows, so `compare` and `verify` would have to run its file. "
                "Make it a plugin, as `harness plugin new` starts one."
            )
        bound.append(BoundMetric(metric, each.label, plugin, resources, selector))
        names = {bound[-1].shown(score.name) for score in metric.scores()}
        if clash := taken & (names | {each.label}):
            raise InputError(
                f"{origin.place()}: two metrics would both be reported as {min(clash)!r}. Add `as=NAME` to one."
            )
        taken |= names | {each.label}
    return bound


def check(
    metrics: Iterable[BoundMetric], info: TaskInfo, fields: Collection[str], baselines: OtherSystems | None = None
) -> None:
    """Refuse a metric that needs a field which the samples will not have, or that objects itself."""
    for each in metrics:
        each.resources.enter_task(info, baselines)
        place, name = each.selector.origin.place(), each.metric.name
        try:
            for field in each.metric.needs(info.kind):
                if field not in fields:
                    raise InputError(f"{name} needs {_HOW_TO_GIVE.get(field, f'the key `{field}` in the task')}.")
            each.metric.check(dataclasses.replace(info, samples=list(map(each.columns_read.watching, info.samples))))
        except HarnessError as error:
            if str(error).startswith(place.partition(":")[0] + ":"):
                raise
            raise type(error)(f"{place}: {error}") from error
        except PLUGIN_FAILURES as error:
            raise RunError(f"{place}: {name} failed its own check: {explain(error)}") from error
