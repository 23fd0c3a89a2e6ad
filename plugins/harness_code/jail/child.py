"""A forked child's life: enter the cell, say so, run the program, and report.

After a fork, each page that is touched must be copied, and that is most of a program's cost. Hence `_signal` and
`_socket`: their public wrappers touch many.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys
from os import _exit, getpid, kill  # By name, since the program may replace them in `os`.
from typing import NoReturn

from . import trial
from .cell import Cell
from .messages import Program, SandboxError
from .report import Report
from .script import Script

_READY = b"ready"
_DESCRIPTORS = 256
_INT_BYTES = 4


def live(cell: Cell, channel: _socket.socket, program: Program, tests: Script, report: Report) -> NoReturn:
    try:
        _move_in(cell, channel)
        if "random" in program.tests or "random" in program.source:
            import random

            random.seed(0)  # Tests that draw their inputs must give one verdict.
        own = getpid()
        failure = trial.failure(program, tests)
        if getpid() == own:  # A copy that the program forked has no say.
            report.write(failure)
            if failure:
                kill(own, 0)  # A last request, whose number shows the server whether an earlier one was lost.
    finally:
        _exit(0)


def await_ready(channel: _socket.socket) -> int | None:
    """In the server: wait until the child is confined, and take its listener, if it has one."""
    said, attached, _, _ = channel.recvmsg(1024, _socket.CMSG_LEN(_INT_BYTES))
    if said != _READY:
        raise SandboxError(f"a program could not be confined: {said.decode() or 'its process died'}")
    return int.from_bytes(attached[0][2], sys.byteorder) if attached else None


def _move_in(cell: Cell, channel: _socket.socket) -> None:
    """The channel closes before the program starts, so the program cannot pose as a broken sandbox."""
    try:
        os.setpgid(0, 0)
        _signal.set_wakeup_fd(-1)
        _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
        _signal.signal(_signal.SIGTERM, _signal.SIG_DFL)
        os.dup2(1, 2)
        listeners = [each.to_bytes(_INT_BYTES, sys.byteorder) for each in cell.enter()]
        channel.sendmsg([_READY], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, each) for each in listeners])
    except Exception as error:
        channel.send(str(error).encode())
        raise
    os.closerange(3, _DESCRIPTORS)
