import json
import random
import re

import pytest

import harness
from support.command import cli
from support.runs import edit, run
from support.stub_server import prompt_of

STRENGTHS = {"weak": 800, "fair": 1000, "good": 1050, "best": 1150}


def runs(names, count=6):
    return [run(name, [name] * count) for name in names]


def test_simulated_strengths_are_recovered(serve):
    def answer(body, request):
        question, *shown = re.findall(r"<(?:input|response_.)>\n(.*)\n", prompt_of(body))
        first, second = sorted(shown)
        chance = 1 / (1 + 10 ** ((STRENGTHS[second] - STRENGTHS[first]) / 400))
        winner = first if random.Random(f"{question} {first} {second}").random() < chance else second
        return f"[[{'AB'[shown.index(winner)]}]]"

    stub = serve(answer)
    result = harness.arena(runs(STRENGTHS, 300), {"name": "judge", "model": stub.model()})
    assert list(result.scores) == list(STRENGTHS)[::-1]
    for name, rating in result.scores.items():
        assert rating.low < STRENGTHS[name] < rating.high < rating.low + 60
    assert {(each.ties, each.position_bias) for each in result.matches} == {(0, 0)}
    assert len(stub.bodies) == 300 * 6 * 2


def test_a_judge_that_always_says_a_tells_no_one_apart(serve):
    metric = f"judge:model=openai:m,model.base_url={serve(lambda *_: '[[A]]').url}"
    paths = [each.path for each in runs("abc")]
    assert "100%" in cli("arena", *paths, "--metric", metric).stdout
    printed = json.loads(cli("arena", *paths, "--metric", metric, "--json").stdout)
    assert [each["value"] for each in printed["scores"].values()] == [1000] * 3
    assert {(each["ties"], each["position_bias"]) for each in printed["matches"]} == {(6, 1)}
    assert (printed["kind"], printed["cache"]["computed"]) == ("arena", 0)


def test_its_result_is_shown_and_verified_and_is_on_no_leaderboard(serve):
    result = harness.arena(runs("ab"), {"name": "judge", "model": serve(lambda *_: "[[C]]").model()})
    assert "Rating" in cli("show", result.path).stdout
    assert all(each.ok for each in harness.verify("results"))
    assert [row.system for row in harness.leaderboard("results").boards[0].rows] == ["a", "b"]
    edit(result, lambda stored: stored["scores"]["a"].update(value=1200.0))
    assert "scores.a.value is 1200" in harness.verify(result)[0].problems[0]


def test_a_system_with_no_verdicts_gets_no_rating(serve):
    stub = serve(lambda body, request: "Hm." if "\nc\n" in prompt_of(body) else "[[A]]")
    with pytest.raises(harness.RunError, match="too few verdicts to link"):
        harness.arena(runs("abc"), {"name": "judge", "model": stub.model()})


@pytest.mark.parametrize(
    ("make", "metric", "words"),
    [
        (lambda: runs("a"), "judge", "two systems or more"),
        (lambda: runs("aa"), "judge", "Give each system once"),
        (lambda: runs("a") + runs("b", 5), "judge", "differ in their samples"),
        (lambda: runs("ab"), "bleu", "does not compare two outputs"),
    ],
)
def test_mistakes_are_named(make, metric, words):
    with pytest.raises(harness.InputError, match=words):
        harness.arena(make(), metric)


def test_a_unanimous_record_on_few_samples_is_not_certain(serve):
    stub = serve(lambda body, request: "[[A]]" if "<response_a>\na" in prompt_of(body) else "[[B]]")
    best, other = harness.arena(runs("ab", 3), {"name": "judge", "model": stub.model()}).scores.values()
    assert best.low < other.high < best.value
