"""Detects how much containment this machine offers."""

import os
import re
import threading
from contextlib import suppress
from typing import NamedTuple

from . import landlock, linux, seccomp


class Support(NamedTuple):
    landlock_abi: int
    seccomp: bool

    @property
    def is_complete(self) -> bool:
        return bool(self.landlock_abi and self.seccomp)

    @property
    def level(self) -> str:
        return "+".join(name for name, has in zip(("landlock", "seccomp"), self, strict=True) if has) or "none"


def detect() -> Support:
    return Support(landlock.abi(), _has_seccomp()) if linux.machine() else Support(0, False)


def _has_seccomp() -> bool:
    """Return whether a filter can be installed.

    Only trying tells, since a container may hold the one listener. The trial filter ends with its thread.
    """
    worked = threading.Event()

    def attempt() -> None:
        with suppress(OSError):
            linux.prctl(linux.NO_NEW_PRIVILEGES, 1)
            os.close(seccomp.permissive().install())
            worked.set()

    thread = threading.Thread(target=attempt)
    thread.start()
    thread.join()
    can_continue_calls = [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 5]
    return worked.is_set() and can_continue_calls
