"""Generated text, and the probabilities of short replies."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, TypedDict

from harness import Generation, GenerationRequest, Likelihood, LikelihoodRequest
from harness_openai.connection import Connection, FailedError
from harness_openai.dialect import Dialect

NO_CONTENT = "no_content"
PLACEHOLDER = -9999
"""What servers give for a log-probability that they do not know."""
_TRIES_FOR_CONTENT = 6


class Spent(TypedDict):
    input_tokens: int
    output_tokens: int


def usage(reply: Any) -> Spent:
    counts = reply.get("usage") or {}
    return Spent(
        input_tokens=int(counts.get("prompt_tokens") or 0), output_tokens=int(counts.get("completion_tokens") or 0)
    )


def added(*parts: Spent) -> Spent:
    return Spent(
        input_tokens=sum(each["input_tokens"] for each in parts),
        output_tokens=sum(each["output_tokens"] for each in parts),
    )


async def generate(dialect: Dialect, request: GenerationRequest, connection: Connection) -> Generation:
    body, answers = dialect.generation(request), []
    for _ in range(min(_TRIES_FOR_CONTENT, dialect.options.retries + 2)):
        answers.append(last := await connection.ask(dialect.path, body, _generation))
        is_thinking = last.text.lstrip().startswith("<think>") and "</think>" not in last.text
        if is_thinking and last.finish_reason == "stop" and "stop" in body:
            del body["stop"]  # The server stopped inside the thinking. The harness applies the stops to the answer.
        elif last.finish_reason != NO_CONTENT:
            break
    # A token is never longer than a word, so fewer tokens than words mean that some were dropped.
    is_cut = dialect.cuts_prompts and 0 < last.input_tokens < len(request.prompt.plain().split())
    spent = added(*(Spent(input_tokens=each.input_tokens, output_tokens=each.output_tokens) for each in answers))
    return dataclasses.replace(last, truncated=is_cut, **spent)


def _generation(reply: Any) -> Generation:
    choice = reply["choices"][0]
    message = choice["message"] if "message" in choice else {"content": choice["text"]}
    content, reason = message.get("content"), choice.get("finish_reason") or "stop"
    if not isinstance(content, str | None) or reason in ("abort", "error"):
        raise ValueError(reason)
    thinking = message.get("reasoning_content") or message.get("reasoning")
    if refusal := message.get("refusal"):
        content, reason = str(refusal), "refusal"
    elif thinking:
        content = f"<think>{thinking}" + (f"</think>{content}" if content else "")
    elif content is None and reason == "stop":
        reason = NO_CONTENT
    return Generation(content or "", str(reason), **usage(reply))


async def weigh_replies(
    dialect: Dialect, requests: Sequence[LikelihoodRequest], connection: Connection
) -> list[Likelihood]:
    """Of several one-token replies to one prompt, from one request. One that is not among the likeliest gets 0."""
    top, spent = await connection.ask(dialect.path, dialect.first_token(requests[0].prompt), _top_tokens)
    if not top:
        raise FailedError("the server gives no `logprobs` for a chat's reply")
    found = []
    for number, request in enumerate(requests):
        share = math.fsum(math.exp(logprob) for token, logprob in top if token.strip() == request.text.strip())
        logprob = math.log(share) if share else -math.inf
        found.append(
            Likelihood((logprob,), top[0][0].strip() == request.text.strip(), **(added() if number else spent))
        )
    return found


def _top_tokens(reply: Any) -> tuple[list[tuple[str, float]], Spent]:
    tokens = (reply["choices"][0].get("logprobs") or {}).get("content") or [{}]
    top = [(str(each["token"]), float(each["logprob"])) for each in tokens[0].get("top_logprobs") or ()]
    return sorted(top, key=lambda each: -each[1]), usage(reply)
