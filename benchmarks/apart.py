"""Measuring one call in a process of its own, so that no cache is warm and its peak memory is its own."""

import gc
import multiprocessing
import resource
import signal
import time
from collections.abc import Callable
from typing import Any


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """None if an alarm stopped it."""
    gc.freeze()  # Or the child's first full collection would copy every page of the parent's imports.
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=lambda: sender.send(function(*arguments)))
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        process.join()
        if process.exitcode == -signal.SIGALRM:
            return None
        raise
    finally:
        process.join()


def timed(work: Callable[[], Any]) -> tuple[float, float, Any]:
    """Seconds, the process's peak megabytes, and the answer."""
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, answer
