"""Log-likelihoods from a server that echoes its prompt with each token's log-probability."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness import Likelihood, LikelihoodRequest
from harness_openai.connection import Connection
from harness_openai.dialect import Dialect
from harness_openai.errors import FailedError, NoEchoError, RejectedError
from harness_openai.replies import Usage, total_usage, usage

_PLACEHOLDER = -9999
"""Servers give this for a log-probability that they do not know."""
_OPENING, _ENDINGS = "Every morning we count one, two, three, four,", (" five and six", " no more sheep")
_ROUNDING = 0.1


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float | None
    top_token: str | None = None
    top_logprob: float | None = None
    """These two are the likeliest token at this position and its log-probability."""


@dataclass(frozen=True)
class EchoOffsets:
    """These count the tokens, such as a BOS token, that a server puts before a prompt."""

    listed: int
    """This many of them are in the echo."""
    unlisted: int | None
    """This many are only counted in the usage. It is None if the server does not count a prompt's tokens."""


@dataclass(frozen=True)
class Echo:
    tokens: Sequence[Token]
    """The prompt's tokens come first, and then the generated ones that the server lists."""
    offsets: Sequence[int]
    usage: Usage

    def of_prompt(self, prompt: str, unlisted: int | None) -> Sequence[Token]:
        """Return the prompt's tokens, by their count if possible: offsets drift where a token splits a character."""
        if unlisted is not None and self.usage["input_tokens"]:
            return self.tokens[: self.usage["input_tokens"] - unlisted]
        return [token for token, offset in zip(self.tokens, self.offsets, strict=False) if offset < len(prompt)]


def _read(reply: Any) -> Echo:
    choice = reply["choices"][0]
    listed = choice.get("logprobs") or {}
    texts, logprobs = listed.get("tokens") or [], listed.get("token_logprobs") or []
    tops = listed.get("top_logprobs") or [None] * len(texts)
    rows = zip(texts, logprobs, tops, strict=True)
    tokens = [
        Token(text, logprob, *(max(top.items(), key=lambda item: item[1]) if top else ()))
        for text, logprob, top in rows
    ]
    offsets = listed.get("text_offset") or [0, *itertools.accumulate(map(len, texts))]
    return Echo(tokens, offsets, usage(reply))


async def probe(dialect: Dialect, connection: Connection) -> EchoOffsets:
    """Measure the offsets with two short requests, and raise ``NoEchoError`` if the echo cannot be trusted."""
    (echo, one), (_, other) = [await _echoed(dialect, connection, _OPENING + ending) for ending in _ENDINGS]
    divergence = _shared_length(one, other)
    if one[divergence].top_logprob is None:
        raise NoEchoError(refusal(dialect, "it gives no `top_logprobs` for a prompt, by which they could be checked"))
    # Two texts that part at one token have the same distributions up to that place, and no further.
    before = [(a.logprob, b.logprob) for a, b in zip(one[1:divergence], other[1:divergence], strict=True)]
    is_aligned = (
        all(
            math.isclose(a or 0, b or 0, abs_tol=_ROUNDING)
            for a, b in [*before, (one[divergence].top_logprob, other[divergence].top_logprob)]
        )
        and one[divergence].top_token == other[divergence].top_token
        and one[divergence].logprob != other[divergence].logprob
        and one[divergence + 1].top_logprob != other[divergence + 1].top_logprob
    )
    if not is_aligned:
        raise NoEchoError(refusal(dialect, "its log-probabilities belong to other positions than their tokens"))
    listed = max(
        n for n in range(divergence) if "".join(token.text for token in one[n:]).endswith(_OPENING + _ENDINGS[0])
    )
    unlisted = echo.usage["input_tokens"] - len(one)
    return EchoOffsets(listed, unlisted if unlisted >= 0 else None)


async def _echoed(dialect: Dialect, connection: Connection, text: str) -> tuple[Echo, Sequence[Token]]:
    """Return the server's echo of a text, and those of its tokens that belong to the text."""
    try:
        echo = await connection.ask("completions", dialect.echo(text), _read)
    except FailedError as error:
        is_certain = isinstance(error, RejectedError) and error.status != 403
        message = refusal(dialect, f"it answers a request with `echo` by {error}")
        raise NoEchoError(message, is_certain=is_certain) from None
    joined = itertools.accumulate(token.text for token in echo.tokens)
    count = next((n for n, start in enumerate(joined, 1) if start.endswith(text)), 0)
    if count < len(text.split()) or None in [token.logprob for token in echo.tokens[1:count]]:
        raise NoEchoError(
            refusal(dialect, "it ignores `echo`, and gives no log-probability for each token of a prompt")
        )
    return echo, echo.tokens[:count]


def refusal(dialect: Dialect, reason: str) -> str:
    """Return the sentences that tell the user why this model has no log-likelihoods."""
    return (
        f"the server of {dialect.name} cannot score texts: {reason.rstrip('.')}. "
        "Use the `hf` adapter, vLLM, or llama-cpp-python with a BOS token."
    )


def _shared_length(one: Sequence[Token], other: Sequence[Token]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0].text == pair[1].text, zip(one, other, strict=False)))


def _is_greedy(token: Token) -> bool:
    return token.logprob is not None and token.top_logprob is not None and token.logprob >= token.top_logprob - 1e-6


async def score(
    dialect: Dialect, offsets: EchoOffsets, request: LikelihoodRequest, connection: Connection
) -> list[Likelihood]:
    """Score a text from the first token that the prompt alone would not have, as the `hf` adapter does."""
    prompt = request.prompt.plain()
    whole, context = prompt + request.delimiter + request.text, prompt.rstrip()
    echo = await connection.ask("completions", dialect.echo(whole), _read)
    tokens, tokens_used = echo.of_prompt(whole, offsets.unlisted), echo.usage
    start = _start_of(whole[len(context) :], tokens) if context else offsets.listed
    if start is None:
        alone = await connection.ask("completions", dialect.echo(context), _read)
        own = alone.of_prompt(context, offsets.unlisted)
        # lm-eval cuts by the count, and so skips a token that spans the join.
        start = len(own) if request.rules == "lm-eval" else _shared_length(own, tokens)
        tokens_used = total_usage(tokens_used, alone.usage)
    scored = tokens[start:]
    logprobs = tuple(token.logprob for token in scored if token.logprob is not None and token.logprob > _PLACEHOLDER)
    if not scored or len(logprobs) < len(scored):
        raise FailedError("the server gave no probability for some token, as for the first of a text with no prompt")
    return [Likelihood(logprobs, all(map(_is_greedy, scored)), **tokens_used)]


def _start_of(ending: str, tokens: Sequence[Token]) -> int | None:
    """Return the index from which the tokens spell exactly this ending, or None if there is none."""
    spelt = ""
    for start in reversed(range(len(tokens))):
        spelt = tokens[start].text + spelt
        if len(spelt) >= len(ending):
            # An empty token is part of a character, and could belong to either side.
            is_clear = spelt == ending and (start == 0 or tokens[start - 1].text)
            return start if is_clear else None
    return None
