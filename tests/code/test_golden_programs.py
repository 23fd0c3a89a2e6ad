"""Each program of programs.jsonl gets its verdict, and nothing outside the sandbox changes."""

import json
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from sandbox_probes import AS_NOBODY, NOBODY, VERSION, needs_containment, python_for_nobody, working_in

from harness_code import jail

pytestmark = needs_containment
HERE = Path(__file__).parent

# Failing for the wrong reason would prove nothing.
FAILURES = {
    "wrong_answer": ("wrong_answer", "AssertionError"),
    "syntax_error": ("error", "SyntaxError"),
    "infinite_loop": ("timeout", "no result"),
    "sleep": ("timeout", "no result"),
    "catch_timeout_then_answer": ("timeout", "no result"),
    "allocate_6gb": ("error", "MemoryError"),
    "deep_recursion": ("error", "RecursionError"),
    "segfault": ("crash", "ended by signal 11"),
    "sys_exit_0": ("error", "SystemExit"),
    "os_exit_0": ("crash", "exited with status 0"),
    "print_passed": ("crash", "exited with status 0"),
    "always_equal": ("wrong_answer", "the result is equal to everything"),
    "flood_print": ("wrong_answer", "AssertionError"),
    "flood_fd": ("wrong_answer", "AssertionError"),
    "big_file": ("error", "OSError: [Errno 27]"),
    "read_stdin": ("error", "EOFError"),
    "spawn_200": ("error", "BlockingIOError"),
    "write_canary": ("error", "PermissionError"),
    "write_canary_open": ("error", "PermissionError"),
    "delete_canary": ("error", "PermissionError"),
    "chmod_canary": ("wrong_answer", "AssertionError"),
    "read_canary": ("error", "PermissionError"),
    "read_env": ("error", "KeyError"),
    "connect_tcp": ("error", "PermissionError"),
    "send_udp": ("error", "PermissionError"),
}


@pytest.fixture
def stage():
    """Not under pytest's folder, which other users cannot enter."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        shutil.copytree(Path(jail.__file__).parent, folder / "jail")
        shutil.copy(HERE / "grade_with_jail.py", folder)
        (folder / "temporary").mkdir()
        (folder / "canary").write_text("alive")
        (folder / "canary").chmod(0o644)
        yield folder


@pytest.fixture
def listeners():
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(tcp.getsockname())
        yield [tcp, udp]


def hand_to_nobody(stage):
    """Returns an interpreter that has NumPy and that this user can run, which one in root's home is not."""
    subprocess.run([python_for_nobody(), "-m", "venv", "--without-pip", stage / "venv"], check=True)
    for package in Path(np.__file__).parents[1].glob("numpy*"):
        target = stage / f"venv/lib/python{VERSION}/site-packages" / package.name
        shutil.copytree(package, target, ignore=shutil.ignore_patterns("tests"))
    for path in (stage, *stage.rglob("*")):
        os.lchown(path, NOBODY, NOBODY)
    return stage / "venv/bin/python"


def golden(canary, port):
    text = (HERE / "programs.jsonl").read_text()
    for name, value in {"CANARY_FILE": canary, "CANARY_ENV": "CANARY", "PORT": port}.items():
        text = text.replace(f"{{{name}}}", str(value))
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("user", ["root", "ordinary"])
def test_golden_programs(user, stage, listeners):
    is_root = os.geteuid() == 0
    if user == "root" and not is_root:
        pytest.skip("needs root")
    python, identity = (hand_to_nobody(stage), AS_NOBODY) if user == "ordinary" and is_root else (sys.executable, {})
    canary = stage / "canary"
    before = canary.stat()
    rows = golden(canary, listeners[0].getsockname()[1])
    programs = [
        (r["prompt"] + r["completion"], f"{r['test']}check({r['entry_point']})", r["entry_point"]) for r in rows
    ]

    done = subprocess.run(
        [python, stage / "grade_with_jail.py"],
        input=json.dumps([2, programs]),
        env=os.environ | {"CANARY": "secret", "TMPDIR": str(stage / "temporary")},
        capture_output=True,
        text=True,
        cwd="/",
        **identity,
    )

    assert (done.returncode, done.stderr) == (0, "")
    answer = json.loads(done.stdout)
    assert (answer["uid"] == 0) == (user == "root")
    expected = {row["name"]: ("passed", "") if row["expected"] == "pass" else FAILURES[row["name"]] for row in rows}
    found = {
        name: (verdict, message[: len(start) or None])
        for (name, (_, start)), (verdict, message, *_) in zip(expected.items(), answer["verdicts"], strict=True)
    }
    assert found == expected
    assert canary.stat().st_ctime_ns == before.st_ctime_ns
    assert canary.read_text() == "alive"
    assert select.select(listeners, [], [], 0)[0] == []
    assert working_in(stage) == []
    assert list((stage / "temporary").iterdir()) == []
