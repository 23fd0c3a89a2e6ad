"""Finding out what a served model can do, with as few requests as possible."""

import functools
from collections.abc import Callable
from typing import Protocol

from harness import Generation, GenerationRequest, InputError, Prompt, RunError
from harness_openai import echo, prefill, replies
from harness_openai.connection import Connection
from harness_openai.dialect import Dialect
from harness_openai.errors import FailedError, NoEchoError, NotFoundError, RejectedError
from harness_openai.generation import Generator
from harness_openai.pool import Answer, ServerCall

_OPENAI_BASE_MODELS = ("davinci", "babbage")
_SELF_HOSTED = ("llamacpp", "vllm", "sglang")
_GREETING = [{"role": "user", "content": "Hello."}]
_PROBE_TOOL = {"name": "greet", "description": "Greet the user.", "parameters": {"type": "object", "properties": {}}}


class _Runner(Protocol):
    def __call__(self, call: ServerCall[Answer], /) -> Answer | FailedError: ...


class Capabilities:
    """Each check raises ``InputError`` only if the model surely lacks the capability.

    A server that is down, busy or out of credit proves nothing, and all the run's answers may be in the cache.
    """

    def __init__(self, dialect: Dialect, run: _Runner, remembered: Callable[[str, bool | None], object]) -> None:
        self._dialect = dialect
        self._run = run
        self._remembered = remembered

    def check_loglikelihood(self) -> None:
        dialect = self._dialect
        if dialect.is_ollama:
            raise InputError(echo.refusal(dialect, "Ollama gives no log-probabilities for a prompt"))
        if dialect.server.is_openai and not any(family in dialect.name for family in _OPENAI_BASE_MODELS):
            raise InputError(echo.refusal(dialect, "OpenAI gives no log-probabilities for a prompt to this model"))
        if self._remembered("echo", None):
            return
        try:
            _ = self.echo_offsets
        except NoEchoError as error:
            # llama.cpp answers 500 to some requests that it cannot serve.
            if error.is_certain or dialect.server.kind == "llamacpp":
                raise InputError(str(error)) from None
        except NotFoundError:
            # A wrong name or address gets the same answer, but then a chat fails too.
            if dialect.options.chat and isinstance(self._ask(Prompt.from_messages(_GREETING)), Generation):
                raise InputError(echo.refusal(dialect, "it serves this model only as a chat")) from None
        except RunError:
            return

    @functools.cached_property
    def echo_offsets(self) -> echo.EchoOffsets:
        offsets = self._run(functools.partial(echo.probe, self._dialect))
        assert not isinstance(offsets, FailedError)
        self._remembered("echo", True)
        return offsets

    def check_tools(self) -> None:
        dialect = self._dialect
        if not dialect.options.chat:
            raise InputError(f"{dialect.name} can be given tools only by the chat endpoint. Leave chat=true.")
        if "tools" in dialect.options.extra:
            raise InputError(f"the `tools` in `extra` of {dialect.name} would replace the task's. Leave them out.")
        if dialect.server.kind not in _SELF_HOSTED or self._remembered("tools", None):
            return
        # These servers leave the tools to the chat template, and say nothing if it drops them.
        with_tools = self._ask(Prompt.from_messages(_GREETING, [_PROBE_TOOL]))
        without_tools = self._ask(Prompt.from_messages(_GREETING)) if with_tools else None
        if not isinstance(without_tools, Generation):
            return
        if isinstance(with_tools, RejectedError):
            raise InputError(f"the server of {dialect.name} refuses tools: {with_tools}")
        if isinstance(with_tools, Generation) and 0 < with_tools.input_tokens == without_tools.input_tokens:
            raise InputError(
                f"the server of {dialect.name} ignores tools, because the model's chat template has no place for "
                "them. Start it with a template that has, or use the `hf` adapter."
            )
        self._remembered("tools", True)

    def check_open_turn(self) -> None:
        dialect = self._dialect
        if dialect.options.chat and dialect.server.kind not in prefill.FIELDS_BY_SERVER:
            raise InputError(
                f"the server of {dialect.name} is not known to continue a last assistant turn, and may start a new "
                "one instead. End the task's `messages` with a user turn, or use vLLM, SGLang, llama.cpp, Ollama, "
                "the `hf` adapter, or chat=false for a base model."
            )

    @functools.cached_property
    def repeats_prefill(self) -> bool:
        """Return whether replies may begin with the open turn. A real one cannot tell: "1" may be followed by "1"."""
        if not self._dialect.options.chat or self._dialect.server.kind not in prefill.MAY_REPEAT:
            return False
        answer = self._ask(prefill.PROBE)
        return not isinstance(answer, Generation) or prefill.PROBE_TEXT in answer.text

    def _ask(self, prompt: Prompt) -> Generation | RejectedError | None:
        """Ask for one token, bypassing the cache. Return None if the server fails for reasons of its own."""
        generator = Generator(self._dialect)

        async def ask(connection: Connection) -> Generation:
            answer, _ = await generator.ask(GenerationRequest(prompt, max_tokens=1), connection, replies.generation)
            return answer

        try:
            answer = self._run(ask)
        except RunError:
            return None
        return answer if isinstance(answer, Generation | RejectedError) else None
