"""`--subset N`: the same random samples of a task for every model."""

import heapq
from collections import defaultdict
from collections.abc import Sequence

from harness.api.sample import Sample
from harness.digest import digest


def subset_of(samples: Sequence[Sample], size: int) -> Sequence[Sample]:
    """Return some samples in their order. Each group has its share of them, and at least one if ``size`` allows.

    The samples are ordered by a hash of their ids, which no version of a library can change.
    """
    if size >= len(samples):
        return samples
    groups: dict[str | None, list[str]] = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: digest(["subset", sample.id])):
        groups[sample.group].append(sample.id)
    # Each place goes to the group that is furthest below its share, by Sainte-Laguë's rule.
    claims = (
        (((2 * taken + 1) / len(ids) if taken else 0, rank), sample_id)
        for rank, ids in enumerate(groups.values())
        for taken, sample_id in enumerate(ids)
    )
    chosen = {sample_id for _, sample_id in heapq.nsmallest(size, claims)}
    return [sample for sample in samples if sample.id in chosen]
