"""Kills, rival runs and full disks, with real processes."""

import errno
import json
import os
import random
import resource
import signal
import time
from pathlib import Path

import pytest

import harness
from harness import RunError
from support.command import command, install, start
from support.fakes import Scripted
from support.files import task, write

BATCH, SAMPLES = 4, 240
SLOW = f"""
import random, time, harness

class Slow(harness.Model):
    def generate(self, requests):
        for start in range(0, len(requests), {BATCH}):
            batch = dict(enumerate(requests[start : start + {BATCH}], start))
            with open("asked.log", "a") as log:
                log.write("x" * len(batch))
            time.sleep(0.01)
            yield {{i: harness.Generation(random.Random(r.seed).choice("ab")) for i, r in batch.items()}}

@harness.hookimpl
def harness_models():
    return [harness.Record("slow", "", Slow)]
"""


@pytest.fixture
def run():
    install("slow", SLOW)
    write("asked.log", "")
    rows = [{"country": f"c{n}", "capital": "a"} for n in range(SAMPLES)]
    return "run", task(rows=rows, generation={"temperature": 1.0}), "--model", "slow:m", "--json"


def asked():
    return Path("asked.log").stat().st_size


def whole_results():
    """Every `result.json` that exists must open, with its other files intact."""
    results = [harness.load_result(path) for path in Path("results").rglob("result.json")]
    assert all(len(list(each.samples())) == len(list(each.statistics())) == SAMPLES for each in results)
    return results


def test_a_killed_run_repeats_at_most_the_batch_in_flight(run):
    chance = random.Random(3)
    # The last kill falls after the final batch, while the result is being made and written.
    moments = [*sorted(chance.sample(range(1, SAMPLES), 5)), SAMPLES + 5 * BATCH]
    killed = 0
    for moment in moments:
        process = start(*run)
        while asked() < min(moment, SAMPLES) and process.poll() is None:
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.02))
        process.kill()
        process.communicate()
        killed += process.returncode == -signal.SIGKILL
        whole_results()
    resumed = json.loads(command(*run).stdout)
    assert killed >= 3
    assert asked() <= SAMPLES + killed * BATCH
    unbroken = json.loads(command(*run, "--no-cache").stdout)
    assert (resumed["scores"], resumed["files"]) == (unbroken["scores"], unbroken["files"])


def test_runs_can_share_a_cache_at_once(run):
    outcomes = [(process.communicate(), process.returncode) for process in [start(*run) for _ in range(3)]]
    assert [status for _, status in outcomes] == [0, 0, 0]
    first, *others = whole_results()
    assert [each.files for each in others] == [first.files] * 2
    assert json.loads(command(*run).stdout)["cache"] == {"reused": SAMPLES, "computed": 0}


@pytest.mark.parametrize(
    ("size", "flags", "message"),
    [(100_000, [], "cannot use the cache"), (10_000, ["--no-cache"], "cannot write the result")],
)
def test_running_out_of_room_gives_a_clear_error_and_no_half_result(run, size, flags, message):
    outcome = command(*run, *flags, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
    assert outcome.returncode == 1
    assert message in outcome.stderr
    assert "Free some space" in outcome.stderr
    assert "Traceback" not in outcome.stderr
    assert [path for path in Path("results").rglob("*") if path.is_file()] == []
    assert json.loads(command(*run).stdout)["cache"]["reused"] >= (0 if flags else BATCH)


@pytest.mark.parametrize("failing", [0, 1, 2])
def test_a_full_disk_at_any_file_leaves_nothing_and_keeps_the_answers(monkeypatch, failing):
    calls = iter(range(3))

    def fsync(descriptor):
        if next(calls, None) == failing:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    model = Scripted()
    with pytest.raises(RunError, match="No space left on device"):
        harness.run(task(), model)
    assert list(Path("results/scripted/task").iterdir()) == []
    harness.run(task(), model)
    assert len(model.asked) == 3


def test_a_damaged_cache_is_named_and_left_alone():
    write("cache/cache.sqlite", "not a database" * 100)
    with pytest.raises(RunError, match="damaged"):
        harness.run(task(), Scripted())
    assert Path("cache/cache.sqlite").read_text().startswith("not a database")
