"""Restricts which files a program may open, with Landlock."""

import os
import site
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from . import linux

_EXECUTE, _WRITE, _READ, _LIST, _TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
_FILE_RIGHTS = _EXECUTE | _WRITE | _READ | _TRUNCATE
_TCP_BIND_AND_CONNECT = _SCOPE_SOCKETS_AND_SIGNALS = 0b11
_ASK_VERSION = _PATH_BENEATH = 1
TRUNCATION_ABI, SIGNAL_ABI = 3, 6

_SYSTEM = (
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/usr/share/zoneinfo",
    "/nix/store",
    "/sys/devices/system/cpu",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
)
# Public tables. The standard library fails on one that exists and cannot be read.
_TABLES = (
    "/etc/mime.types",
    "/etc/httpd/mime.types",
    "/etc/httpd/conf/mime.types",
    "/etc/apache/mime.types",
    "/etc/apache2/mime.types",
    "/usr/local/etc/httpd/conf/mime.types",
    "/usr/local/etc/mime.types",
    "/etc/os-release",
    "/etc/protocols",
    "/etc/services",
    "/usr/share/locale",
)


def abi() -> int:
    """Return the kernel's version of Landlock, or 0 if it has none."""
    try:
        return linux.call("landlock_create_ruleset", None, 0, _ASK_VERSION)
    except OSError:
        return 0


def ruleset(version: int, folder: Path, readable: Sequence[str] = ()) -> int:
    """Return a ruleset's descriptor for `enter`.

    It holds only the rights that this version knows, since a kernel refuses newer ones.
    """
    known = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    network = _TCP_BIND_AND_CONNECT if version >= 4 else 0
    scope = _SCOPE_SOCKETS_AND_SIGNALS if version >= SIGNAL_ABI else 0
    rules = linux.call("landlock_create_ruleset", struct.pack("QQQ", known, network, scope), 24, 0)
    for path in (*_readable(), *map(Path, readable)):
        with suppress(FileNotFoundError, PermissionError):
            _allow(rules, path, _EXECUTE | _READ | _LIST)
    _allow(rules, Path(os.devnull), _READ | _WRITE)
    _allow(rules, folder, known)
    return rules


def enter(rules: int) -> None:
    linux.call("landlock_restrict_self", rules, 0)


def _readable() -> Iterator[Path]:
    """Yield the paths that a program may read.

    Whole prefixes and `sys.path` are left out, since they can hold the user's project, as /usr/src/app does.
    """
    for prefix in {"/", "/usr", "/usr/local", sys.prefix, sys.base_prefix, sys.base_exec_prefix}:
        yield from (Path(prefix, name) for name in ("bin", "lib", "lib64", "libexec", "pyvenv.cfg"))
    yield Path(os.__file__).parent
    yield from map(Path, (sys.executable, *site.getsitepackages(), *_SYSTEM, *_TABLES))


def _allow(rules: int, path: Path, rights: int) -> None:
    descriptor = os.open(path, os.O_PATH)
    try:
        rule = struct.pack("=Qi", rights if path.is_dir() else rights & _FILE_RIGHTS, descriptor)
        linux.call("landlock_add_rule", rules, _PATH_BENEATH, rule, 0)
    finally:
        os.close(descriptor)
