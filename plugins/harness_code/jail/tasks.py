"""Reads from /proc the state of a program's processes and threads, which Linux calls tasks."""

import os
from contextlib import suppress


def in_group(group: int) -> set[int]:
    """Return the ids of a process group's tasks, those that await reaping included. Without /proc there are none."""
    tasks: set[int] = set()
    with suppress(OSError):
        for process in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208 - This runs often.
            with suppress(OSError):
                if os.getpgid(int(process)) == group:
                    tasks.update(map(int, os.listdir(f"/proc/{process}/task")))  # noqa: PTH208
    return tasks


def is_active(task: int) -> bool:
    """Return whether the task is running, is ready to run, or is in the middle of the kernel's work."""
    return _read(f"/proc/{task}/task/{task}/stat").rpartition(b") ")[2][:1] in (b"R", b"D")


def seconds_queued(task: int) -> float:
    """Return how long the task has been ready to run without a core, or 0 if it is gone."""
    fields = _read(f"/proc/{task}/task/{task}/schedstat").split()
    return int(fields[1]) / 1e9 if fields else 0


def seconds_of_pressure() -> float | None:
    """Return how long any task of this machine has waited for a core, or None if the kernel does not say."""
    fields = _read("/proc/pressure/cpu").partition(b"total=")[2].split()
    return int(fields[0]) / 1e6 if fields else None


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - This runs often.
            return file.read(4096)
    except OSError:
        return b""
