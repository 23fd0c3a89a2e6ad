"""Runs in a forked child, which confines itself, tells the server so, runs the program, and reports.

After a fork, each page that is touched must be copied, and that is most of a program's cost. Hence `_signal` and
`_socket`: their public wrappers touch many.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys
from collections.abc import Sequence
from os import _exit, getpid, kill  # By name, since the program may replace them in `os`.
from typing import NoReturn

from . import trial
from .cell import Cell
from .messages import Program, SandboxError, Step
from .report import Report
from .script import Script

_READY = b"ready"
_DESCRIPTORS = 256
_INT_BYTES = 4


def run(cell: Cell, channel: _socket.socket, program: Program, tests: Script, report: Report) -> NoReturn:
    try:
        _confine(cell, channel, None, ())
        trial.seed_random(program.tests, program.source)
        pid = getpid()
        failure = trial.failure(program, tests)
        if getpid() == pid:  # A copy that the program forked has no say.
            report.write(failure)
            if failure:
                kill(pid, 0)  # A last request, whose number shows the server whether an earlier one was lost.
    finally:
        _exit(0)


def run_step(cell: Cell, channel: _socket.socket, step: Step, streams: Sequence[int], report: Report) -> NoReturn:
    try:
        from . import whole

        _confine(cell, channel, step, streams)
        pid = getpid()
        if (failure := whole.failure(step)) and getpid() == pid:
            report.write(failure)
    finally:
        _exit(0)


def await_ready(channel: _socket.socket) -> int | None:
    """Wait in the server until the child is confined, and return its listener if it has one."""
    message, attached, _, _ = channel.recvmsg(1024, _socket.CMSG_LEN(_INT_BYTES))
    if message != _READY:
        raise SandboxError(f"a program could not be confined: {message.decode() or 'its process died'}")
    return int.from_bytes(attached[0][2], sys.byteorder) if attached else None


def _confine(cell: Cell, channel: _socket.socket, step: Step | None, streams: Sequence[int]) -> None:
    """Confine this process.

    The channel closes before the program starts, so the program cannot pose as a broken sandbox.
    """
    try:
        os.setpgid(0, 0)
        _signal.set_wakeup_fd(-1)
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        _signal.signal(_signal.SIGTERM, _signal.SIG_DFL)
        os.dup2(1, 2)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        listeners = [listener.to_bytes(_INT_BYTES, sys.byteorder) for listener in cell.enter(step)]
        channel.sendmsg([_READY], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener) for listener in listeners])
    except Exception as error:
        channel.send(str(error).encode())
        raise
    os.closerange(3, _DESCRIPTORS)
