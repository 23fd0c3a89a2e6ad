"""Supervises one child from the server: it keeps the time, answers requests, and ends all that the child started."""

import os
import select
import signal
import time
from contextlib import suppress

from .delays import Delays
from .headcount import MAX_ALIVE
from .landlock import SIGNAL_ABI
from .messages import CRASH, DISTURBED, ERROR, TIMEOUT, Outcome, Settings
from .permits import Permits
from .relay import Relay

_MAX_TIMEOUT_FACTOR = 5
"""However busy the machine, a program gets at most this many times its limit."""
_SLIGHT_DELAY = 0.05
"""If the program's other tasks waited for more than this share of the limit, a time-out is in doubt."""
_MAX_POLL_SECONDS = 60


class Watch:
    """Supervises a server's children in turn.

    ``requests`` turns readable during a program only when the pool is gone.
    """

    def __init__(self, requests: int, settings: Settings) -> None:
        self._requests = requests
        # With no listener, nothing asks before a task starts or a signal is sent.
        self._counts_tasks = bool(settings.why_no_listener)
        self._relay = Relay() if settings.why_no_listener and settings.landlock_abi < SIGNAL_ABI else None
        self._signals, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())

    def wait(self, child: int, permits: Permits | None, delays: Delays, timeout: float) -> int | Outcome:
        """Return the child's exit code, which is negative for a signal, or else why it must be ended."""
        events = select.poll()
        for descriptor in (self._requests, self._signals, *([permits.listener] if permits else ())):
            events.register(descriptor, select.POLLIN)
        if not permits:  # Nothing will announce a new task.
            delays.expect_task()
        start, allowed, slight = time.monotonic(), timeout, timeout * _SLIGHT_DELAY
        while (status := _reap(child)) is None:
            now = time.monotonic()
            if now >= min(start + allowed, delays.next_sample):
                delays.sample()
                if self._relay:
                    self._relay.deliver(child)
                if self._counts_tasks and len(delays.alive) > MAX_ALIVE + 1:
                    return Outcome(ERROR, f"it had more than {MAX_ALIVE} processes and threads at once")
                earned = timeout + delays.longest + min(delays.of_other_tasks, slight)
                allowed = min(earned, timeout * _MAX_TIMEOUT_FACTOR)
                if now - start >= allowed:
                    # Nothing shows which task waited for which, so their waits may have added up.
                    is_in_doubt = now - start < earned or delays.of_other_tasks > slight
                    return Outcome(TIMEOUT, f"no result in {timeout:g} s", DISTURBED if is_in_doubt else None)
            self._poll(events, permits, min(start + allowed, delays.next_sample) - now)
        return os.waitstatus_to_exitcode(status)

    def _poll(self, events: "select.poll", permits: Permits | None, seconds: float) -> None:
        for descriptor, event in events.poll(1000 * min(seconds, _MAX_POLL_SECONDS)):
            if descriptor == self._requests:
                raise SystemExit
            if descriptor == self._signals:
                os.read(descriptor, 4096)
            elif permits and event & select.POLLIN:
                permits.answer()
            elif event & select.POLLHUP:
                events.unregister(descriptor)


def end_group(child: int) -> None:
    """Kill the child's process group and wait for it.

    The server inherits orphans, so when it has none of the group left to wait for, all are gone.
    """
    with suppress(ProcessLookupError, PermissionError, ChildProcessError):
        os.killpg(child, signal.SIGKILL)
        while True:
            os.waitpid(-child, 0)


def _reap(child: int) -> int | None:
    """Return the child's status if it has ended. Orphans are reaped too, or they would count as alive for good."""
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == child:
            return ended[1]
    return None


def crash(code: int) -> Outcome:
    if code >= 0:
        return Outcome(CRASH, f"exited with status {code} before the tests ended")
    # SIGKILL is also how the kernel frees memory.
    flag = DISTURBED if code == -signal.SIGKILL else None
    return Outcome(CRASH, f"ended by signal {-code} ({signal.strsignal(-code)})", flag)
