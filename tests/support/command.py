"""The `harness` command, in this process or in one of its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from harness.cli import main
from support.files import write


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def start(*arguments, **settings):
    """A process that also sees the plugins that `install` wrote."""
    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job ignores SIGINT, and so would its children. A handler is not passed on.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen([sys.executable, "-m", "harness", *arguments], env=environment, **pipes, **settings)
    finally:
        signal.signal(signal.SIGINT, before)


def command(*arguments, **settings):
    process = start(*arguments, **settings)
    stdout, stderr = process.communicate(timeout=300)
    return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


def install(name, source):
    """A third party's distribution of one module, as pip would leave it."""
    write(f"site/{name}.py", source)
    write(f"site/{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    write(f"site/{name}-1.0.dist-info/entry_points.txt", f"[harness]\n{name} = {name}\n")
