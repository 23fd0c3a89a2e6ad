"""What the tasks of one command share: the cache, the loaded models and the user's permissions."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from harness.api.errors import InputError, RunError
from harness.api.metric import TaskInfo
from harness.api.model import Model
from harness.api.options import ModelRef, options_type
from harness.api.resources import Key, ModelClient
from harness.api.sample import Sample
from harness.digest import digest
from harness.folders import cache_folder
from harness.registry import Entry, registry
from harness.result.schema import ModelRecord
from harness.runner.cache import Cache
from harness.runner.client import Client, ModelName
from harness.runner.memo import Memo
from harness.runner.rivals import Rivals
from harness.spec.selector import Origin, Selector, model_selector

if TYPE_CHECKING:
    from harness.runner.cluster.driver import Cluster


def find_entry(kind: str, name: str, origin: Origin) -> Entry:
    try:
        return registry().find(kind, name)
    except InputError as error:
        raise InputError(f"{origin.place()}: {error}") from None


class Session:
    def __init__(self, *, cache: bool, allow: Collection[str] = ()) -> None:
        self.memo = Memo(Cache(cache_folder() / "cache.sqlite" if cache else None))
        self.permissions = {allow} if isinstance(allow, str) else set(allow)
        self.is_cached = cache
        self.closers: list[Callable[[], None]] = []
        self.cluster: Cluster | None = None
        self._clients: dict[str, Client] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for close in (*self.closers, self.memo.vectors.close, self.memo.cache.close):
            close()

    def client(self, given: ModelRef | Model, origin: Origin, defaults: Mapping[str, Any] | None = None) -> Client:
        """The one client of a model, however often and in whichever spelling it is named."""
        lender = Lender(self, origin, _no_subject)
        if isinstance(given, Model):
            return Client(given.adapter or type(given).__name__, given, None, self.memo, lender)
        selector = model_selector(given, origin)
        adapter, _, name = selector.name.partition(":")
        entry = find_entry("models", adapter, origin)
        made = entry.load()
        own = {key: value for key, value in (defaults or {}).items() if key in options_type(made).model_fields}
        own |= {key: value for key, value in selector.options.items() if key != "as"}
        options = Selector(adapter, own, origin).options_for(made)
        if origin.folder and (origin.folder / name).exists():
            name = str(origin.folder / name)
        key = digest([adapter, name, options.model_dump(mode="json")])
        if key not in self._clients:
            self._clients[key] = client = Client(adapter, made(name, options), entry.plugin, self.memo, lender)
            client.name, client.cluster = (
                ModelName(given, origin.folder, defaults),
                self.cluster if made.spreads else None,
            )
            self.closers.append(client.model.close)
        if alias := selector.options.get("as"):
            return self._clients.setdefault(digest([key, alias]), self._clients[key].aliased(str(alias)))
        return self._clients[key]

    def stored_client(self, model: ModelRecord, result: Path, folder: Path) -> Client:
        """The model that a result names. The file may be a stranger's, and is trusted no more than a task's."""
        origin = Origin(lambda *keys: ": ".join((str(result), "model", *keys)), folder)
        quote = "'" if '"' in model.name else '"'
        name = f"{model.adapter}:{quote}{model.name}{quote}"
        return self.client({**model.options, **model.pinned, "name": name, "as": model.label}, origin)


def _no_subject(capability: str) -> ModelClient:
    raise InputError("there is no model under test here. Name one with the option `model=ADAPTER:NAME`.")


@dataclass
class Lender:
    """The ``Resources`` of one metric or adapter. Models that it names are trusted no more than it is."""

    session: Session
    origin: Origin
    subject: Callable[[str], ModelClient] = _no_subject
    lent: list[Client] = dataclasses.field(default_factory=list)
    """The models that it has named."""
    used: list[Any] = dataclasses.field(default_factory=list)
    """Those, and the one under test if it has asked for that."""
    rivals: Rivals | None = None
    task: TaskInfo | None = None
    """This and ``rivals`` are set once the task is known."""
    _has_rivals: bool = False
    _is_sealed: bool = False

    @property
    def is_from_file(self) -> bool:
        return self.origin.folder is not None

    def model(self, ref: ModelRef | None, *, needs: str, defaults: Mapping[str, Any] | None = None) -> ModelClient:
        client = self.subject(needs) if ref is None else self._named(ref, needs, defaults)
        if not any(client is each for each in self.used):
            if self._is_sealed:
                raise RunError("its rows are cached under its models, so it must ask for each of them in `check`")
            self.used.append(client)
        return client

    def seal(self) -> list[object]:
        """The keys of the models that it uses. It can ask for no others after this."""
        self._is_sealed = True
        return [client.key for client in self.used]

    @property
    def is_portable(self) -> bool:
        """Whether a worker could be lent the same."""
        return not self._has_rivals and all(client.cluster for client in self.used)

    def _named(self, ref: ModelRef, needs: str, defaults: Mapping[str, Any] | None) -> Client:
        origin = Origin(lambda *keys: self.origin.place("model", *keys), self.origin.folder)
        client = self.session.client(ref, origin, defaults)
        client.require(needs)
        if client not in self.lent:
            self.lent.append(client)
        return client

    def cached(
        self, name: str, keys: Sequence[Key], compute: Callable[[list[Key]], Iterable[Mapping[int, Any]]]
    ) -> list[Any]:
        return self.session.memo.compute(
            ["plugin", name], keys, compute, label=name, keep=lambda value: value is not None
        )

    def spread(
        self, compute: Callable[[list[Key]], Iterable[Mapping[int, Any]]], items: list[Key]
    ) -> Iterable[Mapping[int, Any]]:
        return self.session.cluster.calls(compute, items) if self.session.cluster else compute(items)

    def remembered(self, key: object, value: Any) -> Any:
        cache, name = self.session.memo.cache, digest(["remembered", key])
        if value is not None:
            cache.put({name: value})
        return cache.get([name]).get(name)

    def outputs(self, ref: ModelRef, samples: Sequence[Sample]) -> list[str | None]:
        if self.rivals is None:
            raise RunError("another system's outputs can be had only from `check` onwards")
        self._has_rivals = True
        return self.rivals.outputs(ref, samples, self.origin, lambda named: self.session.client(named, self.origin))

    def file_digest(self, path: Path) -> str:
        return self.session.memo.file_digest(path)

    def allows(self, permission: str) -> bool:
        return permission in self.session.permissions
