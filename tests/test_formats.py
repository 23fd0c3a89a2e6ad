"""Files as each released format stored them. They stand for users' own, and are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from support.command import cli
from support.fakes import Scripted


@pytest.fixture(autouse=True)
def _format_1(_own_folders):
    shutil.copytree(Path(__file__).parent / "formats/1", ".", dirs_exist_ok=True)


def test_a_result_opens_whole():
    (path,) = Path("results").rglob("result.json")
    result, stored = harness.load_result(path), json.loads(path.read_text())
    assert result.model_dump(mode="json", exclude_unset=True) == stored
    assert [sample["scores"]["exact_match"] for sample in result.samples()] == [1, 0, 1, 1]
    assert [each.ok for each in harness.verify("results")] == [True, True]
    assert harness.compare(path, path).scores["chrf"].p_value == 1
    assert harness.leaderboard("results").boards[0].rows[0].average.value == 3 / 4
    assert harness.rescore(path, "token_f1").scores["chrf"] == result.scores["chrf"]
    assert harness.reproduce(path).reproduced


def test_a_cache_still_answers():
    model = Scripted(lambda request: "not from the cache")
    (result,) = harness.run("capitals.yaml", model)
    assert (model.asked, result.scores["exact_match"].value) == ([], 1 / 4)


def stored(model, task):
    (path,) = Path("kinds").glob(f"{model}/{task}/*/result.json")
    return path


def test_every_kind_of_result_opens_whole_and_verifies():
    paths = sorted(Path("kinds").rglob("result.json"))
    results = list(map(harness.load_result, paths))
    assert {each.kind for each in results} == {"run", "shard", "meta", "stress", "arena"}
    assert {each.task.kind for each in results} >= {"generate", "choice", "likelihood"}
    for path, result in zip(paths, results, strict=True):
        assert result.model_dump(mode="json", exclude_unset=True) == json.loads(path.read_text())
        assert cli("show", path).exit_code == 0
    assert [each.problems for each in harness.verify("kinds")] == [[]] * (len(paths) + 1)


def test_its_shards_merge():
    (merged,) = harness.merge("kinds/sharded")
    whole = harness.load_result(stored("plain", "phrases"))
    assert {name: (each.value, each.signature) for name, each in merged.scores.items()} == {
        name: (each.value, each.signature) for name, each in whole.scores.items()
    }
    assert harness.verify(merged)[0].ok


def test_its_results_compare_and_rank_with_new_ones():
    (new,) = harness.run("phrases.yaml", "file:english.jsonl,as=new", out="kinds")
    assert list(harness.compare(new, stored("plain", "phrases")).scores) == ["bleu", "chrf"]
    rows = harness.leaderboard("kinds", tasks="phrases").boards[0].rows
    assert [row.system for row in rows if row.rank] == ["new", "plain", "thinker"]
    scored = harness.score("english.jsonl", "english.jsonl", metrics=["bleu", "token_f1"])
    assert list(harness.compare(scored, stored("plain.jsonl", "score")).scores) == ["bleu", "token_f1"]
    for result in harness.run(["pick.yaml", "texts.yaml"], Scripted(lambda request: -1 / len(request.text))):
        assert harness.compare(result, stored("scripted", result.task.name)).left_out == {}


def test_a_corrected_extractor_and_metric_are_named(caplog):
    (new,) = harness.run("sums.yaml", "file:sums_outputs.jsonl")
    with pytest.raises(harness.InputError, match=r"extractor version \(1 against 2\)"):
        harness.compare(stored("missing", "sums"), new)
    found = harness.reproduce(stored("missing", "sums"))
    assert (found.reproduced, {"extractor_version", "metric_version"} <= set(found.ingredients)) == (False, True)


def test_the_rules_for_thinking_are_named_only_where_they_read_an_output_differently():
    (new,) = harness.run("phrases.yaml", "file:thinker.jsonl")
    old, plain = stored("thinker", "phrases"), stored("plain", "phrases")
    assert "rules for thinking and stop strings, which read the outputs of 6" in cli("compare", old, new.path).stdout
    assert harness.compare(plain, new).notes == []
    assert (harness.reproduce(old).reproduced, "reply_rules" in harness.reproduce(old).ingredients) == (False, True)
    assert "reply_rules" not in harness.reproduce(plain).ingredients


def test_its_scores_keep_their_intervals_beside_new_ones():
    rescored = harness.rescore(stored("missing", "sums"), "exact_match", out="again")
    assert rescored.scores["numeric_match"] == harness.load_result(stored("missing", "sums")).scores["numeric_match"]
    assert rescored.scores["exact_match"].low < rescored.scores["numeric_match"].low
    assert harness.verify(rescored)[0].ok
