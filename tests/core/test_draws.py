"""The mean, `maj@K` and `pass@K` of several draws."""

import itertools
import random
import tracemalloc
from pathlib import Path

import pytest

import harness
from support.fakes import Scripted
from support.files import jsonl, task


def scores_of(outputs, reference="7", **keys):
    file = task(rows=[{"n": n} for n in range(len(outputs))], prompt="{{ n }}", references=reference, **keys)
    (result,) = harness.run(file, "file:" + jsonl("outputs.jsonl", [{"outputs": each} for each in outputs]))
    assert harness.verify(result)[0].ok
    return {name: score.value for name, score in result.scores.items()}


@pytest.mark.parametrize("extract", ["last_number", None])
@pytest.mark.parametrize(
    ("outputs", "mean", "majority"),
    [
        (["8", "8", "7", "so 7.0", "14/2"], 0.6, 1),
        (["7", "7", "1,000", "1000", "it is 1000.0"], 0.4, 0),
        (["no idea", "no idea", "", "", "7"], 0.2, 1),
        (["8", "7", "7", "8", "none"], 0.4, 0),
        (["7", "8", "8", "7", "none"], 0.4, 1),
    ],
)
def test_equal_numbers_vote_together_and_no_answer_has_no_vote(outputs, mean, majority, extract):
    found = scores_of([outputs], extract=extract, metrics=["numeric_match"])
    assert found == pytest.approx({"numeric_match": mean, "numeric_match.maj@5": majority, "numeric_match.pass@5": 1})


def test_texts_vote_as_the_metric_compares_them():
    metrics = ["exact_match", "exact_match:ignore_case=true,as=folded"]
    found = scores_of([["Rome", "Rome", "paris", "Paris ", "PARIS"]], "Paris", metrics=metrics)
    assert (found["exact_match.maj@5"], found["folded.maj@5"]) == (0, 1)


def test_pass_at_k_is_the_share_of_all_sets_of_k_draws_that_pass():
    rng = random.Random(0)
    outputs = [rng.choices("789", k=size) for size in (3, 4, 5, 6, 7, 8)]
    shares = [["7" in some for some in itertools.combinations(each, 3)] for each in outputs]
    expected = sum(sum(each) / len(each) for each in shares) / len(shares)
    assert scores_of(outputs)["exact_match.pass@3"] == pytest.approx(expected)


def test_a_score_that_is_not_right_or_wrong_has_only_its_mean():
    assert list(scores_of([["7 up", "7"]], metrics=["token_f1", "chrf"])) == ["token_f1", "chrf"]


def test_a_sample_with_a_failed_draw_is_missing_from_them_alone():
    outputs = jsonl(
        "outputs.jsonl", [{"outputs": ["Paris", None]}, {"outputs": ["Lima", "x"]}, {"outputs": ["x", "x"]}]
    )
    (result,) = harness.run(task(), f"file:{outputs}")
    assert [(each.n, each.value) for each in result.scores.values()] == [(3, 0.5), (2, 0.5), (2, 0.5)]


def test_they_are_reproduced_rescored_merged_and_ranked():
    def model(name="a"):
        return Scripted(lambda request: ["Paris", "Lima", "Nairobi"][request.seed % 3], name)

    file = task(generation={"samples": 4, "temperature": 1}, score="exact_match.maj@4", group="{{ code }}")
    (whole,) = harness.run(file, model())
    assert harness.reproduce(whole, model=model()).reproduced
    assert harness.rescore(whole, "exact_match", out="again").scores == whole.scores
    assert harness.rescore(whole, "chrf", out="again").scores.keys() == whole.scores.keys() | {"chrf"}
    for shard in ("1/2", "2/2"):
        harness.run(file, model(), shard=shard, out="shards")
    assert harness.merge("shards")[0].scores == whole.scores
    (other,) = harness.run(file, model("b"))
    assert harness.compare(whole, other)
    (board,) = harness.leaderboard("results").boards
    assert (board.columns[0].score, [row.rank for row in board.rows]) == ("exact_match.maj@4", [(1, 2), (1, 2)])


def test_a_main_score_must_name_the_tasks_own_number_of_draws():
    with pytest.raises(harness.InputError, match="maj@8 needs as many draws, and the task has 4"):
        harness.validate(task(generation={"samples": 4}, score="exact_match.maj@8"))


@harness.metric
def is_paris(output):
    return output == "Paris"


def test_replies_without_calls_vote_by_their_text():
    outputs = jsonl("outputs.jsonl", [{"outputs": ["Rome", "Paris", "Paris"]}] * 3)
    (result,) = harness.run(task(tools=[{"name": "f"}]), f"file:{outputs}", metrics=is_paris)
    assert result.scores["is_paris.maj@3"].value == 1


@pytest.mark.parametrize("stop", ["true", "false"])
def test_long_stored_draws_are_streamed_and_stored_whole(stop):
    texts = [f"{draw} \N{ALMOST EQUAL TO} \ud800" + " so" * 20_000 + f" {draw % 2} END 7" for draw in range(240)]
    rows = [{"id": draw // 4, "output": None if draw == 3 else text} for draw, text in enumerate(texts)]
    keys = {"prompt": "{{ n }}", "references": "1", "extract": "last_number", "generation": {"stop": ["END"]}}
    file, model = task(rows=[{"n": n} for n in range(60)], **keys), f"file:{jsonl('long.jsonl', rows)},stop={stop}"
    harness.run(task("warm.yaml", **keys | {"prompt": "a"}), "file:" + jsonl("ones.jsonl", ["1"] * 3))
    tracemalloc.start()
    (result,) = harness.run(file, model)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < Path("long.jsonl").stat().st_size / 2
    expected = [row["output"] and row["output"].removesuffix("END 7" if stop == "true" else "") for row in rows]
    assert [output for sample in result.samples() for output in sample["outputs"]] == expected
    assert result.scores["exact_match"].value == pytest.approx((59 / 2 + 1 / 3) / 60 if stop == "true" else 0)
