"""The conformance checks that `plugin check` runs."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from harness.api.errors import HarnessError, InputError, suggest
from harness.api.model import Model
from harness.api.options import ModelRef, options_type
from harness.authoring.metric_checks import metric_problems
from harness.authoring.model_checks import model_problems
from harness.registry import Entry, registry
from harness.runtime.metrics import MetricRef, choose
from harness.runtime.session import Session
from harness.spec.selector import Origin


def check_plugin(subject: MetricRef | ModelRef | Model, *, allow: Collection[str] = ()) -> list[str]:
    """Return the problems of one metric or model, named as ``run`` takes it. In a test, assert that there are none.

    One that cannot be tried at all, such as a metric that lacks a required option, raises ``InputError``.
    """
    name = subject.get("name") if isinstance(subject, Mapping) else subject
    subject = dict(subject) if isinstance(subject, Mapping) else subject
    with Session(cache=False, allow=allow) as session:
        if isinstance(subject, Model) or (not isinstance(subject, type) and _is_a_model(str(name))):
            return model_problems(session.client(subject, Origin.user("model")))
        (chosen,) = choose(subject)
        return metric_problems(session, chosen)


def _is_a_model(text: str) -> bool:
    name = text.partition(":")[0]
    return name in registry().names("models") and name not in registry().names("metrics")


def reports(names: Sequence[str], allow: Collection[str]) -> Iterator[tuple[str, list[str] | str]]:
    """Yield each named metric or model with its problems, or with the reason why it was skipped.

    A plugin's name stands for all that it offers. With no names, every plugin is checked.
    """
    plugins = {plugin.name: plugin for plugin in registry().plugins}
    offered = [*registry().names("metrics"), *registry().names("models")]
    for name in names or plugins:
        if name in plugins and plugins[name].error:
            yield name, [f"it cannot be loaded: {plugins[name].error}"]
        elif name in plugins:
            yield from _of_plugin(name, allow, with_models=bool(names))
        elif name.partition(":")[0] in offered:
            yield name, check_plugin(name, allow=allow)
        else:
            raise InputError(f"there is no plugin, metric or adapter {name!r}. {suggest(name, [*plugins, *offered])}")


def _of_plugin(plugin: str, allow: Collection[str], *, with_models: bool) -> Iterator[tuple[str, list[str] | str]]:
    def own(kind: str) -> list[Entry]:
        return [entry for entry in registry().entries(kind) if entry.plugin.name == plugin]

    for entry in own("metrics"):
        name = entry.record.name
        try:
            model = options_type(entry.load()).model_fields.get("model")
        except HarnessError as error:
            yield name, [str(error)]
            continue
        if model and model.default is not None and not with_models:
            yield name, "it loads a model, so it is checked only when named"
            continue
        try:
            yield name, check_plugin(name, allow=allow)
        except InputError as error:
            yield name, str(error)
    for name in (entry.record.name for entry in own("models")):
        yield name, f"name one of its models, as in `harness plugin check {name}:NAME`"
