"""Sends a Python program's signals for it, where neither a listener nor Landlock can tell whom they are for.

The filter then drops any signal for a process but the first, and a process pool would wait for ever for its workers.
"""

import mmap
import os
import struct
from contextlib import suppress

_SLOT = struct.Struct("ii")
_SLOTS = 512


class Relay:
    """Making one replaces `os.kill`, which then also leaves its request in memory that the server shares."""

    def __init__(self) -> None:
        self._requests = mmap.mmap(-1, _SLOT.size * _SLOTS)
        real_kill = os.kill

        def kill(pid: int, signal: int, /) -> None:
            real_kill(pid, signal)
            if pid > 0 and pid != os.getpgrp() and os.getpgid(pid) == os.getpgrp():
                _SLOT.pack_into(self._requests, pid % _SLOTS * _SLOT.size, pid, signal)

        self._kill = real_kill
        vars(os)["kill"] = kill

    def deliver(self, group: int) -> None:
        """Send, from the server, the signals that are for this group. A program may have written anything."""
        for number, (pid, signal) in enumerate(_SLOT.iter_unpack(self._requests[:])):
            if pid > 0:
                _SLOT.pack_into(self._requests, number * _SLOT.size, 0, 0)
                with suppress(OSError):
                    if os.getpgid(pid) == group:
                        self._kill(pid, signal)
