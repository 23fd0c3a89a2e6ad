"""Following a guide as its reader would: saving the files that it shows, and typing its commands."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from support.command import cli
from support.files import write

_STEP = re.compile(
    r"as `(?P<name>[^`]+)`[^`\n]*:\n\n```\w*\n(?P<file>.*?)```|```console\n(?P<console>.*?)```", re.DOTALL
)
_RUN_NAME = re.compile(r"\d{8}T\d{6}Z-\w{6}")
SERVER = "http://localhost:8000/v1"


def steps(page):
    """Save each file when the guide gets to it, and yield each command with the output and exit status shown."""
    for step in _STEP.finditer(page.read_text()):
        if step["name"]:
            write(step["name"], step["file"])
            continue
        typed = re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", step["console"])
        for (command, shown), (following, status) in zip(typed, [*typed[1:], ("", "")], strict=True):
            if command != "echo $?":
                yield command, shown, int(status) if following == "echo $?" else 0


def typed(command):
    """Return a command's exit status and output. What pip installs goes to a folder, which later commands then see."""
    words = shlex.split(command.replace("\\\n", ""))
    if words[0] == "harness" and not Path("site-packages").exists():
        done = cli(*words[1:])
        return done.exit_code, done.output
    own = {"PYTHONPATH": str(Path("site-packages").absolute())}
    own |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if words[0] == "pip":
        words += ["--no-deps", "--no-index", "--no-build-isolation", "--target", "site-packages"]
    done = subprocess.run(words, env=os.environ | own, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def lines_not_printed(shown, output):
    """Return the lines shown that the output lacks, in their order. A guide may leave some out, as `...`."""

    def plain(text):
        return [" ".join(_RUN_NAME.sub("RUN", line).replace("─", "").split()) for line in text.splitlines()]

    printed = iter(plain(output))
    return [line for line in plain(shown) if line not in ("", "...") and line not in printed]
