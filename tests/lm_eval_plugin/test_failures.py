"""A task that lacks something, and a child that dies or hangs, cost that task alone and leave nothing behind."""

import signal
import time
from pathlib import Path

import psutil
import pytest

import harness
from harness import PartialRunError
from support.command import start
from support.fakes import Scripted
from support.files import write
from support.lm_eval_peer import own_task, quiet_datasets
from support.stub_server import says_it

FAULTS = """
import os, subprocess, sys, time

def _leave_a_process():
    sleeper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    with open("pids.part", "w") as file:
        print(os.getpid(), sleeper.pid, file=file)
    os.rename("pids.part", "pids")

def dies(doc, replies):
    if not os.path.exists("mended"):
        _leave_a_process()
        print("out of luck", flush=True)
        os._exit(3)
    return {"exact_match": 1}

def hangs(doc, replies):
    if not os.path.exists("mended"):
        _leave_a_process()
        time.sleep(600)
    return {"exact_match": 1}

def dies_in_a_prompt(doc):
    if doc["answer"] == "4":
        os._exit(3)
    return doc["question"]

def raises(doc, replies):
    return {"exact_match": 1 / 0}
"""


@pytest.fixture(autouse=True)
def _offline(_own_folders, monkeypatch):
    quiet_datasets(monkeypatch)
    write("mine/faults.py", FAULTS)


def failed_run(names, model):
    write("mine/all.yaml", f"group: all\ntask: {names}\naggregate_metric_list: [{{metric: exact_match}}]\n")
    with pytest.raises(PartialRunError) as caught:
        harness.run("lm-eval:mine/all.yaml", model)
    assert caught.value.results.suites == []
    scored = [each.task.name for each in caught.value.results if each.scores["exact_match"].value is not None]
    return scored, {name.partition(":")[2]: str(error) for name, error in caught.value.failures.items()}


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_no_process_is_left():
    pids = list(map(int, Path("pids").read_text().split()))
    wait_for(lambda: all(map(is_gone, pids)))


def test_a_task_that_lacks_a_package_or_its_data_or_raises_says_so_and_the_rest_runs():
    write("mine/needy.py", "import absent_package.part\ndef ask(doc): ...\n")
    own_task("no_package", doc_to_text="!function needy.ask")
    own_task("no_data", dataset_path="nobody/nothing", dataset_kwargs=None)
    own_task("raises", process_results="!function faults.raises")
    own_task("no_column", doc_to_text="{{absent}}")
    own_task()
    scored, failures = failed_run(["no_package", "no_data", "raises", "no_column", "sums"], Scripted())
    assert scored == ["lm-eval:sums"]
    assert "it needs the Python package 'absent_package'" in failures["no_package"]
    assert "its data, nobody/nothing, cannot be loaded" in failures["no_data"]
    assert "faults.py:29: ZeroDivisionError" in failures["raises"]
    assert "'absent' is undefined" in failures["no_column"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("dies", "exited with status 3 while grading bad. Its last words: out of luck"),
        ("hangs", "no progress for 12 s"),
    ],
)
def test_a_lost_child_is_reported_leaves_no_process_and_loses_no_answer(fault, message, monkeypatch):
    monkeypatch.setenv("HARNESS_LM_EVAL_TIMEOUT", "12")
    own_task("bad", doc_to_text="Bad {{question}}", process_results=f"!function faults.{fault}")
    own_task()
    model = Scripted()
    scored, failures = failed_run(["bad", "sums"], model)
    assert (scored, list(failures), len(model.asked)) == (["lm-eval:sums"], ["bad"], 16)
    assert message in failures["bad"]
    assert_no_process_is_left()
    write("mended", "")
    assert harness.run("lm-eval:mine/all.yaml", model).suites[0]["value"] == 0.5
    assert len(model.asked) == 16


def test_a_child_that_dies_in_one_tasks_prompts_costs_the_tasks_round_it_nothing():
    own_task("before")
    own_task("bad", doc_to_text="!function faults.dies_in_a_prompt")
    own_task("after")
    inline = {"task": "inline", "dataset_path": "nobody/nothing", "doc_to_text": "a", "doc_to_target": "b"}
    scored, failures = failed_run(["before", "bad", inline, "after"], Scripted())
    assert (scored, sorted(failures)) == (["lm-eval:before", "lm-eval:after"], ["all::inline", "bad"])


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT], ids=["killed", "interrupted"])
def test_the_child_ends_with_the_harness(ending, serve):
    name = f"lm-eval:{own_task(process_results='!function faults.hangs')}"
    process = start("run", name, "--model", serve(says_it).model())
    wait_for(Path("pids").exists)
    process.send_signal(ending)
    process.communicate(timeout=60)
    assert_no_process_is_left()
