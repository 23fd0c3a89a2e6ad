"""Cutting work into the chunks that workers take."""

import os
from collections.abc import Sequence
from typing import Any

_LARGEST = 512
"""The largest chunk size, which is a full batch on a GPU."""
_SMALLEST = 8
_CHUNKS_PER_WORKER = 3
_USEFUL_DRAWS = 128
"""A step of generation costs nearly the same for a few rows as for many."""
_USEFUL_CHARACTERS = 2**14
"""About this much text fills a few of a model's passes."""


def chunks(count: int, workers: int, shared: Sequence[int] = (), useful: int = _SMALLEST) -> list[range]:
    """Split ``count`` items into chunks.

    Large chunks come first, because they batch well, and small ones last, so that all workers end together.
    None but the last is smaller than ``useful``, unless that would leave a worker with nothing.

    ``shared[i]`` is how much item i has in common with the one before it. A cut moves to where that is least.
    """
    smallest = max(_SMALLEST, min(useful, -(-count // workers)))
    found, start = [], 0
    while start < count:
        size = min(_LARGEST, max(smallest, (count - start) // (_CHUNKS_PER_WORKER * workers)))
        # The last chunks are each a worker's fair share, so they may hardly grow.
        slack = size // 8 if size == smallest > _SMALLEST else size
        ends = range(min(count, start + size), min(count, start + size + slack) + 1)
        end = min(ends, key=lambda at: shared[at] if at < len(shared) else 0)
        found.append(range(start, end))
        start = end
    return found


def by_prefix(texts: Sequence[str], workers: int, useful: int = _SMALLEST) -> list[list[int]]:
    """Return chunks of indices that keep texts with a shared prefix together, so that a model reads it once."""
    order = sorted(range(len(texts)), key=texts.__getitem__)
    ordered = [texts[place] for place in order]
    shared = [len(os.path.commonprefix(pair)) for pair in zip(["", *ordered], ordered, strict=False)]  # noqa: RUF071
    return [order[each.start : each.stop] for each in chunks(len(texts), workers, shared, useful)]


def of_requests(requests: Sequence[Any], capability: str, workers: int) -> list[list[int]]:
    """Return chunks of a model's requests. A chunk is all that its worker can batch together."""
    prompts = [request.prompt.plain() for request in requests]
    if capability == "generate":
        return by_prefix(prompts, workers, _USEFUL_DRAWS)
    unshared = sum(map(len, {request.prompt.text for request in requests})) + sum(len(each.text) for each in requests)
    return by_prefix(prompts, workers, _USEFUL_CHARACTERS * len(requests) // (unshared + 1))
