"""The server's side of one child: the clock, the permits, and the end of all that the child started."""

import os
import select
import signal
import time
from contextlib import suppress
from pathlib import Path

from .messages import CRASH, DISTURBED, TIMEOUT, Outcome
from .permits import Permits

_LONGEST_STRETCH = 5
"""However busy the machine, a program gets at most this many times its limit."""
_LONGEST_POLL_SECONDS = 60


class Watch:
    """Create one for the server. ``requests`` turns readable during a program only when the pool is gone."""

    def __init__(self, requests: int, timeout_seconds: float) -> None:
        self._requests = requests
        self._timeout = timeout_seconds
        self._signals, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def wait(self, child: int, permits: Permits | None) -> Outcome:
        """How the child ended: its verdict, should it have reported none."""
        events = select.poll()
        for descriptor in (self._requests, self._signals, *([permits.listener] if permits else ())):
            events.register(descriptor, select.POLLIN)
        start, allowed = time.monotonic(), self._timeout
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            elapsed = time.monotonic() - start
            if elapsed >= allowed:
                earned = self._timeout + _seconds_queued(child)
                allowed = min(earned, self._timeout * _LONGEST_STRETCH)
                if elapsed >= allowed:
                    flag = DISTURBED if elapsed < earned else None
                    return Outcome(TIMEOUT, f"no result in {self._timeout:g} s", flag)
            self._attend(events, permits, allowed - elapsed)
        return _crash(os.waitstatus_to_exitcode(ended[1]))

    def _attend(self, events: "select.poll", permits: Permits | None, seconds: float) -> None:
        for descriptor, event in events.poll(1000 * min(seconds, _LONGEST_POLL_SECONDS)):
            if descriptor == self._requests:
                raise SystemExit
            if descriptor == self._signals:
                os.read(descriptor, 4096)
            elif permits and event & select.POLLIN:
                permits.answer()
            elif event & select.POLLHUP:
                events.unregister(descriptor)


def end_group(child: int) -> None:
    """The server inherits orphans, so when it has none of the group left to wait for, all are gone."""
    with suppress(ProcessLookupError, PermissionError, ChildProcessError):
        os.killpg(child, signal.SIGKILL)
        while True:
            os.waitpid(-child, 0)


def _seconds_queued(child: int) -> float:
    """How long the child was ready to run but had no core: the longest wait among its threads."""
    longest = 0
    with suppress(OSError):
        for thread in Path(f"/proc/{child}/task").iterdir():
            longest = max(longest, int((thread / "schedstat").read_text().split()[1]))
    return longest / 1e9


def _crash(code: int) -> Outcome:
    if code >= 0:
        return Outcome(CRASH, f"exited with status {code} before the tests ended")
    # SIGKILL is also how the kernel frees memory.
    flag = DISTURBED if code == -signal.SIGKILL else None
    return Outcome(CRASH, f"ended by signal {-code} ({signal.strsignal(-code)})", flag)
