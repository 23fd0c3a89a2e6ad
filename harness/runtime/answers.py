"""Which of a model's answers are sound, and which of them the cache may keep."""

import math
from collections.abc import Mapping
from typing import Any

from harness.api.requests import Likelihood, LikelihoodRequest
from harness.digest import changed_fields

_ROUNDING = 1e-3
"""How far above 0 rounding can put a log-probability."""


def is_final(answer: Mapping[str, Any]) -> bool:
    """Return False for a server's fault, which may be mended by the next run."""
    return "error" not in answer and answer.get("cacheable", True)


def stored_likelihood(request: LikelihoodRequest, answer: Likelihood) -> dict[str, Any]:
    return changed_fields(checked_likelihood(request, answer))


def checked_likelihood(request: LikelihoodRequest, answer: Likelihood) -> Likelihood:
    """Return a failure in place of an answer that no language model could give."""
    if answer.error:
        return answer
    if any(map(math.isnan, answer.logprobs)):
        return Likelihood((), error="the model gave NaN; try a wider dtype")
    if max(answer.logprobs, default=0) > _ROUNDING:
        return Likelihood((), error="the model gave a log-probability above 0, as a logit or a loss would be")
    if request.text and not answer.logprobs:
        return Likelihood((), error="no token of the text was scored")
    return answer


def is_answer(capability: str, value: object) -> bool:
    """Return whether a cached value has the fields of an answer, and so is not damaged."""
    key, expected = ("text", str) if capability == "generate" else ("logprobs", list | tuple)
    return isinstance(value, dict) and isinstance(value.get(key), expected)
