"""`run --shard` and `merge`."""

import json
from pathlib import Path

import pytest

import harness
from harness import InputError
from support.command import cli
from support.files import jsonl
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
    task, model = file_task()
    printed = [json.loads(cli("run", task, "--model", model, "--shard", f"{n}/2", "--json").stdout) for n in (0, 1)]
    assert [(each["shard"]["index"], each["counts"]["samples"]) for each in printed] == [(2, 5), (1, 4)]
    merged = json.loads(cli("merge", *(each["path"] for each in printed), "--json").stdout)
    (whole,) = harness.run(task, model, out="whole")
    assert (merged["scores"], merged["groups"]) == tuple(
        json.loads(whole.path.read_text())[k] for k in ("scores", "groups")
    )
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
        (lambda: {"out": "elsewhere"}, "missing 1 of its 2 shards, first of all 2/2"),
    ],
)
def test_shards_that_make_no_whole_are_refused(second, message):
    task, model = file_task()
    harness.run(task, model, shard="1/2")
    harness.run(task, **{"model": model, "shard": "2/2"} | second())
    with pytest.raises(InputError, match=message):
        harness.merge("results")


@pytest.mark.parametrize(("shard", "message"), [("3/2", "I/N"), ("1/0", "I/N"), ("1", "I/N"), ("1/10", "too few")])
def test_a_bad_shard_is_refused(shard, message):
    with pytest.raises(InputError, match=message):
        harness.run(*file_task(), shard=shard)
