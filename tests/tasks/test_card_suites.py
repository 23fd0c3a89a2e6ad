"""The suites `chat` and `reasoning`."""

import aiohttp
import pytest

import harness
from harness.spec.find import find
from support.command import cli
from support.fakes import Chatting, Scripted
from support.files import CAPITALS, task, write
from support.hub_sets import lay_out
from support.models import saved


def test_chat_runs_on_a_chat_api_and_gives_its_table(data, serve):
    lay_out(data("hub/TIGER-Lab"))
    stub = serve(lambda *_: "Answer: A")
    done = cli("run", "chat", "--model", stub.model(), "--subset", 2)
    assert done.exit_code == 0, done.output
    lines = cli("show", "results", "--format", "markdown").stdout.replace("\\", "").splitlines()
    names = [each.spec.name for each in find("chat").tasks]
    assert [line.split(" | ")[0] for line in lines[2:16]] == [f"| {name}" for name in (*names, "chat")]
    assert all("subset 2 | " in line and line.endswith("† |") for line in lines[2:16])
    assert not any("logprobs" in body or "stop" in body for body in stub.bodies)


def test_reasoning_samples_with_room_to_think_in_every_task():
    forms = [form.spec.generation for each in find("reasoning").tasks for form in (each, each.form_for_chat)]
    assert {(each.max_tokens, each.temperature, each.top_p) for each in forms} == {(32768, 0.6, 0.95)}


@pytest.mark.parametrize(
    "entry", [{"owned_by": "vllm", "max_model_len": 16384}, {"owned_by": "llamacpp", "meta": {"n_ctx": 16384}}]
)
def test_a_window_too_small_for_a_suite_gives_one_message_before_anything_runs(serve, entry):
    stub = serve(lambda *_: "1")
    stub.models = [{"id": "m"} | entry]
    done = cli("run", "reasoning", "--model", stub.model())
    assert (done.exit_code, stub.bodies, len(done.stderr.strip().splitlines())) == (2, [], 1)
    assert "window of 16384 tokens" in done.stderr
    assert "Pass --max-tokens 12288" in done.stderr


def test_a_local_models_window_is_known_without_loading_it_and_the_advice_works():
    model = saved()
    suite = write("suite.yaml", f"name: long\nset: {{generation.max_tokens: 9999}}\ntasks: [{task()}]")
    refused = cli("run", suite, "--model", model)
    assert refused.exit_code
    advice = refused.stderr.partition("Pass ")[2].partition(",")[0].split()
    assert cli("run", suite, "--model", model, *advice).exit_code == 0


def test_an_optional_task_that_the_model_cannot_take_is_left_out_and_the_suite_has_no_average():
    calls = task("calls.yaml", tools=[{"name": "time"}])
    suite = write("suite.yaml", f"name: card\ntasks: [{task()}, {{task: {calls}, optional: true}}]")
    assert harness.validate(suite, Scripted()) == [("task", len(CAPITALS))]
    without, with_tools = harness.run(suite, Scripted()), harness.run(suite, Chatting(lambda _: "Paris"))
    assert ([each.task.name for each in without], without.suites) == (["task"], [])
    assert (len(with_tools), len(with_tools.suites)) == (2, 1)
    with pytest.raises(harness.InputError, match=r"calls: .* tools"):
        harness.run([suite, calls], Scripted())


@pytest.mark.parametrize(
    ("option", "tokens", "seconds"), [("", 256, 300), ("", 32768, 8192), (",timeout=60", 32768, 60)]
)
def test_a_long_reply_is_given_time_unless_the_user_limits_it(serve, monkeypatch, option, tokens, seconds):
    limits, timeout = [], aiohttp.ClientTimeout
    monkeypatch.setattr(aiohttp, "ClientTimeout", lambda total: limits.append(total) or timeout(total))
    harness.run(task(generation={"max_tokens": tokens}), serve(lambda *_: "Paris").model() + option)
    assert limits[-1] == seconds
