"""Runs a worker, which is a small, warm interpreter that forks a child for each program that the pool sends."""

import _socket
import gc
import importlib
import json
import marshal
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from . import accounts, attributes, child, folder, linux, script
from .cell import Cell
from .delays import Delays
from .messages import DISTURBED, ERROR, WRONG_ANSWER, Outcome, Program, SandboxError, Settings
from .permits import Permits
from .report import Report
from .watch import Watch, end_group

# Imported once for all programs. Each addition makes every fork slower.
_COMMON_MODULES = ("collections", "copy", "functools", "heapq", "itertools", "math", "re", "string", "typing")
_ATTEMPTS = 8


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
    _warm_up(settings)
    cell, watch = Cell(settings, home), Watch(requests.fileno(), settings.timeout_seconds)
    with suppress(EOFError):
        while request := marshal.load(requests):
            os.write(replies, marshal.dumps(tuple(_grade(Program(*request), cell, watch))))


def _warm_up(settings: Settings) -> None:
    if linux.machine():
        linux.prctl(linux.CHILD_SUBREAPER, 1)
    if settings.seccomp:
        attributes.install()
    if settings.landlock_abi:
        accounts.install()
        with suppress(ImportError, AttributeError):  # Python can be built without semaphores.
            from . import semaphores

            semaphores.install()
    for name in _COMMON_MODULES:
        importlib.import_module(name)
    for name in settings.preloaded:
        with suppress(Exception):  # A program that needs it will report the error.
            importlib.import_module(name)
    sys.dont_write_bytecode = True
    gc.freeze()  # A collection in the child would otherwise copy every page.


def _grade(program: Program, cell: Cell, watch: Watch) -> Outcome:
    for _ in range(_ATTEMPTS):
        outcome, was_hindered = _attempt(program, cell, watch)
        if not was_hindered or outcome.verdict not in (WRONG_ANSWER, ERROR):
            return outcome
    return outcome._replace(flag=DISTURBED)


def _attempt(program: Program, cell: Cell, watch: Watch) -> tuple[Outcome, bool]:
    """Return the outcome, and whether the sandbox failed a system call that it should have permitted."""
    tests, report = script.compiled(program.tests), Report()
    if tests.test_names is not None:  # A child may not read it.
        importlib.import_module(".discovery", __package__)
    ours, theirs = _socket.socketpair()
    pid = os.fork()
    if not pid:
        child.run(cell, theirs, program, tests, report)
    try:
        theirs.close()
        listener = child.await_ready(ours)
        delays = Delays(pid)
        permits = None if listener is None else Permits(listener, pid, delays)
        ending = watch.wait(pid, permits, delays)
    finally:
        end_group(pid)
    ours.close()
    if listener is not None:
        os.close(listener)
    cell.clean()
    return report.read() or ending, bool(permits and permits.lost_one)
