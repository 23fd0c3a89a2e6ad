"""The restrictions on a program: prepared once by the server, and entered by each child."""

import os
import resource
import signal
import sys
from pathlib import Path

from . import folder, landlock, linux, seccomp
from .messages import Settings

_FILE_BYTES = 64 * 2**20


class Cell:
    def __init__(self, settings: Settings, home: Path) -> None:
        self.home = home
        version = settings.landlock_abi
        self._rules = landlock.ruleset(version, home) if version else None
        self._filter = seccomp.strict(guard_truncation=version < landlock.TRUNCATION_ABI) if settings.seccomp else None
        self._limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: _FILE_BYTES}
        if sys.platform != "darwin":  # It refuses this limit.
            self._limits[resource.RLIMIT_AS] = settings.memory_bytes
        if any(0 <= resource.getrlimit(kind)[1] < limit for kind, limit in self._limits.items()):
            raise OSError("this user's limit on memory or file size (`ulimit -Hv`, `ulimit -Hf`) is below a program's")

    def enter(self) -> list[int]:
        """Restrict this process. Returns the filter's listener, if there is a filter."""
        os.chdir(self.home)
        for kind, limit in self._limits.items():
            resource.setrlimit(kind, (limit, limit))
        if linux.machine():
            linux.drop_privileges()
            linux.prctl(linux.PARENT_DEATH_SIGNAL, signal.SIGKILL)
            linux.prctl(linux.DUMPABLE, 0)  # A crash reporter ignores RLIMIT_CORE.
        if self._rules is not None:
            landlock.enter(self._rules)
        return [self._filter.install()] if self._filter else []

    def clean(self) -> None:
        if self._rules is None:  # Nothing stopped the program from removing the folder itself.
            self.home.mkdir(0o700, exist_ok=True)
        folder.empty(self.home)
