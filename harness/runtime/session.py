"""The state that one command's tasks share: the cache, the loaded models, any workers and the user's permissions."""

import gc
import logging
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Self

from harness.api.errors import InputError
from harness.api.model import Model
from harness.api.options import ModelRef, options_type
from harness.digest import digest
from harness.registry import Entry, registry
from harness.result.schema import ModelRecord, Tag
from harness.runtime.cache import Cache, cache_file
from harness.runtime.client import Client, ClientSource
from harness.runtime.memo import Memo
from harness.runtime.resources import MetricResources
from harness.runtime.workers import ModelName, Workers
from harness.spec.selector import Origin, Selector, model_selector

_log = logging.getLogger(__name__)
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


def find_entry(kind: str, name: str, origin: Origin) -> Entry:
    try:
        return registry().find(kind, name)
    except InputError as error:
        raise InputError(f"{origin.place()}: {error}") from None


def permissions_of(allow: Collection[str]) -> frozenset[str]:
    return frozenset([allow] if isinstance(allow, str) else allow)


class Session:
    def __init__(
        self,
        *,
        cache: bool,
        allow: Collection[str] = (),
        workers: Workers | None = None,
        is_live: bool = False,
        client_class: type[Client] = Client,
    ) -> None:
        self.memo = Memo(Cache(cache_file() if cache else None))
        self._client_class = client_class
        self.permissions: Collection[str] = permissions_of(allow)
        self.is_cached = cache
        self.is_live = is_live
        self.tags: Mapping[str, Tag] = {}
        """What the user has called the results that are stored next."""
        self.workers = workers
        self.closers: list[Callable[[], None]] = [workers.close] if workers else []
        self._clients: dict[str, Client] = {}

    def __enter__(self) -> Self:
        # A run makes many objects that last as long as it does, and Python would search them for cycles too often.
        thresholds = gc.get_threshold()
        gc.set_threshold(thresholds[0] and max(thresholds[0], _OBJECTS_BETWEEN_COLLECTIONS))
        self.closers.append(lambda: gc.set_threshold(*thresholds))
        return self

    def __exit__(self, *exception: object) -> None:
        for sentence in self.memo.usage.sentences():
            _log.info("%s", sentence, extra={"is_closing": True})
        for close in (*self.closers, self.memo.vectors.close, self.memo.cache.close):
            close()

    def client(self, given: ModelRef | Model, origin: Origin, defaults: Mapping[str, Any] | None = None) -> Client:
        """Return the one client of a model, however often and in whichever spelling it is named."""
        resources = MetricResources(self, origin)
        if isinstance(given, Model):
            return self._client_class(given, ClientSource(given.adapter or type(given).__name__), self.memo, resources)
        selector = model_selector(given, origin)
        adapter, _, name = selector.name.partition(":")
        entry = find_entry("models", adapter, origin)
        model_class = entry.load()
        fields = options_type(model_class).model_fields
        chosen = {key: value for key, value in (defaults or {}).items() if key in fields}
        chosen |= {key: value for key, value in selector.options.items() if key != "as"}
        options = Selector(adapter, chosen, origin).options_for(model_class)
        if origin.folder and (origin.folder / name).exists():
            name = str(origin.folder / name)
        key = digest([adapter, name, options.model_dump(mode="json")])
        if key not in self._clients:
            source = ClientSource(adapter, entry.plugin, ModelName(given, origin.folder, defaults))
            workers = self.workers if model_class.spreads else None
            self._clients[key] = self._client_class(model_class(name, options), source, self.memo, resources, workers)
            self.closers.append(self._clients[key].model.close)
        if alias := selector.options.get("as"):
            return self._clients.setdefault(digest([key, alias]), self._clients[key].aliased(str(alias)))
        return self._clients[key]

    def stored_client(self, model: ModelRecord, result: Path, folder: Path) -> Client:
        """Return the model that a result names. The file may be a stranger's, and is trusted no more than a task's."""
        origin = Origin(lambda *keys: ": ".join((str(result), "model", *keys)), folder)
        quote = "'" if '"' in model.name else '"'
        name = f"{model.adapter}:{quote}{model.name}{quote}"
        return self.client({**model.options, **model.pinned, "name": name, "as": model.label}, origin)
