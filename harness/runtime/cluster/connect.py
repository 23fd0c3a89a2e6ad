"""Starting local workers, or joining a scheduler."""

import contextlib
import logging
import os
import signal
from pathlib import Path
from typing import Any

from harness.api.errors import InputError, RunError, explain

_log = logging.getLogger(__name__)
_LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
_LOCAL_SETTINGS: dict[str, object] = {
    "distributed.worker.daemon": False,
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.worker-ttl": None,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


def dask_distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError("workers need Dask. In the project's folder, run `pip install '.[dask]'`.") from None
    return distributed


def check_address(address: str) -> None:
    try:
        dask_distributed().comm.get_address_host_port(address)
    except ValueError:
        raise InputError(f"--scheduler takes an address such as tcp://HOST:8786, not {address!r}.") from None


def joined(address: str, stack: contextlib.ExitStack) -> Any:
    try:
        client = stack.enter_context(dask_distributed().Client(address, set_as_default=False, timeout=10))
    except (OSError, ValueError) as error:
        raise RunError(f"cannot reach the scheduler {address}: {explain(error)}") from error
    if not client.nthreads():
        _log.info("waiting for a worker to join %s", address)
        client.wait_for_workers(1)
    return client


def started(count: int, stack: contextlib.ExitStack) -> Any:
    import dask.config

    distributed = dask_distributed()
    stack.enter_context(dask.config.set({**_LOCAL_SETTINGS, "distributed.nanny.pre-spawn-environ": _threads(count)}))
    shared = {"nthreads": 1, "memory_limit": 0, "silence_logs": logging.CRITICAL, **_LOOPBACK}
    workers = {n: {"cls": distributed.Nanny, "options": shared | {"env": own_gpu(n, count)}} for n in range(count)}
    scheduler = {"cls": distributed.Scheduler, "options": {"port": 0, **_LOOPBACK}}
    cluster = stack.enter_context(distributed.SpecCluster(workers, scheduler, silence_logs=logging.CRITICAL))
    client = stack.enter_context(distributed.Client(cluster, set_as_default=False))
    client.run(_leave_interrupts_to_the_driver)
    return client


def _leave_interrupts_to_the_driver() -> None:
    """Ignore SIGINT on a worker. Ctrl-C reaches the whole process group, and each worker would print a traceback."""
    signal.signal(signal.SIGINT, lambda *_: None)


def _threads(workers: int) -> dict[str, str]:
    """Return the environment that divides the cores among the workers, unless the user has set a number of threads.

    Dask would give each worker one thread.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    each = os.environ.get("OMP_NUM_THREADS") or str(max(1, cores // workers))
    return dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), each)


def own_gpu(worker: int, workers: int) -> dict[str, str]:
    """Return the environment that gives a worker its share of several GPUs. Asking torch would take seconds."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    present = map(str, range(len(list(Path("/dev").glob("nvidia[0-9]*")))))
    gpus = list(present if visible is None else visible.split(","))
    return {"CUDA_VISIBLE_DEVICES": ",".join(gpus[worker % len(gpus) :: workers])} if len(gpus) > 1 else {}
