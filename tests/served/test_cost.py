"""Knowing the cost first, prices, budgets, the rate of requests and the usage that is shown."""

import itertools
import json
import time
from pathlib import Path

import pytest

import harness
from support.command import cli
from support.files import choice_task, task, write
from support.stub_server import numbers, prompt_of, refusal, reply, says_it

PRICES = "input_price=1000,output_price=4000"
"""Each request of `numbers` has two tokens and its reply one, so it costs 0.006."""


def test_a_dry_run_shows_the_prompt_counts_what_the_run_then_asks_and_asks_nothing(serve):
    stub = serve(says_it)
    file, model = numbers(10, generation={"max_tokens": 50}), stub.model(f"{PRICES},system=Be brief")
    harness.run(file, model, limit=4, out="earlier")
    done = cli("run", file, "--model", model, "--dry-run")
    assert (done.exit_code, len(stub.bodies), Path("results").exists()) == (0, 4, False)
    assert "[system]\nBe brief\n[user]\nSay 0\n" in done.stdout
    assert "task        10         10        4            ~48                  300   ~0.0480 to 1.25" in done.stdout
    assert harness.run(file, model)[0].cache == {"reused": 4, "computed": 6}


def test_a_dry_run_counts_turns_draws_and_choices_and_sends_no_trial_request(serve):
    stub = serve(says_it)
    keys = {"prompt": None, "turns": ["{{ country }}", "Sure?"], "generation": {"samples": 2, "temperature": 1}}
    files = task("turns.yaml", **keys), choice_task()
    judge = f"judge:model=openai:j,model.base_url={stub.url},method=weighted"
    done = cli("run", *files, "--model", stub.model("chat=false"), "--dry-run", "--json")
    assert [json.loads(line)["requests"] for line in done.stdout.splitlines()] == [12, 2]
    assert (
        "judge also asks openai:j" in cli("run", task(), "--model", stub.model(), "--metric", judge, "--dry-run").stdout
    )
    assert stub.bodies == []


@pytest.mark.parametrize(("option", "enough"), [("token_budget={}", 60), (PRICES + ",budget={}", 0.12)])
@pytest.mark.parametrize("concurrency", [1, 8])
def test_a_run_stops_within_a_round_of_its_budget_and_goes_on_when_it_is_raised(serve, option, enough, concurrency):
    stub, file = serve(says_it), numbers(100)

    def run(budget):
        return cli("run", file, "--model", stub.model(f"{option.format(budget)},concurrency={concurrency}"))

    stopped, asked = run(enough), len(stub.bodies)
    assert (stopped.exit_code, Path("results").exists()) == (1, False)
    assert "Run again with a higher" in stopped.stderr
    assert f"Usage of openai:m: {2 * asked} input and {asked} output tokens" in stopped.stderr
    assert 20 <= asked < 20 + concurrency
    assert (run(enough).exit_code, len(stub.bodies)) == (1, asked)
    assert run(2 * enough).exit_code == 1
    assert 40 <= len(stub.bodies) < 40 + concurrency
    assert "1.0000" in run(5 * enough).stdout
    assert sorted(map(prompt_of, stub.bodies)) == sorted(f"Say {n}" for n in range(100))


def test_a_budget_holds_for_a_whole_suite_and_not_for_what_other_runs_have_cached(serve):
    stub = serve(says_it)
    files = [task(f"{name}.yaml", prompt=name + " {{ country }}") for name in ("cached", "first", "second", "third")]
    harness.run(files[0], stub.model())
    for _ in range(2):
        with pytest.raises(harness.PartialRunError, match="second, third: m has spent 12 of its token_budget") as error:
            harness.run(files, stub.model("token_budget=12,concurrency=1"))
        assert ([each.task.name for each in error.value.results], len(stub.bodies)) == (["cached", "first"], 7)


def test_a_budget_outlives_other_stops_and_is_forgotten_once_the_run_is_finished(serve):
    turns = itertools.count(1)
    stub = serve(
        lambda body, request: says_it(body) if next(turns) % 5 else refusal(429, headers={"retry-after": "999"})
    )
    file, model = numbers(20), stub.model("concurrency=1,token_budget=")
    errors = [cli("run", file, "--model", model + "30").stderr for _ in range(4)]
    assert ["has spent 30 of" in each for each in errors] == [False, False, True, True]
    stub.answer = says_it
    for _ in range(2):
        assert cli("run", file, "--model", model + "60").exit_code == 0
        cli("cache", "prune", "--model", "m")


def test_tasks_with_the_same_prompts_are_not_charged_twice(serve):
    files, model = [numbers(20, file=f"{name}.yaml") for name in "ab"], serve(says_it).model("concurrency=1")
    assert "a, b: m has spent 30 of" in cli("run", *files, "--model", model + ",token_budget=30").stderr
    stopped = cli("run", *files, "--model", model + ",token_budget=45").stderr
    assert "a, b: m has spent 45 of" in stopped


def test_a_request_that_waits_its_turn_is_not_sent_once_the_budget_is_spent(serve):
    stub = serve(says_it)
    assert cli("run", numbers(9), "--model", stub.model("token_budget=1,requests_per_minute=240")).exit_code == 1
    assert len(stub.bodies) < 8


def test_a_judge_keeps_its_own_budget(serve):
    stub, outputs = serve(lambda body, request: "Rating: [[7]]"), write("outputs.txt", "a\nb\nc\nd\n")
    judge = f"judge:model=openai:j,model.base_url={stub.url},model.concurrency=1,model.token_budget="
    assert (cli("score", "--outputs", outputs, "--metric", judge + "1").exit_code, len(stub.bodies)) == (1, 1)
    assert (cli("score", "--outputs", outputs, "--metric", judge + "9999").exit_code, len(stub.bodies)) == (0, 4)


def test_a_budget_is_not_pretended_when_the_server_counts_no_tokens(serve):
    stub = serve(lambda body, request: reply(body, "0") | {"usage": None})
    with pytest.raises(harness.RunError, match="tokens uncounted"):
        harness.run(numbers(50), stub.model("token_budget=1000"))
    assert len(stub.bodies) <= 8


@pytest.mark.parametrize("options", ["budget=5", "input_price=1"])
def test_money_needs_both_prices(serve, options):
    with pytest.raises(harness.InputError, match="give both input_price and output_price"):
        harness.run(numbers(1), serve(says_it).model(options))


def test_prices_and_limits_change_no_answer_and_no_signature(serve):
    stub, file = serve(says_it), numbers(5)
    (plain,) = harness.run(file, stub.model())
    (priced,) = harness.run(file, stub.model(f"{PRICES},budget=1,requests_per_minute=6000"))
    assert (priced.scores, priced.model.variant, len(stub.bodies)) == (plain.scores, plain.model.variant, 5)
    assert priced.cost == {"openai:m": {"total": pytest.approx(0.03), "new": 0}}


def test_requests_keep_their_distance_across_tasks_and_retries(serve):
    times, failures = [], itertools.count()

    def answer(body, request):
        times.append(time.monotonic())
        return refusal(500) if next(failures) < 3 else "0"

    stub, start = serve(answer), time.monotonic()
    harness.run([numbers(4), task("more.yaml")], stub.model("requests_per_minute=1200"))
    assert len(times) == 10
    assert all(when - start >= number * 0.05 for number, when in enumerate(times))


@pytest.mark.parametrize(
    ("usage", "words"),
    [
        (
            {"completion_tokens": 100, "completion_tokens_details": {"reasoning_tokens": 70}},
            "200 output tokens (140 of",
        ),
        (
            {"completion_tokens": 30, "total_tokens": 110, "completion_tokens_details": {"reasoning_tokens": 70}},
            "200 output tokens (140 of",
        ),
        ({"completion_tokens": 100}, "200 output tokens (about 150 of"),
    ],
)
def test_usage_is_shown_with_the_reasoning_apart(serve, usage, words):
    thought = {"reasoning_content": "x" * 60}
    stub = serve(lambda body, request: reply(body, "y" * 25, **thought) | {"usage": {"prompt_tokens": 10} | usage})
    first, second = (cli("run", numbers(2), "--model", stub.model(PRICES)) for _ in range(2))
    sentence = f"20 input and {words} them reasoning), at a cost of 0.8200."
    assert first.output.splitlines()[-1] == f"Usage of openai:m: {sentence}"
    saved = sentence.replace("at a cost of", "worth")
    assert second.output.splitlines()[-1] == f"Usage of openai:m: no new tokens. The cache saved {saved}"
