"""The `openai` adapter."""

import functools
import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from harness import (
    Generation,
    GenerationRequest,
    Identity,
    InputError,
    Likelihood,
    LikelihoodRequest,
    Model,
    Resources,
    RunError,
)
from harness_openai import echo, replies
from harness_openai.access import OPENAI, Access, access_for
from harness_openai.connection import ExhaustedError, FailedError, UnreachableError
from harness_openai.dialect import Dialect, lasting_facts
from harness_openai.options import ServerOptions
from harness_openai.pool import Job, Pool

Answer = TypeVar("Answer")
_LISTING_SECONDS = 10


class ServedModel(Model):
    adapter = "openai"
    spreads = False
    options: ServerOptions
    _access: Access
    _dialect: Dialect

    def identify(self, resources: Resources) -> Identity:
        options = self.options
        self._access = access_for(options, resources)
        url = self._access.url
        facts = self._facts(resources, ["openai", url, self.name])
        self._dialect = Dialect(self.name, options, facts, is_openai=url == OPENAI)
        chosen = options.model_dump(exclude_defaults=True, exclude={"base_url", *options.neutral})
        chat = "chat" + (f", system prompt {_hashed(options.system)[:12]}" if options.system is not None else "")
        # A name alone identifies a model only at OpenAI: any other server may call anything `gpt-4o`.
        unlisted = None if url == OPENAI else _hashed(url)
        return Identity(
            {"name": self.name, "url": url, "options": chosen, "facts": facts},
            options.revision or (_hashed(facts) if facts.keys() - {"id", "owned_by"} else unlisted),
            chat if options.chat else "plain",
            pinned={"base_url": url},
            plain_likelihoods=True,
        )

    @property
    def _impatient(self) -> ServerOptions:
        """For asking what a server can do: some answer 500 to what they cannot."""
        return self.options.model_copy(update={"retries": min(self.options.retries, 4)})

    def _facts(self, resources: Resources, key: object) -> dict[str, Any]:
        """With the server down, what it last said still finds the cached answers."""
        options = self._impatient.model_copy(update={"timeout": min(self.options.timeout, _LISTING_SECONDS)})
        read = functools.partial(lasting_facts, name=self.name)
        try:
            found = _only(Pool(self._access, options, [lambda connection: connection.ask("models", None, read)]))
        except UnreachableError:
            return resources.remembered(key, None) or {}
        if isinstance(found, ExhaustedError) and resources.remembered(key, None):
            raise RunError(f"{self._access.url} does not say which weights it serves: {found}. Is it loading?")
        return dict(resources.remembered(key, {} if isinstance(found, FailedError) else found))

    @property
    def _window(self) -> int | None:
        return self.options.window or self._dialect.facts.get("max_model_len")

    def describe(self) -> Mapping[str, Any]:
        facts = self._dialect.facts
        # The server's own name for its model may be a path on that machine.
        served = str(facts.get("root") or facts.get("id") or self.name).rpartition("/")[2]
        return {"served": served, "server": facts.get("owned_by"), "window": self._window, "tokenizer": served}

    def generate(self, requests: Sequence[GenerationRequest]) -> Iterable[Mapping[int, Generation]]:
        if self._window and (most := max(each.max_tokens for each in requests)) >= self._window:
            raise InputError(f"max_tokens is {most}, which leaves no room in the window of {self._window}. Lower it.")
        jobs = [functools.partial(replies.generate, self._dialect, each) for each in requests]
        for batch in Pool(self._access, self.options, jobs):
            yield {n: Generation("", error=str(x)) if isinstance(x, FailedError) else x for n, x in batch.items()}

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> Iterator[Mapping[int, Likelihood]]:
        if any(each.window or each.stride for each in requests):
            raise InputError("a server reads a text whole, so it takes no `window` or `stride`.")
        groups = defaultdict(list)
        for index, request in enumerate(requests):
            groups[request.prompt if request.is_reply and self.options.chat else index].append(index)
        jobs: list[Job[list[Likelihood]]] = [
            functools.partial(echo.score, self._dialect, self._habits, requests[key])
            if isinstance(key, int)
            else functools.partial(replies.weigh_replies, self._dialect, [requests[n] for n in indices])
            for key, indices in groups.items()
        ]
        members = list(groups.values())
        for batch in Pool(self._access, self.options, jobs):
            # A judge first asks one question, to learn whether replies can be weighed at all.
            if len(jobs) == 1 and requests[0].is_reply and _lacks_logprobs(batch[0]):
                raise RunError(str(batch[0]))
            yield {
                index: Likelihood((), error=str(found)) if isinstance(found, FailedError) else found[place]
                for number, found in batch.items()
                for place, index in enumerate(members[number])
            }

    @functools.cached_property
    def _habits(self) -> echo.Habits:
        found = _only(Pool(self._access, self._impatient, [functools.partial(echo.probe, self._dialect)]))
        assert not isinstance(found, FailedError)
        return found


def _lacks_logprobs(answer: object) -> bool:
    return isinstance(answer, FailedError) and "logprobs" in str(answer)


def _only(pool: Pool[Answer]) -> Answer | FailedError:
    [batch] = pool
    return batch[0]


def _hashed(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
