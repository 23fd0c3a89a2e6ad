"""Asking for generated text, and for the probabilities of short replies."""

import dataclasses
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from harness import Generation, GenerationRequest, InputError, Likelihood, LikelihoodRequest
from harness_openai import prefill, replies, tools
from harness_openai.connection import Connection
from harness_openai.dialect import Dialect
from harness_openai.errors import FailedError, RejectedError
from harness_openai.refusals import refused_field
from harness_openai.replies import Usage
from harness_openai.server import OLLAMA_FINGERPRINT, OLLAMA_NEEDS_CHAT

Answer = TypeVar("Answer")
_log = logging.getLogger("harness.openai")
_TRIES_FOR_CONTENT = 6


class Generator:
    """A generator asks one model, and finds out on the way which fields its server refuses."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._warnings: set[str] = set()

    async def generate(self, request: GenerationRequest, repeats_prefill: bool, connection: Connection) -> Generation:
        dialect, answers = self._dialect, []
        for _ in range(min(_TRIES_FOR_CONTENT, dialect.options.retries + 2)):
            answer, refused = await self.ask(request, connection, replies.generation)
            answers.append(answer)
            if dialect.stops(request) and "stop" not in refused and _may_be_cut(answer, request):
                request = dataclasses.replace(request, stop=())
            elif answer.finish_reason != replies.NO_CONTENT:
                break
        self._warn_of_sampling(request, refused)
        if request.prompt.has_open_turn:
            answer = self._continuation(answer, request, repeats_prefill)
        answer = dataclasses.replace(answer, tool_calls=tools.with_task_names(answer.tool_calls, request.prompt))
        # A token is never longer than a word, so fewer tokens than words mean that Ollama has dropped some.
        is_truncated = dialect.is_ollama and 0 < answer.input_tokens < len(request.prompt.plain().split())
        tokens_used = (Usage(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens) for reply in answers)
        dropped = dialect.dropped_settings(request, refused)
        return dataclasses.replace(
            answer,
            truncated=is_truncated,
            dropped_settings=dropped,
            reasoning_tokens=sum(reply.reasoning_tokens for reply in answers),
            **replies.total_usage(*tokens_used),
        )

    async def reply_likelihoods(
        self, requests: Sequence[LikelihoodRequest], connection: Connection
    ) -> list[Likelihood]:
        """Score several one-token replies to one prompt by one request. One that is not among the likeliest gets 0."""
        (top, tokens_used), _ = await self.ask(
            GenerationRequest(requests[0].prompt, max_tokens=1),
            connection,
            lambda reply: (replies.top_tokens(reply), replies.usage(reply)),
            {"logprobs": True, "top_logprobs": 20, "seed": 0},
        )
        if not top:
            raise FailedError("the server gives no `logprobs` for a chat's reply")
        likelihoods = []
        for number, request in enumerate(requests):
            share = math.fsum(math.exp(logprob) for token, logprob in top if token.strip() == request.text.strip())
            logprob = math.log(share) if share else -math.inf
            is_greedy = top[0][0].strip() == request.text.strip()
            likelihoods.append(Likelihood((logprob,), is_greedy, **(replies.total_usage() if number else tokens_used)))
        return likelihoods

    async def ask(
        self,
        request: GenerationRequest,
        connection: Connection,
        read: Callable[[Any], Answer],
        more_fields: Mapping[str, Any] | None = None,
    ) -> tuple[Answer, frozenset[str]]:
        """Ask again without each field that the server refuses. Return the answer, and those fields."""
        dialect = self._dialect
        refused = dialect.refused(request)
        while True:
            body = dialect.generation(request, refused, more_fields or {})
            try:
                answer = await connection.ask(dialect.path, body, lambda reply: read(self._detect_ollama(reply)))
            except RejectedError as error:
                if not (field := refused_field(error, body.keys() - refused - dialect.options.extra.keys())):
                    raise
                refused |= {field}
            else:
                # An error may name a field only because it quotes the prompt, so nothing is learnt from a failure.
                dialect.learn(request, refused)
                return answer, refused

    def _continuation(self, answer: Generation, request: GenerationRequest, repeats_prefill: bool) -> Generation:
        """Return only what the model has added to the open turn."""
        if self._dialect.is_ollama:
            self._warn_once(
                "is served by Ollama, which continues a last assistant turn only if the model's template leaves it "
                "open. Read a few outputs to check that they do not start afresh."
            )
        if not repeats_prefill:
            return answer
        return dataclasses.replace(answer, text=prefill.without_prefill(answer.text, request))

    def _detect_ollama(self, reply: Any) -> Any:
        """Note whether a reply is Ollama's, since a proxy may not pass on its list of models."""
        if reply.get("system_fingerprint") == OLLAMA_FINGERPRINT:
            self._dialect.is_ollama = True
            if not self._dialect.options.chat:
                raise InputError(OLLAMA_NEEDS_CHAT)
        return reply

    def _warn_of_sampling(self, request: GenerationRequest, refused: frozenset[str]) -> None:
        dialect = self._dialect
        if dropped := dialect.dropped_settings(request, refused):
            self._warn_once(f"cannot be given this {' or '.join(dropped)}, and samples with the server's default.")
        if "seed" in refused:
            self._warn_once("takes no seed, so a run without the cache will give other draws.")
        if dialect.is_ollama and dialect.is_sampled(request):
            self._warn_once(
                "is served by Ollama, which samples with the top_k, min_p and repeat_penalty of its Modelfile (top_k "
                "is 40 by default). No request can turn them off: set them to 0, 0 and 1 there."
            )

    def _warn_once(self, warning: str) -> None:
        if warning not in self._warnings:
            self._warnings.add(warning)
            _log.warning("%s %s", self._dialect.name, warning)


def _may_be_cut(reply: Generation, request: GenerationRequest) -> bool:
    """Return whether a stop string may have ended a reply before its answer: in the thinking, or just outside it."""
    return reply.finish_reason == "stop" and not (request.thinking.answer(reply.text) or "").strip()
