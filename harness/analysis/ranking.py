"""A result's samples in the order of a score."""

import math
import os
from typing import Any

from harness.api.errors import InputError, suggest
from harness.result.kinds import ArenaResult
from harness.result.read import load_result
from harness.result.schema import SAMPLES, Result


def rank_samples(
    result: Result | str | os.PathLike[str],
    score: str,
    *,
    descending: bool = False,
    minimum: float | None = None,
    maximum: float | None = None,
    top: int | None = None,
) -> list[dict[str, Any]]:
    """Return the records of `samples.jsonl`, from the lowest ``score`` up. Ties keep the dataset's order.

    Samples with no value come last, and are left out if a ``minimum`` or ``maximum`` is given.
    """
    result = result if isinstance(result, Result) else load_result(result)
    if isinstance(result, ArenaResult):
        raise InputError(f"{result.path}: an arena's samples have verdicts and no scores. See its {SAMPLES}.")
    if score not in result.scores:
        raise InputError(f"{result.path}: has no score {score!r}. {suggest(score, result.scores)}")
    if top is not None and top < 0:
        raise InputError(f"top must be 0 or more, not {top}.")
    low, high = -math.inf if minimum is None else minimum, math.inf if maximum is None else maximum
    valued, others = [], []
    for record in result.samples():
        if (value := record["scores"].get(score)) is None:
            others.append(record)
        elif low <= value <= high:
            valued.append(record)
    valued.sort(key=lambda record: record["scores"][score], reverse=descending)
    return (valued + others if minimum is maximum is None else valued)[:top]
