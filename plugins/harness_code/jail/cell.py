"""Restricts a program. The server takes on the limits that it can bear, so that no child spends time on them."""

import os
import resource
import signal
import sys
from pathlib import Path

from . import folder, landlock, linux, seccomp
from .messages import SandboxError, Settings

_FILE_BYTES = 64 * 2**20


class Cell:
    def __init__(self, settings: Settings, home: Path) -> None:
        self._home = home
        self._memory = settings.memory_bytes
        version = settings.landlock_abi
        self._rules = landlock.ruleset(version, home) if version else None
        self._filter = seccomp.strict(guard_truncation=version < landlock.TRUNCATION_ABI) if settings.seccomp else None
        if 0 <= resource.getrlimit(resource.RLIMIT_AS)[1] < self._memory:
            raise SandboxError("the option `memory` is above this user's own limit (`ulimit -Hv`)")
        os.chdir(home)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (_FILE_BYTES, _FILE_BYTES))
        if linux.machine():
            linux.drop_privileges()
            linux.prctl(linux.DUMPABLE, 0)  # A crash reporter ignores RLIMIT_CORE.

    def enter(self) -> list[int]:
        """Restrict this process, and return the seccomp filter's listener if there is a filter."""
        if sys.platform != "darwin":  # It refuses this limit.
            resource.setrlimit(resource.RLIMIT_AS, (self._memory, self._memory))
        if linux.machine():
            linux.prctl(linux.PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if self._rules is not None:
            landlock.enter(self._rules)
        return [self._filter.install()] if self._filter else []

    def clean(self) -> None:
        if self._rules is None:  # Nothing stopped the program from removing the folder itself.
            self._home.mkdir(0o700, exist_ok=True)
            os.chdir(self._home)
        if os.listdir():  # noqa: PTH208 - Cheaper just after a fork.
            folder.empty(self._home)
