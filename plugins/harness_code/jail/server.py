"""Runs a worker, which is a small, warm interpreter that forks a child for each program that the pool sends."""

import _socket
import fcntl
import gc
import importlib
import json
import marshal
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from . import accounts, attributes, child, folder, linux, script
from .cell import Cell
from .delays import Delays
from .messages import (
    COMMAND,
    DISTURBED,
    ERROR,
    PASSED,
    QUERY,
    WRONG_ANSWER,
    Outcome,
    Program,
    SandboxError,
    Settings,
    Step,
)
from .permits import Permits
from .report import Report
from .watch import Watch, crash, end_group

# Imported once for all programs. Each addition makes every fork slower.
_COMMON_MODULES = ("collections", "copy", "functools", "heapq", "itertools", "math", "re", "string", "typing")
_ATTEMPTS = 8


def main() -> None:
    (settings, streams), home = json.loads(sys.argv.pop()), Path(os.environ["HOME"])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("it was terminated"))
    home.mkdir(0o700)
    try:
        _serve(Settings(*settings), home, list(map(_renumbered, streams)))
    except (SandboxError, OSError) as error:
        sys.exit(str(error))
    finally:
        folder.remove(home)


def _renumbered(descriptor: int) -> int:
    """Give a descriptor a low number, since a child closes only those."""
    copy = os.dup(descriptor)
    os.close(descriptor)
    return copy


def _serve(settings: Settings, home: Path, streams: Sequence[int]) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.dup(1)
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    _warm_up(settings)
    watch = Watch(requests.fileno(), settings)
    supervisor = _Supervisor(settings, Cell(settings, home), watch, streams)
    with suppress(EOFError):
        while request := marshal.load(requests):
            is_step, *fields = request
            os.write(replies, marshal.dumps(supervisor.grade(Step(*fields) if is_step else Program(*fields))[:3]))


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


class _Supervisor:
    def __init__(self, settings: Settings, cell: Cell, watch: Watch, streams: Sequence[int]) -> None:
        self._settings, self._cell, self._watch, self._streams = settings, cell, watch, streams

    def grade(self, request: Program | Step) -> Outcome:
        # Only the pool can tell whether a step's output is right.
        doubtful = (WRONG_ANSWER, ERROR) if isinstance(request, Program) else (PASSED, WRONG_ANSWER, ERROR)
        for _ in range(_ATTEMPTS):
            outcome, was_hindered = self._program(request) if isinstance(request, Program) else self._step(request)
            if not was_hindered or outcome.verdict not in doubtful:
                return outcome
        return outcome._replace(flag=DISTURBED)

    def _program(self, program: Program) -> tuple[Outcome, bool]:
        tests, report = script.compiled(program.tests), Report()
        if tests.test_names is not None:  # A child may not read it.
            importlib.import_module(".discovery", __package__)
        self._cell.prepare({}, ())
        ending, was_hindered = self._supervise(
            lambda channel: child.run(self._cell, channel, program, tests, report), self._settings.timeout_seconds
        )
        return report.read() or (crash(ending) if isinstance(ending, int) else ending), was_hindered

    def _step(self, step: Step) -> tuple[Outcome, bool]:
        for module in (".whole", ".query") if step.kind == QUERY else (".whole",):
            importlib.import_module(module, __package__)
        self._cell.prepare(step.files, step.readable)
        if step.kind == COMMAND and step.arguments[0].rpartition("/")[0] == ".":
            self._cell.make_executable(step.arguments[0])
        for number, stream in enumerate(self._streams):
            fcntl.fcntl(stream, fcntl.F_SETFL, 0)  # An earlier program may have set a flag, which would last.
            os.lseek(stream, 0, os.SEEK_SET)
            if number:
                os.ftruncate(stream, 0)
        report = Report()
        ending, was_hindered = self._supervise(
            lambda channel: child.run_step(self._cell, channel, step, self._streams, report), step.seconds
        )
        if isinstance(ending, int):
            exited = Outcome(ERROR, f"exited with status {ending}") if ending else Outcome(PASSED)
            ending = crash(ending) if ending < 0 else exited
        return report.read() or ending, was_hindered

    def _supervise(self, run: Callable[[_socket.socket], NoReturn], seconds: float) -> tuple[int | Outcome, bool]:
        """Return how a child ended, and whether the sandbox failed a system call that it should have permitted."""
        ours, theirs = _socket.socketpair()
        pid = os.fork()
        if not pid:
            run(theirs)
        try:
            theirs.close()
            listener = child.await_ready(ours)
            delays = Delays(pid)
            permits = None if listener is None else Permits(listener, pid, delays)
            ending = self._watch.wait(pid, permits, delays, seconds)
        finally:
            end_group(pid)
        ours.close()
        if listener is not None:
            os.close(listener)
        return ending, bool(permits and permits.lost_one)
