"""Knows what differs between devices: how to copy to one, how much memory it has free, and how it says it has none."""

import contextlib
import math
import mmap
from pathlib import Path

import numpy as np
import psutil
import torch
from numpy.typing import ArrayLike
from torch import Tensor

_OUT_OF_MEMORY = (
    "out of memory",  # CUDA's driver, and MPS.
    "can't allocate memory",  # A CPU on Linux and macOS.
    "not enough memory",  # A CPU on Windows.
    "invalid buffer size",  # MPS, for one tensor that is too large.
    "_alloc_failed",  # cuBLAS, hipBLAS and cuDNN.
    "out_of_device_memory",  # Intel's GPUs.
)
_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def to_device(device: torch.device, *arrays: ArrayLike) -> tuple[Tensor, ...]:
    """Send flat arrays of integers to a device in one copy, since each copy makes the host wait."""
    parts = [np.asarray(array, dtype=np.int64) for array in arrays]
    return torch.from_numpy(np.concatenate(parts)).to(device).split_with_sizes([len(part) for part in parts])


def zeros_like(tensor: Tensor, length: int) -> Tensor:
    """Return zeros of a tensor's kind and shape, but for the length of its first axis.

    On a CPU they are mapped apart from the heap. There they cost nothing until they are written, and a growing cache
    leaves no gaps behind.
    """
    shape = (length, *tensor.shape[1:])
    if not tensor.is_cpu:
        return tensor.new_zeros(shape)
    try:
        memory = mmap.mmap(-1, math.prod(shape) * tensor.itemsize, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError from error
    with contextlib.suppress(AttributeError, OSError):  # Only some systems have huge pages, which are read faster.
        memory.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(memory, dtype=tensor.dtype).view(shape)


def keep_freed_memory() -> None:
    """Have the C library keep the memory that a layer frees, and not hand it back for the next to fault in again.

    glibc keeps up to twice the largest block that has been freed, for blocks under 32 MB.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether memory ran out. Only CUDA has an error type for it, and the other allocators say so in words."""
    message = str(error).lower()
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(words in message for words in _OUT_OF_MEMORY)


def cache_limit(device: torch.device, held_bytes: int) -> float:
    """Return how many bytes a cache may have on a device, where it has ``held_bytes`` now.

    The host keeps half for other programs, because a process that takes too much there is killed without warning.
    """
    return (held_bytes + free_bytes(device)) * (0.8 if device.type in ("cuda", "xpu") else 0.5)


def free_bytes(device: torch.device) -> int:
    if device.type in ("cuda", "xpu"):
        backend = getattr(torch, device.type)
        totals = backend.memory_stats_as_nested_dict(device)
        unused = totals["reserved_bytes"]["all"]["current"] - totals["allocated_bytes"]["all"]["current"]
        return int(backend.mem_get_info(device)[0] + unused)
    if device.type == "mps":
        return int(torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory())
    return min([int(psutil.virtual_memory().available), *_free_in_cgroups()])


def _free_in_cgroups() -> list[int]:
    """Return what each limit of a container or of a cluster's job leaves. The machine's own figure ignores them."""
    free = []
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        if controller not in ("", "memory"):
            continue
        limit_file, used_key = ("memory.limit_in_bytes", "total_rss") if controller else ("memory.max", "anon")
        relative = Path(group.lstrip("/"))
        for folder in (_CGROUPS / controller / part for part in (relative, *relative.parents)):
            try:
                limit = int((folder / limit_file).read_text())
                usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                free.append(limit - int(usage[used_key]))
            except (OSError, ValueError, KeyError):  # There is no such group here, or its limit is "max".
                continue
    return free
