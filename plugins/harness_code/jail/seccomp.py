"""Restricts which system calls a program may make, with a filter for all that Landlock does not cover."""

import ctypes
import errno
import os
import struct
from collections.abc import Iterator

from . import linux

CREATING = ("clone", "fork", "vfork")
SIGNALLING = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
NEW_NAMESPACES = 0x7E020000

_ALLOW, _ASK_SERVER, _KILL = 0x7FFF0000, 0x7FC00000, 0x80000000
_PRETEND = 0x00050000
_REFUSE, _UNKNOWN = _PRETEND | errno.EPERM, _PRETEND | errno.ENOSYS
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_AT, _MACHINE_AT, _ARGUMENTS_AT = 0, 4, 16
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 3, 1 << 5

# Calls from this number on seem absent, so that C libraries fall back on older ones. That covers io_uring,
# clone3, openat2, pidfds, the x32 interface, and whatever later kernels add.
_FIRST_RECENT = 424

_ACTIONS = (
    (_ALLOW, "close_range faccessat2 epoll_pwait2"),
    # Landlock does not guard a file's attributes, and `shutil.copy` fails if it cannot set them.
    (_PRETEND, "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes futimesat utimensat"),
    (_PRETEND, "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr"),
    # Nothing leaves the process group, so one signal ends it all.
    (_PRETEND, "setsid setpgid"),
    # These could slow down the user's other processes.
    (_PRETEND, "setpriority ioprio_set sched_setaffinity sched_setattr sched_setparam sched_setscheduler"),
    (_REFUSE, "socket ptrace process_vm_readv process_vm_writev kcmp migrate_pages move_pages unshare setns"),
    # What these make outlives the program, or is shared with the user's other processes.
    (_REFUSE, "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink"),
    (_REFUSE, "add_key request_key keyctl"),
    (_REFUSE, "bpf perf_event_open userfaultfd syslog inotify_add_watch fanotify_init"),
)
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX. Others can change a file that is open for reading.
_HARMLESS_IOCTLS = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)
# F_SETOWN and F_SETOWN_EX have the kernel signal any process.
_SIGNALLING_FCNTLS = (8, 15)
_SOCKET_TYPE, _STREAM = 0xF, 1


class Filter:
    def __init__(self, code: bytes) -> None:
        self._code = ctypes.create_string_buffer(code)
        self._program = struct.pack("HP", len(code) // 8, ctypes.addressof(self._code))

    def install(self, *, with_listener: bool) -> list[int]:
        """Filter this thread and all that it starts. Return the listener, on which their requests arrive, if any."""
        if not with_listener:
            linux.call("seccomp", _SET_FILTER, 0, self._program)
            return []
        try:
            return [linux.call("seccomp", _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, self._program)]
        except OSError:  # The second flag is from Linux 5.19.
            return [linux.call("seccomp", _SET_FILTER, _NEW_LISTENER, self._program)]


def permissive() -> Filter:
    return Filter(_step(_RETURN, _ALLOW))


def strict(*, guard_truncation: bool) -> Filter:
    """Return the filter that asks the server before each new task and each signal."""
    return _filter([(name, _step(_RETURN, _ASK_SERVER)) for name in CREATING + SIGNALLING], guard_truncation)


def without_listener(*, guard_truncation: bool, group: int | None) -> Filter:
    """Return a filter that decides by itself.

    A signal takes effect only if it is for the leader of ``group`` or for the whole group. Pass None where Landlock
    keeps signals inside the sandbox.
    """
    rules = [("clone", _by_argument(0, (0,), _ALLOW, _REFUSE, NEW_NAMESPACES))]
    if group is not None:
        rules += [(name, _by_argument(0, (0, group, 2**32 - group), _ALLOW, _PRETEND)) for name in SIGNALLING]
    return _filter(rules, guard_truncation)


def _filter(own_rules: list[tuple[str, bytes]], guard_truncation: bool) -> Filter:
    machine = linux.machine()
    assert machine
    code = _step(_LOAD, _MACHINE_AT) + _step(_IF_EQUAL, machine.audit_code, 1) + _step(_RETURN, _KILL)
    rules = [*own_rules, *_rules(), *(_truncation_rules() if guard_truncation else ())]
    bodies = {number: body for name, body in rules if (number := linux.number(name)) is not None}
    spans: list[tuple[int, bytes]] = []
    for number in range(max(bodies) + 2):
        body = bodies.get(number) or _step(_RETURN, _ALLOW if number < _FIRST_RECENT else _UNKNOWN)
        if not spans or spans[-1][1] != body:
            spans.append((number, body))
    return Filter(code + _step(_LOAD, _NUMBER_AT) + _search(spans))


def _search(spans: list[tuple[int, bytes]]) -> bytes:
    """Bisect (first number, code) pairs. Installing runs the filter on every number, so a plain list is slow."""
    if len(spans) == 1:
        return spans[0][1]
    middle = len(spans) // 2
    below = _search(spans[:middle])
    return _step(_IF_AT_LEAST, spans[middle][0], len(below) // 8) + below + _search(spans[middle:])


def _rules() -> Iterator[tuple[str, bytes]]:
    for action, names in _ACTIONS:
        yield from ((name, _step(_RETURN, action)) for name in names.split())
    # asyncio needs a pair; but one for datagrams could send to any named socket.
    yield "socketpair", _by_argument(1, (_STREAM,), _ALLOW, _REFUSE, _SOCKET_TYPE)
    yield "ioctl", _by_argument(1, _HARMLESS_IOCTLS, _ALLOW, _PRETEND | errno.ENOTTY)
    yield "fcntl", _by_argument(1, _SIGNALLING_FCNTLS, _REFUSE, _ALLOW)
    yield "prlimit64", _by_argument(0, (0,), _ALLOW, _REFUSE)


def _truncation_rules() -> Iterator[tuple[str, bytes]]:
    """Yield rules against emptying a file without opening it for writing, which early versions of Landlock allow."""
    yield "truncate", _step(_RETURN, _REFUSE)
    mask = os.O_TRUNC | os.O_ACCMODE
    for name, flags in (("open", 1), ("openat", 2)):
        yield name, _by_argument(flags, (os.O_TRUNC, mask), _REFUSE, _ALLOW, mask)


def _by_argument(index: int, values: tuple[int, ...], then: int, otherwise: int, mask: int = 0xFFFFFFFF) -> bytes:
    """Decide on an argument's low 32 bits, which are all that the kernel reads of these."""
    code = _step(_LOAD, _ARGUMENTS_AT + 8 * index) + _step(_AND, mask)
    code += b"".join(_step(_IF_EQUAL, value, len(values) - place) for place, value in enumerate(values))
    return code + _step(_RETURN, otherwise) + _step(_RETURN, then)


def _step(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, value)
