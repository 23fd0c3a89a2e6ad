"""Tasks that are run again and again on a changing model, tags, and results as dictionaries and DataFrames."""

import os
from pathlib import Path

import pandas
import pytest

import harness
from harness import InputError
from support.command import cli
from support.fakes import Scripted
from support.files import CAPITALS, jsonl, task, write


def test_an_evaluator_loads_once_follows_the_model_and_leaves_the_cache_alone():
    model = Scripted(lambda request: "Oslo")
    with harness.Evaluator(write("s.yaml", f"name: s\ntasks: [{task()}]\n"), model) as evaluator:
        Path("task.jsonl").unlink()
        before = evaluator.run({"step": 0})
        model.answer = lambda request: "Paris"
        after = evaluator.run({"step": 1})
    assert before.to_dict() == {"task/exact_match": 0, "s/average": 0}
    assert after.to_dict() == pytest.approx({"task/exact_match": 1 / 3, "s/average": 1 / 3})
    assert harness.load_result(after[0].path).tags == {"step": 1}
    assert all(each.ok for each in harness.verify("results"))
    assert not Path(os.environ["HARNESS_CACHE"], "cache.sqlite").exists()


def test_an_evaluator_refuses_at_once_what_could_never_run():
    with pytest.raises(InputError, match="takes a model in memory"):
        harness.Evaluator(task(), "hf:./checkpoint")
    with pytest.raises(InputError, match="no column 'nation'"):
        harness.Evaluator(task(prompt="{{ nation }}"), Scripted())


def test_tags_are_stored_and_survive_rescoring_and_merging():
    model = "file:" + jsonl("outputs.jsonl", ["Paris"] * 3)
    flags = [word for tag in ("step=500", "lr=0.001", "commit=12e4567", "seed=007", "n=a=b") for word in ("--tag", tag)]
    for shard in ("1/2", "2/2"):
        assert cli("run", task(), "--model", model, *flags, "--shard", shard, "--out", "shards").exit_code == 0
    (merged,) = harness.merge(["shards"], out="results")
    rescored = harness.rescore(merged, "chrf")
    assert rescored.tags == {"step": 500, "lr": 0.001, "commit": "12e4567", "seed": "007", "n": "a=b"}
    assert "step=500" in cli("show", rescored.path).stdout
    assert rescored.to_dataframe()[["score", "n", "step", "tag_n"]].to_numpy().tolist() == [
        ["exact_match", 3, 500, "a=b"],
        ["chrf", 3, 500, "a=b"],
    ]


@pytest.mark.parametrize("flags", [["--tag", "step"], ["--tag", "=1"], ["--tag", "a=1", "--tag", "a=2"]])
def test_a_bad_tag_is_refused(flags):
    assert cli("run", task(), "--model", "file:" + jsonl("o.jsonl", ["a"] * 3), *flags).exit_code == 2
    with pytest.raises(InputError, match="finite number"):
        harness.run(task(), Scripted(), tags={"loss": float("nan")})


def test_two_results_with_one_name_make_no_flat_dictionary():
    results = harness.score_systems([["a"], ["b"]], ["a"], metrics="exact_match")
    assert results.to_dataframe()["value"].tolist() == [1, 0]
    with pytest.raises(InputError, match="several results have the score score/exact_match"):
        results.to_dict()


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_dataframe_scores_as_its_file_does(dtype):
    rows = [{"id": row["code"], "answer": row["capital"], "reference": "Lima", "group": "g"} for row in CAPITALS]
    rows[0]["answer"] = None
    frame, settings = pandas.DataFrame(rows, dtype=dtype), {"metrics": "exact_match", "columns": {"output": "answer"}}
    expected = harness.score(jsonl("rows.jsonl", rows), **settings)
    apart = frame[["id", "answer", "group"]].set_index("id"), frame[["id", "reference"]].iloc[::-1]
    for found in (harness.score(frame, **settings), harness.score(*apart, **settings)):
        assert (found.scores["exact_match"].value, found.scores["exact_match"].missing) == (0.5, 1)
        assert (found.groups.keys(), found.model.name) == (expected.groups.keys(), "outputs")
    with pytest.raises(InputError, match="the output DataFrame: has no column 'output'"):
        harness.score(frame, metrics="exact_match")


def test_whole_numbers_beside_a_gap_are_not_read_as_floats():
    frame = pandas.DataFrame({"output": [1, 2, None], "reference": ["1", "2", "3"], "share": [0.5, None, 1]})
    assert harness.score(frame, metrics="exact_match").to_dict() == {"score/exact_match": 1}
