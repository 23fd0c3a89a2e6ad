"""The checks that every model adapter must pass for its answers to be cached one by one."""

import dataclasses
import logging
import math
from collections.abc import Iterator, Sequence
from typing import Any

from harness.api.errors import HarnessError, InputError, explain
from harness.api.model import Model
from harness.api.requests import GenerationRequest, LikelihoodRequest, Prompt
from harness.runtime.client import Client

_log = logging.getLogger(__name__)
_PROMPTS = (
    "One, two, three,",
    "The ferry left the harbour at noon, and by evening it had",
    "Bread is made of",
    "서울은",
)
_TOLERANCE = 2e-3


def model_problems(client: Client) -> list[str]:
    offered = [name for name in ("generate", "loglikelihood") if client.has(name)]
    if not offered:
        raise InputError(f"{client.label} has neither `generate` nor `loglikelihood`, which are what is checked.")
    problems, model = list[str](), client.identified
    for name in offered:
        try:
            is_generation = name == "generate"
            problems += (
                _generation_problems(model, client.is_chat(name)) if is_generation else _likelihood_problems(model)
            )
        except Exception as error:
            # A chat server generates, and refuses to score texts.
            if isinstance(error, HarnessError) and name == offered[-1] and len(offered) > 1:
                _log.warning("%s is checked only in part: %s", client.label, error)
            else:
                problems.append(f"`{name}` fails: {explain(error)}")
    return problems


def _answers(ask: Any, requests: Sequence[Any]) -> list[Any]:
    found = sorted((item for batch in ask(requests) for item in batch.items()), key=lambda item: item[0])
    if [index for index, _ in found] != list(range(len(requests))):
        raise ValueError(f"{len(requests)} requests got answers for the indices {[index for index, _ in found]}")
    if error := next((answer.error for _, answer in found if answer.error), None):
        raise ValueError(error)
    return [answer for _, answer in found]


def _generation_problems(model: Model, is_chat: bool) -> Iterator[str]:
    greedy = [GenerationRequest(Prompt(text), max_tokens=12) for text in _PROMPTS]
    requests = greedy + [dataclasses.replace(each, temperature=1, seed=seed) for seed, each in enumerate(greedy, 1)]
    together = [each.text for each in _answers(model.generate, requests)]
    for request, text in zip(requests, together, strict=True):
        if (alone := _answers(model.generate, [request])[0].text) != text:
            cause = "its seed must decide a draw" if request.temperature else "answers must keep their order"
            yield f"{request.prompt.text!r} gets {alone!r} alone and {text!r} in a batch: {cause}"
            return
    for request, text in zip(greedy, together, strict=False):
        if stop := text[len(text) // 2 :].strip()[:2]:
            (found,) = _answers(model.generate, [dataclasses.replace(request, stop=(stop,))])
            # The harness cuts off the stop itself.
            # A chat server is not sent stops, since it would apply them inside thinking too.
            if found.text.removesuffix(stop) != text[: text.index(stop)] and not (is_chat and found.text == text):
                yield f"the stop {stop!r} is not honoured: {text!r} becomes {found.text!r}"
                return


def _likelihood_problems(model: Model) -> Iterator[str]:
    requests = [
        LikelihoodRequest(Prompt(prompt), text, " ") for prompt in _PROMPTS for text in ("four", "flour and salt")
    ]
    for request, found in zip(requests, _answers(model.loglikelihood, requests), strict=True):
        if not found.logprobs or not all(each <= 1e-6 for each in found.logprobs):
            yield f"{request.text!r} gets {found.logprobs}, which are no log-probabilities"
            return
        (alone,) = _answers(model.loglikelihood, [request])
        if not math.isclose(alone.total, found.total, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE):
            yield f"{request.text!r} gets {alone.total:.4f} alone and {found.total:.4f} in a batch"
            return
