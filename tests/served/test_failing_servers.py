"""A run ends if only some prompts fail, and stops early if all do."""

import asyncio
import contextlib
import signal
import uuid

import pytest

import harness
from support.command import cli, start
from support.stub_server import numbers, refusal, reply, says_it


def failing(is_bad, failure):
    return lambda body, request: failure(body) if is_bad(int(says_it(body))) else says_it(body)


def finished(file, model):
    """Return a run's result, which is stored even if too many samples are missing."""
    try:
        return harness.run(file, model)[0]
    except harness.PartialRunError as error:
        if not error.results:
            raise
        return error.results[0]


def missing(result):
    return [number for number, sample in enumerate(result.samples()) if "error" in sample]


def in_the_choice(body, **error):
    found = reply(body, says_it(body), "error")
    found["choices"][0]["error"] = error
    return found


@pytest.mark.parametrize(
    ("failure", "tries"),
    [
        (lambda body: refusal(200, "It broke", code=502), 3),
        (lambda body: refusal(200, "It broke"), 3),
        (lambda body: {"error": "It broke"}, 3),
        (lambda body: [{"error": {"message": "It broke", "code": 503}}], 3),
        (lambda body: {"object": "error", "message": "It broke", "code": 400}, 1),
        (lambda body: refusal(200, "It broke", code=403), 1),
        (lambda body: refusal(200, "It broke", type="invalid_request_error"), 1),
        (lambda body: in_the_choice(body, message="It broke", code=502), 3),
        (lambda body: in_the_choice(body, message="It broke", code="400"), 1),
        (lambda body: refusal(403, "It broke", metadata={"reasons": ["violence"], "flagged_input": "API key"}), 1),
    ],
)
def test_an_error_for_one_prompt_is_one_missing_sample_with_the_servers_message(serve, failure, tries):
    stub = serve(failing(lambda n: n == 0, failure))
    result = finished(numbers(30), stub.model("retries=2"))
    assert (result.scores["exact_match"].value, missing(result), len(stub.bodies)) == (1, [0], 29 + tries)
    assert "It broke" in next(result.samples())["error"]


@pytest.mark.parametrize("reason", ["abort", "error"])
def test_a_reply_that_the_server_gave_up_on_is_missing(serve, reason):
    stub = serve(failing(lambda n: n == 0, lambda body: reply(body, "0", reason) | {"error": None}))
    assert f"`finish_reason` '{reason}'" in next(finished(numbers(30), stub.model("retries=0")).samples())["error"]


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        (lambda body: refusal(400, "Not so"), "Check the model's options"),
        (lambda body: refusal(422, f"Not so (request {uuid.uuid4().hex})"), "Check the model's options"),
        (lambda body: refusal(200, "Not so", code=400), "Check the model's options"),
        (lambda body: refusal(400, "Not so", param="max_tokens"), "Check the model's options"),
        (lambda body: refusal(403, "Not so"), "Check the key"),
    ],
)
def test_a_server_that_rejects_everything_is_sent_only_a_few_prompts(serve, failure, remedy):
    stub = serve(failing(lambda n: True, failure))
    for runs in (1, 2):
        outcome = cli("run", numbers(300), "--model", stub.model())
        assert (outcome.exit_code, "Not so" in outcome.stderr, remedy in outcome.stderr) == (1, True, True)
        assert len(set(map(says_it, stub.bodies))) <= 15 * runs


@pytest.mark.parametrize("status", [400, 403, 502])
@pytest.mark.parametrize("is_bad", [lambda n: n % 5 == 0, lambda n: n < 40], ids=["every fifth", "the first 40"])
def test_a_run_in_which_some_prompts_always_fail_ends_and_so_does_its_repeat(serve, status, is_bad):
    stub = serve(failing(is_bad, lambda body: refusal(status)))
    for _ in range(2):
        assert missing(finished(numbers(200), stub.model("retries=1"))) == list(filter(is_bad, range(200)))


def test_quick_rejections_do_not_stop_a_run_whose_first_answer_is_on_its_way(serve):
    async def answer(body, request):
        if says_it(body) != "0":
            return refusal(400)
        while len(stub.bodies) < 5:
            await asyncio.sleep(0.001)
        await asyncio.sleep(0.05)
        return "0"

    stub = serve(answer)
    assert missing(finished(numbers(40), stub.model("concurrency=2"))) == list(range(1, 40))


def test_after_a_killed_run_the_untried_prompts_go_first_and_the_run_ends(serve):
    every_fifth = failing(lambda n: n % 5 == 0, lambda body: refusal(502))

    async def answer(body, request):
        if says_it(body) == "81":
            await asyncio.sleep(1)
            process.send_signal(signal.SIGKILL)
            await asyncio.sleep(60)
        return every_fifth(body, request)

    stub = serve(answer)
    model = stub.model("concurrency=1,retries=0")
    process = start("run", numbers(100), "--model", model)
    process.communicate(timeout=120)
    stub.answer, stub.bodies = every_fifth, []
    assert missing(finished(numbers(100), model)) == list(range(0, 100, 5))
    assert [int(says_it(body)) for body in stub.bodies] == [*range(81, 100), *range(0, 81, 5)]


def test_prompts_that_failed_while_the_server_was_down_are_answered_later(serve):
    stub = serve(lambda body, request: refusal(503))
    with contextlib.suppress(harness.RunError):
        harness.run(numbers(50), stub.model("retries=0"))
    stub.answer = says_it
    assert missing(finished(numbers(50), stub.model())) == []
