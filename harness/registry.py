"""The plugin registry, which loads entry points through pluggy and holds their records for lazy import."""

import functools
import logging
import sys
from collections import defaultdict
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from importlib.resources import files
from pathlib import Path
from typing import Any

import pluggy

from harness.api import hooks
from harness.api.errors import PLUGIN_FAILURES, InputError, RunError, explain, suggest
from harness.api.hooks import Record
from harness.digest import file_sha256

_log = logging.getLogger(__name__)
_SINGULAR = {
    "languages": "language",
    "metrics": "metric",
    "models": "model adapter",
    "perturbations": "perturbation",
    "providers": "task provider",
    "readers": "reader",
    "recipes": "training recipe",
    "sets": "rated set",
    "tasks": "task",
}
KINDS = tuple(_SINGULAR)


@dataclass(frozen=True)
class Plugin:
    name: str
    distribution: str
    version: str
    error: str | None = None

    @property
    def is_bundled(self) -> bool:
        return self.distribution == "metric-harness"

    def __str__(self) -> str:
        return f"{self.name!r} ({self.distribution} {self.version})"


@functools.cache
def code_key(plugin: Plugin | None, module: str) -> tuple[str, ...]:
    """Return a hash of the file that defines a third party's class, or nothing for any other class.

    Its author may edit the file and forget to raise ``version``.
    """
    if plugin is None or plugin.is_bundled:
        return ()
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    return (file_sha256(file),) if file.is_file() else ()


@dataclass(frozen=True)
class Entry:
    record: Record
    plugin: Plugin

    def load(self) -> Any:
        target = self.record.target
        if not isinstance(target, str):
            return target
        module, _, attribute = target.partition(":")
        try:
            return getattr(import_module(module), attribute)
        except PLUGIN_FAILURES as error:
            raise RunError(
                f"plugin {self.plugin} cannot load {self.record.name!r} from {target}: {explain(error)}"
            ) from error

    def path(self) -> Path:
        if isinstance(self.record.target, Path):
            return self.record.target
        package, _, file = str(self.record.target).partition(":")
        return Path(str(files(package) / file))


class Registry:
    """The installed plugins and their records.

    Each entry point is registered by itself, because pluggy's loader stops at a broken one and skips a repeated name.
    """

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []
        self._entries: dict[str, dict[str, list[Entry]]] = {kind: defaultdict(list) for kind in KINDS}
        self._manager = pluggy.PluginManager("harness")
        self._manager.add_hookspecs(hooks)
        for point in sorted(entry_points(group="harness"), key=lambda point: point.name):
            self._register(point)

    def _register(self, point: EntryPoint) -> None:
        origin = (point.dist.name, point.dist.version) if point.dist else ("unknown", "")
        try:
            records = self._records_of(point)
        except PLUGIN_FAILURES as error:
            plugin = Plugin(point.name, *origin, explain(error))
            _log.warning("plugin %s is broken and was skipped: %s", plugin, plugin.error)
        else:
            plugin = Plugin(point.name, *origin)
            for kind, record in records:
                self._entries[kind][record.name].append(Entry(record, plugin))
        self.plugins.append(plugin)

    def _records_of(self, point: EntryPoint) -> list[tuple[str, Record]]:
        """Register a plugin and call its own hooks alone, so that each record is known by its plugin."""
        manager, name = self._manager, f"{point.name} {len(self.plugins)}"
        try:
            manager.register(point.load(), name)
            manager.check_pending()
        except BaseException:
            manager.unregister(name=name)
            raise
        others = [plugin for other, plugin in manager.list_name_plugin() if other != name]
        callers = {kind: manager.subset_hook_caller(f"harness_{kind}", others) for kind in KINDS}
        records = [(kind, record) for kind, call in callers.items() for given in call() for record in given]
        for kind, record in records:
            if not isinstance(record, Record):
                raise TypeError(f"harness_{kind} must return harness.Record objects, not {record!r}")
        return records

    def entries(self, kind: str) -> list[Entry]:
        return [entry for _, same_name in sorted(self._entries[kind].items()) for entry in same_name]

    def names(self, kind: str) -> list[str]:
        return list(self._entries[kind])

    def find(self, kind: str, name: str) -> Entry:
        if name not in self._entries[kind]:
            raise InputError(f"there is no {_SINGULAR[kind]} {name!r}. {suggest(name, self.names(kind))}")
        if clash := self.clash(kind, name):
            raise InputError(clash)
        return self._entries[kind][name][0]

    def clash(self, kind: str, name: str) -> str | None:
        owners = [str(entry.plugin) for entry in self._entries[kind][name]]
        if len(owners) < 2:
            return None
        return f"the {_SINGULAR[kind]} {name!r} is defined by plugins {' and '.join(owners)}. Uninstall one."


@functools.cache
def registry() -> Registry:
    return Registry()
