"""MT-Bench and KoMT-Bench, with a judge that repeats GPT-4's stored judgements."""

import math

import pytest

import harness
from support.command import cli
from support.fakes import Chatting
from support.files import jsonl
from support.stub_server import prompt_of


def answers_file(rows):
    return "file:" + jsonl(
        "answers.jsonl", [{"id": row["question_id"], "outputs": row["choices"][0]["turns"]} for row in rows]
    )


def ratings(result):
    return {
        (int(each["id"]), turn): each["scores"][f"judge.turn_{turn}"] for each in result.samples() for turn in (1, 2)
    }


def test_all_160_prompts_and_ratings_are_fastchats(data, serve):
    judgements = harness.read_rows(data("mt_bench/judgments_mistral-orpo-capybara.jsonl.gz"))
    by_prompt = {each["user_prompt"]: each for each in judgements}
    stub = serve(lambda body, _: by_prompt[prompt_of(body)]["judgment"])
    model = answers_file(harness.read_rows(data("mt_bench/answers_mistral-orpo-capybara.jsonl")))
    (result,) = harness.run("mt_bench", model, metrics={"name": "judge", "model": stub.model()})
    assert ratings(result) == {(each["question_id"], each["turn"]): each["score"] for each in judgements}
    assert {name: each.value for name, each in result.scores.items()} == pytest.approx(
        {"judge": 6.81875, "judge.turn_1": 7.125, "judge.turn_2": 6.5125}
    )
    systems = {row["name"]: row["system_prompt"] for row in harness.read_rows(data("mt_bench/judge_prompts.jsonl"))}
    assert len(stub.bodies) == 160
    for body in stub.bodies:
        assert body["messages"][0] == {"role": "system", "content": systems[by_prompt[prompt_of(body)]["judge"][1]]}
        assert (body["temperature"], body["max_tokens"]) == (0, 2048)
    assert all(each.ok for each in harness.verify("results"))


def test_komt_bench_has_gpt4s_stored_ratings(data, serve):
    """The makers edited most questions after this run, so each judgement is found by the reply that it is about."""
    judgements = harness.read_rows(data("komt_bench/judgments_gpt-4.jsonl"))
    stub = serve(lambda body, _: judgements[int(prompt_of(body).rpartition("답#")[2].partition("#")[0])]["judgment"])
    replies = {(each["question_id"], each["turn"]): f"이것이 저의 답#{n}#입니다" for n, each in enumerate(judgements)}
    rows = [{"question_id": n, "choices": [{"turns": [replies[n, 1], replies[n, 2]]}]} for n in range(81, 161)]
    (result,) = harness.run("komt_bench", answers_file(rows), metrics={"name": "judge", "model": stub.model()})
    assert ratings(result) == {(each["question_id"], each["turn"]): each["score"] for each in judgements}
    assert result.scores["judge"].value == result.scores["judge.penalized"].value == pytest.approx(9.6125)
    for body in stub.bodies:
        stored = judgements[int(prompt_of(body).rpartition("답#")[2].partition("#")[0])]["user_prompt"]
        assert prompt_of(body).partition("\n\n")[0] == stored.partition("\n\n")[0]


def test_komt_bench_penalizes_a_reply_in_english_but_for_two_questions(data, serve):
    data("komt_bench")
    judge = {"name": "judge", "model": serve(lambda *_: "점수: [[9]]").model()}
    (result,) = harness.run("komt_bench", Chatting(lambda _: "This is my answer to your question."), metrics=judge)
    penalized = {each["id"]: each["scores"]["judge.penalized"] for each in result.samples()}
    assert penalized == dict.fromkeys(map(str, range(81, 161)), math.sqrt(9)) | {"138": 9, "140": 9}


def test_each_category_has_its_makers_temperature_unless_the_user_sets_one(data, serve):
    categories = {row["turns"][0]: row["category"] for row in harness.read_rows(data("mt_bench/question.jsonl"))}
    judge = {"name": "judge", "model": serve(lambda *_: "[[5]]").model()}

    def temperatures(**settings):
        harness.run("mt_bench", model := Chatting(), metrics=judge, subset=8, cache=False, **settings)
        return {(categories[each.prompt.messages()[0]["content"]], each.temperature) for each in model.asked}

    own = {"writing": 0.7, "roleplay": 0.7, "stem": 0.1, "humanities": 0.1}
    assert temperatures() == {(name, own.get(name, 0)) for name in categories.values()}
    assert {value for _, value in temperatures(overrides={"generation.temperature": 0.6})} == {0.6}


def test_another_judge_keeps_the_makers_prompts_and_the_result_reproduces(data, serve):
    model = answers_file(harness.read_rows(data("mt_bench/answers_mistral-orpo-capybara.jsonl")))
    first, second = serve(lambda *_: "[[5]]"), serve(lambda *_: "[[7]]")
    assert "--metric judge:model=MODEL" in cli("run", "mt_bench", "--model", model).stderr
    assert "judge_prompts.jsonl" in cli("fetch", "mt_bench").stdout
    (result,) = harness.run("mt_bench", model, metrics={"name": "judge", "model": first.model()}, subset=8)
    both = harness.rescore(result, {"name": "judge", "model": second.model(), "as": "other"})
    assert (both.scores["judge.turn_2"].value, both.scores["other.turn_2"].value) == (5, 7)
    assert sorted(map(prompt_of, first.bodies)) == sorted(map(prompt_of, second.bodies))
    assert harness.reproduce(result).reproduced
