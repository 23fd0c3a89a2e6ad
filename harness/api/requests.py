"""The requests that are sent to a model, and the answers that it returns."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from harness.api.thinking import Thinking, find_answer

_USUAL_THINKING = Thinking()


@dataclass(frozen=True, slots=True)
class Prompt:
    """A prompt in parts, so that an adapter can make chat turns of it, or drop whole shots to fit."""

    text: str = ""
    shots: tuple[tuple[str, str], ...] = ()
    """The few-shot examples, each as (prompt, answer)."""
    instruction: str = ""
    """The text that stands once, before the shots."""
    delimiter: str = " "
    """The text between a shot's prompt and its answer."""
    separator: str = "\n\n"
    """The text after each shot."""
    ending: str | None = None
    """The text that follows ``text``.

    If it is given, even empty, a prompt that is too long loses the end of ``text``.
    """
    system: str = ""
    """The task's system turn."""
    conversation: str = ""
    """Chat turns as JSON, which stand in place of the shots and ``text``. Read them with ``messages``."""
    tools: str = ""
    """Function schemas as JSON, which keeps the order of their keys. Read them with ``functions``."""

    @classmethod
    def from_messages(cls, messages: Sequence[Mapping[str, Any]], tools: Sequence[Mapping[str, Any]] = ()) -> Self:
        """Make a prompt of OpenAI-style chat turns and of function schemas, with or without OpenAI's wrapper."""
        start = next((index for index, turn in enumerate(messages) if turn["role"] != "system"), len(messages))
        system = "\n\n".join(turn["content"] for turn in messages[:start] if turn["content"])
        functions = [tool.get("function", tool) for tool in tools]
        return cls(
            system=system,
            conversation=json.dumps(list(messages[start:]), ensure_ascii=False),
            tools=json.dumps(functions, ensure_ascii=False) if functions else "",
        )

    def plain(self) -> str:
        """Return the prompt as one text, for a base model. Each turn of a conversation is labelled with its role."""
        system = self.system and self.system + "\n\n"
        if self.conversation:
            turns = [f"{turn['role'].title()}: {turn.get('content') or ''}" for turn in json.loads(self.conversation)]
            return system + "\n\n".join(turns if self.has_open_turn else [*turns, "Assistant:"])
        shots = "".join(prompt + self.delimiter + answer + self.separator for prompt, answer in self.shots)
        return system + self.instruction + shots + self.text + (self.ending or "")

    def messages(self, system: str | None = None) -> list[dict[str, Any]]:
        """Return the prompt as OpenAI-style chat turns. The instruction opens the first user turn.

        ``system`` is the model's own. It stands before the task's in the same turn, since many templates allow one.
        """
        both = "\n\n".join(filter(None, [system, self.system]))
        opening = [{"role": "system", "content": both}] if both else []
        if self.conversation:
            return [*opening, *json.loads(self.conversation)]
        texts = [text for shot in self.shots for text in shot] + [self.text + (self.ending or "")]
        texts[0] = self.instruction + texts[0]
        return opening + [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]

    def functions(self) -> list[dict[str, Any]]:
        """Return the tools that the model may call, each as ``{name, description, parameters}``."""
        return list(json.loads(self.tools or "[]"))

    @property
    def has_open_turn(self) -> bool:
        """Whether the last turn is the assistant's. The model then continues that turn, and starts no new one."""
        return bool(self.conversation) and [turn["role"] for turn in self.messages()[-1:]] == ["assistant"]


@dataclass(frozen=True, slots=True)
class GenerationRequest:
    """A request for one generation. Its ``seed`` alone must decide the sampling, whatever else is in the batch."""

    prompt: Prompt
    max_tokens: int = 256
    stop: tuple[str, ...] = ()
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int | None = None
    seed: int = 0
    thinking: Thinking = _USUAL_THINKING
    is_chat: bool = False
    """Whether the reply is a chat turn. The harness fills in this and ``thinking`` from the model's ``Identity``."""
    rules: str = ""
    """The name of another harness, whose way with tokens an adapter follows if it knows it. `hf` knows ``lm-eval``."""

    def stop_index(self, text: str) -> int | None:
        """Return where generated text must be cut, if anywhere.

        A stop string does not count inside the thinking, nor in the blank space that opens a chat reply.
        """
        span = find_answer(text, self.thinking, self.stop, self.is_chat) if self.stop else None
        return span.stop if span else None


@dataclass(frozen=True, slots=True)
class Generation:
    text: str
    finish_reason: str = "stop"
    """The reason why generation ended.

    It is ``stop``, ``length``, or the adapter's own word, such as ``refusal``. The result counts all but ``stop``.
    """
    truncated: bool = False
    """Whether the prompt was shortened to fit the model's context length."""
    error: str | None = None
    """The reason why there is no answer. Such a draw is missing, not wrong, and is not cached."""
    input_tokens: int = 0
    output_tokens: int = 0
    """The number of output tokens that a server charged for."""
    thinking: Thinking = _USUAL_THINKING
    """The harness fills this in, from the model's ``Identity``."""
    cacheable: bool = True
    """Set this to False for a reply that is scored, but that the next run should ask for again."""
    dropped_settings: Sequence[str] = ()
    """The request's settings, such as ``temperature``, that the model would not take. They change the signature."""
    tool_calls: Sequence[Mapping[str, Any]] = ()
    """The calls in the reply, each as ``{name, arguments}``. They are no part of ``text``.

    ``arguments`` is a mapping, or the model's own text if that is not a JSON object.
    """
    reasoning_tokens: int = 0
    """How many of ``output_tokens`` were thinking, if the server says so."""

    @property
    def answer(self) -> str | None:
        """The text without its thinking, or None if it ends before the thinking does."""
        return self.thinking.answer(self.text)


@dataclass(frozen=True, slots=True)
class LikelihoodRequest:
    """A request to score ``text`` after ``prompt``. A text over the context length is scored in several windows."""

    prompt: Prompt
    text: str
    delimiter: str = ""
    """The text that is scored as the start of ``text``, except after a chat template's assistant header."""
    rivals: tuple[str, ...] = ()
    """The other choices that this text is compared with.

    If shots must be dropped, drop as many as the longest needs.
    """
    window: int | None = None
    """The context length to use, in tokens, if it is less than the model's own."""
    stride: int | None = None
    """The number of new tokens that each window after the first scores. By default it is a whole window's."""
    whole: bool = False
    """Whether an encoder-decoder takes ``text`` as a training target, with no delimiter and with BOS and EOS scored.

    Under another harness's ``rules``, it marks a document for that harness's rolling log-likelihood.
    """
    clip: bool = False
    """Whether an encoder-decoder scores as much of a long ``text`` as fits, instead of giving an error."""
    is_reply: bool = False
    """Whether ``text`` is a one-token reply, such as a rating. A chat server can score those, and no other text."""
    rules: str = ""
    """As in ``GenerationRequest``."""


@dataclass(frozen=True, slots=True)
class Likelihood:
    logprobs: tuple[float, ...]
    """The natural logarithm of each token's probability."""
    greedy: bool = False
    """Whether every token was the model's first choice."""
    truncated: bool = False
    error: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def total(self) -> float:
        return math.fsum(self.logprobs)


@dataclass(frozen=True, slots=True)
class Distributions:
    """The model's whole next-token distribution at some consecutive scored tokens of one request."""

    request: int
    """The request's index."""
    tokens: tuple[int, ...]
    """The ids of the tokens that really came next."""
    logprobs: Any
    """A NumPy array of natural logarithms, as [token, vocabulary]."""
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class TokenizeRequest:
    """A text as an encoder reads it: between its special tokens, and cut at the end to fit."""

    text: str
    window: int | None = None
    """The most tokens to keep, special ones included, if that is less than the model's context length."""


@dataclass(frozen=True, slots=True)
class Tokenized:
    ids: tuple[int, ...]
    pieces: tuple[str, ...]
    """Each token as text."""
    markers: tuple[bool, ...]
    """Whether each token is the classifier or separator token, as ``[CLS]`` and ``[SEP]`` are."""
    continues: tuple[bool, ...]
    """Whether each token is a later piece of a word."""
    truncated: bool = False
