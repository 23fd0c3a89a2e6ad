"""Tasks that a plugin makes in Python, named as `PREFIX:NAME`."""

import dataclasses

import pytest

import harness
from harness import InputError, Record, RunError
from harness.registry import Entry, Plugin, registry
from support.fakes import Scripted
from support.files import write


class Count(harness.Task):
    metrics = ("exact_match",)

    def __init__(self, name, size):
        self.name, self.size = name, size

    def load(self):
        ids = ["same"] * 2 if self.name == "twins" else map(str, range(self.size))
        return [harness.Sample(id=each, prompt=f"{self.name} {each}", references=(each,)) for each in ids]

    def predict(self, samples, model):
        replies = model.generate([harness.GenerationRequest(harness.Prompt(each.prompt)) for each in samples])
        done = [dataclasses.replace(each, outputs=(reply.text,)) for each, reply in zip(samples, replies, strict=True)]
        return list(map(harness.Prediction, {"lazy": samples, "backward": done[::-1]}.get(self.name, done)))


def provider(name, overrides, resources):
    if name == "trusted" and resources.is_from_file:
        raise InputError("a file cannot name this.")
    return [Count(each, overrides.get("size", 6)) for each in name.split("+")]


@pytest.fixture(autouse=True)
def _installed(monkeypatch):
    entry = Entry(Record("count", "", provider), Plugin("count", "count", "1"))
    monkeypatch.setitem(registry()._entries["providers"], "count", [entry])


def model(name="a"):
    return Scripted(lambda request: request.prompt.text[-1], name)


def test_a_providers_tasks_are_cached_verified_reproduced_merged_and_ranked():
    first, second = harness.run("count:x+y", model(), overrides={"size": 20}, subset=12)
    assert (first.task.name, second.task.name, first.counts["samples"]) == ("count:x", "count:y", 12)
    assert first.scores["exact_match"].value == sum(int(each["id"]) < 10 for each in first.samples()) / 12
    assert harness.run("count:x", model(), overrides={"size": 20}, subset=12)[0].cache == {"reused": 12, "computed": 0}
    assert harness.reproduce(second, model=model()).reproduced
    for shard in ("1/2", "2/2"):
        harness.run("count:x", model(), overrides={"size": 20}, subset=12, shard=shard, out="shards")
    assert harness.merge("shards")[0].scores == first.scores
    assert all(each.ok for each in harness.verify("results"))
    assert [each.task for each in harness.leaderboard("results").boards[0].columns] == ["count:x", "count:y"]


def test_a_suite_names_them_but_is_not_trusted_as_the_user_is():
    suite = write("s.yaml", "name: s\ntasks: [{task: 'count:x', set: {size: 20}}, 'count:y']\n")
    assert harness.run(suite, model()).suites[0]["value"] == 0.75
    assert harness.leaderboard("results", suite=suite).boards[0].rows[0].average.value == 0.75
    (result,) = harness.run("count:trusted", model())
    with pytest.raises(InputError, match="a file cannot name this"):
        harness.validate(write("s.yaml", "name: s\ntasks: ['count:trusted']\n"))
    with pytest.raises(InputError, match="a file cannot name this"):
        harness.reproduce(result, model=model())


@pytest.mark.parametrize(
    ("name", "message"),
    [("twins", "unlike 'same'"), ("lazy", "neither an answer nor an error"), ("backward", "in their order")],
)
def test_a_task_that_breaks_the_protocol_gets_no_score(name, message):
    with pytest.raises(RunError, match=message):
        harness.run(f"count:{name}", model())


def test_an_unknown_prefix_is_named():
    with pytest.raises(InputError, match="no task provider 'nobody'"):
        harness.validate("nobody:./task.yaml")


def test_a_results_overrides_are_a_files_even_when_the_user_names_the_task():
    (result,) = harness.run("count:trusted", model(), overrides={"size": 3})
    with pytest.raises(InputError, match="a file cannot name this"):
        harness.reproduce(result, model=model(), task="count:trusted")


def test_a_suites_member_that_is_a_group_has_a_column_for_each_task():
    suite = write("s.yaml", "name: s\ntasks: ['count:x+y']\n")
    harness.run(suite, model())
    assert [each.task for each in harness.leaderboard("results", suite=suite).boards[0].columns] == [
        "count:x",
        "count:y",
    ]
    with pytest.raises(InputError, match="already has a task named 'count:x'"):
        harness.validate(write("s.yaml", "name: s\ntasks: ['count:x+y', 'count:x']\n"))


def test_an_added_metric_without_measure_fails_and_is_not_dropped():
    class Misspelt(harness.Metric):
        def mesure(self, batch):
            return [(1, 1)] * len(batch)

    with pytest.raises(RunError, match="Misspelt"):
        harness.run("count:x", model(), metrics=Misspelt)
    with pytest.raises(InputError, match="cannot be added"):
        harness.run("count:x", model(), metrics="lm_eval:score=acc")
