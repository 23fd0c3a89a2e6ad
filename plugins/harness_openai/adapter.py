"""The `openai` adapter."""

import functools
import hashlib
import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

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
from harness_openai import echo
from harness_openai.access import OPENAI, Access, access_for
from harness_openai.capabilities import Capabilities
from harness_openai.dialect import Dialect
from harness_openai.errors import ExhaustedError, FailedError, UnreachableError
from harness_openai.extra import replaced_settings
from harness_openai.generation import Generator
from harness_openai.meter import Meter
from harness_openai.options import ServerOptions
from harness_openai.pool import Pool, ServerCall
from harness_openai.server import OLLAMA_NEEDS_CHAT, Server, listed_entry, stable_facts

Answer = TypeVar("Answer")
_log = logging.getLogger("harness.openai")
_LISTING_SECONDS = 10
_SECONDS_FOR_A_TOKEN = 0.25


class ServedModel(Model):
    adapter = "openai"
    spreads = False
    supports = ("tools", "open_turn")
    flag_warnings: ClassVar[Mapping[str, str]] = {
        "finish_refusal": "were refused by the model, and the refusal is scored",
        "finish_no_content": "got a reply with no content every time, and count as empty",
    }
    options: ServerOptions
    _access: Access
    _resources: Resources
    _meter: Meter
    _dialect: Dialect
    _generator: Generator
    _capabilities: Capabilities
    _is_down = False
    _created: object = None
    """This is the time that the server lists for the model. Only Ollama's says anything of the weights."""

    def identify(self, resources: Resources) -> Identity:
        options = self.options
        self._resources, self._access = resources, access_for(options, resources)
        url, self._meter = self._access.url, Meter(self.name, options)
        was_listed = resources.remembered(self._memory_key("openai"), None) is not None
        server = Server(facts := self._facts(), is_openai=url == OPENAI)
        if server.kind == "ollama" and not options.chat:
            raise InputError(OLLAMA_NEEDS_CHAT)
        if server.kind in ("vllm", "sglang") and was_listed and not options.revision:
            _log.warning(
                "%s lists only where the weights of %s are, so cached answers are reused even if it was restarted "
                "with other weights there. Name each version with the option `revision`, or pass --no-cache.",
                *(url, self.name),
            )
        if replaced := replaced_settings(options.extra):
            _log.warning(
                "`extra` replaces the task's %s, so generated scores get another signature, and compare only with "
                "runs that replace them alike. It is better to change the task's `generation` settings.",
                ", ".join(replaced),
            )
        self._dialect = Dialect(self.name, options, server, is_ollama=server.kind == "ollama")
        self._generator = Generator(self._dialect)
        self._capabilities = Capabilities(self._dialect, self._probe, self._remembered_capability)
        # A name alone identifies a model only at OpenAI: any other server may call anything `gpt-4o`.
        unlisted = None if url == OPENAI else _hashed(url)
        return Identity(
            self._key,
            options.revision or (_hashed(facts) if facts.keys() - {"id", "owned_by"} else unlisted),
            self._prompt_format(),
            pinned={"base_url": url},
            plain_likelihoods=True,
            thinking=options.thinking,
            window=self._window or server.slot_length,
            prices=options.prices,
        )

    @property
    def _key(self) -> dict[str, Any]:
        options, server = self.options, self._dialect.server
        ignored = {"base_url", "thinking_markers", "thinking_open", *options.neutral}
        chosen = options.model_dump(exclude_defaults=True, exclude=ignored)
        key = {"name": self.name, "url": self._access.url, "options": chosen, "facts": server.facts}
        # Each of these sets aside answers that may be wrong, and leaves the keys of all other runs as they were.
        marks = {
            "distinct_draws": options.extra.get("seed") is not None,
            "neutral_sampling": server.kind == "sglang",
            "uncut_thinking": not options.chat and (options.thinking_open or options.thinking_markers),
        }
        return key | {name: mark for name, mark in marks.items() if mark}

    def _prompt_format(self) -> str:
        parts = ["chat" if self.options.chat else "plain"]
        if self.options.system is not None:
            parts.append(f"system prompt {_hashed(self.options.system)[:12]}")
        parts += [f"{field}={json.dumps(value)}" for field, value in replaced_settings(self.options.extra).items()]
        return ", ".join(parts)

    def _memory_key(self, topic: str, *more: object) -> list[object]:
        """Return the key under which the cache remembers something of this model."""
        return [topic, self._access.url, self.name, *more]

    @property
    def _probe_options(self) -> ServerOptions:
        """Return options with few retries, for asking what a server can do: some answer 500 to what they cannot."""
        return self.options.model_copy(update={"retries": min(self.options.retries, 4)})

    def _facts(self) -> dict[str, Any]:
        """Return what the server says of the weights. With it down, what it last said finds the cached answers."""
        options = self._probe_options.model_copy(update={"timeout": min(self.options.timeout, _LISTING_SECONDS)})
        read, remembered = functools.partial(listed_entry, name=self.name), self._resources.remembered
        key = self._memory_key("openai")
        try:
            entry = _only(Pool(self._access, options, self._meter, [lambda server: server.ask("models", None, read)]))
        except UnreachableError:
            self._is_down = True
            return remembered(key, None) or {}
        if isinstance(entry, ExhaustedError) and remembered(key, None):
            raise RunError(f"{self._access.url} does not say which weights it serves: {entry}. Is it loading?")
        if isinstance(entry, FailedError):
            return dict(remembered(key, {}))
        facts, self._created = stable_facts(entry), entry.get("created")
        # Where only the replies show that it is Ollama, the first weights' answers are cached without their time.
        if remembered(self._memory_key("ollama", facts), None) not in (None, self._created):
            facts["created"] = self._created
        return dict(remembered(key, facts))

    def _remember_ollama(self) -> None:
        server = self._dialect.server
        if self._dialect.is_ollama and "created" not in server.facts:
            self._resources.remembered(self._memory_key("ollama", server.facts), self._created)

    @property
    def _window(self) -> int | None:
        return self.options.window or self._dialect.server.facts.get("max_model_len")

    def check_capability(self, capability: str) -> None:
        if capability == "loglikelihood":
            self._capabilities.check_loglikelihood()
        elif capability == "tools":
            self._capabilities.check_tools()
        elif capability == "open_turn":
            # A server that has never been reached is of no known kind yet.
            if self._is_down and not self._dialect.server.facts and not self._dialect.server.is_openai:
                return
            self._capabilities.check_open_turn()

    def _probe(self, call: ServerCall[Answer]) -> Answer | FailedError:
        return _only(Pool(self._access, self._probe_options, self._meter, [call]))

    def _remembered_capability(self, capability: str, is_present: bool | None) -> object:
        """Remember a capability that a probe has shown, so that a cached run sends no request."""
        return self._resources.remembered(self._memory_key(capability, self._key), is_present)

    def describe(self) -> Mapping[str, Any]:
        facts = self._dialect.server.facts
        # The server's own name for its model may be a path on that machine.
        served = str(facts.get("root") or facts.get("id") or self.name).rpartition("/")[2]
        server = "ollama" if self._dialect.is_ollama else facts.get("owned_by")
        return {"served": served, "server": server, "window": self._window, "tokenizer": served}

    def preview(self, requests: Sequence[GenerationRequest | LikelihoodRequest]) -> Iterator[tuple[str, int | None]]:
        """The server applies its own chat template, so a chat is shown as the turns that are sent."""
        for request in requests:
            if isinstance(request, GenerationRequest):
                yield self._dialect.readable(request.prompt), None
            else:
                yield from super().preview([request])

    def generate(self, requests: Sequence[GenerationRequest]) -> Iterable[Mapping[int, Generation]]:
        if self._window and (most := max(request.max_tokens for request in requests)) >= self._window:
            raise InputError(f"max_tokens is {most}, which leaves no room in the window of {self._window}. Lower it.")
        repeats_prefill = False
        if any(request.prompt.has_open_turn for request in requests):
            if self._is_down and not self._dialect.server.facts:
                raise UnreachableError(f"cannot reach {self._access.url}. Is it up?")
            self._capabilities.check_open_turn()
            repeats_prefill = self._capabilities.repeats_prefill
        calls = [functools.partial(self._generator.generate, request, repeats_prefill) for request in requests]
        for batch in self._answers(calls, requests):
            yield {
                index: Generation("", error=str(answer)) if isinstance(answer, FailedError) else answer
                for index, answer in batch.items()
            }

    def loglikelihood(self, requests: Sequence[LikelihoodRequest]) -> Iterator[Mapping[int, Likelihood]]:
        if any(request.window or request.stride for request in requests):
            raise InputError("a server reads a text whole, so it takes no `window` or `stride`.")
        if any(request.prompt.tools for request in requests):
            raise InputError("a server scores a text after the plain prompt, which has no place for `tools`.")
        groups = defaultdict(list)
        for index, request in enumerate(requests):
            groups[request.prompt if request.is_reply and self.options.chat else index].append(index)
        calls: list[ServerCall[list[Likelihood]]] = [
            functools.partial(echo.score, self._dialect, self._capabilities.echo_offsets, requests[key])
            if isinstance(key, int)
            else functools.partial(self._generator.reply_likelihoods, [requests[n] for n in indices])
            for key, indices in groups.items()
        ]
        members = list(groups.values())
        for batch in self._answers(calls, [requests[indices[0]] for indices in members]):
            # A judge first asks one question, to learn whether replies can be weighed at all.
            if len(calls) == 1 and requests[0].is_reply and _lacks_logprobs(batch[0]):
                raise RunError(str(batch[0]))
            yield {
                index: Likelihood((), error=str(answer)) if isinstance(answer, FailedError) else answer[place]
                for number, answer in batch.items()
                for place, index in enumerate(members[number])
            }

    def _answers(
        self, calls: Sequence[ServerCall[Answer]], requests: Sequence[object]
    ) -> Iterator[dict[int, Answer | FailedError]]:
        """Run the call of each request. Failures are remembered at once, so that even a killed run knows them later."""
        options, remembered = self.options, self._resources.remembered
        if self._dialect.server.kind == "ollama" and "concurrency" not in options.model_fields_set:
            # By default it answers one request at a time, and the others would spend their `timeout` in its queue.
            options = options.model_copy(update={"concurrency": 1})
        if "timeout" not in options.model_fields_set:
            # Or the longest replies, which answer the hardest questions, would be the ones to go missing.
            most = max((each.max_tokens for each in requests if isinstance(each, GenerationRequest)), default=0)
            options = options.model_copy(update={"timeout": max(options.timeout, most * _SECONDS_FOR_A_TOKEN)})
        failures = self._memory_key("failures", self._key)
        failed_before = set()
        if remembered(failures, None):
            failed_before = {index for index, request in enumerate(requests) if remembered([failures, request], None)}
        for batch in self._within_budget(Pool(self._access, options, self._meter, calls, failed_before), requests):
            for index, answer in batch.items():
                if isinstance(answer, FailedError):
                    remembered(failures, True)
                    remembered([failures, requests[index]], True)
            self._remember_ollama()
            yield batch

    def _within_budget(
        self, pool: Pool[Answer], requests: Sequence[object]
    ) -> Iterator[dict[int, Answer | FailedError]]:
        """Make a budget hold for a run and its resumptions together, or each repeat would spend it again.

        The spending is noted under the last request that is unanswered, by which an unfinished run is known again.
        """
        remembered, spent, meter = self._resources.remembered, self._memory_key("spent", self._key), self._meter
        for request in requests if remembered(spent, None) else ():
            if note := remembered([spent, request], None):
                meter.resume(note)
                remembered([spent, request], [])
        if not (requests and (self.options.budget or self.options.token_budget)):
            yield from pool
            return
        remembered(spent, True)
        waiting, answered = list(range(len(requests))), set[int]()
        remembered([spent, requests[-1]], meter.note())
        for batch in pool:
            answered |= batch.keys()
            if waiting and waiting[-1] in answered:
                remembered([spent, requests[waiting[-1]]], [])
            while waiting and waiting[-1] in answered:
                waiting.pop()
            if waiting:
                remembered([spent, requests[waiting[-1]]], meter.note())
            yield batch


def _lacks_logprobs(answer: object) -> bool:
    return isinstance(answer, FailedError) and "logprobs" in str(answer)


def _only(pool: Pool[Answer]) -> Answer | FailedError:
    [batch] = pool
    return batch[0]


def _hashed(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
