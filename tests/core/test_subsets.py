"""`--subset N`."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import harness
from harness.runner.subset import subset_of
from support.fakes import Scripted
from support.files import task, write


def grouped(sizes):
    groups = [str(group) for group, size in enumerate(sizes) for _ in range(size)]
    return [harness.Sample(id=str(number), group=group) for number, group in enumerate(groups)]


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12), st.integers(1, 150))
def test_a_subset_has_its_size_and_every_group_that_fits_and_lies_within_a_larger_one(sizes, size):
    samples = grouped(sizes)
    ids = [int(each.id) for each in subset_of(samples, size)]
    assert (len(ids), ids) == (min(size, len(samples)), sorted(set(ids)))
    assert len({samples[index].group for index in ids}) == min(size, len(sizes))
    assert set(ids) <= {int(each.id) for each in subset_of(samples, size + 1)}


def test_groups_have_their_shares():
    assert Counter(each.group for each in subset_of(grouped([600, 300, 99, 1]), 101)) == {
        "0": 60,
        "1": 30,
        "2": 10,
        "3": 1,
    }


def numbers(**keys):
    return task(rows=[{"n": n} for n in range(100)], prompt="{{ n }}", references="{{ n }}", **keys)


def echo(name="a"):
    return Scripted(lambda request: request.prompt.text, name)


def test_a_subset_is_spread_and_keeps_the_prompts_of_a_whole_run():
    file = numbers(fewshot={"count": 2, "sampler": "random"})
    whole, part = (harness.run(file, echo(), subset=size)[0] for size in (100, 10))
    prompts = {each["id"]: each["prompt"] for each in whole.samples()}
    assert [each["prompt"] for each in part.samples()] == [prompts[each["id"]] for each in part.samples()]
    assert max(int(each["id"]) for each in part.samples()) > 50
    assert (whole.task.subset, part.task.subset, part.task.limit) == (None, 10, None)


def test_equal_subsets_compare_rank_merge_and_reproduce():
    first, second = (harness.run(numbers(), echo(name), subset=10)[0] for name in "ab")
    assert harness.compare(first, second)
    assert [row.rank for row in harness.leaderboard("results").boards[0].rows] == [(1, 2), (1, 2)]
    for form in ("table", "markdown", "csv", "json", "html"):
        assert "0-shot, plain, subset 10" in harness.format_leaderboard(harness.leaderboard("results"), form)
    assert harness.reproduce(first, model=echo()).reproduced
    for shard in ("1/2", "2/2"):
        harness.run("task.yaml", echo(), subset=10, shard=shard, out="shards")
    assert harness.merge("shards")[0].scores == first.scores
    assert all(each.ok for each in harness.verify(["results", "shards"]))
    with pytest.raises(harness.InputError, match="subset"):
        harness.compare(first, harness.run("task.yaml", echo(), subset=11)[0])


def test_one_systems_trial_on_a_subset_unranks_nobody():
    for name, size in (("a", None), ("b", None), ("a", 10)):
        harness.run(numbers(), echo(name), subset=size)
    (board,) = harness.leaderboard("results").boards
    assert [(each.task, each.weight) for each in board.columns] == [
        ("task (0-shot)", 1),
        ("task (0-shot, subset 10)", 0),
    ]
    assert all(row.rank for row in board.rows)


def test_a_file_of_all_outputs_is_paired_with_a_subset():
    outputs = write("outputs.txt", "".join(f"{n}\n" for n in range(100)))
    assert harness.run(numbers(), f"file:{outputs}", subset=10)[0].scores["exact_match"].value == 1


def test_a_subset_and_a_limit_are_not_combined():
    with pytest.raises(harness.InputError, match="not both"):
        harness.run(task(), Scripted(), subset=2, limit=2)


def test_a_trial_with_a_limit_leaves_a_suites_subsets_ranked():
    for name in "ab":
        harness.run(numbers(), echo(name), subset=10)
    harness.run("task.yaml", echo(), limit=2)
    suite = write("s.yaml", "name: s\ntasks: [task.yaml]\n")
    assert all(row.rank for row in harness.leaderboard("results", suite=suite).boards[0].rows)
