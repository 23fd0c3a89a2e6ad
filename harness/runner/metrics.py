"""Metrics as the user chose them, checked against a task before any model loads."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from harness.api.errors import PLUGIN_FAILURES, HarnessError, InputError, RunError, explain
from harness.api.metric import Metric, TaskInfo
from harness.api.resources import ModelClient
from harness.digest import digest
from harness.registry import Plugin, code_key
from harness.runner.columns_read import ColumnsRead
from harness.runner.rivals import Rivals
from harness.runner.session import Lender, Session, find_entry
from harness.spec.selector import Origin, Selector, metric_selector

MetricRef: TypeAlias = str | Mapping[str, Any] | type[Metric]
_HOW_TO_GIVE = {
    "outputs": "generated outputs, which only a task of kind `generate` has",
    "likelihoods": "log-likelihoods, which only a model run on a `choice` or `likelihood` task has",
    "references": "references: the task's `references`, or --references",
    "source": "the source texts: the task's `source`, or --sources",
    "context": "a context: the task's `context`, or a column of that name beside the outputs",
    "programs": "the task's `program`",
}


@dataclass(frozen=True)
class Chosen:
    """A metric that is asked for. ``made`` is set for a class that is passed in, and so has no entry point."""

    selector: Selector
    made: type[Metric] | None = None

    @property
    def label(self) -> str:
        return str(self.selector.options.get("as") or self.selector.name)


def choose(given: MetricRef | Iterable[MetricRef]) -> list[Chosen]:
    chosen = []
    for each in [given] if isinstance(given, str | Mapping) or callable(given) else given:
        if isinstance(each, type):
            chosen.append(Chosen(Selector(each.__name__, {}, Origin.user(each.__name__)), each))
        elif callable(each):
            raise InputError("a plain function is not a metric yet. Put @harness.metric above it.")
        else:
            name = each.get("name") if isinstance(each, Mapping) else str(each).partition(":")[0]
            chosen.append(Chosen(metric_selector(each, Origin.user(f"metric {name}"))))
    return chosen


@dataclass(frozen=True)
class Bound:
    metric: Metric
    label: str
    plugin: Plugin | None
    lender: Lender
    selector: Selector
    columns_read: ColumnsRead = dataclasses.field(default_factory=ColumnsRead)

    @property
    def is_bundled(self) -> bool:
        return self.plugin is not None and self.plugin.is_bundled

    @property
    def key(self) -> str:
        """Of the metric and its models. It can ask for no others after this."""
        return digest([self.metric.version, self.lender.seal(), *self.code])

    @property
    def code(self) -> tuple[str, ...]:
        return code_key(self.plugin, self.metric.__module__)

    def shown(self, score: str) -> str:
        """A score's name after `as=`."""
        name = self.metric.name
        if self.label == name:
            return score
        if score == name or score.startswith(f"{name}."):
            return self.label + score.removeprefix(name)
        return f"{self.label}.{score}"


def bind(session: Session, chosen: Sequence[Chosen], subject: Callable[[str], ModelClient] | None) -> list[Bound]:
    bound: list[Bound] = []
    taken: set[str] = set()
    for each in chosen:
        selector, origin = each.selector, each.selector.origin
        entry = None if each.made else find_entry("metrics", selector.name, origin)
        made = entry.load() if entry else each.made
        if not (isinstance(made, type) and issubclass(made, Metric)):
            raise InputError(f"{origin.place()}: not a metric. Subclass Metric, or use @harness.metric.")
        options = {key: value for key, value in selector.options.items() if key != "as"}
        lender = Lender(session, origin, subject) if subject else Lender(session, origin)
        metric = made(selector.name, dataclasses.replace(selector, options=options).options_for(made), lender)
        session.closers.append(metric.close)
        bound.append(Bound(metric, each.label, entry.plugin if entry else None, lender, selector))
        names = {bound[-1].shown(score.name) for score in metric.scores()}
        if clash := taken & (names | {each.label}):
            raise InputError(
                f"{origin.place()}: two metrics would both be reported as {min(clash)!r}. Add `as=NAME` to one."
            )
        taken |= names | {each.label}
    return bound


def check(metrics: Iterable[Bound], info: TaskInfo, fields: Collection[str], rivals: Rivals | None = None) -> None:
    """Refuse a metric that needs a field which the samples will not have, or that objects itself."""
    for each in metrics:
        each.lender.task, each.lender.rivals = info, rivals or Rivals(info.samples)
        place, name = each.lender.origin.place(), each.metric.name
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
