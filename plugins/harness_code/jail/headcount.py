"""The limit on a program's processes and threads that are alive at once."""

import time

from . import tasks

MOST_ALIVE = 64
"""Besides the first. RLIMIT_NPROC cannot do this: it counts for the whole user, and spares root."""

_RECOUNTS, _PAUSE_SECONDS = 20, 0.005


class Headcount:
    def __init__(self, group: int) -> None:
        self._group = group
        self._most = 0
        """No more tasks than this are alive or being made, besides the first."""
        self._creators: set[int] = set()
        """The tasks whose last creation may still be under way."""

    def admit(self, creator: int) -> bool:
        """Return whether this task may start another, and if so, count that one."""
        self._creators.discard(creator)
        if self._most >= MOST_ALIVE:
            self._recount(creator)
        if self._most >= MOST_ALIVE:
            return False
        self._most += 1
        self._creators.add(creator)
        return True

    def _recount(self, creator: int) -> None:
        for _ in range(_RECOUNTS):
            # Before the listing, so that a task which is being made is in one count or the other.
            self._creators = set(filter(tasks.is_active, self._creators))
            alive = tasks.in_group(self._group)
            if creator not in alive:  # /proc hides the program, so nothing is known to have ended.
                return
            self._most = min(self._most, len(alive) - 1 + len(self._creators))
            if self._most < MOST_ALIVE or not any(map(tasks.is_active, alive - {creator})):
                return
            time.sleep(_PAUSE_SECONDS)  # A thread that has been joined still needs a core to end.
