"""What the tests of the sandbox share."""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness_code.jail import support

needs_containment = pytest.mark.skipif(not support.detect().is_complete, reason="needs Landlock and seccomp")
NOBODY = 65534
AS_NOBODY = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
VERSION = "{}.{}".format(*sys.version_info)
PROGRAMS = {"cpp": "g++", "java": "javac", "javascript": "node"}


def with_toolchain(language, *values):
    """A parameter that is skipped on a machine without the language's toolchain."""
    program = PROGRAMS.get(language, sys.executable)
    skip = pytest.mark.skipif(not shutil.which(program), reason=f"needs {program} on PATH")
    return pytest.param(language, *values, marks=skip, id=language)


def python_for_nobody():
    """Return an interpreter that an ordinary user can run, which one in root's home is not."""
    for python in (sys.executable, f"/usr/bin/python{VERSION}", f"/usr/local/bin/python{VERSION}"):
        with suppress(OSError, subprocess.CalledProcessError):
            subprocess.run([python, "-c", "import ctypes"], check=True, capture_output=True, cwd="/", **AS_NOBODY)
            return python
    return pytest.skip(f"needs a Python {VERSION} that the user {NOBODY} can run")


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
