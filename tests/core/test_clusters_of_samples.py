"""Intervals for repeated questions and for small groups."""

import pytest

import harness
from harness import InputError
from support.files import jsonl, task
from support.runs import Median, error

ROWS = [{"question": question} for question in range(20) for _ in range(50)]


def repeated(system, right, **keys):
    file = task(rows=ROWS, prompt="{{ question }}", references="1", **keys)
    outputs = jsonl(f"{system}.jsonl", [str(int(row["question"] < right)) for row in ROWS])
    return harness.run(file, f"file:{outputs}", metrics=[error, Median])[0]


def test_repeated_rows_are_warned_of(caplog):
    repeated("a", 7)
    assert "1000 samples hold only 20 distinct questions" in caplog.text
    assert "resample_by" in caplog.text


def test_samples_with_one_value_are_resampled_together(caplog):
    result = repeated("a", 7, resample_by="{{ question }}")
    assert "WARNING" not in caplog.text
    right, mean = result.scores["exact_match"], result.scores["error"]
    assert (right.value, right.n, right.low, right.high) == pytest.approx((0.35, 1000, 0.18, 0.57), abs=0.005)
    assert mean.high - mean.low > 0.35
    assert result.scores["Median"].high == 1
    assert harness.verify(result, custom_metrics=[Median])[0].ok
    assert harness.reproduce(result, custom_metrics=[error, Median]).reproduced
    assert harness.rescore(result, "token_f1").scores["token_f1"].low == pytest.approx(right.low)


def test_tests_between_systems_count_clusters_too():
    first, second = (repeated(name, right, resample_by="{{ question }}") for name, right in [("a", 7), ("b", 9)])
    found = harness.compare(first, second, score="exact_match").scores["exact_match"]
    assert (found.n, found.p_value) == (1000, pytest.approx(0.5, abs=0.02))
    assert [row.rank for row in harness.leaderboard("results").boards[0].rows] == [(1, 2), (1, 2)]


def test_shards_keep_their_clusters():
    whole = repeated("a", 7, resample_by="{{ question }}")
    for shard in ("1/3", "2/3", "3/3"):
        harness.run("task.yaml", "file:a.jsonl", shard=shard, out="shards")
    assert harness.merge("shards")[0].scores["exact_match"] == whole.scores["exact_match"]


def test_a_bare_column_name_is_refused():
    with pytest.raises(InputError, match=r'write "\{\{ question \}\}"'):
        repeated("a", 7, resample_by="question")


def test_a_small_group_gets_no_narrow_interval():
    rows = [{"n": n, "level": "rare" if n < 2 else "usual"} for n in range(12)]
    file = task(rows=rows, prompt="{{ n }}", references="a b c d", group="{{ level }}", metrics=["token_f1"])
    (result,) = harness.run(file, "file:" + jsonl("o.jsonl", ["a b", "a b c"] + ["a b"] * 10))
    rare, usual = (result.groups[name]["token_f1"] for name in ("rare", "usual"))
    assert (rare.low, rare.high, rare.interval) == (0, 1, "bounds")
    assert usual.low < usual.value < usual.high
