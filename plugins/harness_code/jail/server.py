"""A worker: a small, warm interpreter that forks a child for each program that the pool sends."""

import gc
import importlib
import json
import os
import signal
import socket
import sys
import warnings
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CodeType

from . import child, folder, linux
from .cell import Cell
from .messages import Outcome, Program, SandboxError, Settings
from .report import Report
from .watch import Watch, end_group

# Imported once for all programs. Each addition makes every fork slower.
_COMMON_MODULES = ("collections", "copy", "functools", "heapq", "itertools", "math", "re", "string", "typing")


def main() -> None:
    settings, home = Settings(*json.loads(sys.argv.pop())), Path(os.environ["HOME"])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("it was terminated"))
    home.mkdir(0o700)
    try:
        _serve(settings, home)
    except (SandboxError, OSError) as error:
        sys.exit(str(error))
    finally:
        folder.remove(home)


def _serve(settings: Settings, home: Path) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.dup(1)
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    cell, watch = Cell(settings, home), Watch(requests.fileno(), settings.timeout_seconds)
    _warm_up(settings)
    while line := requests.readline().strip():
        outcome = _grade(Program(*json.loads(line)), cell, watch)
        os.write(replies, json.dumps(outcome).encode() + b"\n")


def _warm_up(settings: Settings) -> None:
    if linux.machine():
        linux.prctl(linux.CHILD_SUBREAPER, 1)
    if settings.landlock_abi:
        with suppress(ImportError, AttributeError):  # Python can be built without semaphores.
            from . import semaphores

            semaphores.install()
    for name in _COMMON_MODULES:
        importlib.import_module(name)
    sys.dont_write_bytecode = True
    gc.freeze()  # A collection in the child would otherwise copy every page.


def _grade(program: Program, cell: Cell, watch: Watch) -> Outcome:
    tests, report = _compiled(program.tests), Report()
    ours, theirs = socket.socketpair()
    pid = os.fork()
    if not pid:
        child.live(cell, theirs, program, tests, report)
    listeners: list[int] = []
    try:
        theirs.close()
        said, listeners, _, _ = socket.recv_fds(ours, 1024, 1)
        if said != child.READY:
            raise SandboxError(f"a program could not be confined: {said.decode() or 'its process died'}")
        ending = watch.wait(pid, listeners)
    finally:
        end_group(pid)
        for descriptor in (ours.detach(), *listeners):
            os.close(descriptor)
    cell.clean()
    return report.read() or ending


@lru_cache(maxsize=1)
def _compiled(tests: str) -> CodeType:
    """Apart from the program, which could otherwise swallow them in an open string. A sample's draws share them."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return compile(tests, "<tests>", "exec")
    except (SyntaxError, ValueError) as error:
        raise SandboxError(f"the task's `tests` are not valid Python: {error}, in {tests.strip()[:80]!r}") from None
