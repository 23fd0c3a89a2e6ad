"""Gives `multiprocessing` locks and shared values without /dev/shm, where a program could leave a file behind."""

import _multiprocessing  # type: ignore[import-not-found]
import ctypes
import mmap
import os
import sys
from typing import Any

from . import linux

_SEMAPHORE_BYTES = 64
_Named: Any = _multiprocessing.SemLock
_statvfs = os.statvfs
_kept: list[object] = []


class _Anonymous(_Named):  # type: ignore[misc]
    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        memory = ctypes.c_char.from_buffer(mmap.mmap(-1, _SEMAPHORE_BYTES))
        if linux.libc().sem_init(ctypes.byref(memory), 1, value):
            raise OSError(ctypes.get_errno(), "sem_init failed")
        lock = cls._rebuild(ctypes.addressof(memory), kind, maxvalue, None)
        # Freeing the lock would close it as if it had a name.
        _kept.append((memory, lock))
        return lock


def _with_no_shared_folder(path: Any) -> os.statvfs_result:
    """Report /dev/shm as full. `multiprocessing` then keeps its shared values in the temporary folder."""
    return os.statvfs_result((0,) * 10) if path == "/dev/shm" else _statvfs(path)


def install() -> None:
    vars(os)["statvfs"] = _with_no_shared_folder
    vars(_multiprocessing)["SemLock"] = _Anonymous
    if sys.version_info >= (3, 14):  # Only forked processes share these locks, and forking is no longer the default.
        import multiprocessing

        multiprocessing.set_start_method("fork")
