"""Log-likelihoods from a server that echoes its prompt with each token's log-probability."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from harness import Likelihood, LikelihoodRequest, RunError
from harness_openai.connection import Connection
from harness_openai.dialect import Dialect
from harness_openai.errors import FailedError
from harness_openai.replies import Spent, added, usage

_PLACEHOLDER = -9999
"""What servers give for a log-probability that they do not know."""
_OPENING, _ENDINGS = "Every morning we count one, two, three, four,", (" five and six", " no more sheep")
_ROUNDING = 0.1


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float | None
    favourite: str | None = None
    best: float | None = None
    """The likeliest token at its place, and its log-probability."""


@dataclass(frozen=True)
class Habits:
    """What a server does with the tokens that it puts before a prompt."""

    listed: int
    unlisted: int | None
    """None if it does not count a prompt's tokens."""


@dataclass(frozen=True)
class Echo:
    tokens: Sequence[Token]
    """Those of the prompt, then the new ones that the server lists."""
    offsets: Sequence[int]
    usage: Spent

    def of_prompt(self, prompt: str, unlisted: int | None) -> Sequence[Token]:
        """Offsets drift where a token is part of a character, so the count is preferred."""
        if unlisted is not None and self.usage["input_tokens"]:
            return self.tokens[: self.usage["input_tokens"] - unlisted]
        return [token for token, offset in zip(self.tokens, self.offsets, strict=False) if offset < len(prompt)]


def _read(reply: Any) -> Echo:
    choice = reply["choices"][0]
    found = choice.get("logprobs") or {}
    texts, logprobs = found.get("tokens") or [], found.get("token_logprobs") or []
    tops = found.get("top_logprobs") or [None] * len(texts)
    rows = zip(texts, logprobs, tops, strict=True)
    tokens = [
        Token(text, logprob, *(max(top.items(), key=lambda each: each[1]) if top else ()))
        for text, logprob, top in rows
    ]
    offsets = found.get("text_offset") or [0, *itertools.accumulate(map(len, texts))]
    return Echo(tokens, offsets, usage(reply))


async def probe(dialect: Dialect, connection: Connection) -> Habits:
    """Refuses a server whose echo cannot be trusted."""
    (echo, one), (_, other) = [await _echoed(dialect, connection, _OPENING + ending) for ending in _ENDINGS]
    fork = _shared_length(one, other)
    if one[fork].best is None:
        raise _refusal(dialect, "it gives no `top_logprobs` for a prompt, by which they could be checked")
    # Two texts that part at one token have the same distributions up to that place, and no further.
    before = [(a.logprob, b.logprob) for a, b in zip(one[1:fork], other[1:fork], strict=True)]
    is_aligned = (
        all(math.isclose(a or 0, b or 0, abs_tol=_ROUNDING) for a, b in [*before, (one[fork].best, other[fork].best)])
        and one[fork].favourite == other[fork].favourite
        and one[fork].logprob != other[fork].logprob
        and one[fork + 1].best != other[fork + 1].best
    )
    if not is_aligned:
        raise _refusal(dialect, "its log-probabilities belong to other positions than their tokens")
    listed = max(n for n in range(fork) if "".join(token.text for token in one[n:]).endswith(_OPENING + _ENDINGS[0]))
    unlisted = echo.usage["input_tokens"] - len(one)
    return Habits(listed, unlisted if unlisted >= 0 else None)


async def _echoed(dialect: Dialect, connection: Connection, text: str) -> tuple[Echo, Sequence[Token]]:
    """With the tokens of the text alone."""
    try:
        echo = await connection.ask("completions", dialect.echo(text), _read)
    except FailedError as error:
        raise _refusal(dialect, f"it answers a request with `echo` by {error}") from None
    joined = itertools.accumulate(token.text for token in echo.tokens)
    count = next((n for n, start in enumerate(joined, 1) if start.endswith(text)), 0)
    if count < len(text.split()) or None in [token.logprob for token in echo.tokens[1:count]]:
        raise _refusal(dialect, "it ignores `echo`, and gives no log-probability for each token of a prompt")
    return echo, echo.tokens[:count]


def _refusal(dialect: Dialect, reason: str) -> RunError:
    return RunError(
        f"the server of {dialect.name} cannot score texts: {reason.rstrip('.')}. "
        "Use the `hf` adapter, vLLM, or llama-cpp-python with a start token."
    )


def _shared_length(one: Sequence[Token], other: Sequence[Token]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0].text == pair[1].text, zip(one, other, strict=False)))


def _is_greedy(token: Token) -> bool:
    return token.logprob is not None and token.best is not None and token.logprob >= token.best - 1e-6


async def score(
    dialect: Dialect, habits: Habits, request: LikelihoodRequest, connection: Connection
) -> list[Likelihood]:
    """From the first token that the prompt alone would not have, as the `hf` adapter does."""
    prompt = request.prompt.plain()
    whole, context = prompt + request.delimiter + request.text, prompt.rstrip()
    echo = await connection.ask("completions", dialect.echo(whole), _read)
    tokens, spent = echo.of_prompt(whole, habits.unlisted), echo.usage
    start = _start_of(whole[len(context) :], tokens) if context else habits.listed
    if start is None:
        alone = await connection.ask("completions", dialect.echo(context), _read)
        start = _shared_length(alone.of_prompt(context, habits.unlisted), tokens)
        spent = added(spent, alone.usage)
    scored = tokens[start:]
    logprobs = tuple(token.logprob for token in scored if token.logprob is not None and token.logprob > _PLACEHOLDER)
    if not scored or len(logprobs) < len(scored):
        raise FailedError("the server gave no probability for some token, as for the first of a text with no prompt")
    return [Likelihood(logprobs, all(map(_is_greedy, scored)), **spent)]


def _start_of(ending: str, tokens: Sequence[Token]) -> int | None:
    """Where the tokens begin that spell exactly this ending, if some do."""
    spelt = ""
    for start in reversed(range(len(tokens))):
        spelt = tokens[start].text + spelt
        if len(spelt) >= len(ending):
            # An empty token is part of a character, and could belong to either side.
            is_clear = spelt == ending and (start == 0 or tokens[start - 1].text)
            return start if is_clear else None
    return None
