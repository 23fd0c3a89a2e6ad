"""A model behind the cache."""

import contextlib
import copy
import dataclasses
import functools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from harness.api.errors import PLUGIN_FAILURES, HarnessError, InputError, RunError, explain
from harness.api.model import Identity, Model
from harness.api.recipe import Recipe
from harness.api.requests import (
    Distributions,
    Generation,
    GenerationRequest,
    Likelihood,
    LikelihoodRequest,
    Prompt,
    Tokenized,
    TokenizeRequest,
)
from harness.api.resources import Resources
from harness.api.sample import Sample
from harness.data.rows import plain_data
from harness.digest import digest
from harness.registry import Plugin, code_key
from harness.result.card import read_card
from harness.result.redact import message_without_secrets, without_secrets
from harness.result.schema import ModelRecord, is_chat_format
from harness.runtime.answers import checked_likelihood, is_answer, is_final, stored_likelihood
from harness.runtime.memo import Memo, names_in
from harness.runtime.replies import ReplyReader, renew_cut_replies
from harness.runtime.vectors import Array
from harness.runtime.workers import ModelName, Workers

_log = logging.getLogger(__name__)
_public = functools.partial(without_secrets, is_model=True)
_PARTS_OF_PROMPTS = {"tools": "be given tools", "open_turn": "continue a last assistant turn"}


def capabilities_for(prompts: Iterable[Prompt]) -> list[str]:
    """Return what a model must support to honour every part of these prompts."""
    needs = ({"tools": bool(prompt.tools), "open_turn": prompt.has_open_turn} for prompt in prompts)
    return sorted({capability for each in needs for capability, is_needed in each.items() if is_needed})


@dataclasses.dataclass(frozen=True)
class ClientSource:
    """Where a model comes from. One that is passed in as an object has neither a plugin nor a name."""

    adapter: str
    plugin: Plugin | None = None
    name: ModelName | None = None


class Client:
    """A model behind the cache. If ``workers`` are given, they answer for it."""

    def __init__(
        self, model: Model, source: ClientSource, memo: Memo, resources: Resources, workers: Workers | None = None
    ) -> None:
        self.model = model
        self.adapter, self.plugin, self.name = source.adapter, source.plugin, source.name
        self.workers = workers
        self.label = f"{self.adapter}:{_public(model.name)}"
        self.alias: str | None = None
        """What `as=` calls it in results."""
        self._memo = memo
        self._resources = resources
        self._has_run = False
        self._layers: set[int] = set()
        self._unaliased: Client | None = None
        self._has_warned = self._has_shown_warnings = False
        self._asked: set[str] = set()

    def aliased(self, alias: str) -> "Client":
        """Return a client of the same model with another name in results. Its other users keep theirs."""
        client = copy.copy(self)
        client.alias, client._unaliased = alias, self
        return client

    def has(self, capability: str) -> bool:
        return getattr(type(self.model), capability, None) is not getattr(Model, capability, None)

    def require(self, capability: str) -> None:
        if not self.has(capability):
            raise InputError(f"{self.label} cannot do `{capability}`, which this needs. Use another adapter.")

    def check_capability(self, capability: str) -> None:
        """Refuse what the adapter cannot do, or what this very model lacks."""
        if capability not in _PARTS_OF_PROMPTS:
            self.require(capability)
        elif capability not in type(self.model).supports:
            raise InputError(f"{self.label} cannot {_PARTS_OF_PROMPTS[capability]}. Use another adapter.")
        if type(self.model).check_capability is not Model.check_capability:
            self._check_this_model(capability)

    def _check_this_model(self, capability: str) -> None:
        try:
            model = self.identified
        except HarnessError:
            return  # A task can be validated without its model. The error comes again when the model is asked.
        with self._explained():
            model.check_capability(capability)

    def warn_as_model_under_test(self) -> None:
        """Show the warnings of its identity, once."""
        if not self._has_shown_warnings:
            self._has_shown_warnings = True
            for warning in self.identity.warnings:
                _log.warning("%s", warning)

    @functools.cached_property
    def identity(self) -> Identity:
        if self._unaliased:
            return self._unaliased.identity
        with self._explained():
            own = self.model.identify(self._resources)
        # A cluster's workers may have GPUs where the driver has none, and the answers are theirs.
        theirs = self.workers.identity(self.name) if self.workers and self.name else None
        if theirs and theirs.revision != own.revision:
            raise RunError(f"{self.label} has other weights on the workers than here. Pin its `revision`.")
        return theirs or own

    @property
    def identified(self) -> Model:
        """An adapter finds its files when it identifies them."""
        self.identity  # noqa: B018
        return self.model

    @property
    def signature(self) -> str:
        identity, name, chosen = self.identity, self.label, self._chosen()
        if identity.revision:
            # The revision says which weights these are, wherever they lie and however they run.
            name = f"{self.adapter}:{Path(self.model.name).name}" if Path(self.model.name).is_dir() else name
            name += "@" + "+".join(part[:12] for part in identity.revision.split("+"))
            chosen = self._chosen(*self.model.options.incidental)
        if identity.prompt_format not in ("plain", "chat"):
            chosen["prompt_format"] = digest(identity.prompt_format)[:12]
        return name + "".join(f",{key}={value}" for key, value in chosen.items())

    def _chosen(self, *ignored: str) -> dict[str, Any]:
        """Return the options that can change an answer, and are not at their defaults."""
        options = self.model.options
        chosen = options.model_dump(mode="json", exclude_defaults=True, exclude={*options.neutral, *ignored})
        return dict(_public(chosen))

    def prompt_format(self, kind: str) -> str:
        """Return the prompt format in a task of this kind."""
        return "plain" if kind != "generate" and self.identity.plain_likelihoods else self.identity.prompt_format

    def is_chat(self, kind: str) -> bool:
        """Return whether the prompts of a task of this kind go through a chat template."""
        return is_chat_format(self.prompt_format(kind))

    def named_record(self) -> ModelRecord:
        """Return as much of its record as names it. That needs no model to load."""
        name, is_stored = _public(self.model.name), self.has("stored_outputs")
        return ModelRecord(adapter=self.adapter, name=name, label=self.alias, is_stored=is_stored)

    def record(self, kind: str, *, has_tools: bool = False) -> ModelRecord:
        formats = [self.prompt_format(kind), self.identity.tool_format if has_tools else ""]
        options = self.identified.options  # An adapter may settle its options when it identifies its files.
        return ModelRecord(
            **self.named_record().model_dump(exclude_unset=True),
            revision=self.identity.revision,
            options=_public(options.model_dump(mode="json")),
            variant=self._chosen(*options.incidental),
            pinned=_public(self.identity.pinned),
            prompt_format=", ".join(filter(None, formats)),
            details=dict(self.describe()),
        )

    def describe(self) -> Mapping[str, Any]:
        """Return the model's facts. They are cached, so that a run that needs no new answer loads nothing."""
        key = digest(self._space("describe"))
        known = {} if self._has_run else self._memo.cache.get([key], lambda value: isinstance(value, dict))
        if not known:
            with self._explained():
                name = self.name
                facts = (
                    self.workers.describe(name, digest(self.key)) if self.workers and name else self.model.describe()
                )
                known = {key: plain_data(facts)}
            self._memo.cache.put(known)
        return dict(known[key])

    def file(self, name: str) -> Path | None:
        with self._explained():
            return self.identified.file(name)

    @functools.cached_property
    def card(self) -> Mapping[str, Any]:
        path = self.file(Recipe.card_file)
        return read_card(path) if path else {}

    @functools.cached_property
    def reader(self) -> ReplyReader:
        return ReplyReader(self.identity.thinking, self.is_chat("generate"))

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generation]:
        for capability in capabilities_for(each.prompt for each in requests):
            self.check_capability(capability)
        # A greedy answer does not depend on the seed, so its draws are one request.
        asked = [each if each.temperature else dataclasses.replace(each, seed=0) for each in requests]
        stored = self._ask("generate", asked)
        renew_cut_replies(self.reader, asked, stored, functools.partial(self._ask, "generate", anew=True))
        return self.reader.read(asked, stored)

    def stored_outputs(
        self, samples: Sequence[Sample], wanted: Sequence[str], stop: Sequence[str]
    ) -> Sequence[Sequence[Generation]]:
        with self._explained():
            return self.model.stored_outputs(samples, wanted, stop)

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> list[Likelihood]:
        answers = self._ask("loglikelihood", requests)
        # An earlier release cached some answers that the rules now refuse.
        return [
            checked_likelihood(request, Likelihood(**{**answer, "logprobs": tuple(answer["logprobs"])}))
            for request, answer in zip(requests, answers, strict=True)
        ]

    def distributions(self, requests: Sequence[LikelihoodRequest]) -> Iterator[Distributions]:
        self.require("distributions")
        with self._explained():
            yield from self.identified.distributions(requests)

    def tokenize(self, requests: Sequence[TokenizeRequest]) -> Sequence[Tokenized]:
        self.require("tokenize")
        with self._explained():
            return self.identified.tokenize(requests)

    def embeddings(self, texts: Sequence[tuple[int, ...]], layers: Sequence[int]) -> list[Array]:
        self.require("embeddings")
        self._layers.update(layers)
        if not texts:
            return []
        store, space, computed = self._memo.vectors, digest(self.key), sorted(self._layers)
        found: dict[tuple[int, ...], Array] = {}
        for ids in set(texts):
            stored = [vectors for layer in layers if (vectors := store.get((space, layer, ids))) is not None]
            found |= {ids: np.stack(stored)} if len(stored) == len(layers) else {}
        absent = [ids for ids in dict.fromkeys(texts) if ids not in found]
        with self._explained():
            for batch in self.model.embeddings(absent, computed) if absent else ():
                for index, given in batch.items():
                    vectors = np.asarray(given, dtype=np.float32)
                    if not np.isfinite(vectors).all():
                        raise RunError(f"{self.label} gave NaN or infinity. Try a wider dtype.")
                    found[absent[index]] = vectors[[computed.index(layer) for layer in layers]]
                    for layer, own in zip(computed, vectors, strict=True):
                        store.put((space, layer, absent[index]), own)
        return [found[ids] for ids in texts]

    @property
    def key(self) -> list[object]:
        """Everything that can change its answers, other than sampled ones."""
        return self._key(is_sampled=False)

    def _key(self, *, is_sampled: bool) -> list[object]:
        code = code_key(self.plugin, self.model.__module__)
        return ["model", self.adapter, self.model.cache_version(is_sampled=is_sampled), self.identity.key, *code]

    def _space(self, capability: str, *, is_sampled: bool = False) -> object:
        return [*self._key(is_sampled=is_sampled), capability]

    def answers(self, capability: str, requests: Sequence[Any]) -> Iterator[dict[int, dict[str, Any]]]:
        """Ask the model directly, bypassing the cache, and yield its answers as JSON."""
        self._has_run = True
        with self._explained():
            if self.workers and self.name:
                yield from self.workers.answers(self.name, digest(self.key), capability, requests)
                return
            is_generation = capability == "generate"
            given = list(map(self.reader.completed, requests)) if is_generation else requests
            stored = self.reader.stored if is_generation else stored_likelihood
            for batch in getattr(self.model, capability)(given):
                yield {index: stored(given[index], answer) for index, answer in batch.items()}

    def _names(self, capability: str, requests: Sequence[Any]) -> list[str]:
        names = names_in(self._space(capability), requests)
        if capability != "generate" or self._key(is_sampled=True) == self.key:
            return names
        sampled = iter(names_in(self._space(capability, is_sampled=True), (e for e in requests if e.temperature)))
        return [next(sampled) if request.temperature else name for request, name in zip(requests, names, strict=True)]

    def _ask(self, capability: str, requests: Sequence[Any], *, anew: bool = False) -> list[dict[str, Any]]:
        def compute(absent: list[Any]) -> Iterator[dict[int, dict[str, Any]]]:
            if self._may_be_stale:
                by_identity = dict(zip(map(id, requests), names, strict=True))
                self._asked.update(by_identity[id(request)] for request in absent)
            for stored in self.answers(capability, absent):
                self._memo.usage.add(self.label, self.identity, stored.values(), are_new=True)
                new.update(map(id, stored.values()))
                yield stored
            self.describe()

        self.require(capability)
        new: set[int] = set()
        names = self._names(capability, requests)
        is_sound = functools.partial(is_answer, capability)
        answers = self._memo.compute(
            names, requests, compute, label=self.label, keep=is_final, is_sound=is_sound, anew=anew
        )
        if self._may_be_stale and not self._has_warned and not self._asked.issuperset(names):
            self._has_warned = True
            _log.warning(
                "%s: answers come from the cache, which knows this object only by its name and options. If it has "
                "changed since, they are the old model's: give its class an `identify` method, or pass cache=False.",
                self.label,
            )
        # Equal requests share one answer, which was paid for once.
        cached = {id(each): each for each in answers if id(each) not in new}
        self._memo.usage.add(self.label, self.identity, cached.values(), are_new=False)
        return answers

    @property
    def _may_be_stale(self) -> bool:
        """Whether it is an object from Python that does not say when it has changed."""
        return self.plugin is None and getattr(self.model.identify, "__func__", None) is Model.identify

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except HarnessError:
            raise
        except PLUGIN_FAILURES as error:
            raise RunError(f"{self.label} failed: {message_without_secrets(explain(error))}") from error
