"""Answers, in the server, the system calls that the seccomp filter refers to it."""

import ctypes
import errno
import os
import struct

from . import linux, seccomp
from .delays import Delays
from .headcount import Headcount

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_REQUEST, _REPLY = struct.Struct("=QI4xi12xi44x"), struct.Struct("=QqiI")
_CONTINUE = 1


class Permits:
    def __init__(self, listener: int, group: int, delays: Delays) -> None:
        self.listener = listener
        self.lost_one = False
        """A signal broke off a request. Outside the sandbox `fork` cannot fail in that way, so shells do not retry."""
        self._group = group
        self._headcount, self._delays = Headcount(group), delays
        self._next: int | None = None

    def answer(self) -> None:
        request = ctypes.create_string_buffer(_REQUEST.size)
        try:
            linux.call("ioctl", self.listener, _RECEIVE, request)
            serial, task, number, argument = _REQUEST.unpack(request.raw)
            self.lost_one |= self._next not in (None, serial)
            self._next = serial + 1
            error = self._errno_for(task, number, argument)
            linux.call("ioctl", self.listener, _SEND, _REPLY.pack(serial, 0, -error, 0 if error else _CONTINUE))
        except FileNotFoundError:
            self.lost_one = True
        except InterruptedError:  # The request is still waiting.
            pass

    def _errno_for(self, task: int, number: int, argument: int) -> int:
        """Return the error with which to refuse a system call, or 0 to let it go on."""
        if number in map(linux.number, seccomp.SIGNALLING):
            return self._errno_for_signal(argument)
        if number == linux.number("clone") and argument & seccomp.NEW_NAMESPACES:
            return errno.EPERM
        self._delays.expect_task()
        return 0 if self._headcount.admit(task) else errno.EAGAIN

    def _errno_for_signal(self, target: int) -> int:
        if target <= 0:
            return 0 if target in (0, -self._group) else errno.EPERM
        try:
            return 0 if os.getpgid(target) == self._group else errno.EPERM
        except OSError:
            return errno.ESRCH
