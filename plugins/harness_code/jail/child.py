"""A forked child's life: enter the cell, say so, run the program, and report."""

import os
import random
import signal
import socket
from os import _exit, getpid  # By name, since the program may replace them in `os`.
from types import CodeType
from typing import NoReturn

from . import trial
from .cell import Cell
from .messages import Program
from .report import Report

READY = b"ready"
_DESCRIPTORS = 256


def live(cell: Cell, channel: socket.socket, program: Program, tests: CodeType, report: Report) -> NoReturn:
    try:
        _move_in(cell, channel)
        own = getpid()
        failure = trial.failure(program, tests)
        if getpid() == own:  # A copy that the program forked has no say.
            report.write(failure)
    finally:
        _exit(0)


def _move_in(cell: Cell, channel: socket.socket) -> None:
    """The channel closes before the program starts, so the program cannot pose as a broken sandbox."""
    try:
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGCHLD, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        os.dup2(1, 2)
        random.seed(0)  # Some tests draw their inputs.
        listeners = cell.enter()
        if listeners:
            socket.send_fds(channel, [READY], listeners)
        else:
            channel.send(READY)
    except Exception as error:
        channel.send(str(error).encode())
        raise
    os.closerange(3, _DESCRIPTORS)
