"""What the tests of the sandbox share."""

import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness_code.jail import support

needs_containment = pytest.mark.skipif(not support.detect().is_complete, reason="needs Landlock and seccomp")


def working_in(folder):
    """The names of the processes whose working folder is, or was, under this one."""
    names = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(folder):
                names.append((process / "comm").read_text().strip())
    return names


def eventually(condition):
    """The limit only keeps a failing test from hanging."""
    for _ in range(3000):
        if found := condition():
            return found
        time.sleep(0.02)
    pytest.fail("it never happened")
