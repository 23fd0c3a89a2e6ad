"""A model behind the cache."""

import contextlib
import copy
import dataclasses
import functools
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.api.errors import PLUGIN_FAILURES, HarnessError, InputError, RunError, explain
from harness.api.model import Identity, Model
from harness.api.options import ModelRef
from harness.api.recipe import Recipe
from harness.api.requests import (
    Distributions,
    Generation,
    GenerationRequest,
    Likelihood,
    LikelihoodRequest,
    Tokenized,
    TokenizeRequest,
)
from harness.api.resources import Resources
from harness.data.rows import plain_data
from harness.digest import changed_fields, digest
from harness.registry import Plugin, code_key
from harness.result.card import read_card
from harness.result.schema import ModelRecord
from harness.runner.memo import Memo
from harness.runner.redact import message_without_secrets, without_secrets
from harness.runner.replies import ReplyReader, renew_cut_replies
from harness.runner.vectors import Array

if TYPE_CHECKING:
    from harness.runner.cluster.driver import Cluster

_log = logging.getLogger(__name__)
_public = functools.partial(without_secrets, is_model=True)
_ROUNDING = 1e-3
"""How far above 0 rounding can put a log-probability."""


@dataclasses.dataclass(frozen=True)
class ModelName:
    """All that a worker needs to make the same client."""

    given: ModelRef
    folder: Path | None
    """Of the file that named it, which is trusted no more there than here."""
    defaults: Mapping[str, Any] | None


class Client:
    def __init__(self, adapter: str, model: Model, plugin: Plugin | None, memo: Memo, resources: Resources) -> None:
        self.adapter = adapter
        self.model = model
        self.plugin = plugin
        self.label = f"{adapter}:{_public(model.name)}"
        self.alias: str | None = None
        """What `as=` calls it in results."""
        self.name: ModelName | None = None
        self.cluster: Cluster | None = None
        """Set if workers answer for it."""
        self._memo = memo
        self._resources = resources
        self._has_run = False
        self._layers: set[int] = set()
        self._unaliased: Client | None = None
        self._has_warned = False
        self._asked: set[str] = set()

    def aliased(self, alias: str) -> "Client":
        """Return a client of the same model with another name in results. Its other users keep theirs."""
        client = copy.copy(self)
        client.alias, client._unaliased = alias, self
        return client

    def require(self, capability: str) -> None:
        if getattr(type(self.model), capability, None) is getattr(Model, capability, None):
            raise InputError(f"{self.label} cannot do `{capability}`, which this needs. Use another adapter.")

    @functools.cached_property
    def identity(self) -> Identity:
        if self._unaliased:
            return self._unaliased.identity
        with self._explained():
            own = self.model.identify(self._resources)
        return self.cluster.identity(self, own) if self.cluster else own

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
        """The options that can change an answer, and are not at their defaults."""
        options = self.model.options
        chosen = options.model_dump(mode="json", exclude_defaults=True, exclude={*options.neutral, *ignored})
        return dict(_public(chosen))

    def prompt_format(self, kind: str) -> str:
        """In a task of this kind."""
        return "plain" if kind != "generate" and self.identity.plain_likelihoods else self.identity.prompt_format

    def record(self, kind: str) -> ModelRecord:
        options = self.identified.options  # An adapter may settle its options when it identifies its files.
        return ModelRecord(
            adapter=self.adapter,
            name=_public(self.model.name),
            label=self.alias,
            revision=self.identity.revision,
            options=_public(options.model_dump(mode="json")),
            variant=self._chosen(*options.incidental),
            pinned=_public(self.identity.pinned),
            prompt_format=self.prompt_format(kind),
            details=dict(self.describe()),
        )

    def describe(self) -> Mapping[str, Any]:
        """Cached beside the answers, so that a run that needs no new answer loads nothing."""
        key = digest(self._space("describe"))
        known = {} if self._has_run else self._memo.cache.get([key], lambda value: isinstance(value, dict))
        if not known:
            with self._explained():
                known = {key: plain_data(self.cluster.describe(self) if self.cluster else self.model.describe())}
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
        return ReplyReader(self.identity.thinking, self.identity.prompt_format.startswith("chat"))

    def generate(self, requests: Sequence[GenerationRequest]) -> list[Generation]:
        # A greedy answer does not depend on the seed, so its draws are one request.
        asked = [each if each.temperature else dataclasses.replace(each, seed=0) for each in requests]
        stored = self._ask("generate", asked)
        renew_cut_replies(self.reader, asked, stored, functools.partial(self._ask, "generate", anew=True))
        return self.reader.read(asked, stored)

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> list[Likelihood]:
        answers = self._ask("loglikelihood", requests)
        # An earlier release cached some answers that the rules now refuse.
        return [
            _checked(request, Likelihood(**{**answer, "logprobs": tuple(answer["logprobs"])}))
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
        """Of everything that can change its answers."""
        code = code_key(self.plugin, self.model.__module__)
        return ["model", self.adapter, self.model.version, self.identity.key, *code]

    def _space(self, capability: str) -> object:
        return [*self.key, capability]

    def answers(self, capability: str, requests: Sequence[Any]) -> Iterator[dict[int, dict[str, Any]]]:
        """Past the cache, as JSON."""
        self._has_run = True
        with self._explained():
            if self.cluster:
                yield from self.cluster.answers(self, capability, requests)
                return
            is_generation = capability == "generate"
            given = list(map(self.reader.completed, requests)) if is_generation else requests
            stored = self.reader.stored if is_generation else _stored_likelihood
            for batch in getattr(self.model, capability)(given):
                yield {index: stored(given[index], answer) for index, answer in batch.items()}

    def _ask(self, capability: str, requests: Sequence[Any], *, anew: bool = False) -> list[dict[str, Any]]:
        def compute(absent: list[Any]) -> Iterator[dict[int, dict[str, Any]]]:
            self._asked.update(map(digest, absent) if self._may_be_stale else ())
            for stored in self.answers(capability, absent):
                self._count_tokens(stored.values(), "new_")
                yield stored
            self.describe()

        self.require(capability)
        space = self._space(capability)
        is_sound = functools.partial(_is_answer, capability)
        answers = self._memo.compute(
            space, requests, compute, label=self.label, keep=_is_final, is_sound=is_sound, anew=anew
        )
        if self._may_be_stale and not self._has_warned and not self._asked.issuperset(map(digest, requests)):
            self._has_warned = True
            _log.warning(
                "%s: answers come from the cache, which knows this object only by its name and options. If it has "
                "changed since, they are the old model's: give its class an `identify` method, or pass cache=False.",
                self.label,
            )
        # Equal requests share one answer, which was paid for once.
        self._count_tokens({id(each): each for each in answers}.values())
        return answers

    @property
    def _may_be_stale(self) -> bool:
        """Whether it is an object from Python that does not say when it has changed."""
        return self.plugin is None and getattr(self.model.identify, "__func__", None) is Model.identify

    def _count_tokens(self, answers: Iterable[Mapping[str, Any]], prefix: str = "") -> None:
        for answer in answers:
            for key in answer.keys() & {"input_tokens", "output_tokens"}:
                self._memo.usage[self.label][prefix + key] += answer[key]

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except HarnessError:
            raise
        except PLUGIN_FAILURES as error:
            raise RunError(f"{self.label} failed: {message_without_secrets(explain(error))}") from error


def _is_final(answer: Mapping[str, Any]) -> bool:
    """A server's fault may be mended by the next run."""
    return "error" not in answer and answer.get("finish_reason") != "no_content"


def _stored_likelihood(request: LikelihoodRequest, answer: Likelihood) -> dict[str, Any]:
    return changed_fields(_checked(request, answer))


def _checked(request: LikelihoodRequest, answer: Likelihood) -> Likelihood:
    """Return a failure in place of an answer that no language model could give."""
    if answer.error:
        return answer
    if any(map(math.isnan, answer.logprobs)):
        return Likelihood((), error="the model gave NaN; try a wider dtype")
    if max(answer.logprobs, default=0) > _ROUNDING:
        return Likelihood((), error="the model gave a log-probability above 0, as a logit or a loss would be")
    if request.text and not answer.logprobs:
        return Likelihood((), error="no token of the text was scored")
    return answer


def _is_answer(capability: str, value: object) -> bool:
    """Return whether a cached value has the fields of an answer, and so is not damaged."""
    key, expected = ("text", str) if capability == "generate" else ("logprobs", list | tuple)
    return isinstance(value, dict) and isinstance(value.get(key), expected)
