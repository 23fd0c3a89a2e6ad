"""Choosing the solved examples that precede a sample."""

import functools
import random
from collections import defaultdict

from harness.api.errors import InputError
from harness.spec.render import RowView
from harness.spec.schema import FewShot

Shot = tuple[str, str]


class Shots:
    """A few-shot sampler.

    It draws from one random stream in the dataset's order, so that the prompts equal lm-eval's.
    """

    def __init__(self, spec: FewShot, pool: list[RowView], place: str) -> None:
        self._spec = spec
        self._place = place
        self._random = random.Random(spec.seed)
        self._shot = functools.cache(lambda index: pool[index].shot())
        self._latest: tuple[Shot, ...] = ()
        self._groups: dict[str | None, list[int]] = defaultdict(list)
        for index, view in enumerate(pool):
            self._groups[self._group(view)].append(index)

    @property
    def is_random(self) -> bool:
        """Whether a row's shots depend on the draws for the rows before it."""
        return self._spec.sampler == "random"

    def _group(self, view: RowView) -> str | None:
        return view.text("group") if self._spec.same_group else None

    def draw(self, view: RowView) -> tuple[Shot, ...]:
        """Return the shots for a row.

        A candidate with the same prompt and answer is taken to be the row itself, wherever it is stored, and is
        skipped.
        """
        count, pool, own = self._spec.count, self._groups[self._group(view)], view.shot()
        candidates = pool
        if self.is_random:
            drawn = self._random.sample(pool, min(len(pool), count + (self._spec.dataset is None)))
            candidates = drawn if self._enough(drawn, own) else list(dict.fromkeys(drawn + pool))
        shots: list[Shot] = []
        for index in candidates:
            if self._shot(index) != own:
                shots.append(self._shot(index))
            if len(shots) == count:
                # Rows with the same shots share one tuple, which is then hashed once.
                self._latest = self._latest if self._latest == tuple(shots) else tuple(shots)
                return self._latest
        within = f" in the group {self._group(view)!r}" if self._spec.same_group else ""
        raise InputError(
            f"{self._place}: {count} shots are asked for, but there are only {len(shots)} other rows{within}. "
            "Lower `count`, or name a `dataset` to draw from."
        )

    def _enough(self, drawn: list[int], own: Shot) -> bool:
        return sum(self._shot(index) != own for index in drawn) >= self._spec.count
