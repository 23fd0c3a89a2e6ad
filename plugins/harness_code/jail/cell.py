"""Restricts a program. The server takes on the limits that it can bear, so that no child spends time on them."""

import os
import resource
import signal
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from . import folder, landlock, linux, seccomp
from .messages import FILE_BYTES, SandboxError, Settings, Step


class Cell:
    def __init__(self, settings: Settings, home: Path) -> None:
        self._settings, self._home = settings, home
        version = settings.landlock_abi
        self._readable: Sequence[str] = ()
        self._rules = landlock.ruleset(version, home) if version else None
        self._guards_truncation = version < landlock.TRUNCATION_ABI
        has_listener = settings.seccomp and not settings.why_no_listener
        self._filter = seccomp.strict(guard_truncation=self._guards_truncation) if has_listener else None
        self._highest_memory = resource.getrlimit(resource.RLIMIT_AS)[1]
        if 0 <= self._highest_memory < settings.memory_bytes:
            raise SandboxError("the option `memory` is above this user's own limit (`ulimit -Hv`)")
        os.chdir(home)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_BYTES, FILE_BYTES))
        if linux.machine():
            linux.drop_privileges()
            linux.prctl(linux.DUMPABLE, 0)  # A crash reporter ignores RLIMIT_CORE.

    def prepare(self, files: Mapping[str, str] | None, readable: Sequence[str]) -> None:
        """Give the next child a folder with only these files, unless they are None, and more paths to read."""
        if files is not None:
            self._clean()
            for name, text in files.items():
                (self._home / name).write_text(text, errors="replace")
        if self._rules is not None and readable != self._readable:
            os.close(self._rules)
            self._rules, self._readable = landlock.ruleset(self._settings.landlock_abi, self._home, readable), readable

    def make_executable(self, name: str) -> None:
        """Do what a linker could not, since changes of a file's mode have no effect in the sandbox."""
        # A program's earlier run may have left a link under this name.
        with suppress(OSError), os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)) as file:
            os.fchmod(file.fileno(), 0o700)

    def enter(self, step: Step | None) -> list[int]:
        """Restrict this process, and return the seccomp filter's listener if it has one."""
        memory = step.memory_bytes if step else self._settings.memory_bytes
        memory = memory if self._highest_memory < 0 else min(memory, self._highest_memory)
        if sys.platform != "darwin":  # It refuses these limits.
            resource.setrlimit(
                resource.RLIMIT_DATA if step and step.reserves_memory else resource.RLIMIT_AS, (memory, memory)
            )
        if linux.machine():
            linux.prctl(linux.PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if self._rules is not None:
            landlock.enter(self._rules)
        if self._filter:
            return self._filter.install(with_listener=True)
        if self._settings.seccomp:
            group = None if self._settings.landlock_abi >= landlock.SIGNAL_ABI else os.getpid()
            seccomp.without_listener(guard_truncation=self._guards_truncation, group=group).install(with_listener=False)
        return []

    def _clean(self) -> None:
        if self._rules is None:  # Nothing stopped the program from removing the folder itself.
            self._home.mkdir(0o700, exist_ok=True)
            os.chdir(self._home)
        if os.listdir():  # noqa: PTH208 - Cheaper just after a fork.
            folder.empty(self._home)
