"""What is asked of a model, and what it answers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness.api.thinking import Thinking, find_answer

_USUAL_THINKING = Thinking()


@dataclass(frozen=True, slots=True)
class Prompt:
    """A prompt in parts, so that an adapter can make chat turns of it, or drop whole shots to fit."""

    text: str = ""
    shots: tuple[tuple[str, str], ...] = ()
    """Solved examples, as (prompt, answer)."""
    instruction: str = ""
    """Stands once, before the shots."""
    delimiter: str = " "
    """Between a shot's prompt and its answer."""
    separator: str = "\n\n"
    """After each shot."""
    ending: str | None = None
    """Follows ``text``. If it is given, even empty, a prompt that is too long loses the end of ``text``."""

    def plain(self) -> str:
        """The prompt as one text, for a base model."""
        shots = "".join(prompt + self.delimiter + answer + self.separator for prompt, answer in self.shots)
        return self.instruction + shots + self.text + (self.ending or "")

    def messages(self) -> list[dict[str, str]]:
        """The prompt as chat turns; the instruction opens the first of them."""
        texts = [text for shot in self.shots for text in shot] + [self.text + (self.ending or "")]
        texts[0] = self.instruction + texts[0]
        return [{"role": ("user", "assistant")[turn % 2], "content": text} for turn, text in enumerate(texts)]


@dataclass(frozen=True, slots=True)
class GenerationRequest:
    """One draw. Its ``seed`` alone must decide the sampling, whatever else is in the batch."""

    prompt: Prompt
    max_tokens: int = 256
    stop: tuple[str, ...] = ()
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int | None = None
    seed: int = 0
    thinking: Thinking = _USUAL_THINKING
    is_chat: bool = False
    """The reply is a chat turn. The harness fills in this and ``thinking`` from the model's ``Identity``."""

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
    """``stop``, ``length``, or the adapter's own word, such as ``refusal``. All but ``stop`` are counted."""
    truncated: bool = False
    """The prompt was shortened to fit the model's window."""
    error: str | None = None
    """Why there is no answer. Such a draw is missing, not wrong, and is not cached."""
    input_tokens: int = 0
    output_tokens: int = 0
    """What a server charged for it."""
    thinking: Thinking = _USUAL_THINKING
    """The harness fills this in, from the model's ``Identity``."""
    dropped_settings: Sequence[str] = ()
    """The request's settings, such as ``temperature``, that the model would not take. They change the signature."""

    @property
    def answer(self) -> str | None:
        """The text without its thinking, or None if it ends before the thinking does."""
        return self.thinking.answer(self.text)


@dataclass(frozen=True, slots=True)
class LikelihoodRequest:
    """Score ``text`` after ``prompt``. A text longer than the window is scored in several windows."""

    prompt: Prompt
    text: str
    delimiter: str = ""
    """Scored as the start of ``text``, except after a chat template's assistant header."""
    rivals: tuple[str, ...] = ()
    """The texts that this one is compared with. If shots must be dropped, drop as many as the longest needs."""
    window: int | None = None
    """The most tokens to read at once, if fewer than the model can."""
    stride: int | None = None
    """How many new tokens each window after the first scores; by default a whole window's."""
    whole: bool = False
    """An encoder-decoder takes ``text`` as a training target: no delimiter, and its start and end tokens scored."""
    clip: bool = False
    """An encoder-decoder scores as much of a long ``text`` as fits, instead of giving an error."""
    is_reply: bool = False
    """``text`` is a one-token reply, such as a rating. A chat server can weigh those, and no other text."""


@dataclass(frozen=True, slots=True)
class Likelihood:
    logprobs: tuple[float, ...]
    """The natural logarithm of each token's probability."""
    greedy: bool = False
    """Every token was the model's first choice."""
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
    """The most tokens, special ones included, if fewer than the model can read."""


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
