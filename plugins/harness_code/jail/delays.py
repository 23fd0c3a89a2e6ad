"""Measures how long a program's processes and threads have waited for a core.

The kernel forgets a task's wait when the task ends, so a program that starts any is sampled while it runs.
"""

import math
import time

from . import tasks

_SAMPLING_SECONDS = 0.05


class Delays:
    def __init__(self, child: int) -> None:
        self.next_sample = math.inf
        self._child = child
        self._queued: dict[int, float] = {}
        self.alive: set[int] = set()
        self._unobserved = 0.0
        self._has_new_task = False
        self._last: tuple[float, float | None] | None = None

    @property
    def longest(self) -> float:
        """Return the longest wait of one task. Waits may overlap, so their sum could exceed the program's delay."""
        return max(self._queued.values(), default=0)

    @property
    def of_other_tasks(self) -> float:
        """Return the most that all tasks but the first can have waited together."""
        return self._unobserved + sum(seconds for task, seconds in self._queued.items() if task != self._child)

    def expect_task(self) -> None:
        """Note that the program may now start a task, which could end before any sample shows it."""
        if self._last is None:
            self._mark()
        self._has_new_task = True

    def sample(self) -> None:
        last, alive = self._last, tasks.in_group(self._child)
        for task in alive:
            self._queued[task] = max(self._queued.get(task, 0), tasks.seconds_queued(task))
        now, pressure = self._mark()
        if last and (self._has_new_task or self.alive - alive):
            # A task that has ended may have waited ever since the last sample, but only while some task did.
            stalled = math.inf if pressure is None or last[1] is None else pressure - last[1]
            self._unobserved += min(now - last[0], stalled)
        self.alive, self._has_new_task = alive, False

    def _mark(self) -> tuple[float, float | None]:
        self._last = time.monotonic(), tasks.seconds_of_pressure()
        self.next_sample = self._last[0] + _SAMPLING_SECONDS
        return self._last
