"""Limits how many of a program's processes and threads are alive at once."""

import time

from . import tasks

MAX_ALIVE = 64
"""The first task is not counted. RLIMIT_NPROC cannot do this, since it counts for the whole user and spares root."""

_RECOUNTS, _PAUSE_SECONDS = 20, 0.005


class Headcount:
    def __init__(self, group: int) -> None:
        self._group = group
        self._upper_bound = 0
        """No more tasks than this are alive or being made, besides the first."""
        self._creators: set[int] = set()
        """These are the tasks whose last creation may still be under way."""

    def admit(self, creator: int) -> bool:
        """Return whether this task may start another, and if so, count that one."""
        self._creators.discard(creator)
        if self._upper_bound >= MAX_ALIVE:
            self._recount(creator)
        if self._upper_bound >= MAX_ALIVE:
            return False
        self._upper_bound += 1
        self._creators.add(creator)
        return True

    def _recount(self, creator: int) -> None:
        for _ in range(_RECOUNTS):
            # Before the listing, so that a task which is being made is in one count or the other.
            self._creators = set(filter(tasks.is_active, self._creators))
            alive = tasks.in_group(self._group)
            if creator not in alive:  # /proc hides the program, so nothing is known to have ended.
                return
            self._upper_bound = min(self._upper_bound, len(alive) - 1 + len(self._creators))
            if self._upper_bound < MAX_ALIVE or not any(map(tasks.is_active, alive - {creator})):
                return
            time.sleep(_PAUSE_SECONDS)  # A thread that has been joined still needs a core to end.
