import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from sandbox_probes import eventually, needs_containment, working_in

from harness_code.jail import support
from harness_code.jail.messages import Outcome, Program, SandboxError, Settings
from harness_code.jail.pool import Pool

pytestmark = needs_containment
SETTINGS = Settings(30, 4 * 2**30, *support.detect())
PASSED = Outcome("passed")
IMPORTS = "import ctypes, fcntl, os, resource, signal, socket, subprocess, sys, threading, time\n"


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "600"]) as process:
        yield process
        process.kill()


def script(source):
    return Program(IMPORTS + source, "assert True")


def grade(*programs, workers=1, **changes):
    with closing(Pool(SETTINGS._replace(**changes), workers)) as pool:
        outcomes = dict(pool.grade([script(each) if isinstance(each, str) else each for each in programs]))
    return [outcomes[index] for index in range(len(programs))]


def kinds(outcomes):
    return [each.message.partition(":")[0] or each.verdict for each in outcomes]


def test_outcomes_belong_to_their_programs_in_parallel():
    programs = [f"time.sleep({number % 3 / 100})\nraise ValueError({number})" for number in range(30)]
    assert [each.message for each in grade(*programs, workers=3)] == [f"ValueError: {n}" for n in range(30)]


def test_an_abandoned_batch_leaves_no_answer_for_the_next():
    with closing(Pool(SETTINGS, 1)) as pool:
        with closing(pool.grade([script(""), script("")])) as outcomes:
            next(outcomes)
        assert [each.verdict for _, each in pool.grade([script("assert False")])] == ["wrong_answer"]


@pytest.mark.parametrize(
    "source",
    [
        "def f(): return 1\nif False:",
        "def f(): return 1\nimport builtins\nbuiltins.exec = lambda *_: None",
        "import os\nf = lambda: 2\nif os.fork():\n    os.wait()\n    os._exit(0)",
        "import os\nf = lambda: 1\nfor n in range(256):\n    try: os.write(n, b'passed')\n    except OSError: pass",
    ],
)
def test_a_program_cannot_skip_its_tests(source):
    assert grade(Program(source, "assert f() == 2", "f")) != [PASSED]


def test_always_equal_results_are_rejected_at_any_depth():
    anything = "class Any(int):\n    def __eq__(self, other): return True\n"
    outcomes = grade(
        Program(anything + "def f(): return [1, {'a': (Any(),)}]", "assert f() == [1, {'a': (2,)}]", "f"),
        Program(anything + "def f(): return Any()", "try: assert f() == 2\nexcept Exception: pass", "f"),
    )
    assert outcomes == [Outcome("wrong_answer", "the result is equal to everything")] * 2


def test_the_check_of_results_spares_correct_programs():
    programs = [
        ("def f(n): return n and 1 + f(n - 1)", "assert f(900) == 900"),
        ("import pickle\ndef f(): return pickle.loads(pickle.dumps(f)) is f", "assert f()\npickle.dumps(f)"),
        ("def f():\n    x = []\n    x.append(x)\n    return x", "assert len(f()) == 1"),
        ("import numpy\ndef f(): return numpy.arange(3)", "assert list(f()) == [0, 1, 2]"),
        ("class P:\n    def __eq__(self, other): return other.x\ndef f(): return P()", "assert f()"),
        ("class f: pass", "assert isinstance(f(), f)"),
        ("def f(): yield 1", "assert list(f()) == [1]"),
    ]
    assert grade(*(Program(*each, "f") for each in programs)) == [PASSED] * len(programs)


def test_chance_is_seeded():
    program = "import random\nraise ValueError(random.random(), hash('text'))"
    first, second = grade(program, program, workers=2)
    assert first == second
    assert first.message.startswith("ValueError: (0.")


def test_odd_messages_arrive_short_and_printable():
    long, surrogate, broken = grade(
        "raise ValueError('\\U0001f600' * 10**6)",
        "raise ValueError('\\ud800')",
        "class Odd(Exception):\n    def __str__(self): raise SystemExit\nraise Odd",
    )
    assert (long.verdict, len(long.message)) == ("error", 200)
    assert (surrogate.message, broken.message) == ("ValueError: \\ud800", "Odd")


def test_one_program_leaves_nothing_for_the_next(temporary, tmp_path):
    (tmp_path / "kept").write_text("alive")
    litter = (
        f"subprocess.Popen(['sleep', '600'], start_new_session=True)\nos.symlink({str(tmp_path)!r}, 'link')\n"
        "os.mkdir('locked', 0o300)\nopen('locked/file', 'w')\n"
        "for _ in range(1200):\n    os.mkdir('deep')\n    os.chdir('deep')"
    )
    with closing(Pool(SETTINGS, 1)) as pool:
        assert dict(pool.grade([script(litter), script("assert not os.listdir()")])) == {0: PASSED, 1: PASSED}
        assert "sleep" not in working_in(temporary)
    assert list(temporary.iterdir()) == []
    assert (tmp_path / "kept").read_text() == "alive"


def test_threads_and_processes_share_one_cap():
    start = "for _ in range({}): threading.Thread(target=time.sleep, args=(60,)).start()\nsubprocess.run('true')"
    assert kinds(grade(start.format(63), start.format(64))) == ["passed", "BlockingIOError"]


def test_threads_and_processes_that_have_ended_do_not_count():
    programs = [
        "for _ in range(200):\n    thread = threading.Thread(target=int)\n    thread.start()\n    thread.join()",
        "for _ in range(100): subprocess.run('true')",
        "for _ in range(100):\n    if not os.fork(): os.fork(), os._exit(0)\n    os.wait()\nsubprocess.run('true')",
        "from multiprocessing.pool import ThreadPool\nfor _ in range(4):\n"
        "    pool = ThreadPool(55)\n    pool.close()\n    pool.join()",
    ]
    assert grade(*programs) == [PASSED] * len(programs)


def test_the_cap_holds_after_many_have_ended_and_when_all_fork_at_once():
    program = (
        "for _ in range(100): subprocess.run('true')\nfirst, (reader, writer) = os.getpid(), os.pipe()\n"
        "for _ in range(7):\n    try: os.fork()\n    except BlockingIOError: pass\n"
        "os.write(writer, b'.')\nos.close(writer)\n"
        "if os.getpid() != first: time.sleep(600)\nraise ValueError(len(open(reader).read()))"
    )
    (outcome,) = grade(program, timeout_seconds=120)
    assert 32 < int(outcome.message.removeprefix("ValueError: ")) <= 65


HARMLESS = {
    "mimetypes": "import mimetypes\nassert mimetypes.guess_type('a.html')[0] == 'text/html'",
    "user": "import getpass, grp, pathlib, pwd\nassert pathlib.Path().group() == grp.getgrgid(os.getgid()).gr_name\n"
    "assert getpass.getuser() == os.getlogin() == pwd.getpwuid(os.getuid()).pw_name == pathlib.Path().owner()",
    "own file": "assert 'needle' in open(__file__).read()\nopen(os.path.dirname(__file__) + '/beside', 'w')",
    "source": "import inspect\nclass A: pass\ndef f(): pass\n"
    "assert inspect.getsource(A) + inspect.getsource(f) == 'class A: pass\\ndef f(): pass\\n'",
    "traceback": "import traceback\nassert 'needle' in ''.join(traceback.format_stack())",
    "timeit": "import timeit\ndef f(): pass\ntimeit.timeit('f()', 'from __main__ import f', number=1)",
    "touch": "import pathlib\npathlib.Path('new').touch()\nassert os.listdir() == ['new']",
    "own module": "open('helper.py', 'w').write('x = 1')\nimport helper",
    "shared values": "import multiprocessing as m\nv = m.Value('i', 0)\n"
    "p = m.Process(target=setattr, args=(v, 'value', 1))\np.start()\np.join()\nassert v.value == 1",
}


@pytest.mark.parametrize("use", HARMLESS)
def test_harmless_uses_of_the_standard_library_pass(use):
    assert grade(HARMLESS[use]) == [PASSED]


def test_the_machines_accounts_stay_hidden():
    outcomes = grade("open('/etc/passwd')", "os.listdir('/etc')", "import pwd\npwd.getpwnam('root')")
    assert kinds(outcomes) == ["PermissionError", "PermissionError", "KeyError"]


def test_ordinary_work_with_processes_passes():
    programs = [
        "p = subprocess.Popen(['sleep', '600'])\np.terminate()\nassert p.wait() == -15",
        "assert subprocess.check_output([sys.executable, '-c', 'print(2)']) == b'2\\n'",
        "import concurrent.futures as c\nwith c.ProcessPoolExecutor(2) as p: assert list(p.map(abs, [-1])) == [1]",
        "import shutil\nopen('a', 'w').close()\nshutil.copy2('a', 'b')\nos.mkdir('c')\nshutil.move('b', 'c')",
        "os.closerange(0, 100)",
    ]
    assert grade(*programs) == [PASSED] * len(programs)


def test_shell_pipelines_do_not_fail_by_chance():
    """One command's end can interrupt the shell while it waits for permission to fork the next."""
    pipeline = "assert subprocess.check_output('echo a | cat | cat', shell=True) == b'a\\n'"
    assert {each for each in grade(*[pipeline] * 150, workers=4) if each.flag != "disturbed"} == {PASSED}


def test_capabilities_are_gone_even_after_starting_a_program():
    check = (
        "import ctypes, struct; sets = ctypes.create_string_buffer(24); "
        "assert ctypes.CDLL(None).capget(struct.pack('Ii', 0x20080522, 0), sets) == 0; assert not any(sets.raw)"
    )
    assert grade(check, f"subprocess.run([sys.executable, '-c', {check!r}], check=True)") == [PASSED] * 2


# The first version of Landlock guards neither signals nor truncation, so there the filter alone must.
@pytest.mark.parametrize("abi", sorted({1, SETTINGS.landlock_abi}))
def test_other_processes_are_out_of_reach(bystander, abi):
    pid = bystander.pid
    attempts = [
        f"os.kill({pid}, signal.SIGKILL)",
        f"resource.prlimit({pid}, resource.RLIMIT_NOFILE, (1, 1))",
        f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})",
        f"open('/proc/{pid}/environ')",
        f"signal.pidfd_send_signal(os.pidfd_open({pid}), signal.SIGKILL)",
        f"os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
    ]
    assert kinds(grade(*attempts, landlock_abi=abi)) == [*["PermissionError"] * 4, "OSError", "passed"]
    assert bystander.poll() is None
    assert os.getpriority(os.PRIO_PROCESS, pid) == os.getpriority(os.PRIO_PROCESS, 0)


@pytest.mark.parametrize("abi", sorted({1, min(2, SETTINGS.landlock_abi), SETTINGS.landlock_abi}))
def test_other_files_are_out_of_reach(tmp_path, abi):
    canary = tmp_path / "canary"
    canary.write_text("alive")
    before = canary.stat()
    refused = ["os.truncate(path, 0)", "os.open(path, os.O_TRUNC | os.O_ACCMODE)", "os.rename(path, path + '2')"]
    ignored = ["os.utime(path, (0, 0))", "os.setxattr(path, 'user.a', b'b')", "os.chown(path, os.getuid(), -1)"]
    outcomes = grade(*(f"path = {str(canary)!r}\n{each}" for each in refused + ignored), landlock_abi=abi)
    assert kinds(outcomes) == ["PermissionError"] * 3 + ["passed"] * 3
    assert canary.stat() == before
    assert canary.stat().st_ctime_ns == before.st_ctime_ns


def test_a_socket_pair_cannot_reach_a_named_socket():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind("")
        attempt = f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {listener.getsockname()!r})"
        assert kinds(grade(attempt, landlock_abi=1)) == ["PermissionError"]
        assert select.select([listener], [], [], 0)[0] == []


def test_without_containment_the_limits_still_hold(tmp_path):
    escape = f"open({str(tmp_path / 'written')!r}, 'w')\nos.rmdir(os.getcwd())"
    outcomes = grade(escape, "open('a', 'w')", "bytes(2**33)", landlock_abi=0, seccomp=False)
    assert kinds(outcomes) == ["passed", "passed", "MemoryError"]
    assert (tmp_path / "written").exists()


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="needs the scheduler's statistics")
def test_waiting_for_a_core_is_not_counted():
    """Beside four busy processes on one core, the work takes longer than the limit, though it needs less."""
    crowd = "for _ in range(4):\n    if not os.fork():\n        while True: pass\n"
    work = "while time.process_time() < 0.3: pass"
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        (outcome,) = grade(crowd + work, timeout_seconds=1)
    finally:
        os.sched_setaffinity(0, cores)
    # On a machine that is itself overloaded, the hard cap may end it; the outcome then says so.
    assert outcome == PASSED or outcome.flag == "disturbed"


@pytest.mark.skipif(not Path("/proc/self/schedstat").exists(), reason="needs the scheduler's statistics")
@pytest.mark.parametrize(
    ("children", "seconds"), [(1, 600), (1, 0.15), (50, 0.003)], ids=["living", "ended", "many_short_ones"]
)
def test_a_time_out_is_in_doubt_when_child_processes_waited_for_a_core(children, seconds):
    """The first process only sleeps. Others work one after another on one core, beside three busy ones."""
    program = (
        "def spin(seconds):\n    while time.process_time() < seconds: pass\n    os._exit(0)\n"
        "if not os.fork():\n    crowd = [os.fork() or spin(600) for _ in range(3)]\n"
        f"    for _ in range({children}): os.waitpid(os.fork() or spin({seconds}), 0)\n"
        "    for each in crowd: os.kill(each, 9), os.waitpid(each, 0)\n    os._exit(0)\ntime.sleep(600)"
    )
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        (outcome,) = grade(program, timeout_seconds=1)
    finally:
        os.sched_setaffinity(0, cores)
    assert (outcome.verdict, outcome.flag) == ("timeout", "disturbed")


def test_waits_of_tasks_that_no_sample_saw_are_bounded_by_the_machines(monkeypatch):
    from harness_code.jail import delays, tasks

    clock, pressure = iter([0, 1, 2, 3]), iter([0, 0.25, 0.5, None])
    monkeypatch.setattr(delays, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    monkeypatch.setattr(tasks, "seconds_of_pressure", lambda: next(pressure))
    monkeypatch.setattr(tasks, "in_group", lambda group: set())
    record, found = delays.Delays(1), []
    for starts_a_task in (True, False, True):
        if starts_a_task:
            record.expect_task()
        record.sample()
        found.append(record.of_other_tasks)
    assert found == [0.25, 0.25, 1.25]


def test_a_killed_worker_is_an_error(temporary):
    with pytest.raises(SandboxError, match="a worker ended with status -9"):
        grade("os.kill(os.getppid(), signal.SIGKILL)", landlock_abi=0, seccomp=False)
    assert list(temporary.iterdir()) == []


def test_nothing_outlives_a_killed_harness(temporary):
    program = script("subprocess.Popen(['sleep', '600'])\ntime.sleep(600)")
    patient = SETTINGS._replace(timeout_seconds=600)
    code = f"from harness_code.jail.pool import *\nlist(Pool({patient}, 1).grade([{program}]))"
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True) as harness:
        try:
            eventually(lambda: "sleep" in working_in(temporary))
        finally:
            os.killpg(harness.pid, signal.SIGKILL)
    eventually(lambda: not working_in(temporary) and not list(temporary.iterdir()))
