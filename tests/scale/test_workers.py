"""`--workers` and `--scheduler`, on real processes."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness import InputError
from harness.runtime.cluster.chunks import by_prefix, chunks, of_requests
from harness.runtime.cluster.connect import own_gpu
from support.command import command, start
from support.files import write
from support.spreading import assert_same_results, echo_task, file_task, sampled_suite


def asked():
    return (
        [line.split(" ", 1) for line in Path("asked.txt").read_text().splitlines()]
        if Path("asked.txt").exists()
        else []
    )


def waited_for(find):
    deadline = time.monotonic() + 120
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def cached_answers():
    with contextlib.closing(sqlite3.connect(Path(os.environ["HARNESS_CACHE"], "cache.sqlite"))) as cache:
        return cache.execute("SELECT COUNT(*) FROM entries WHERE value LIKE '{\"text\":%'").fetchone()[0]


def waiting_worker():
    return int(waited_for(lambda: next((pid for pid, text in asked() if text == "wait"), None)))


MANUAL = (Path(__file__).parents[2] / "docs/clusters.md").read_text()
DOCUMENTED_FLAGS = MANUAL.partition("dask worker tcp://10.0.0.5:8786")[2].partition("\n")[0].split()


@pytest.fixture
def scheduler():
    """Dask's own commands, in another folder than the driver's."""
    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    shared = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]
    folder = Path(write("cluster/s.txt", "")).parent
    with contextlib.ExitStack() as stack:

        def launch():
            for own in (["scheduler", "--port", "0"], *[["worker", *DOCUMENTED_FLAGS]] * 2):
                arguments = [sys.executable, "-m", "dask", *own, *shared]
                process = stack.enter_context(
                    subprocess.Popen(arguments, env=environment, cwd=folder, stderr=subprocess.DEVNULL)
                )
                stack.callback(process.kill)
            return json.loads(waited_for(lambda: "".join(each.read_text() for each in folder.glob("s.json"))))[
                "address"
            ]

        yield launch


def test_two_workers_give_one_processs_results(monkeypatch):
    suite, model = sampled_suite()
    allow = ["uncontained-code"]
    whole = harness.run(suite, model, cache=False, allow=allow)
    # Nothing may load or run here, but for the stubs on which the task's tests are checked.
    monkeypatch.setattr("harness_code.idle_tests.refuse", lambda *_: None)
    monkeypatch.delattr("harness_hf.runtime.Runtime._engine")
    monkeypatch.delattr("harness_code.jail.pool.Pool.grade")
    assert_same_results(harness.run(suite, model, workers=2, allow=allow), whole)
    monkeypatch.delattr("harness.runtime.cluster.connect.started")
    assert [each.cache["computed"] for each in harness.run(suite, model, workers=2, allow=allow)] == [0, 0]


def test_a_worker_that_is_killed_loses_nothing(scheduler):
    task = echo_task([*map(str, range(100)), "wait"])
    driver = start("run", task, "--model", "witness:x", "--scheduler", scheduler(), "--json")
    psutil.Process(killed := waiting_worker()).kill()
    write("go", "")
    score = json.loads(driver.communicate(timeout=120)[0])["scores"]["exact_match"]
    assert (score["value"], score["n"]) == (1, 101)
    assert {int(pid) for pid, text in asked() if text == "wait"} - {killed, driver.pid}
    assert len(asked()) < 115


def test_local_workers_listen_on_loopback_alone_and_an_error_keeps_what_is_done():
    task = echo_task([*map(str, range(60)), "fail", "wait"][::-1])
    driver = start("run", task, "--model", "witness:x", "--workers", "2", "--limit", "1")
    waiting_worker()
    family = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
    assert {each.laddr.ip for process in family for each in process.net_connections()} == {"127.0.0.1"}
    write("go", "")
    assert driver.communicate(timeout=120)[1] == ""
    failed = command("run", task, "--model", "witness:x", "--workers", "2")
    assert (failed.returncode, failed.stderr) == (1, "error: witness:x failed: ValueError: no answer\n")
    before = len(asked())
    assert command("run", echo_task(map(str, range(60))), "--model", "witness:x").returncode == 0
    assert len(asked()) - before < 30


@pytest.mark.slow
def test_a_scheduler_that_dies_keeps_the_answers_of_an_unfinished_chunk(scheduler):
    driver = start("run", echo_task([*"abcde", "wait"]), "--model", "witness:x", "--scheduler", scheduler())
    waiting_worker()
    waited_for(lambda: cached_answers() == 5)
    next(each for each in psutil.Process().children() if "scheduler" in each.cmdline()).kill()
    errors = driver.communicate(timeout=120)[1]
    write("go", "")
    assert (driver.returncode, errors.splitlines()[-1].startswith("error: the scheduler has gone")) == (1, True)


def test_ctrl_c_ends_the_workers_quietly():
    driver = start("run", echo_task(["wait"]), "--model", "witness:x", "--workers", "2", start_new_session=True)
    worker = psutil.Process(waiting_worker())
    os.killpg(driver.pid, signal.SIGINT)
    errors = driver.communicate(timeout=120)[1]
    assert (driver.returncode, "Traceback" in errors, worker.is_running()) == (130, False, False)


@given(st.integers(0, 5000), st.integers(1, 100))
def test_chunks_cover_everything_once(count, workers):
    assert [index for each in chunks(count, workers) for index in each] == list(range(count))


def test_requests_with_one_prompt_stay_together():
    texts = [f"shots, then question {number * 7 % 101}:" for number in range(101)] * 5
    parts = by_prefix(texts, 2)
    assert sorted(index for part in parts for index in part) == list(range(505))
    assert sum(len({texts[index] for index in part}) for part in parts) == 101
    assert len(parts) > 4


@pytest.mark.parametrize(("count", "workers", "least"), [(164, 8, 20), (164, 2, 64), (8000, 8, 128)])
def test_a_worker_gets_batches_of_a_useful_size(count, workers, least):
    requests = [harness.GenerationRequest(harness.Prompt(f"def f{number * 37 % count}():")) for number in range(count)]
    sizes = [len(part) for part in of_requests(requests, "generate", workers)]
    assert (sum(sizes), len(sizes) >= workers, min(sizes[:-1]) >= least) == (count, True, True)


def test_long_texts_are_scored_in_smaller_chunks_than_short_ones():
    def smallest(length):
        requests = [harness.LikelihoodRequest(harness.Prompt(f"{number}."), "x" * length) for number in range(400)]
        return min(map(len, of_requests(requests, "loglikelihood", 2)[:-1]))

    assert smallest(10_000) <= 16 < 128 <= smallest(10)


def test_each_worker_gets_its_own_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    shares = {count: [own_gpu(n, count)["CUDA_VISIBLE_DEVICES"] for n in range(count)] for count in (2, 5)}
    assert shares == {2: ["4,6", "5,7"], 5: ["4", "5", "6", "7", "4"]}


def test_bad_settings_are_refused(monkeypatch):
    addresses = [({"scheduler": each}, "such as") for each in ("tpc://127.0.0.1:9", "tcp://127.0.0.1:9x")]
    for settings, message in [({"workers": 0}, "from 1"), ({"workers": 2, "scheduler": "x"}, "either"), *addresses]:
        with pytest.raises(InputError, match=message):
            harness.run(*file_task(), **settings)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\[dask\]"):
        harness.run(*file_task(), workers=2)


def test_the_manuals_command_leaves_a_worker_its_memory_and_threads(scheduler):
    from distributed import Client

    with Client(scheduler()) as client:
        client.wait_for_workers(2)
        found = client.run(lambda dask_worker: (dask_worker.memory_manager.memory_limit, dask_worker.nanny))
    # A nanny would set OMP_NUM_THREADS to 1, whatever the user gave.
    assert list(found.values()) == [(None, None)] * 2
