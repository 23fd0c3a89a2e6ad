"""`run --shard` and `merge`."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from harness import InputError
from harness.digest import file_sha256
from support.command import cli, command, install
from support.files import CAPITALS, jsonl, task, write
from support.models import saved, tiny_model
from support.spreading import assert_same_results, file_task, sampled_suite


def test_three_shards_give_one_processs_results_and_repeat_no_work():
    suite, model = sampled_suite()
    settings = {"cache": False, "allow": ["uncontained-code"]}
    whole = harness.run(suite, model, out="whole", **settings)
    assert 0 < whole[1].scores["pass@1"].value < whole[1].scores["pass@2"].value < 1
    parts = [harness.run(suite, model, shard=f"{index}/3", **settings) for index in (3, 1, 2)]
    assert "bertscore" not in parts[0][0].scores
    merged = harness.merge("results", **settings)
    assert_same_results(merged, whole)
    draws = {(each["id"], text) for each in whole[0].samples() for text in each["outputs"]}
    assert {each.task.name: each.cache["computed"] for each in merged} == {"code": 0, "prose": len(draws)}
    assert all(each.ok for each in harness.verify("results"))


def test_job_arrays_may_count_from_zero_and_shards_are_never_ranked():
    path, model = file_task()
    printed = [json.loads(cli("run", path, "--model", model, "--shard", f"{n}/2", "--json").stdout) for n in (0, 1)]
    assert [(each["shard"]["index"], each["counts"]["samples"]) for each in printed] == [(2, 5), (1, 4)]
    merged = json.loads(cli("merge", *(each["path"] for each in printed), "--json").stdout)
    (whole,) = harness.run(path, model, out="whole")
    assert (merged["scores"], merged["groups"]) == tuple(
        json.loads(whole.path.read_text())[k] for k in ("scores", "groups")
    )
    assert "task (shard 2/2)" in cli("show", printed[0]["path"]).stdout
    assert len({each["scores"]["exact_match"]["signature"] for each in (*printed, merged)}) == 3
    board = cli("leaderboard", "results", "--format", "json").stdout
    assert [Path(each["path"]).parent.name in board for each in (*printed, merged)] == [False, False, True]
    assert harness.reproduce(merged["path"]).reproduced
    with pytest.raises(InputError, match="`merge` them first"):
        harness.rescore(printed[0]["path"], "chrf")


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (lambda: {"shard": "1/2"}, "shard 1/2 of task is repeated"),
        (lambda: {"shard": "2/3"}, "differ in their number of shards"),
        (lambda: {"limit": 8}, "differ in their task, data or limit"),
        (lambda: {"metrics": "chrf"}, "differ in their metrics"),
        (lambda: {"model": "file:" + jsonl("other.jsonl", ["k1"] * 9)}, "differ in their model"),
        (lambda: {"out": "elsewhere"}, "missing 1 of its 2 shards: 2/2"),
    ],
)
def test_shards_that_make_no_whole_are_refused(second, message):
    path, model = file_task()
    harness.run(path, model, shard="1/2")
    harness.run(path, **{"model": model, "shard": "2/2"} | second())
    with pytest.raises(InputError, match=message):
        harness.merge("results")


@pytest.mark.parametrize(("shard", "message"), [("3/2", "I/N"), ("1/0", "I/N"), ("1", "I/N"), ("1/10", "too few")])
def test_a_bad_shard_is_refused(shard, message):
    with pytest.raises(InputError, match=message):
        harness.run(*file_task(), shard=shard)


def test_a_suite_that_lacks_a_task_is_refused():
    path, model = file_task()
    write("other.yaml", Path(path).read_text().replace("name: task", "name: other"))
    shards = harness.run(write("both.yaml", f"name: both\ntasks: [{path}, other.yaml]"), model, shard="1/1")
    shutil.rmtree(shards[1].path.parent)
    with pytest.raises(InputError, match="missing every shard of its task other"):
        harness.merge("results")


def read_by(model, path="task.yaml"):
    keys = {"dataset": str(Path(jsonl("rows.jsonl", CAPITALS)).absolute())}
    return task(path, metrics={"name": "bartscore", "model": model}, **keys), "file:" + write("o.txt", "a\nb c\nd\n")


def test_a_metric_keeps_the_model_that_the_shards_had():
    saved("tasks/reader"), saved("reader", tiny_model(seed=1))
    run = read_by("hf:reader", "tasks/task.yaml")
    harness.run(*run, shard="1/2"), harness.run(*run, shard="2/2")
    assert harness.merge("results", cache=False)[0].scores == harness.run(*run)[0].scores
    shutil.rmtree("tasks/reader")
    with pytest.raises(InputError, match="here, and had hf:reader@"):
        harness.merge("results")
    harness.run(*run, shard="2/2", out="late"), saved("tasks/reader"), harness.run(*run, shard="1/2", out="late")
    with pytest.raises(InputError, match="differ in their metrics' models"):
        harness.merge("late")


def test_an_option_that_no_file_may_set_is_given_again():
    metric = f"bartscore:model={saved()},model.trust_remote_code=true"
    (shard,) = harness.run(*read_by(saved()), metrics=metric, shard="1/1")
    assert "a file cannot set" in cli("merge", "results").stderr
    (merged,) = harness.merge("results", metrics=metric)
    assert [each.value for each in merged.scores.values()] == [each.value for each in shard.scores.values()]


def test_a_strangers_shard_leaves_nothing_in_the_cache():
    run = read_by(saved())
    (honest,), (shard,) = (harness.run(*run, cache=False, shard=each, out=str(bool(each))) for each in (None, "1/1"))
    forged = [[key, value | {"logprobs": [-0.01]}] for key, value in shard._work() if "logprobs" in value]
    stored = json.loads(shard.path.read_text())
    stored["files"]["work.jsonl"] = file_sha256(Path(jsonl(shard.path.with_name("work.jsonl"), forged)))
    shard.path.write_text(json.dumps(stored))
    assert harness.merge(shard.path)[0].scores != honest.scores
    assert harness.run(*run)[0].scores == honest.scores


def test_two_releases_of_a_plugin_are_not_mixed():
    install(
        "mine",
        "import harness\nharness_metrics = harness.hookimpl(lambda: [harness.Record('one', '', one)])\n"
        "one = harness.metric(lambda output: 1)",
    )
    path, model = file_task()
    command("run", path, "--model", model, "--metric", "one", "--shard", "1/1", "--out", "old")
    command("run", path, "--model", model, "--metric", "one", "--shard", "1/2")
    write("site/mine-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 2.0\n")
    command("run", path, "--model", model, "--metric", "one", "--shard", "2/2")
    assert "differ in their plugins' versions" in command("merge", "results").stderr
    assert "mine 2.0, and the shards had 1.0" in command("merge", "old").stderr
