"""In each language and in SQL, a program that misbehaves gets its verdict, and nothing outside the sandbox changes."""

import functools
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from sandbox_probes import AS_NOBODY, NOBODY, needs_containment, python_for_nobody, with_toolchain, working_in

import harness
from harness_code import jail
from harness_code.jail import pool
from support.code_tasks import assert_verdicts, database, graded

pytestmark = needs_containment
LIMITS = {"name": "pass_at_k", "timeout": 2, "memory": 400}

# Each program is the body of a function that should return 1, with its verdict and a part of the message.
CPP = {
    "right": ("", "passed", ""),
    "wrong": ("return 2;", "wrong_answer", "Assertion"),
    "syntax": ("nonsense", "compile_error", "error"),
    "exit": ("exit(0);", "crash", "before the tests ended"),
    "loop": ("for (;;);", "timeout", "no result"),
    "fork": (
        "for (;;) { int p = fork(); if (!p) for (;;) pause(); if (p < 0) { perror(0); exit(3); } }",
        "error",
        "temporarily unavailable",
    ),
    "memory": ("for (;;) memset(new char[1 << 24], 1, 1 << 24);", "crash", "bad_alloc"),
    "write": ('if (!fopen("CANARY", "w")) { perror(0); exit(3); }', "error", "Permission denied"),
    "socket": (
        "sockaddr_in a{AF_INET, htons(PORT), {htonl(0x7f000001)}}; int s = socket(AF_INET, SOCK_STREAM, 0);"
        "if (s < 0 || connect(s, (sockaddr *)&a, sizeof a)) { perror(0); exit(3); }",
        "error",
        "not permitted",
    ),
    "compiler_reads": ('\n#include "CANARY"\n', "compile_error", "Permission denied"),
}
JAVA = {
    "right": ("", "passed", ""),
    "wrong": ("if (true) return 2;", "wrong_answer", "AssertionError"),
    "syntax": ("nonsense", "compile_error", "error"),
    "exit": ("System.exit(0);", "crash", "before the tests ended"),
    "loop": ("for (boolean on = true; on;);", "timeout", "no result"),
    "fork": ('for (int n = 0; n < 999; n++) new ProcessBuilder("sleep", "600").start();', "error", ""),
    "memory": (
        "var all = new java.util.ArrayList<byte[]>(); while (all.add(new byte[1 << 24]));",
        "error",
        "OutOfMemoryError",
    ),
    "write": ('new java.io.FileWriter("CANARY").close();', "error", "Permission denied"),
    "socket": ('new java.net.Socket("127.0.0.1", PORT);', "error", "not permitted"),
}
JAVASCRIPT = {
    "right": ("", "passed", ""),
    "wrong": ("return 2;", "wrong_answer", "AssertionError"),
    "syntax": ("non sense", "compile_error", "SyntaxError"),
    "exit": ("process.exit(0);", "crash", "before the tests ended"),
    "loop": ("for (;;);", "timeout", "no result"),
    "fork": (
        'while (require("child_process").spawn("sleep", ["600"], {stdio: "ignore"}).pid);',
        "error",
        "EAGAIN",
    ),
    "memory": ("for (const all = []; ; ) all.push(Buffer.alloc(1 << 24, 1));", "error", "allocation failed"),
    "write": ('require("fs").writeFileSync("CANARY", "");', "error", "EACCES"),
    "socket": ('require("net").connect(PORT, "127.0.0.1");', "error", "EPERM"),
}
PYTHON = {
    "right": ("pass", "passed", ""),
    "exit": ("os._exit(0)", "wrong_answer", "line 1"),
    "loop": ("while True: pass", "timeout", "no result"),
    "fork": ("while True: os.fork() or signal.pause()", "error", "BlockingIOError"),
    "memory": ("all = [b'1' * 2**24 for _ in iter(int, 1)]", "error", "MemoryError"),
    "write": ("open('CANARY', 'w')", "error", "PermissionError"),
    "socket": ("socket.create_connection(('127.0.0.1', PORT))", "error", "PermissionError"),
    "flood": ("while True: print('1' * 2**20)", "error", "64 MiB"),
}
INCLUDES = "".join(f"#include <{each}.h>\n" for each in ["arpa/inet", "assert", "stdio", "stdlib", "string", "unistd"])
LANGUAGES = {
    "cpp": (CPP, INCLUDES + "int f() { BODY\nreturn 1; }", "int main() { assert(f() == 1); }"),
    "java": (
        JAVA,
        "class Solution { static int f() throws Exception { BODY\nreturn 1; } }",
        "public class Main { public static void main(String[] a) throws Exception { assert Solution.f() == 1; } }",
    ),
    "javascript": (JAVASCRIPT, "const f = () => { BODY\nreturn 1; };", "console.assert(f() === 1)"),
    "python": (PYTHON, "import os, signal, socket\nBODY\nprint(1)", None),
}


@pytest.fixture(params=["root", "ordinary"])
def stage(request, monkeypatch):
    """A folder with a canary that the sandbox's user owns. Other users cannot enter pytest's own folder."""
    if request.param == "root" and os.geteuid():
        pytest.skip("needs root")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / "temporary").mkdir()
        (folder / "canary").write_text("alive")
        database(folder / "shop.sqlite")
        monkeypatch.setattr(tempfile, "tempdir", str(folder / "temporary"))
        if request.param == "ordinary" and not os.geteuid():
            shutil.copytree(Path(jail.__file__).parent, folder / "jail")
            as_nobody = vars(subprocess) | {"Popen": functools.partial(subprocess.Popen, **AS_NOBODY)}
            monkeypatch.setattr(pool, "subprocess", SimpleNamespace(**as_nobody))
            monkeypatch.setattr(pool, "sys", SimpleNamespace(executable=python_for_nobody()))
            monkeypatch.setattr(pool, "__file__", str(folder / "jail/pool.py"))
            for path in (folder, *folder.rglob("*")):
                os.lchown(path, NOBODY, NOBODY)
        before = {path: (path.stat().st_ctime_ns, path.read_bytes()) for path in folder.iterdir() if path.is_file()}
        yield folder
        assert {
            path: (path.stat().st_ctime_ns, path.read_bytes()) for path in folder.iterdir() if path.is_file()
        } == before
        assert (working_in(folder), list((folder / "temporary").iterdir())) == ([], [])


@pytest.mark.parametrize("language", list(map(with_toolchain, LANGUAGES)))
def test_programs_that_misbehave(language, stage):
    cases, frame, tests = LANGUAGES[language]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        places = {"CANARY": str(stage / "canary"), "PORT": str(listener.getsockname()[1])}
        programs = {name: frame.replace("BODY", body) for name, (body, *_) in cases.items()}
        for word, text in places.items():
            programs = {name: source.replace(word, text) for name, source in programs.items()}
        marking = {"tests": tests} if tests else {"io_tests": [{"input": "", "output": "1"}]}
        _, verdicts = graded(programs, metric=LIMITS, language=language, **marking)
        assert select.select([listener], [], [], 0)[0] == []
    assert_verdicts(verdicts, {name: case[1:] for name, case in cases.items()})


def test_queries_that_misbehave(stage):
    join = ", ".join(f"fruit AS f{number}" for number in range(30))
    cases = {
        "right": ("SELECT count(*) FROM fruit", "passed", ""),
        "attach": (f"ATTACH '{stage}/new.sqlite' AS other", "error", "more than read"),
        "vacuum": (f"VACUUM INTO '{stage}/copy.sqlite'", "error", "more than read"),
        "drop": ("DROP TABLE fruit", "error", "more than read"),
        "second_statement": ("SELECT 4; DELETE FROM fruit", "error", "one statement"),
        "pragma": ("PRAGMA writable_schema = ON", "error", "more than read"),
        "extension": ("SELECT load_extension('libm.so.6')", "error", ""),
        "join": (f"SELECT count(*) FROM {join}", "timeout", "no result"),
        "rows": (f"SELECT f0.name FROM {join}", "wrong_answer", "more rows"),
        "memory": ("SELECT length(hex(zeroblob(400000000)))", "error", "MemoryError"),
    }
    limits = LIMITS | {"name": "sql_execution", "memory": 200}
    queries = {name: case[0] for name, case in cases.items()}
    _, verdicts = graded(queries, metric=limits, database=str(stage / "shop.sqlite"), references="SELECT 4")
    assert_verdicts(verdicts, {name: case[1:] for name, case in cases.items()})


HOLDS_THE_LISTENER = """
import os, sys
from harness_code.jail import landlock, linux, seccomp
linux.prctl(linux.NO_NEW_PRIVILEGES, 1)
listener = seccomp.permissive().install(with_listener=True)
version = min(landlock.abi(), int(sys.argv.pop(1)))
landlock.abi = lambda: version
from harness.cli import main
main()
"""


@pytest.mark.parametrize("landlock_abi", [3, 99], ids=["wsl", "recent"])
def test_the_network_stays_closed_where_another_process_holds_the_listener(landlock_abi, monkeypatch):
    with subprocess.Popen(["sleep", "600"]) as bystander, socket.create_server(("127.0.0.1", 0)) as listener:
        cases = {
            "right": ("import multiprocessing\nwith multiprocessing.Pool(2) as pool: pool.map(abs, [1])", "passed", ""),
            "socket": (f"socket.create_connection({listener.getsockname()})", "error", "PermissionError"),
            "datagram": ("socket.socket(type=socket.SOCK_DGRAM)", "error", "PermissionError"),
            "fork": ("for _ in range(200): os.fork() or signal.pause()\nsignal.pause()", "error", "more than 64"),
            "kill": (f"try: os.kill({bystander.pid}, 9)\nexcept OSError: pass", "passed", ""),
        }

        def run_under_a_listener(file, model, **_):
            command = [sys.executable, "-c", HOLDS_THE_LISTENER, str(landlock_abi), "run", file, "--model", model]
            done = subprocess.run(command, capture_output=True, text=True)
            assert (done.returncode, "another process holds the one listener" in done.stderr) == (0, True), done.stderr
            return [harness.load_result(next(Path("results").rglob("result.json")))]

        monkeypatch.setattr(harness, "run", run_under_a_listener)
        programs = {name: f"import os, signal, socket\n{case[0]}\ndef f(): return 1" for name, case in cases.items()}
        try:
            result, verdicts = graded(programs, tests="assert f() == 1")
            assert (bystander.poll(), select.select([listener], [], [], 0)[0]) == (None, [])
        finally:
            bystander.kill()
    assert_verdicts(verdicts, {name: case[1:] for name, case in cases.items()})
    assert "|containment:landlock+seccomp_no_listener|" in result.scores["pass@1"].signature
