"""Cutting work into the chunks that workers take."""

import os
from collections.abc import Sequence

_LARGEST = 512
"""The largest chunk size, which bounds the work that a stopped run loses."""
_SMALLEST = 8
_CHUNKS_PER_WORKER = 3


def chunks(count: int, workers: int, shared: Sequence[int] = ()) -> list[range]:
    """Split ``count`` items into chunks.

    Large chunks come first, because they batch well, and small ones last, so that all workers end together.

    ``shared[i]`` is how much item i has in common with the one before it. A cut moves to where that is least.
    """
    found, start = [], 0
    while start < count:
        size = min(_LARGEST, max(_SMALLEST, (count - start) // (_CHUNKS_PER_WORKER * workers)))
        ends = range(min(count, start + size), min(count, start + 2 * size) + 1)
        end = min(ends, key=lambda at: shared[at] if at < len(shared) else 0)
        found.append(range(start, end))
        start = end
    return found


def by_prefix(texts: Sequence[str], workers: int) -> list[list[int]]:
    """Return chunks of indices that keep texts with a shared prefix together, so that a model reads it once."""
    order = sorted(range(len(texts)), key=texts.__getitem__)
    ordered = [texts[place] for place in order]
    shared = [len(os.path.commonprefix(pair)) for pair in zip(["", *ordered], ordered, strict=False)]  # noqa: RUF071
    return [order[each.start : each.stop] for each in chunks(len(texts), workers, shared)]
